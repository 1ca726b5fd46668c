// The worklist: its filter, its search and its pages.
import { post } from "./api.js";
import { byId, chip, element, recall, remember, showRows, when } from "./dom.js";
import { patientId, patientName, statusOf } from "./status.js";

const [filter, search, list] = ["filter", "search", "jobs"].map(byId);
const view = recall("view") ?? { filter: "any", patient: "", batch: null, cursors: [] };
let redraw;

export function setUpList(refresh) {
  redraw = refresh;
  search.oninput = () => {
    const starts = !view.patient && view.filter === "any"; // a patient is looked for among all jobs
    change({ patient: search.value, filter: starts ? "all" : view.filter, cursors: [] });
  };
  filter.onchange = () => change({ filter: filter.value, cursors: [] });
  byId("newer").onclick = () => change({ cursors: view.cursors.slice(0, -1) });
  search.value = view.patient;
  change({});
}

export function showBatch(batch) {
  search.value = "";
  change({ filter: "batch", batch, patient: "", cursors: [] });
}

function change(changes) {
  remember("view", Object.assign(view, changes));
  filter.querySelector("[value=batch]").hidden = view.filter !== "batch";
  filter.value = view.filter;
  list.scrollTop = 0;
  redraw();
}

export function fetchPage() {
  const filters = { all: {}, batch: { batch_id: view.batch } }[view.filter] ?? { attention: view.filter };
  return post("jobs/search", { ...filters, include_skipped: true, patient: view.patient, cursor: view.cursors.at(-1) });
}

export function showPage({ jobs, next_cursor, attention_counts }, selectedId) {
  showRows(list, jobs.map((job) => jobRow(job, job.id === selectedId)));
  const counts = { ...attention_counts, any: Object.values(attention_counts).reduce((sum, count) => sum + count) };
  for (const option of filter.options) {
    const label = option.value in counts ? `${option.text} (${counts[option.value]})` : option.text;
    if (option.label !== label) option.label = label;
  }
  byId("no-jobs").hidden = jobs.length > 0;
  byId("dismiss-all").hidden = view.filter !== "passed-over" || !jobs.length;
  byId("dismiss-all").onclick = () => Promise.allSettled(jobs.map(({ id }) => post(`jobs/${id}/dismiss`))).then(redraw);
  byId("newer").hidden = !view.cursors.length;
  byId("older").hidden = next_cursor === null;
  byId("older").onclick = () => change({ cursors: [...new Set([...view.cursors, next_cursor])] });
}

function jobRow(job, selected) {
  const { tone, label } = statusOf(job);
  const facts = [when(job.created_at), job.series_description];
  const why = !job.verdict && !job.series_choices && job.error;
  return element(
    "a",
    { href: `#${job.id}`, className: "job", ariaCurrent: String(selected) },
    element("bdi", { className: "name" }, patientName(job)),
    chip(tone, label),
    element("bdi", { className: "small" }, patientId(job) || "No ID"),
    element("span", { className: "soft small" }, facts.filter(Boolean).join(" · ")),
    why && element("span", { className: "why soft small" }, why),
  );
}
