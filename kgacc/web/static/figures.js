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

export function range({ accuracy, low, high, floor }) {
  const [band, mark] = [el("span"), el("i")];
  Object.assign(band.style, { left: `${100 * low}%`, width: `${100 * (high - low)}%` });
  mark.style.left = `${100 * accuracy}%`;
  const line = floor && Object.assign(el("b"), { title: `The floor, ${share(floor)}` });
  if (line) line.style.left = `${100 * floor}%`;
  return el("div", "range", band, line, accuracy !== null && mark);
}

// A row of the server's description: what part of the graph it is, its interval on a scale, and its figure.
export function part(row) {
  const heading = el("div", "", term(row.title), muted(row.detail), row.decision && pill(row.decision));
  return el("div", "stratum", heading, range(row), row.accuracy === null ? muted(row.figure) : el("div", "", row.figure, muted(row.interval)));
}

export const parts = ({ rows, rest }) => [...rows.map(part), ...(rest ? [muted(rest)] : [])];
