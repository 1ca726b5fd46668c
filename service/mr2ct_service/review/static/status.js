// What a job's fields mean to a person.
import { when } from "./dom.js";

export const isFinished = (job) => !["queued", "running"].includes(job.state);
export const hasImages = (job) => Boolean(job.verdict) && !job.erased_at;
export const isWithdrawn = (job) => Boolean(job.erased_at || job.superseded_by || job.rejected_by);
export const givesCt = (job) => job.state === "succeeded" && !job.hold && !isWithdrawn(job);

/** Of a job, or of a series to choose. */
export function patientName({ patient_name, id }) {
  const forms = (patient_name ?? "").split("=").map((form) => form.split("^").filter(Boolean).join(" "));
  return forms.filter(Boolean).join(" / ") || (id ? `No name (job ${id.slice(0, 8)})` : "No name");
}

export const patientId = ({ patient_id }) => patient_id && `ID ${patient_id}`;

export function statusOf(job) {
  const status = (tone, label, meaning) => ({ tone, label, meaning });
  const failed = job.verdict === "fail" && !job.approved_by;
  if (job.attention === "recall") return status("fail", "Recall", "It is withdrawn. Delete it wherever it was sent.");
  if (job.erased_at) return status("idle", job.state === "cancelled" ? "Cancelled" : "Erased", "Its images are gone.");
  if (job.superseded_by) return status("idle", "Superseded", "A later job of this series has taken its place.");
  if (job.rejected_by) return status("fail", "Rejected", "This CT is never given out.");
  if (job.state === "queued") return status("idle", "Queued", "Waiting for a worker.");
  if (job.state === "running") return status("busy", `${job.progress}%`, `Converting: ${job.stage ?? "starting"}.`);
  if (job.state === "skipped") return status("idle", "Passed over", job.error);
  if (job.series_choices && !job.series) return status("review", "Choose", "It holds several series. Convert one.");
  if (!job.verdict) return status("fail", job.state === "rejected" ? "Refused" : "Failed", job.error);
  if (job.hold) return status(failed ? "fail" : "review", "On hold", `${job.hold} QA's verdict: ${job.verdict}.`);
  if (job.attention === "stuck") return status("fail", "Not sent", `It is cleared. QA's verdict: ${job.verdict}.`);
  if (job.attention === "cbct") return status("fail", "Cone-beam", "A cone-beam check did not pass. Read its report.");
  if (job.approved_by) return status("pass", "Approved", `QA's verdict: ${job.verdict}.`);
  if (job.verdict === "pass") return status("pass", "Pass", "Every check passed.");
  if (failed) return status("fail", "Withheld", "The CT is withheld until each failed check is accepted.");
  return status("review", "Review", "No route sends this CT until a person approves it.");
}

/** Who decided what, when and why, and how far the route has got. */
export function historyOf(job) {
  const accepting = job.accepted_checks ? `, accepting ${job.accepted_checks}` : "";
  const delivery = {
    held: `Route ${job.route} will send it once it is cleared.`,
    sending: `Route ${job.route} is sending it.`,
    retrying: `Route ${job.route} could not send it and keeps trying. ${job.delivery_error}`,
    sent: `Route ${job.route} has sent it.`,
  };
  return [
    job.approved_by && `Approved by ${job.approved_by}, ${when(job.approved_at)}${accepting}: “${job.approval_reason}”`,
    job.rejected_by && `Rejected by ${job.rejected_by}, ${when(job.rejected_at)}: “${job.rejection_reason}”`,
    job.erased_at && `Erased by ${job.erased_by}, ${when(job.erased_at)}.`,
    job.dismissed_by && `Dismissed by ${job.dismissed_by}, ${when(job.dismissed_at)}.`,
    delivery[job.delivery],
    job.destinations_hold && `${job.destinations_hold}.`,
  ];
}
