import { persist, request } from "./api.js";
import { byId, element } from "./dom.js";
import { Volume } from "./volume.js";

const WINDOWS = { Bone: [400, 2000], "Soft tissue": [40, 400], Brain: [40, 80], Air: [-500, 1400] };
const MR_ALONE = { ctShare: 0, uncertainty: false };
// Axes are x, y, z in LPS, seen as radiologists do. `sides` are left, right, top and bottom.
const PLANES = [
  { name: "MR", title: "MR · axial", across: 0, down: 1, through: 2, sides: "RLAP", look: MR_ALONE },
  { name: "Axial", title: "Synthetic CT · axial", across: 0, down: 1, through: 2, sides: "RLAP" },
  { name: "Coronal", title: "Synthetic CT · coronal", across: 0, down: 2, through: 1, sides: "RLSI" },
  { name: "Sagittal", title: "Synthetic CT · sagittal", across: 1, down: 2, through: 0, sides: "APSI" },
];
const STRUCTURE_NAMES = { BODY: "Outline", SIGNAL_VOID: "Signal void", DOUBT: "Doubt", NOT_VALIDATED: "Not validated" };
const WHEEL_PIXELS_PER_SLICE = 30;

let volume = null;
let voxel = [0, 0, 0];
let windowName = "Bone";

/** The earlier patient's images go at once, and an answer that comes after `signal` has aborted is dropped. */
export async function showVolume(jobId, otherwise, signal) {
  const note = (text) => signal.aborted || show(null, text);
  note(jobId ? "Loading the slices…" : otherwise);
  if (!jobId) return;
  try {
    const load = async () => new Volume(await request("GET", `jobs/${jobId}/preview`, { signal }));
    const loaded = await persist(load, note, signal);
    if (!signal.aborted) show(loaded, "");
  } catch (error) {
    note(error.message);
  }
}

function show(loaded, note) {
  volume = loaded;
  byId("viewer-note").textContent = note;
  byId("planes").hidden = byId("controls").hidden = !volume;
  if (volume) voxel = volume.size.map((count) => count >> 1);
  byId("structures").replaceChildren(...(volume?.structures ?? []).map(structureSwitch));
  draw();
}

function structureSwitch({ name, colour }) {
  const box = element("input", { type: "checkbox", checked: true, oninput: draw });
  box.style.accentColor = `rgb(${colour})`;
  return element("label", { className: "inline" }, box, STRUCTURE_NAMES[name] ?? name);
}

export function showPoint(pointMm) {
  if (!volume) return;
  pointMm.forEach((mm, axis) => moveTo(axis, Math.round((mm - volume.origin_mm[axis]) / volume.spacing_mm[axis])));
  draw();
}

function moveTo(axis, index) {
  voxel[axis] = Math.min(Math.max(index, 0), volume.size[axis] - 1);
}

function draw() {
  if (!volume) return;
  const [level, width] = WINDOWS[windowName];
  const outlined = [...byId("structures").querySelectorAll("input")].map((box) => box.checked);
  const ctShare = byId("blend").value / 100;
  const look = { level, width, outlined, ctShare, uncertainty: byId("show-uncertainty").checked };
  for (const view of views) view.draw(look);
  for (const button of byId("windows").children) button.ariaPressed = String(button.textContent === windowName);
  byId("readout").value = `${volume.hu(volume.offset(voxel))} HU at the cross`;
}

class View {
  #wheel = 0;

  constructor(plane) {
    this.plane = plane;
    this.canvas = element("canvas", { tabIndex: 0, ariaLabel: `${plane.name} slice` });
    this.cross = element("i", { className: "cross" });
    this.caption = element("figcaption");
    this.slider = element("input", { type: "range", ariaLabel: `${plane.name} position` });
    const sides = [...plane.sides].map((side, number) => element("b", { className: `side${number}` }, side));
    this.picture = element("div", { className: "picture" }, this.canvas, this.cross);
    const stage = element("div", { className: "stage" }, this.picture, sides);
    this.figure = element("figure", { id: plane.name.toLowerCase() }, this.caption, stage, this.slider);

    this.slider.oninput = () => this.#step(this.slider.valueAsNumber - voxel[plane.through]);
    this.canvas.onpointerdown = this.canvas.onpointermove = (event) => event.buttons === 1 && this.#point(event);
    this.canvas.onkeydown = (event) => {
      const step = { ArrowUp: 1, ArrowDown: -1, PageUp: 10, PageDown: -10 }[event.key];
      if (step) event.preventDefault(), this.#step(step);
    };
    stage.addEventListener("wheel", (event) => this.#scroll(event), { passive: false });
  }

  draw(look) {
    const { title, across, down, through } = this.plane;
    const image = volume.slice(this.plane, voxel[through], { ...look, ...this.plane.look });
    Object.assign(this.canvas, { width: image.width, height: image.height }).getContext("2d").putImageData(image, 0, 0);
    const style = this.picture.style;
    style.setProperty("--ratio", (image.width * volume.spacing_mm[across]) / (image.height * volume.spacing_mm[down]));
    style.setProperty("--x", `${(100 * (voxel[across] + 0.5)) / image.width}%`);
    style.setProperty("--y", `${(100 * (volume.rowToIndex(down, voxel[down]) + 0.5)) / image.height}%`);
    Object.assign(this.slider, { max: volume.size[through] - 1, value: voxel[through] });
    const position = Number(volume.positionMm(through, voxel[through]).toFixed(1));
    const blend = look.ctShare === 1 ? "Synthetic CT" : look.ctShare ? "MR and synthetic CT" : "MR";
    this.caption.textContent = `${title.replace("Synthetic CT", blend)} · ${"xyz"[through]} = ${position} mm`;
  }

  #step(slices) {
    moveTo(this.plane.through, voxel[this.plane.through] + slices);
    draw();
  }

  /** A wheel's notch is one slice, and so is a short stroke on a touchpad. */
  #scroll(event) {
    event.preventDefault();
    this.#wheel += event.deltaY;
    if (Math.abs(this.#wheel) < WHEEL_PIXELS_PER_SLICE) return;
    this.#step(-Math.sign(this.#wheel));
    this.#wheel = 0;
  }

  #point({ clientX, clientY }) {
    const { across, down } = this.plane;
    const box = this.canvas.getBoundingClientRect();
    moveTo(across, Math.floor(((clientX - box.left) / box.width) * volume.size[across]));
    moveTo(down, volume.rowToIndex(down, Math.floor(((clientY - box.top) / box.height) * volume.size[down])));
    draw();
  }
}

const views = PLANES.map((plane) => new View(plane));
byId("planes").append(...views.map((view) => view.figure));
byId("blend").oninput = byId("show-uncertainty").oninput = draw;
for (const [name, [level, width]] of Object.entries(WINDOWS)) {
  const onclick = () => ((windowName = name), draw());
  byId("windows").append(element("button", { onclick, title: `Level ${level}, width ${width} HU` }, name));
}
