// Paths are relative, so the page also works below a proxy's prefix.
const KEY = "mr2ct-key";
const SILENCE_MS = 10_000;

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const keepKey = (key) => sessionStorage.setItem(KEY, key);

/** Whether the same request may succeed later. A request that got no answer has no status. */
export const mayPass = (error) => !error.status || [408, 429, 500, 502, 503, 504].includes(error.status);

/**
 * Gives up after `silenceMs` in which no byte moves, so that a stalled connection holds nothing up for good.
 * By XMLHttpRequest, since fetch does not tell how much has been sent.
 */
export function request(method, path, { body, headers, signal, onProgress, silenceMs = SILENCE_MS } = {}) {
  return new Promise((resolve, reject) => {
    const transfer = new XMLHttpRequest();
    let timer;
    const moved = () => {
      clearTimeout(timer);
      timer = setTimeout(() => transfer.abort(), silenceMs);
    };
    transfer.open(method, `v1/${path}`);
    transfer.responseType = "arraybuffer";
    const authorization = { Authorization: `Bearer ${sessionStorage.getItem(KEY)}` };
    for (const header of Object.entries({ ...authorization, ...headers })) transfer.setRequestHeader(...header);
    transfer.onprogress = moved;
    transfer.upload.onprogress = (event) => (moved(), onProgress?.(event.loaded / event.total));
    transfer.onloadend = () => {
      clearTimeout(timer);
      const { status, response } = transfer;
      if (!status || !response) reject(new Error("The server cannot be reached, or its answer was lost."));
      else if (status < 300) resolve(response);
      else reject(Object.assign(new Error(detailOf(response) ?? `The server answered ${status}.`), { status }));
    };
    signal?.addEventListener("abort", () => transfer.abort());
    transfer.send(body);
    moved();
  });
}

export function parse(buffer) {
  try {
    return JSON.parse(new TextDecoder().decode(buffer));
  } catch {
    throw new Error("The server's answer was damaged on its way.");
  }
}

function detailOf(buffer) {
  try {
    return parse(buffer).detail;
  } catch {
    return null; // a proxy's own error page
  }
}

export const get = async (path) => parse(await request("GET", path));

export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return parse(await request("POST", path, { headers, body: JSON.stringify(body) }));
}

/** Repeats `action` until it succeeds, is refused for good, or `signal` aborts. `onFault` hears of each failure. */
export async function persist(action, onFault, signal) {
  for (let pauseMs = 500; ; pauseMs = Math.min(2 * pauseMs, 8000)) {
    signal?.throwIfAborted();
    try {
      return await action();
    } catch (error) {
      if (signal?.aborted || !mayPass(error)) throw error;
      onFault(`${error.message} Trying again…`);
      await new Promise((resolve) => setTimeout(resolve, pauseMs));
    }
  }
}

export async function download(job, name) {
  const url = URL.createObjectURL(new Blob([await request("GET", `jobs/${job.id}/${name}`, { silenceMs: 70_000 })]));
  Object.assign(document.createElement("a"), { href: url, download: `${job.id.slice(0, 8)}-${name}` }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
