import { clock } from "./clock.js";
import { $, request, sleep } from "./common.js";
import { onKeys } from "./input.js";
import { list } from "./lists.js";
import { outbox } from "./outbox.js";
import { claim, row, showSaved } from "./row.js";
import { showStatus } from "./status.js";
import { about, term } from "./terms.js";
import { isOpen, Trail } from "./trail.js";

const NOTES = ["kind", "correction", "comment"];
// After this long without a sign of life, the task may go to someone else.
const AWAY_SECONDS = 300;
const page = { trail: new Trail(localStorage.getItem("kgacc.name")), progress: null, failure: null, fetching: false };
let view = page.trail.by ? "work" : "signin";
let was = null;
let lastWrong = null;
const acts = { decide, skip, annotate, shown: status };

function status() {
  showStatus(page);
  showSaved(page.trail.by);
}

function show() {
  const { trail } = page;
  for (const id of ["signin", "work"]) $(id).hidden = view !== id;
  $("list").hidden = view === "signin" || view === "work";
  $("views").hidden = $("rename").hidden = view === "signin";
  for (const name of ["work", "verdicts", "review"]) $(`view-${name}`).setAttribute("aria-current", view === name);
  $("cancel").hidden = !trail.by;
  $("who").textContent = trail.by ?? "";
  const [first] = trail.shown;
  $("entity").hidden = !first;
  $("subject").replaceChildren(first ? term(first.s, first.glosses.s) : "");
  $("subject-about").replaceChildren((first && about(first.s, first.glosses.s)) ?? "");
  const question = first?.as_of ? `On ${first.as_of}, was each of these true of` : "Is each of these true of";
  $("question").textContent = trail.at < trail.front ? "Your earlier verdicts on" : question;
  $("triples").replaceChildren(...trail.shown.map((triple) => row(triple, acts)));
  $("back").disabled = trail.at === 0;
  $("forward").disabled = trail.at >= trail.front;
  $("details-last").hidden = !lastWrong || trail.shown.includes(lastWrong);
  $("details-last").textContent = lastWrong ? `Add details on “${claim(lastWrong)}”` : "";
  status();
  const current = $("triples").children[trail.shown.indexOf(trail.current)];
  current?.classList.add("current");
  if (view === "signin") $("name").focus();
  else if (view === "work" && !$("details").open) (current ?? $("idle")).focus({ preventScroll: true });
  if (view === "work") (trail.current === first ? $("question") : current)?.scrollIntoView({ block: "nearest" });
}

function record(triple, changes) {
  Object.assign(triple, changes);
  const { id, verdict, seconds, kind, correction, comment } = triple;
  outbox.add({ id, verdict, by: page.trail.by, seconds, kind, correction, comment });
  page.trail.update(id, changes);
}

// Only a first answer moves on. After a correction, the next key must not judge a triple that nobody has read.
function moveOn(triple, wasOpen) {
  const { trail } = page;
  if (view !== "work") {
    list.redraw(triple);
    return status();
  }
  const later = trail.shown.slice(trail.shown.indexOf(triple)).find(isOpen);
  if (wasOpen && !later) trail.go(Infinity);
  else trail.current = wasOpen ? later : triple;
  show();
  fetchNext();
}

function decide(triple, verdict) {
  if (!triple) return;
  const wasOpen = isOpen(triple);
  const seconds = clock.lap();
  $("notice").hidden = true;
  lastWrong = verdict === "wrong" ? triple : null;
  const cleared = verdict === triple.verdict ? {} : Object.fromEntries(NOTES.map((name) => [name, undefined]));
  // A correction keeps the time that the first verdict took.
  record(triple, { verdict, skipped: false, ...cleared, ...(!triple.verdict && !triple.again && { seconds }) });
  moveOn(triple, wasOpen);
}

function skip(triple) {
  if (!triple || !isOpen(triple)) return;
  clock.lap();
  page.trail.skipped.push(triple.id);
  triple.skipped = true;
  page.trail.save();
  moveOn(triple, true);
}

function annotate(triple) {
  if (!triple?.verdict) return;
  const form = $("details").firstElementChild;
  $("details-claim").textContent = `${claim(triple)}: ${triple.verdict}`;
  for (const name of NOTES) form.elements[name].value = triple[name] ?? "";
  form.onsubmit = () => record(triple, Object.fromEntries(NOTES.map((name) => [name, form.elements[name].value.trim() || undefined])));
  $("details").onclose = () => {
    clock.lap();
    view === "work" ? show() : moveOn(triple, false);
  };
  $("details").showModal();
}

