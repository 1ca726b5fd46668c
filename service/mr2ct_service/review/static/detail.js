// The job that is shown: its heading, its verdict, its cone-beam checks, and the loading of its checks and slices.
import { download, get, persist } from "./api.js";
import { checkList } from "./checks.js";
import { act, choiceRow, showDecisions } from "./decisions.js";
import { byId, chip, element, link, showRows, small, when } from "./dom.js";
import { showBatch } from "./list.js";
import { givesCt, hasImages, historyOf, isFinished, patientId, patientName, statusOf } from "./status.js";
import { showVolume } from "./viewer.js";

let shown = null;
let failedChecks = null;
let loading = new AbortController();

/** Redraws only what has changed. Whatever was still loading for another job is dropped. */
export function showJob(job, coneBeamChecks) {
  const before = shown?.id === job?.id ? shown : null;
  shown = job;
  [byId("job").hidden, byId("nothing").hidden] = [!job, Boolean(job)];
  if (!job) return loading.abort();
  byId("cbct").hidden = !givesCt(job) && !job.cbct_at;
  byId("cbct-upload").hidden = !givesCt(job);
  showRows(byId("cbct-checks"), coneBeamChecks.map((check) => coneBeamRow(job, check)));
  if (JSON.stringify(job) === JSON.stringify(before)) return;

  if (!before) byId("job-error").textContent = "";
  const content = (one) => String([one.verdict, hasImages(one), isFinished(one), one.series_choices]);
  const mayShowMore = before && givesCt(before) !== givesCt(job) && byId("planes").hidden;
  if (!before || content(before) !== content(job) || mayShowMore) load(job);
  showHeading(job);
  showVerdict(job);
  showDecisions(job, failedChecks);
}

async function load(job) {
  loading.abort();
  const { signal } = (loading = new AbortController());
  const note = (text) => signal.aborted || byId("checks").replaceChildren(element("p", { className: "soft" }, text));
  failedChecks = null;
  note("");
  showVolume(hasImages(job) && job.id, isFinished(job) ? "There are no images." : "Converting…", signal);
  if (!job.verdict && !job.series_choices) return;
  try {
    const answer = await persist(() => get(`jobs/${job.id}/${job.verdict ? "qa.json" : "series"}`), note, signal);
    if (signal.aborted) return;
    byId("checks").replaceChildren(...(job.verdict ? checkList(answer) : answer.series.map(choiceRow)));
    failedChecks = answer.checks?.filter((check) => check.level === "fail").map((check) => check.name) ?? null;
    showDecisions(shown, failedChecks);
  } catch (error) {
    note(error.message);
  }
}

function showHeading(job) {
  byId("patient").replaceChildren(element("bdi", {}, patientName(job)));
  const facts = [patientId(job), job.series_description, job.model, when(job.created_at), `from ${job.submitted_by}`];
  const batch = job.batch_id && link("List its batch", () => showBatch(job.batch_id));
  byId("facts").replaceChildren(...[...facts, batch].filter(Boolean).map((fact) => element("bdi", {}, fact)));
  const files = [
    ["CT", "ct.zip", givesCt(job)],
    ["Outline", job.series_uid ? "rtstruct.dcm" : "body.nii.gz", givesCt(job)],
    ["Report", "report.html", hasImages(job)],
    ["QA file", "qa.json", job.verdict],
    ["DICOM checks", "checks.dcm", givesCt(job) && job.series_uid],
    ["DICOM report", "report.dcm", givesCt(job) && job.series_uid],
  ];
  const buttons = files.map(([label, name, ready]) => {
    const onclick = () => act(() => download(job, name));
    return element("button", { disabled: !ready, title: `Download ${name}`, onclick }, `↓ ${label}`);
  });
  byId("downloads").replaceChildren(...buttons);
}

function showVerdict(job) {
  const { tone, label, meaning } = statusOf(job);
  const newer = job.superseded_by && element("a", { href: `#${job.superseded_by}` }, "Open the newer job");
  const jobLink = (text, index) => (index % 2 ? element("a", { href: `#${text}` }, text.slice(0, 8)) : text);
  const lines = [(meaning ?? "").split(/\b([0-9a-f]{32})\b/).map(jobLink), ...historyOf(job), newer];
  byId("verdict").className = tone;
  byId("verdict").replaceChildren(element("strong", {}, label), ...lines.map((line) => element("p", {}, line)));
}

function coneBeamRow(job, { id, state, verdict, reasons, error, created_at }) {
  const outcome = chip(verdict ?? (error ? "fail" : "busy"), verdict ?? (state === "rejected" ? "refused" : state));
  const report = verdict && hasImages(job) && link("↓ Report", () => act(() => download(job, `cbct/${id}/report.html`)));
  const lines = (reasons ?? error ?? "").split("\n").map((line) => small(line));
  return element("div", { className: "check", id: `cbct-${id}` }, when(created_at), outcome, report, lines);
}
