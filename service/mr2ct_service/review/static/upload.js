// Uploads. Each has its own line, can be cancelled, and is repeated under one idempotency key until it is answered.
import { json, persist } from "./api.js";
import { byId, element, link, recall, remember, selectedId } from "./dom.js";
import { showBatch } from "./list.js";

const MOST_AT_ONCE = 3; // a browser has six connections to a server, and the page needs some itself
const SILENCE_MS = 120_000; // a large batch is sorted before it is answered
let running = 0;
let refresh;

/** Where an upload goes that was started on this element. An MR goes nowhere until its model is chosen. */
function pathFrom(target) {
  if (target.closest("#cbct")) return `jobs/${selectedId()}/cbct`;
  return byId("model").value && `${byId("scope").value}?${new URLSearchParams({ model: byId("model").value })}`;
}

export function setUpUpload(models, onAccepted) {
  refresh = onAccepted;
  for (const input of document.querySelectorAll("[type=file]")) {
    byId(`choose-${input.id}`).onclick = () => input.click();
    input.onchange = () => {
      submit(pathFrom(input), [...input.files].map((file) => [file.webkitRelativePath || file.name, file]));
      input.value = "";
    };
  }
  document.ondragover = document.ondragleave = document.ondrop = (event) => {
    event.preventDefault();
    document.querySelector(".over")?.classList.remove("over");
    if (event.type === "dragover") (event.target.closest("#cbct") ?? byId("drop")).classList.add("over");
    if (event.type !== "drop") return;
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    submit(pathFrom(event.target), filesOf(entries));
  };
  window.onbeforeunload = (event) => void (running && event.preventDefault());

  const options = models.map(({ name, experimental, intended_use }) =>
    element("option", { value: name, title: intended_use }, experimental ? `${name} (experimental)` : name),
  );
  byId("model").replaceChildren(element("option", { value: "" }, "Choose…"), ...options);
}

async function submit(path, collecting) {
  const line = element("p", { className: "small" });
  const say = (text, tone, ...more) => line.replaceChildren(element("span", { className: tone }, `${text} `), ...more);
  const end = (text, tone, ...more) => say(text, tone, ...more, link("Close", () => line.remove()));
  byId("uploads").prepend(line);
  if (!path) return end("Choose the model first, then drop the MR again.", "error");
  if (running >= MOST_AT_ONCE) return end("Three uploads are under way. Wait for one, or cancel it.", "error");

  const cancelling = new AbortController();
  const progress = element("progress", { value: 0, ariaLabel: "Upload" });
  const cancel = link("Cancel", () => {
    cancelling.abort();
    end("Cancelled. If the server already had all of it, its job is in the list.", "soft");
  });
  running++;
  try {
    say("Uploading…", "soft", cancel, progress);
    const onFault = (text) => say(text, "error", cancel, progress);
    const answer = await send(path, await collecting, progress, onFault, cancelling.signal);
    const { jobs = [{ id: answer.job_id ?? answer.id }], skipped = [] } = answer;
    const show = link("Show", () => (answer.jobs ? showBatch(answer.id) : (location.hash = jobs[0].id)));
    const outcome = `${jobs.length} series queued${skipped.length ? `, ${skipped.length} skipped` : ""}.`;
    end(outcome, jobs.length ? "soft" : "error", show);
    if (!selectedId()) location.hash = jobs[0]?.id ?? skipped[0].job_id; // never away from a job that is looked at
    refresh();
  } catch (error) {
    if (!cancelling.signal.aborted) end(error.message, "error");
  } finally {
    running--;
  }
}

/** An unanswered upload's key is kept, so that dropping the same files again makes no second job. */
async function send(path, files, progress, onFault, signal) {
  if (!files.length) throw new Error("There are no files in what was dropped.");
  const body = new FormData();
  for (const [name, file] of files) body.append("files", file, name);
  const sum = (field) => files.reduce((total, [, file]) => total + BigInt(file[field]), 0n);
  const slot = `upload ${path} ${files.length} ${sum("size")} ${sum("lastModified")}`;
  remember(slot, recall(slot) ?? crypto.getRandomValues(new Uint32Array(4)).join("-"));
  const onProgress = (share) => (progress.value = share || 0);
  const options = { body, headers: { "Idempotency-Key": recall(slot) }, signal, onProgress, silenceMs: SILENCE_MS };
  try {
    const answer = await persist(() => json("POST", path, options), onFault, signal);
    remember(slot, null);
    return answer;
  } catch (error) {
    if (error.status === 409) remember(slot, null);
    throw error;
  }
}

/** Pairs of path and file. A folder gives its entries a hundred at a time, so it is read until it gives none. */
async function filesOf(entries) {
  const found = await Promise.all(
    entries.map(async (entry) => {
      if (entry.isFile) return [[entry.fullPath, await new Promise(entry.file.bind(entry))]];
      const [reader, children] = [entry.createReader(), []];
      for (let more; (more = await new Promise(reader.readEntries.bind(reader))).length; ) children.push(...more);
      return filesOf(children);
    }),
  );
  return found.flat();
}
