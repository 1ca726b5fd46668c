export const byId = (id) => document.getElementById(id);
export const selectedId = () => /^#(\w+)$/.exec(location.hash)?.[1];

/** Strings become text nodes, so nothing from a DICOM file is ever read as markup. */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const link = (label, onclick, title = "") => element("button", { className: "plain", onclick, title }, label);
export const chip = (tone, label) => element("span", { className: `chip ${tone}` }, label);
export const small = (...text) => element("p", { className: "soft small" }, ...text);

/** Rows that have not changed are kept, so that polling takes neither a click nor the focus away. */
export function showRows(list, wanted) {
  const shown = [...list.children];
  const rows = wanted.map((row) => shown.find((old) => old.isEqualNode(row)) ?? row);
  shown.filter((old) => !rows.includes(old)).forEach((old) => old.remove());
  rows.forEach((row, index) => list.children[index] === row || list.insertBefore(row, list.children[index] ?? null));
}

export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** What outlasts a reload. It stays in this tab, until its user signs out. */
export const recall = (name) => JSON.parse(sessionStorage.getItem(name));
export const remember = (name, value) => sessionStorage.setItem(name, JSON.stringify(value));
