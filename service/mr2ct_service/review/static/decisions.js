// What a person can do with the job that is shown.
import { mayPass, post, request } from "./api.js";
import { byId, element, recall, remember, small } from "./dom.js";
import { isFinished, isWithdrawn, patientId, patientName } from "./status.js";

const [form, reason] = ["decision", "reason"].map(byId);
let caller, refresh, job;
let failedChecks = null;

const whose = (one) => [patientName(one), patientId(one)].filter(Boolean).join(", ");
const sure = (step) => confirm(`${step} of ${whose(job)}? This cannot be undone.`);
const say = (text) => (byId("job-error").textContent = text);
const isOwn = () => caller.role === "approver" || job.submitted_by === caller.name;

export function setUpDecisions(signedIn, onDecided) {
  [caller, refresh] = [signedIn, onDecided];
  reason.oninput = () => remember(`reason ${job.id}`, reason.value);
  form.onsubmit = (event) => {
    event.preventDefault();
    decide("approve", { checks: failedChecks, reason: reason.value });
  };
  byId("reject").onclick = () => {
    if (reason.reportValidity() && sure("Reject the CT")) decide("reject", { reason: reason.value });
  };
  byId("dismiss").onclick = () => act(() => post(`jobs/${job.id}/dismiss`));
  byId("erase").onclick = () => {
    const step = isFinished(job) ? "Erase the images" : "Cancel the job and erase the images";
    if (sure(step)) act(() => request("DELETE", `jobs/${job.id}`));
  };
}

/** `failed` names the checks to accept. It is null until they have loaded, and so long nothing can be decided. */
export function showDecisions(current, failed) {
  if (job?.id !== current.id) reason.value = recall(`reason ${current.id}`) ?? "";
  else if (reason.value && !form.hidden) tellOfEarlier(job, current);
  if (failed !== failedChecks) byId("acceptances").replaceChildren(...(failed ?? []).map(acceptance));
  [job, failedChecks] = [current, failed];

  form.hidden = !(failed && caller.role === "approver" && !isWithdrawn(job));
  byId("approve").hidden = byId("acceptances").hidden = job.cleared;
  for (const box of byId("acceptances").querySelectorAll("input")) box.disabled = job.cleared;
  byId("dismiss").hidden = !(isOwn() && ["refused", "passed-over", "recall", "cbct"].includes(job.attention));
  byId("dismiss").textContent = job.attention === "recall" ? "It is deleted there" : "Dismiss";
  byId("erase").hidden = !isOwn() || Boolean(job.erased_at);
  byId("erase").textContent = isFinished(job) ? "Erase" : "Cancel job";
}

export function choiceRow({ series, description, problem, ...patient }) {
  const onclick = () => act(() => post(`jobs/${job.id}/series`, { series }), (chosen) => (location.hash = chosen.id));
  const button = element("button", { onclick, disabled: Boolean(problem) || !isOwn() }, "Convert");
  const facts = small(description, problem && ` ${problem}`);
  return element("div", { className: "check choice" }, element("bdi", {}, whose(patient)), button, facts);
}

/** Runs a request for the shown job. What comes of it is dropped if another job is shown by then. */
export async function act(action, onAnswer) {
  const id = job.id;
  say("");
  try {
    const answer = await action();
    if (job.id === id) onAnswer?.(answer);
  } catch (error) {
    if (job.id === id) say(mayPass(error) ? `${error.message} It is safe to try again.` : error.message);
  }
  refresh();
}

function decide(decision, body) {
  const onAnswer = ({ notice }) => (notice ? say(notice) : remember(`reason ${job.id}`, (reason.value = "")));
  act(() => post(`jobs/${job.id}/${decision}`, body), onAnswer);
}

function tellOfEarlier(before, now) {
  const first = now.rejected_by ? `${now.rejected_by} rejected` : `${now.approved_by} approved`;
  const why = now.rejection_reason ?? now.approval_reason;
  const changed = before.approved_at !== now.approved_at || before.rejected_at !== now.rejected_at;
  if (changed && why !== reason.value.trim()) say(`${first} this CT first, while you were typing.`);
}

function acceptance(name) {
  const box = element("input", { type: "checkbox", required: true });
  return element("label", { className: "inline" }, box, `Accept the failed check “${name}”`);
}
