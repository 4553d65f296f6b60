// Slices, thresholds and marks.
import { $, count, el, number, request, why } from "./common.js";
import { distinct, muted, part, percent, pill, when } from "./figures.js";

let asking = 0;

function showSlices({ by, choices, slices, more, names }) {
  if (choices.join("\n") !== [...$("by").options].map((option) => option.value).join("\n")) {
    $("by").replaceChildren(...choices.map((choice) => new Option(choice, choice)));
  }
  $("by").value = by;
  const titles = distinct(slices.map((one) => one.name), names);
  const rows = slices.map((one, at) =>
    part(one, titles[at], muted(`${percent(one.share)} of the graph`, one.wrong !== null && `, about ${number(one.wrong)} wrong`, `, ${number(one.labelled)} labelled`)));
  $("slices").replaceChildren(...rows, ...(more ? [muted(`And ${number(more)} more.`)] : []));
  const kinds = new Map();
  for (const [kind, n] of slices.flatMap((one) => Object.entries(one.kinds))) kinds.set(kind, n + (kinds.get(kind) ?? 0));
  const commonest = [...kinds].sort((a, b) => b[1] - a[1]).slice(0, 12).map(([kind, n]) => `${kind} ${number(n)}`);
  Object.assign($("kinds"), { hidden: !kinds.size, textContent: `Kinds of error: ${commonest.join(", ")}.` });
}

function showThresholds({ thresholds }) {
  $("cut-offs").hidden = !thresholds.length;
  $("thresholds").replaceChildren(...thresholds.map((one) =>
    part(one, `Score from ${+one.score.toPrecision(6)}`, muted(`keeps ${percent(one.share)} of the graph, ${count(one.labelled, "triple")} labelled`))));
}

function showMarks({ marks }) {
  const rows = marks.map((one) =>
    el("div", "spread",
      el("div", "", `Since ${one.name}`, muted(when(one.time), one.changed > 0 && `, at most ${percent(one.changed)} of the triples differ`),
        ...one.warnings.map((text) => muted(text))),
      pill([one.low > 0 ? "good" : one.high < 0 ? "bad" : "plain", one.words])));
  $("marks").replaceChildren(...(rows.length ? rows : [muted("Mark the graph before a change, and the difference will show here.")]));
}

// Resolves to whether it has been shown.
export async function showAnalysis() {
  const turn = ++asking;
  try {
    const found = await request(`ui/analysis?by=${encodeURIComponent($("by").value)}`, undefined, 30);
    if (turn === asking) for (const show of [showSlices, showThresholds, showMarks]) show(found);
    $("no-analysis").hidden = true;
  } catch (error) {
    Object.assign($("no-analysis"), { hidden: false, textContent: `Slices and marks may be out of date. ${why(error)}` });
  }
  return $("no-analysis").hidden;
}

$("by").onchange = showAnalysis;
$("marking").onsubmit = async (event) => {
  event.preventDefault();
  const name = $("mark-name").value.trim();
  try {
    const isTaken = (await request("api/marks")).some((one) => one.name === name);
    if (isTaken && !confirm(`Replace the mark “${name}”?`)) return;
    await request("api/marks", { name }, 70);
    $("marking").reset();
    $("mark-note").hidden = true;
  } catch (error) {
    Object.assign($("mark-note"), { hidden: false, textContent: `Not marked. ${why(error)}` });
  }
};
