// Paths are relative, so the page also works below a proxy's prefix.
import { element, recall } from "./dom.js";

/** Whether the same request may succeed later. A request that got no answer has no status. */
export const mayPass = (error) => !error.status || [408, 429, 500, 502, 503, 504].includes(error.status);

/**
 * Gives up after `silenceMs` in which no byte moves, so that a stalled connection holds nothing up for good.
 * By XMLHttpRequest, since fetch does not tell how much has been sent.
 */
export function request(method, path, { body, headers, signal, onProgress, silenceMs = 10_000 } = {}) {
  return new Promise((resolve, reject) => {
    const transfer = new XMLHttpRequest();
    let timer;
    const moved = () => {
      clearTimeout(timer);
      timer = setTimeout(() => transfer.abort(), silenceMs);
    };
    transfer.open(method, `v1/${path}`);
    transfer.responseType = "arraybuffer";
    transfer.setRequestHeader("Authorization", `Bearer ${recall("key")}`);
    for (const header of Object.entries(headers ?? {})) transfer.setRequestHeader(...header);
    transfer.onprogress = moved;
    transfer.upload.onprogress = (event) => (moved(), onProgress?.(event.loaded / event.total));
    transfer.onloadend = () => {
      clearTimeout(timer);
      const { status, response } = transfer;
      if (!status || !response) reject(new Error("The server cannot be reached, or its answer was lost."));
      else if (status < 300) resolve(response);
      else reject(Object.assign(new Error(parse(response)?.detail ?? `The server answered ${status}.`), { status }));
    };
    signal?.addEventListener("abort", () => transfer.abort());
    transfer.send(body);
    moved();
  });
}

/** A proxy's own error page is no JSON, and nor is an answer that was cut short. */
function parse(buffer) {
  try {
    return JSON.parse(new TextDecoder().decode(buffer));
  } catch {
    return null;
  }
}

export async function json(method, path, options) {
  const answer = parse(await request(method, path, options));
  if (!answer) throw new Error("The server's answer was damaged on its way.");
  return answer;
}

export const get = (path) => json("GET", path);
export const post = (path, body = {}) =>
  json("POST", path, { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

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
  element("a", { href: url, download: `${job.id.slice(0, 8)}-${name.replaceAll("/", "-")}` }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
