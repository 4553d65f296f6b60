import { drawHistory } from "./chart.js";
import { $, count, el, number, request, sleep, why } from "./common.js";
import { term } from "./terms.js";

const STRATA_SHOWN = 200;
let page;

// Rounding must not turn "nearly all" into "all".
const percent = (x) => `${(100 * (x === 0 || x === 1 ? x : Math.min(0.999, Math.max(0.001, x)))).toFixed(1)}%`;
const points = (x) => `±${+(100 * x).toFixed(x < 0.001 ? 3 : 1)}`;
const hours = (h) => (h < 1 ? `${Math.ceil(h * 60)} min` : `${h.toFixed(1)} h`);
const between = ({ low, high }) => `${percent(low)} to ${percent(high)}`;
const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
const command = (words) => el("code", "", `kgacc ${words} ${page.flags}`.trim());
const muted = (...children) => el("div", "muted", ...children);

const share = (x) => `${+(100 * x).toFixed(3)}%`;
const DECISIONS = { above: ["good", "Above"], below: ["bad", "Below"], close: ["warn", "Too close to"], undecided: ["warn", "Undecided on"] };
const decided = ({ decision, floor }) => [DECISIONS[decision][0], `${DECISIONS[decision][1]} the floor of ${share(floor)}`];
const pill = ([tone, text]) => el("span", `pill ${tone}`, text);

function range({ accuracy, low, high, floor }) {
  const [band, mark] = [el("span"), el("i")];
  Object.assign(band.style, { left: `${100 * low}%`, width: `${100 * (high - low)}%` });
  mark.style.left = `${100 * accuracy}%`;
  const line = floor && Object.assign(el("b"), { title: `The floor, ${share(floor)}` });
  if (line) line.style.left = `${100 * floor}%`;
  return el("div", "range", band, line, accuracy !== null && mark);
}

function showHeadline(e) {
  $("accuracy").textContent = e.accuracy === null ? "Unknown" : percent(e.accuracy);
  $("interval").textContent =
    e.accuracy === null ? "No sampled triple has a verdict yet."
    : e.moe === 0 ? "By the labellers' verdicts on every triple."
    : `${share(e.confidence)} interval: ${between(e)}`;
  $("range").replaceChildren(range(e));
  const margin = `The margin is ${points(e.moe)} points${e.floor ? "" : `, and the target is ${points(e.epsilon)}`}.`;
  const open = e.strata.filter((s) => s.decision === "undecided");
  const cause =
    e.decision === "undecided" ? `It is not yet known whether the graph reaches ${share(e.floor)}.`
    : open.length ? `It is not yet known whether ${open.length > 1 ? `${number(open.length)} strata reach` : `“${open[0].name}” reaches`} ${share(open[0].floor)}.`
    : !e.floor && e.moe > e.epsilon ? margin : "A stratum is outside its own margin.";
  const work = e.labels_needed ? `about ${count(e.labels_needed, "more triple")}` : `the first ${count(e.pending, "triple")}`;
  const [tone, status, advice] = {
    ok: [...(e.decision ? decided(e) : ["good", "Margin met"]), `${margin} Nothing needs labelling.`],
    sampling: ["warn", "Needs labels", `${cause} Have someone check ${work}.`],
    stalled: ["bad", "Stalled", `${cause} No labels are asked for: ${e.stalled_because}.`],
  }[e.status];
  Object.assign($("status"), { className: `pill ${tone}`, textContent: status });
  $("advice").textContent = advice;
  const below = [e.status !== "ok" && e, ...e.strata].filter((x) => x.decision === "below");
  const names = below.slice(0, 5).map((x) => (x === e ? "the whole graph" : `“${x.name}” (${percent(x.accuracy)}, floor ${share(x.floor)})`));
  const alarms = below.length ? [`Below the floor: ${names.join(", ")}${below.length > 5 ? `, and ${below.length - 5} more` : ""}.`] : [];
  $("warnings").replaceChildren(...alarms.map((text) => el("p", "banner bad", text)), ...e.warnings.map((text) => el("p", "banner warn", text)));
  $("warnings").hidden = !$("warnings").childElementCount;
  $("act").hidden = e.status !== "sampling";
}

function showTiles(e) {
  const { triples, share, kappa } = e.agreement ?? {};
  const tiles = [
    ["Triples", number(e.triples), e.unmatched_deletes ? `${count(e.unmatched_deletes, "delete")} matched nothing` : "an exact count"],
    ["Labelled", number(e.labelled), `${hours(e.hours)} of work, by ${count(e.labellers.length, "labeller")}`],
    e.labels_needed === null
      ? ["Still needed", "–", e.status === "stalled" ? "no forecast" : "known after the first labels"]
      : ["Still needed", number(e.labels_needed), e.labels_needed ? `about ${hours(e.hours_needed)} of work` : "no labels"],
    triples
      ? ["Agreement", percent(share), `on ${count(triples, "triple")}${kappa === null ? "" : `, κ = ${kappa.toFixed(2)}`}`]
      : ["Agreement", "–", "nothing is labelled twice"],
  ];
  if (e.judged || e.unjudged) {
    const saving = e.judge_saving === null ? "" : e.judge_saving < 0.005 ? "it does not help so far" : `it saves about ${Math.round(100 * e.judge_saving)}% of the labels`;
    const note = [saving, e.unjudged && `${number(e.unjudged)} waiting`].filter(Boolean).join("; ");
    tiles.push(["Judged", number(e.judged), note || "its saving is known after the first labels"]);
  }
  $("tiles").replaceChildren(...tiles.map(([name, value, note]) => el("div", "card", muted(name), el("strong", "", value), muted(note))));
}

