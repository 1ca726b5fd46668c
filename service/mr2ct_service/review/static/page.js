import { get, hasKey, keepKey, persist } from "./api.js";
import { setUpDecisions } from "./decisions.js";
import { showJob } from "./detail.js";
import { byId } from "./dom.js";
import { fetchPage, setUpList, showPage } from "./list.js";
import { isFinished } from "./status.js";
import { setUpUpload } from "./upload.js";

const PAUSE_MS = { busy: 400, idle: 2000 };
let timer = null;
let round = 0;

const isBusy = (job) => !isFinished(job) || job.delivery === "sending";
const selectedId = () => /^#(\w+)$/.exec(location.hash)?.[1];

/** Only a refusal of the key signs its user out. Any other fault is waited out. */
async function signIn() {
  const say = (text) => (byId("sign-in-error").textContent = text);
  try {
    const [caller, { models }] = await persist(() => Promise.all([get("me"), get("models")]), say);
    if (!byId("app").hidden) return;
    byId("sign-in").hidden = true;
    byId("app").hidden = false;
    Object.assign(byId("caller"), { textContent: caller.name, title: caller.role });
    setUpUpload(models, showUploaded);
    setUpDecisions(caller, refresh);
    setUpList(refresh);
    window.onhashchange = () => (showJob(null), refresh());
    document.onvisibilitychange = refresh;
  } catch (error) {
    if (error.status === 401) sessionStorage.clear();
    say(error.status === 401 ? "That key is not valid." : error.message);
  }
}

function signOut() {
  sessionStorage.clear();
  location.reload();
}

/** An upload that ends never takes away the job that its user is looking at. */
function showUploaded(jobId) {
  if (jobId && !selectedId()) location.hash = jobId;
  refresh();
}

/** Only the latest round may draw, so a slow answer cannot put one patient under another's name. */
async function refresh() {
  clearTimeout(timer);
  const [mine, id] = [++round, selectedId()];
  let pause = PAUSE_MS.idle;
  try {
    const page = await fetchPage();
    const job = id && (page.jobs.find((one) => one.id === id) ?? (await get(`jobs/${id}`).catch(unlessMissing)));
    if (mine !== round) return;
    showJob(job || null);
    showPage(page, id);
    byId("connection").textContent = "";
    if ([...page.jobs, job].some((one) => one && isBusy(one))) pause = PAUSE_MS.busy;
  } catch (error) {
    if (error.status === 401) return signOut();
    if (mine === round) byId("connection").textContent = `${error.message} What is shown may be out of date.`;
  }
  if (mine === round && !document.hidden) timer = setTimeout(refresh, pause);
}

function unlessMissing(error) {
  if (error.status !== 404) throw error;
}

byId("loading").remove();
byId("sign-in").hidden = false;
byId("sign-out").onclick = signOut;
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  keepKey(byId("key").value.trim());
  signIn();
};
if (hasKey()) signIn();
