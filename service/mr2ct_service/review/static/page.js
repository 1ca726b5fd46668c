import { forgetKey, get, hasKey, keepKey } from "./api.js";
import { showJob } from "./detail.js";
import { byId } from "./dom.js";
import { showJobs } from "./list.js";
import { isFinished } from "./status.js";
import { setUpUpload } from "./upload.js";

const PAUSE_MS = { busy: 400, idle: 2000 };
const cursors = [];
let caller = null;
let timer = null;
let round = 0;

const selectedId = () => /^#(\w+)$/.exec(location.hash)?.[1];

async function signIn() {
  try {
    caller = await get("me");
    await setUpUpload(showUploaded);
  } catch (error) {
    forgetKey();
    byId("sign-in").hidden = false;
    byId("sign-in-error").textContent = error.status === 401 ? "That key is not valid." : error.message;
    return;
  }
  byId("sign-in").remove();
  byId("app").hidden = false;
  byId("caller").textContent = caller.name;
  byId("caller").title = caller.role;
  window.onhashchange = () => {
    showJob(null);
    refresh();
  };
  document.onvisibilitychange = refresh;
  refresh();
}

function signOut() {
  forgetKey();
  location.reload();
}

function showUploaded(jobs) {
  cursors.length = 0;
  if (jobs.length) location.hash = jobs[0].id;
  refresh();
}

/** Only the latest round may draw, so a slow answer cannot put one patient under another's name. */
async function refresh() {
  clearTimeout(timer);
  const [mine, id] = [++round, selectedId()];
  let pause = PAUSE_MS.idle;
  try {
    const page = await get(cursors.length ? `jobs?cursor=${cursors.at(-1)}` : "jobs");
    const job = id && (page.jobs.find((one) => one.id === id) ?? (await get(`jobs/${id}`).catch(unlessMissing)));
    if (mine !== round) return;
    showJob(job || null, caller, refresh);
    showPaging(page.next_cursor);
    await showJobs(page.jobs, id);
    byId("connection").textContent = "";
    if (!page.jobs.every(isFinished) || job?.delivery === "sending") pause = PAUSE_MS.busy;
  } catch (error) {
    if (error.status === 401) return signOut();
    byId("connection").textContent = `${error.message} What is shown may be out of date.`;
  }
  if (mine === round && !document.hidden) timer = setTimeout(refresh, pause);
}

function unlessMissing(error) {
  if (error.status !== 404) throw error;
}

function showPaging(nextCursor) {
  Object.assign(byId("older"), { hidden: nextCursor === null, onclick: () => (cursors.push(nextCursor), refresh()) });
  Object.assign(byId("newer"), { hidden: !cursors.length, onclick: () => (cursors.pop(), refresh()) });
}

byId("sign-out").onclick = signOut;
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  keepKey(byId("key").value.trim());
  signIn();
};
if (hasKey()) signIn();
else byId("sign-in").hidden = false;
