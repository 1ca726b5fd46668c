import { get, upload } from "./api.js";
import { byId, element } from "./dom.js";

let busy = false;

export async function setUpUpload(onAccepted) {
  const send = (collect) => submit(collect, onAccepted);
  for (const kind of ["folder", "files"]) {
    const input = byId(kind);
    byId(`choose-${kind}`).onclick = () => input.click();
    input.onchange = () => {
      const chosen = [...input.files].map((file) => [file.webkitRelativePath || file.name, file]);
      input.value = "";
      send(async () => chosen);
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
    send(() => filesOf(entries));
  };
  byId("scope").onchange = () => (byId("series-field").hidden = byId("scope").value !== "jobs");

  const { models } = await get("models");
  const options = models.map(({ name, experimental, intended_use }) =>
    element("option", { value: name, title: intended_use }, experimental ? `${name} (experimental)` : name),
  );
  byId("model").replaceChildren(element("option", { value: "" }, "Choose…"), ...options);
}

async function submit(collect, onAccepted) {
  const [model, scope, progress] = [byId("model").value, byId("scope").value, byId("upload-progress")];
  if (busy) return note("Wait for this upload to end, then drop the next.", "error");
  if (!model) return note("Choose the model first, then drop the MR again.", "error");
  busy = true;
  try {
    note("Uploading…");
    const form = new FormData();
    for (const [path, file] of await collect()) form.append("files", file, path);
    if (!form.has("files")) throw new Error("There are no files in what was dropped.");
    const query = new URLSearchParams({ model, ...(scope === "jobs" && { series: byId("series").value.trim() }) });
    Object.assign(progress, { hidden: false, value: 0 });
    const answer = await upload(`${scope}?${query}`, form, (share) => (progress.value = share));
    const [jobs, skipped] = [answer.jobs ?? [answer], answer.skipped ?? []];
    const reasons = skipped.map((one) => `${one.description}: ${one.reason}`);
    if (jobs.length) note(`${jobs.length} series queued${skipped.length ? `, ${skipped.length} skipped` : ""}.`);
    else note(["No series fits this model.", ...reasons].join("\n"), "error");
    onAccepted(jobs);
  } catch (error) {
    note(error.message, "error");
  } finally {
    busy = false;
    progress.hidden = true;
  }
}

function note(text, tone = "soft") {
  Object.assign(byId("upload-note"), { textContent: text, className: `small ${tone}` });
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
