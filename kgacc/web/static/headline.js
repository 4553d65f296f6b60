// The figure, the status, and what to do about it.
import { $, count, el, number } from "./common.js";
import { between, decided, percent, points, range, share } from "./figures.js";

const NAMED = 3;
// A stratum without labels is named as a cause from this share of the graph.
const NOTICEABLE = 0.002;

const listed = (items, name) => items.slice(0, NAMED).map(name).join(", ") + (items.length > NAMED ? ` and ${number(items.length - NAMED)} more` : "");
const quoted = (stratum) => `“${stratum.name}”`;

function margin(e) {
  const target = e.floor ? "" : `, and the target is ${points(e.epsilon)}`;
  return `The margin is ${points(e.moe, e.moe > e.epsilon ? e.epsilon : undefined)} points${target}.`;
}

function cause(e) {
  const open = e.strata.filter((s) => s.decision === "undecided");
  const wide = e.strata.filter((s) => s.epsilon && (s.high - s.low) / 2 > s.epsilon);
  const unseen = e.accuracy === null ? [] : e.strata.filter((s) => s.accuracy === null && s.triples >= NOTICEABLE * e.triples);
  const first =
    e.decision === "undecided" ? `It is not yet known whether the graph reaches ${share(e.floor)}.`
    : open.length ? `It is not yet known whether ${listed(open, quoted)} can reach ${share(open[0].floor)}.`
    : !e.floor && e.moe > e.epsilon ? margin(e)
    : `The margin is too wide for ${listed(wide, quoted)}.`;
  return unseen.length ? `Nothing has been checked in ${listed(unseen, quoted)}. ${first}` : first;
}

export function showHeadline({ estimate: e, budget }, command) {
  $("accuracy").textContent = e.accuracy === null ? "Unknown" : percent(e.accuracy);
  $("interval").textContent =
    e.accuracy === null ? "No sampled triple has a verdict yet."
    : e.moe === 0 ? "By the labellers' verdicts on every triple."
    : `${share(e.confidence)} interval: ${between(e)}`;
  $("range").replaceChildren(range(e));
  const work = e.labels_needed ? `about ${count(e.labels_needed, "more triple")}` : `the first ${count(e.pending, "triple")}`;
  // Only workers store settings on Kafka.
  const raise = e.offsets ? ["restart a worker with ", el("code", "", `--budget-hours ${budget}`)] : ["run ", command(`settings --budget-hours ${budget}`)];
  const [tone, status, ...advice] = {
    // Without a floor, kgacc cannot say that the accuracy is good.
    ok: () => [...(e.decision ? decided(e) : ["plain", "Margin met"]), `${margin(e)} Nothing needs labelling.`],
    sampling: () => ["warn", "Needs labels", `${cause(e)} Have someone check ${work}.`],
    stalled: () => ["bad", "Stalled", `${cause(e)} `, ...(budget ? ["The budget is spent. To go on, ", ...raise] : [`No labels are asked for: ${e.stalled_because}.`])],
  }[e.status]();
  Object.assign($("status"), { className: `pill ${tone}`, textContent: status });
  $("advice").replaceChildren(...advice);
  const below = [e.status !== "ok" && e, ...e.strata].filter((x) => x.decision === "below");
  const name = (x) => (x === e ? "the whole graph" : `${quoted(x)} (${between(x)}, floor ${share(x.floor)})`);
  const alarms = below.length ? [el("p", "banner bad", `Below the floor: ${listed(below, name)}.`)] : [];
  $("warnings").replaceChildren(...alarms, ...e.warnings.map((text) => el("p", "banner warn", text)));
  $("warnings").hidden = !$("warnings").childElementCount;
  $("act").hidden = e.status !== "sampling";
}
