// Figures as the dashboard's parts show them.
import { el } from "./common.js";
import { term } from "./terms.js";

// Rounding must not turn "nearly all" into "all".
export const percent = (x) => `${(100 * (x === 0 || x === 1 ? x : Math.min(0.999, Math.max(0.001, x)))).toFixed(1)}%`;
export const share = (x) => `${+(100 * x).toFixed(3)}%`;
export const between = ({ low, high }) => `${percent(low)} to ${percent(high)}`;
export const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
export const muted = (...children) => el("div", "muted", ...children);
export const pill = ([tone, text]) => el("span", `pill ${tone}`, text);

// With as many digits as tell it from `other`.
export function points(x, other) {
  let digits = x < 0.001 ? 3 : 1;
  while (x !== other && digits < 10 && (100 * x).toFixed(digits) === (100 * other).toFixed(digits)) digits++;
  return `±${+(100 * x).toFixed(digits)}`;
}

const DECISIONS = { above: ["good", "Above"], below: ["bad", "Below"], close: ["warn", "Too close to"], undecided: ["warn", "Undecided on"] };
export const decided = ({ decision, floor }) => [DECISIONS[decision][0], `${DECISIONS[decision][1]} the floor of ${share(floor)}`];

export function range({ accuracy, low, high, floor }) {
  const [band, mark] = [el("span"), el("i")];
  Object.assign(band.style, { left: `${100 * low}%`, width: `${100 * (high - low)}%` });
  mark.style.left = `${100 * accuracy}%`;
  const line = floor && Object.assign(el("b"), { title: `The floor, ${share(floor)}` });
  if (line) line.style.left = `${100 * floor}%`;
  return el("div", "range", band, line, accuracy !== null && mark);
}

// A part of the graph: what it is, its interval on a scale, and its figure.
export function part(figures, ...heading) {
  const note = figures.enough === false && muted("too few labels");
  const figure = figures.accuracy === null ? muted("no labels yet") : el("div", "", percent(figures.accuracy), muted(between(figures)), note);
  return el("div", "stratum", el("div", "", ...heading), range(figures), figure);
}

// Short forms of the texts, except where two would look the same.
export function distinct(texts, names = {}) {
  const nodes = texts.map((text) => term(text, { name: Object.hasOwn(names, text) ? names[text] : null }));
  const shown = nodes.map((node) => node.textContent);
  return nodes.map((node, at) => (shown.indexOf(shown[at]) === shown.lastIndexOf(shown[at]) ? node : term(texts[at], { name: texts[at] })));
}
