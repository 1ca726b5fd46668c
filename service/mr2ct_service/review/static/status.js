// What a job's fields mean to a person.

export const isFinished = (job) => !["queued", "running"].includes(job.state);
export const awaitsApproval = (job) => Boolean(job.verdict) && !job.cleared && !job.erased_at && !job.superseded_by;

export function patientName(job) {
  const forms = (job.patient_name ?? "").split("=").map((form) => form.split("^").filter(Boolean).join(" "));
  return forms.filter(Boolean).join(" / ") || job.patient_id || `Job ${job.id.slice(0, 8)}`;
}

export function statusOf(job) {
  const status = (tone, label, meaning) => ({ tone, label, meaning });
  if (job.erased_at) return status("idle", "Erased", "The images are gone. The checks and the audit record stay.");
  if (job.superseded_by) return status("idle", "Superseded", "This series arrived again, changed or with more slices. Use the newer job.");
  if (job.state === "queued") return status("idle", "Queued", "Waiting for a worker.");
  if (job.state === "running") return status("busy", `${job.progress}%`, `Converting: ${job.stage ?? "starting"}.`);
  if (job.approved_by) return status("pass", "Approved", `Released by ${job.approved_by}. QA's verdict: ${job.verdict}.`);
  if (job.verdict === "pass") return status("pass", "Pass", "Every check passed.");
  if (job.verdict === "review") return status("review", "Review", "No route sends this CT until a person approves it.");
  if (job.verdict === "fail") return status("fail", "Withheld", "The CT is withheld until each failed check is accepted.");
  return status("fail", job.state === "rejected" ? "Refused" : "Failed", job.error);
}

export function deliveryOf(job) {
  return {
    held: `Route ${job.route} will send it once it is cleared.`,
    sending: `Route ${job.route} is sending it.`,
    retrying: `Route ${job.route} could not send it and keeps trying. ${job.delivery_error}`,
    sent: `Route ${job.route} has sent it.`,
  }[job.delivery];
}
