export const byId = (id) => document.getElementById(id);

/** Strings become text nodes, so nothing from a DICOM file is ever read as markup. */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** What outlasts a reload. It stays in this tab, until its user signs out. */
export const recall = (name) => JSON.parse(sessionStorage.getItem(name));
export const remember = (name, value) => sessionStorage.setItem(name, JSON.stringify(value));