function showLabellers({ labellers }) {
  $("people").hidden = !labellers.length;
  const row = (tag, name, ...cells) => el("tr", "", el("th", "", name), ...cells.map((cell) => el(tag, "", cell)));
  $("labellers").replaceChildren(
    row("th", "Name", "Correct", "Wrong", "Unsure", "Share correct", "Pace"),
    ...labellers.map((x) =>
      row("td", x.reviewer ? `${x.name} (reviewer)` : x.name, ...[x.correct, x.wrong, x.unsure].map(number),
        x.share_correct === null ? "–" : percent(x.share_correct),
        x.seconds_per_label === null ? "–" : `${Math.round(x.seconds_per_label)} s`)),
  );
}

function showRecall(e) {
  $("recall").hidden = !e.gold;
  if (!e.gold) return;
  const recall = { accuracy: e.recall, low: e.recall_low, high: e.recall_high };
  const f1 = e.f1 === null ? "F1 is known after the first labels." : `F1 is ${percent(e.f1)}, with accuracy as precision.`;
  $("gold-count").textContent = count(e.gold, "gold triple");
  $("recall-share").replaceChildren(el("strong", "", percent(e.recall)), ` of the gold set is in the graph (${between(recall)}). ${f1}`);
  $("recall-range").replaceChildren(range(recall));
  const row = (name, tag, cell) => el("tr", "", el("th", "", name), ...e.recall_at_k.map((cut) => el(tag, "", cell(cut))));
  $("recall-at-k").replaceChildren(
    row("Mean recall", "th", (cut) => `K = ${cut.k}`),
    row("over queries", "td", (cut) => percent(cut.mean_recall_over_queries)),
    row("over predicates", "td", (cut) => percent(cut.mean_recall_over_predicates)),
  );
}

function showStrata({ strata }) {
  const worstFirst = strata.toSorted((a, b) => (a.accuracy ?? 2) - (b.accuracy ?? 2) || b.triples - a.triples);
  const rows = worstFirst.slice(0, STRATA_SHOWN).map((s) =>
    el("div", "stratum",
      el("div", "", term(s.name), muted(count(s.triples, "triple"), s.pooled && ", pooled", s.epsilon && `, target ${points(s.epsilon)}`), s.decision && pill(decided(s))),
      range(s),
      s.accuracy === null ? muted("no labels yet") : el("div", "", percent(s.accuracy), muted(between(s)))));
  if (strata.length > STRATA_SHOWN) rows.push(muted(`${number(strata.length - STRATA_SHOWN)} more are in `, command("estimate --json")));
  if (strata.length === 1 && strata[0].name === "all") rows.push(muted("To compare sources, start a graph with ", el("code", "", "--stratify-by source")));
  $("strata").replaceChildren(...rows);
}

function showLists({ wrong, refusals }) {
  const tally = (shown, all) => (all > shown ? `the latest ${shown} of ${number(all)}` : all ? number(all) : "");
  $("wrong-count").textContent = tally(wrong.latest.length, wrong.count);
  $("wrong").replaceChildren(
    ...wrong.latest.map(([s, p, o]) => el("div", "", term(...s), " ", el("span", "muted", term(...p, true)), " ", term(...o))),
    wrong.count ? muted("Get them all with ", command("export --wrong")) : muted("No triple has been found wrong."),
  );
  $("rejected-count").textContent = tally(refusals.latest.length, refusals.count);
  const rows = refusals.latest.toReversed().map((r) =>
    el("div", "", r.reason, muted(`${r.place} · ${when(r.seconds * 1000)}`), r.excerpt && el("code", "", r.excerpt)));
  $("rejected").replaceChildren(...(rows.length ? rows : [muted("Nothing has been rejected.")]));
}

function show() {
  const e = page.estimate;
  const empty = !e || e.status === "empty";
  document.title = `${page.title} · kgacc`;
  $("title").textContent = page.title;
  $("empty").hidden = !empty;
  $("figures").hidden = empty;
  $("lists").hidden = empty && !page.refusals.count;
  showLists(page);
  if (empty) {
    $("empty").replaceChildren(
      el("h1", "", e ? "The graph is empty" : "There is no estimate yet"),
      e ? el("p", "", "Add some triples: ", command("load FILE")) : el("p", "", "Start a worker: ", command("worker")),
      muted("This page will update by itself."),
    );
    return;
  }
  showHeadline(e);
  showTiles(e);
  showStrata(e);
  showLabellers(e);
  showRecall(e);
  $("updated").textContent = `Last change: ${when(e.time)}`;
  drawHistory($("chart"), page.history);
}

function showStale(reason) {
  document.body.classList.toggle("stale", Boolean(reason));
  Object.assign($("stale"), { hidden: !reason, textContent: `These figures may be stale. ${reason}` });
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => page && show());
for (;;) {
  const answer = await request(`ui/overview?revision=${encodeURIComponent(page?.revision)}`).catch((error) => ({ stale: why(error) }));
  showStale(answer.stale);
  if ("estimate" in answer) {
    page = answer;
    show();
  }
  await sleep(1000);
}
