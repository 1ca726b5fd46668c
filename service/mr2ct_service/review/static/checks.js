// The checks of qa.json, each with its figures by name and unit.
import { chip, element, link, small } from "./dom.js";
import { showPoint } from "./viewer.js";

const LEVELS = ["fail", "review", "pass"];
const POINT = /(x -?[\d.]+, y -?[\d.]+, z -?[\d.]+ mm)/;
// A measure's name ends in its unit.
const UNITS = { mm: " mm", cm2: " cm²", ml: " ml", deg: "°", hu: " HU", t: " T", years: " years", percent: " %" };

export function checkList({ checks, notes, not_validated: beyond }) {
  const worstFirst = LEVELS.flatMap((level) => checks.filter((check) => check.level === level));
  const share = beyond && `${beyond.what}, ${Math.round(beyond.body_percent)} % of the body`;
  return [
    element("p", { className: "small beyond" }, share && `Not validated: ${share}. The verdict does not cover them.`),
    ...worstFirst.map(checkRow),
    ...notes.map((note) => small(note)),
  ];
}

function checkRow({ name, level, message, value, limit, measurements }) {
  const pointLink = (text) => link(text, () => showPoint(text.match(/-?[\d.]+/g).map(Number)), "Show this point");
  const measured = measurements.some((one) => one.value === value);
  const found = { name: "found", level: value === limit ? "pass" : level, value, limit };
  const figures = value === null || measured ? measurements : [found, ...measurements];
  return element(
    "details",
    { className: "check", open: level !== "pass" },
    element("summary", {}, name, chip(level, level)),
    element("p", {}, message.split(POINT).map((text, index) => (index % 2 ? pointLink(text) : text))),
    figures.map(figureLine),
  );
}

function figureLine({ name, level, value, limit }) {
  const words = name.split("_");
  const unit = words.at(-1) in UNITS ? UNITS[words.pop()] : "";
  const rounded = typeof value === "number" && Math.abs(value) >= 100 ? Math.round(value) : value;
  const found = element("b", { className: level }, `${rounded}${unit}`);
  const wanted = limit !== null && limit !== "any" && ` (wanted: ${limit}${unit})`;
  return element("p", { className: "figure soft small" }, `${words.join(" ")}: `, found, wanted);
}
