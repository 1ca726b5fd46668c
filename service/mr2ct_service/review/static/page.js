import { get, persist } from "./api.js";
import { setUpDecisions } from "./decisions.js";
import { showJob } from "./detail.js";
import { byId, recall, remember, selectedId } from "./dom.js";
import { fetchPage, setUpList, showPage } from "./list.js";
import { isFinished } from "./status.js";
import { setUpUpload } from "./upload.js";

const PAUSE_MS = { busy: 400, idle: 2000 };
let timer = null;
let round = 0;

const isBusy = (job) => !isFinished(job) || job.delivery === "sending";
const unlessMissing = (error) => (error.status === 404 ? null : Promise.reject(error));

/** Only a refusal of the key signs its user out. Any other fault is waited out. */
async function signIn() {
  const say = (text) => (byId("sign-in-error").textContent = text);
  try {
    const [caller, { models }] = await persist(() => Promise.all([get("me"), get("models")]), say);
    if (!byId("app").hidden) return;
    byId("sign-in").hidden = true;
    byId("app").hidden = false;
    Object.assign(byId("caller"), { textContent: caller.name, title: caller.role });
    setUpUpload(models, refresh);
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

/** Only the latest round may draw, so a slow answer cannot put one patient under another's name. */
async function refresh() {
  clearTimeout(timer);
  const [mine, id] = [++round, selectedId()];
  let pause = PAUSE_MS.idle;
  try {
    const page = await fetchPage();
    const job = id && (page.jobs.find((one) => one.id === id) ?? (await get(`jobs/${id}`).catch(unlessMissing)));
    const { checks } = job?.cbct_at ? await get(`jobs/${id}/cbct`) : { checks: [] };
    if (mine !== round) return;
    showJob(job || null, checks);
    showPage(page, id);
    byId("connection").textContent = "";
    if ([...page.jobs, job, ...checks].some((one) => one && isBusy(one))) pause = PAUSE_MS.busy;
  } catch (error) {
    if (error.status === 401) return signOut();
    if (mine === round) byId("connection").textContent = `${error.message} What is shown may be out of date.`;
  }
  if (mine === round && !document.hidden) timer = setTimeout(refresh, pause);
}

byId("loading").remove();
byId("sign-in").hidden = false;
byId("sign-out").onclick = signOut;
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  remember("key", byId("key").value.trim());
  signIn();
};
if (recall("key")) signIn();
