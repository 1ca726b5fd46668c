import { get } from "./api.js";
import { byId, element, when } from "./dom.js";
import { patientName, statusOf } from "./status.js";

const batches = new Map();
const rows = new Map();

/** Rows that have not changed are kept, so that polling takes neither a click nor the focus away. */
export async function showJobs(jobs, selectedId) {
  const batchIds = new Set(jobs.map((job) => job.batch_id).filter(Boolean));
  await Promise.all([...batchIds].map(refreshBatch));
  const wanted = new Map();
  for (const job of jobs) {
    const batch = batches.get(job.batch_id);
    const grouped = Boolean(batch) && batch.total + batch.skipped.length > 1;
    if (grouped && !wanted.has(batch.id)) wanted.set(batch.id, batchRow(batch));
    wanted.set(job.id, jobRow(job, job.id === selectedId, grouped));
  }
  for (const [id, row] of wanted) {
    const old = rows.get(id);
    if (old && "open" in old) row.open = old.open;
    if (old?.isEqualNode(row)) wanted.set(id, old);
    else old?.replaceWith(row);
  }
  const list = byId("jobs");
  if ([...wanted.values()].some((row, index) => list.children[index] !== row) || wanted.size !== rows.size) {
    list.replaceChildren(...wanted.values());
  }
  rows.clear();
  for (const [id, row] of wanted) rows.set(id, row);
}

async function refreshBatch(id) {
  if (!batches.get(id)?.finished) batches.set(id, await get(`batches/${id}`));
}

function batchRow({ total, counts, skipped }) {
  const done = total - counts.queued - counts.running;
  const lines = skipped.map((one) => element("p", {}, element("bdi", {}, one.description), `: ${one.reason}`));
  return element(
    "details",
    { className: "batch small soft" },
    element("summary", {}, `Batch: ${done} of ${total} finished, ${skipped.length} skipped`),
    lines.length ? lines : element("p", {}, "Every series fits the model."),
  );
}

function jobRow(job, selected, grouped) {
  const { tone, label } = statusOf(job);
  const unsent = job.delivery === "retrying";
  const facts = [job.model, when(job.created_at), job.series_description];
  return element(
    "a",
    { href: `#${job.id}`, className: grouped ? "job grouped" : "job", ariaCurrent: String(selected) },
    element("bdi", { className: "name" }, patientName(job)),
    element("span", { className: `chip ${unsent ? "review" : tone}` }, unsent ? "Not sent" : label),
    element("span", { className: "soft small" }, facts.filter(Boolean).join(" · ")),
  );
}
