// Uploads. Each has its own line, can be cancelled, and is repeated under one idempotency key until it is answered.
import { parse, persist, request } from "./api.js";
import { byId, element, recall, remember } from "./dom.js";
import { showBatch } from "./list.js";

const MOST_AT_ONCE = 3; // a browser has six connections to a server, and the page needs some itself
const SILENCE_MS = 120_000; // a large batch is sorted before it is answered
let running = 0;

export function setUpUpload(models, onAccepted) {
  for (const kind of ["folder", "files"]) {
    const input = byId(kind);
    byId(`choose-${kind}`).onclick = () => input.click();
    input.onchange = () => {
      const chosen = [...input.files].map((file) => [file.webkitRelativePath || file.name, file]);
      input.value = "";
      submit(async () => chosen, onAccepted);
    };
  }
  document.ondragover = (event) => {
    event.preventDefault();
    byId("drop").classList.add("over");
  };
  document.ondragleave = () => byId("drop").classList.remove("over");
  document.ondrop = (event) => {
    event.preventDefault();
    byId("drop").classList.remove("over");
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    submit(() => filesOf(entries), onAccepted);
  };
  window.onbeforeunload = (event) => void (running && event.preventDefault());

  const options = models.map(({ name, experimental, intended_use }) =>
    element("option", { value: name, title: intended_use }, experimental ? `${name} (experimental)` : name),
  );
  byId("model").replaceChildren(element("option", { value: "" }, "Choose…"), ...options);
}

async function submit(collect, onAccepted) {
  const line = element("p", { className: "small" });
  const button = (label, onclick) => element("button", { className: "plain small", onclick }, label);
  const say = (text, tone, ...more) => line.replaceChildren(element("span", { className: tone }, `${text} `), ...more);
  const end = (text, tone, ...more) => say(text, tone, ...more, button("Close", () => line.remove()));
  byId("uploads").prepend(line);
  if (!byId("model").value) return end("Choose the model first, then drop the MR again.", "error");
  if (running >= MOST_AT_ONCE) return end("Three uploads are under way. Wait for one, or cancel it.", "error");

  const path = `${byId("scope").value}?${new URLSearchParams({ model: byId("model").value })}`;
  const cancelling = new AbortController();
  const { signal } = cancelling;
  const progress = element("progress", { value: 0, ariaLabel: "Upload" });
  const cancel = button("Cancel", () => {
    cancelling.abort();
    end("Cancelled. If the server already had all of it, its job is in the list.", "soft");
  });
  running++;
  try {
    say("Uploading…", "soft", cancel, progress);
    const files = await collect();
    if (!files.length) throw new Error("There are no files in what was dropped.");
    const body = new FormData();
    for (const [name, file] of files) body.append("files", file, name);
    const slot = keySlot(path, files);
    remember(slot, recall(slot) ?? crypto.getRandomValues(new Uint32Array(4)).join("-"));
    const headers = { "Idempotency-Key": recall(slot) };
    const onProgress = (share) => (progress.value = share || 0);
    const options = { body, headers, signal, onProgress, silenceMs: SILENCE_MS };
    const send = async () => parse(await request("POST", path, options));
    const answer = await persist(send, (text) => say(text, "error", cancel, progress), signal).catch((error) => {
      if (error.status === 409) remember(slot, null);
      throw error;
    });
    remember(slot, null);

    const [jobs, skipped] = [answer.jobs ?? [answer], answer.skipped ?? []];
    const show = button("Show", () => (answer.jobs ? showBatch(answer.id) : (location.hash = answer.id)));
    const outcome = `${jobs.length} series queued${skipped.length ? `, ${skipped.length} skipped` : ""}.`;
    end(outcome, jobs.length ? "soft" : "error", show);
    onAccepted(jobs[0]?.id ?? skipped[0]?.job_id);
  } catch (error) {
    if (!signal.aborted) end(error.message, "error");
  } finally {
    running--;
  }
}

/** Where an unanswered upload's key is kept, so that dropping the same files again makes no second job. */
function keySlot(path, files) {
  const sum = (field) => files.reduce((total, [, file]) => total + BigInt(file[field]), 0n);
  return `upload ${path} ${files.length} ${sum("size")} ${sum("lastModified")}`;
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
