// Paths are relative, so the page also works below a proxy's prefix.
const KEY = "mr2ct-key";

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const keepKey = (key) => sessionStorage.setItem(KEY, key);
export const forgetKey = () => sessionStorage.removeItem(KEY);
const authorization = () => `Bearer ${sessionStorage.getItem(KEY)}`;

const UNREACHABLE = "The server cannot be reached.";

function refusal(status, problem) {
  return Object.assign(new Error(problem?.detail ?? `The server answered ${status}.`), { status });
}

export async function request(path, options = {}) {
  const headers = { Authorization: authorization(), ...options.headers };
  const response = await fetch(`v1/${path}`, { ...options, headers }).catch(() => {
    throw new Error(UNREACHABLE);
  });
  if (!response.ok) throw refusal(response.status, await response.json().catch(() => null));
  return response;
}

export const get = async (path) => (await request(path)).json();

export async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/** By XMLHttpRequest, since fetch does not tell how much has been sent. */
export function upload(path, form, onProgress) {
  return new Promise((resolve, reject) => {
    const transfer = new XMLHttpRequest();
    transfer.open("POST", `v1/${path}`);
    transfer.setRequestHeader("Authorization", authorization());
    transfer.responseType = "json";
    transfer.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    transfer.onerror = () => reject(new Error(UNREACHABLE));
    transfer.onload = () =>
      transfer.status === 202 ? resolve(transfer.response) : reject(refusal(transfer.status, transfer.response));
    transfer.send(form);
  });
}

export async function download(job, name) {
  const url = URL.createObjectURL(await (await request(`jobs/${job.id}/${name}`)).blob());
  Object.assign(document.createElement("a"), { href: url, download: `${job.id.slice(0, 8)}-${name}` }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
