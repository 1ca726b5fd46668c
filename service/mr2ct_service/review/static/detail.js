import { download, get, post } from "./api.js";
import { byId, element, when } from "./dom.js";
import { awaitsApproval, deliveryOf, isFinished, patientName, statusOf } from "./status.js";
import { showPoint, showVolume } from "./viewer.js";

const LEVELS = ["fail", "review", "pass"];
const POINT = /(x -?[\d.]+, y -?[\d.]+, z -?[\d.]+ mm)/;
let shown = null;

/** Redraws only what has changed, so that a reason being typed outlasts the polling. */
export function showJob(job, caller, onApproved) {
  const before = shown?.id === job?.id ? shown : null;
  shown = job;
  [byId("job").hidden, byId("nothing").hidden] = [!job, Boolean(job)];
  if (!job || JSON.stringify(job) === JSON.stringify(before)) return;

  showHeading(job);
  showVerdict(job);
  if (before && ["verdict", "erased_at", "state"].every((field) => before[field] === job[field])) {
    if (!awaitsApproval(job)) byId("approval").hidden = true;
    return;
  }
  byId("approval").reset();
  byId("approval").hidden = true;
  byId("job-error").textContent = "";
  byId("checks").replaceChildren();
  showVolume(job.verdict && !job.erased_at ? job.id : null, isFinished(job) ? "There are no images." : "Converting…");
  if (job.verdict) guarded(job, () => showChecks(job, caller, onApproved));
}

async function guarded(job, action) {
  byId("job-error").textContent = "";
  try {
    await action();
  } catch (error) {
    if (shown?.id !== job.id) return;
    byId("job-error").textContent = error.message;
    byId("job-error").scrollIntoView({ block: "nearest" });
  }
}

function showHeading(job) {
  byId("patient").replaceChildren(element("bdi", {}, patientName(job)));
  const patient = job.patient_id && `ID ${job.patient_id}`;
  const facts = [patient, job.series_description, job.model, when(job.created_at), `from ${job.submitted_by}`];
  byId("facts").replaceChildren(...facts.filter(Boolean).map((fact) => element("bdi", {}, fact)));
  const hasResult = job.verdict && !job.erased_at;
  const hasCt = hasResult && job.state === "succeeded" && !job.superseded_by;
  const files = [
    ["CT", "ct.zip", hasCt],
    ["Outline", "rtstruct.dcm", hasCt && job.series_uid],
    ["Report", "report.html", hasResult],
    ["QA file", "qa.json", job.verdict],
  ];
  const buttons = files.map(([label, name, ready]) => {
    const onclick = () => guarded(job, () => download(job, name));
    return element("button", { disabled: !ready, title: `Download ${name}`, onclick }, `↓ ${label}`);
  });
  byId("downloads").replaceChildren(...buttons);
}

function showVerdict(job) {
  const { tone, label, meaning } = statusOf(job);
  const newer = job.superseded_by && element("a", { href: `#${job.superseded_by}` }, "Open the newer job");
  const lines = [meaning, deliveryOf(job), newer].filter(Boolean).map((line) => element("p", {}, line));
  byId("verdict").className = tone;
  byId("verdict").replaceChildren(element("strong", {}, label), ...lines);
}

async function showChecks(job, caller, onApproved) {
  const qa = await get(`jobs/${job.id}/qa.json`);
  if (shown?.id !== job.id) return;
  const checks = LEVELS.flatMap((level) => qa.checks.filter((check) => check.level === level));
  const notes = qa.notes.map((note) => element("p", { className: "soft small" }, note));
  byId("checks").replaceChildren(...checks.map(checkRow), ...notes);

  const failed = checks.filter((check) => check.level === "fail").map((check) => check.name);
  const tick = () => element("input", { type: "checkbox", required: true });
  const acceptance = (name) => element("label", { className: "inline" }, tick(), `Accept the failed check “${name}”`);
  byId("acceptances").replaceChildren(...failed.map(acceptance));
  byId("approval").hidden = !(awaitsApproval(shown) && caller.role === "approver");
  byId("approval").onsubmit = (event) => {
    event.preventDefault();
    guarded(job, async () => {
      await post(`jobs/${job.id}/approve`, { checks: failed, reason: byId("reason").value });
      onApproved();
    });
  };
}

function pointLink(text) {
  const onclick = () => showPoint(text.match(/-?[\d.]+/g).map(Number));
  return element("button", { className: "plain", title: "Show this point", onclick }, text);
}

function checkRow({ name, level, message, value, limit }) {
  const figure = (number) => (typeof number === "number" ? Number(number.toPrecision(3)) : number);
  const figures = [value !== null && `Found: ${figure(value)}`, limit !== null && `Limit: ${figure(limit)}`];
  return element(
    "details",
    { className: "check", open: level !== "pass" },
    element("summary", {}, name, element("span", { className: `chip ${level}` }, level)),
    element("p", {}, message.split(POINT).map((text, index) => (index % 2 ? pointLink(text) : text))),
    element("p", { className: "soft small" }, figures.filter(Boolean).join(" · ")),
  );
}