function notify(text) {
  Object.assign($("notice"), { hidden: false, textContent: text });
}

// Also tells the server of a change of name, so that the task moves with it.
async function ask(path, question) {
  const { trail } = page;
  const told = was;
  try {
    const answer = await request(path, { by: trail.by, was, ...question });
    [page.failure, was] = [null, was === told ? null : was];
    return trail === page.trail ? answer : null;
  } catch (error) {
    page.failure = error;
    return null;
  }
}

async function fetchNext(quietly = false) {
  const { trail } = page;
  if (page.asking || !trail.by || trail.open.length || clock.idleSeconds() > AWAY_SECONDS) return;
  [page.asking, page.fetching] = [true, !quietly];
  const answer = await ask("ui/next", { unsent: outbox.unsent().map((label) => label.id), skipped: trail.skipped });
  page.asking = page.fetching = false;
  if (!answer?.triples.length) return status();
  const waiting = trail.at === trail.front;
  trail.add(answer.triples);
  if (waiting) clock.lap();
  waiting && view === "work" ? show() : status();
}

// Says what the page holds, which wins it back after a restart or an absence if nobody else has it.
async function checkIn() {
  const open = page.trail.open;
  const holding = clock.idleSeconds() > AWAY_SECONDS ? null : open.map((t) => t.id);
  page.progress = (await ask("ui/progress", { holding })) ?? page.progress;
  const held = page.failure ? null : page.progress?.held;
  const lost = held ? open.filter((t) => page.trail.open.includes(t) && !held.includes(t.id)) : [];
  if (lost.length) {
    page.trail.drop(lost);
    notify("That task has gone to someone else, or is no longer needed.");
    if (view === "work") show();
    await fetchNext();
  }
  status();
}

function switchTo(name) {
  view = name;
  list.close();
  clock.lap();
  if (name === "verdicts" || name === "review") list.open(name, page.trail.by, acts);
  show();
}

function go(at) {
  page.trail.go(at);
  show();
}

function step(rows) {
  page.trail.step(rows);
  show();
}

$("signin").onsubmit = (event) => {
  event.preventDefault();
  const name = $("name").value.trim();
  if (name !== page.trail.by) {
    was ??= page.trail.by;
    localStorage.setItem("kgacc.name", name);
    [page.trail, page.progress, lastWrong] = [new Trail(name), null, null];
  }
  switchTo("work");
  fetchNext();
};
$("rename").onclick = () => {
  $("name").value = page.trail.by;
  switchTo("signin");
  $("name").select();
};
$("signin").addEventListener("keydown", (event) => event.key === "Escape" && page.trail.by && switchTo("work"));
$("cancel").onclick = () => switchTo("work");
for (const name of ["work", "verdicts", "review"]) $(`view-${name}`).onclick = () => switchTo(name);
$("back").onclick = () => go(page.trail.at - 1);
$("forward").onclick = () => go(page.trail.at + 1);
$("details-last").onclick = () => annotate(lastWrong);
$("details-cancel").onclick = () => $("details").close();
$("unskip").onclick = () => {
  page.trail.skipped = [];
  page.trail.save();
  fetchNext();
};
onKeys({
  1: () => decide(page.trail.current, "correct"),
  2: () => decide(page.trail.current, "wrong"),
  3: () => decide(page.trail.current, "unsure"),
  4: () => annotate(page.trail.current?.verdict ? page.trail.current : lastWrong),
  0: () => skip(page.trail.current),
  ArrowLeft: () => go(page.trail.at - 1),
  ArrowRight: () => go(page.trail.at + 1),
  ArrowUp: () => step(-1),
  ArrowDown: () => step(1),
}, () => view === "work" && !$("details").open);
addEventListener("beforeunload", (event) => outbox.unsent().length && event.preventDefault());

outbox.onchange = status;
outbox.onunmatched = (ids) => {
  for (const id of ids) page.trail.update(id, { unmatched: true });
  if (page.trail.open.length) page.trail.drop(page.trail.open);
  notify("This graph did not ask about a triple that you judged: it may have been replaced. The verdict is kept, but may never count. Here is a fresh task.");
  show();
  fetchNext();
};
show();
for (;;) {
  outbox.send();
  if (page.trail.by) await Promise.all([checkIn(), Promise.race([fetchNext(Boolean(page.progress)), sleep(500)])]);
  await sleep(700);
}
