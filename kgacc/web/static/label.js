import { $, count, el, linkified, number, request, sleep, term, why } from "./common.js";
import { outbox } from "./outbox.js";

const VERDICTS = { correct: "good", wrong: "bad", unsure: "warn" };
const KEYS = { 1: "correct", c: "correct", 2: "wrong", w: "wrong", 3: "unsure", u: "unsure" };
const MOVES = { ArrowLeft: -1, ArrowUp: -1, Backspace: -1, ArrowRight: 1, ArrowDown: 1 };
const REMEMBERED = 300;
const IDLE = {
  empty: ["There is nothing to label yet", "The graph is empty. Its owner adds triples with kgacc load."],
  sampling: ["Nothing for you just now", "The open tasks are with other people, or need another labeller's opinion."],
  ok: ["All done", "There are enough labels for now. Thank you."],
  stalled: ["Labelling is paused", "No labels are asked for. The dashboard says why."],
};

let by = localStorage.getItem("kgacc.name");
// Every triple shown so far, each with its `entity` number and `verdict`. `at` is the one in focus.
let seen = [];
let at = 0;
let progress = null;
let failure = null;
let fetching = false;
// When the labeller began on the first open triple.
let since = performance.now();

const firstOpen = () => (seen.findIndex((t) => !t.verdict) + 1 || seen.length + 1) - 1;

function decide(index, verdict) {
  const triple = seen[index];
  // A correction keeps the time that the first verdict took.
  triple.seconds ??= Math.round(performance.now() - since) / 1000;
  since = performance.now();
  outbox.add({ id: triple.id, verdict, by, seconds: triple.seconds });
  triple.verdict = verdict;
  sessionStorage.setItem("kgacc.seen", JSON.stringify(seen.filter((t) => t.verdict).slice(-REMEMBERED).map(brief)));
  at = firstOpen();
  show();
  fetchNext();
}

// Storage is small, and must keep room for unsent verdicts.
const brief = (t) => ({ ...t, o: t.o.slice(0, 1000), evidence: t.evidence?.slice(0, 1000) });

function move(step) {
  at = Math.max(0, Math.min(firstOpen(), at + step));
  show();
}

async function fetchNext() {
  if (fetching || !by || firstOpen() < seen.length) return;
  fetching = true;
  const asker = by;
  try {
    const triples = await request("ui/next", { by, unsent: outbox.unsent().map((label) => label.id) });
    const entity = (seen.at(-1)?.entity ?? 0) + 1;
    if (by === asker) seen.push(...triples.map((t) => ({ ...t, entity })));
    since = performance.now();
  } catch (error) {
    failure = error;
  }
  fetching = false;
  if (at >= firstOpen()) show();
}

function row(triple, index) {
  const choices = Object.entries(VERDICTS).map(([verdict, tone]) => {
    const button = el("button", triple.verdict === verdict ? tone : "", verdict[0].toUpperCase() + verdict.slice(1));
    button.setAttribute("aria-pressed", triple.verdict === verdict);
    button.onclick = () => decide(index, verdict);
    return button;
  });
  const node = el("div", index === at ? "triple current" : "triple",
    el("div", "",
      el("div", "predicate", term(triple.p, true)),
      el("div", "object", term(triple.o)),
      triple.evidence && el("div", "evidence", ...linkified(triple.evidence))),
    el("div", "choices", ...choices, el("span", "saved muted")));
  Object.assign(node.dataset, { index, id: triple.id });
  return node;
}

function show() {
  $("signin").hidden = Boolean(by);
  $("work").hidden = $("rename").hidden = !by;
  $("who").textContent = by ? `Labelling as ${by}` : "";
  if (!by) $("name").focus();
  const current = seen[at];
  $("entity").hidden = !current;
  $("subject").replaceChildren(current ? term(current.s) : "");
  $("triples").replaceChildren(...seen.flatMap((t, index) => (t.entity === current?.entity ? [row(t, index)] : [])));
  document.querySelector(".current")?.scrollIntoView({ block: "nearest" });
  $("back").disabled = at === 0;
  $("forward").disabled = at >= firstOpen();
  showStatus();
}

function showStatus() {
  const unsent = outbox.unsent().length;
  const error = outbox.error ?? failure;
  $("saving").textContent = unsent ? `Saving ${unsent}…` : seen.some((t) => t.verdict) ? "All saved" : "";
  $("trouble").hidden = !error && !progress?.stale;
  $("trouble").textContent = error
    ? `${why(error)} ${unsent ? `This browser keeps ${count(unsent, "unsent verdict")}, and keeps trying.` : "Trying again…"}`
    : "The list of tasks may be out of date.";
  for (const node of $("triples").children) {
    const { id, verdict } = seen[node.dataset.index];
    node.querySelector(".saved").textContent = !verdict ? "" : outbox.holds(id, by) ? "Not saved yet" : "Saved";
  }
  $("idle").hidden = at < seen.length;
  const [title, text] = error ? ["Waiting for the server", ""] : fetching || unsent || !progress ? ["One moment…", ""] : IDLE[progress.status];
  $("idle").replaceChildren(el("h1", "", title), el("p", "", text));
  if (!progress) return;
  const { labelled, left, yours, guidelines } = progress;
  $("left").textContent = left ? `About ${count(left, "triple")} to go` : "";
  $("yours").textContent = `${number(yours)} labelled by you`;
  Object.assign($("progress"), { max: labelled + left || 1, value: labelled });
  $("guidelines").hidden = !guidelines;
  const shown = $("guidelines").lastChild;
  if (shown.textContent !== guidelines) shown.replaceChildren(...linkified(guidelines));
}

function signIn(name) {
  [by, seen, at, progress] = [name, [], 0, null];
  sessionStorage.removeItem("kgacc.seen");
  localStorage.setItem("kgacc.name", name);
  show();
  fetchNext();
}

$("signin").onsubmit = (event) => {
  event.preventDefault();
  signIn($("name").value.trim());
};
$("rename").onclick = () => signIn("");
$("back").onclick = () => move(-1);
$("forward").onclick = () => move(1);
addEventListener("keydown", (event) => {
  if (!by || event.ctrlKey || event.metaKey || event.altKey) return;
  const verdict = KEYS[event.key.toLowerCase()];
  // A key that is held down must not judge triples that nobody has read.
  if (verdict && !event.repeat && seen[at]) decide(at, verdict);
  else if (event.key in MOVES) move(MOVES[event.key]);
  else return;
  event.preventDefault();
});
addEventListener("beforeunload", (event) => outbox.unsent().length && event.preventDefault());

seen = JSON.parse(sessionStorage.getItem("kgacc.seen") ?? "[]");
at = seen.length;
outbox.onchange = showStatus;
show();
for (;;) {
  outbox.send();
  if (by) {
    await fetchNext();
    try {
      [progress, failure] = [await request("ui/progress", { by }), null];
    } catch (error) {
      failure = error;
    }
    showStatus();
  }
  await sleep(1000);
}
