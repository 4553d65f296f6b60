// One triple with its buttons, on the page of an entity or in a list.
import { button, el, linkified, say } from "./common.js";
import { outbox } from "./outbox.js";
import { about, term } from "./terms.js";

const TONES = { correct: "good", wrong: "bad", unsure: "warn" };
const AGAIN = {
  tie: "You and another labeller disagreed: look again.",
  unsure: "You were unsure, and nobody has settled it: look again.",
};

export const claim = (t) => ["s", "p", "o"].map((at) => term(t[at], t.glosses[at], at === "p").textContent).join(", ");
const notesOf = (x) => [x.kind, x.correction && `should be “${x.correction}”`, x.comment].filter(Boolean).join(" · ");

// `acts` has `decide` and `annotate`, and `skip` where a triple can be skipped.
export function row(triple, acts, withSubject = false) {
  const { s, p, o, glosses, verdict, evidence, votes = [] } = triple;
  const choices = Object.entries(TONES).map(([choice, tone]) => {
    const node = button(choice[0].toUpperCase() + choice.slice(1), `verdict ${verdict === choice ? tone : ""}`, () => acts.decide(triple, choice));
    node.setAttribute("aria-pressed", verdict === choice);
    return node;
  });
  const notes = verdict && notesOf(triple);
  const extra = verdict
    ? button(notes ? "Edit details" : "Add details", "quiet", () => acts.annotate(triple))
    : acts.skip && !triple.skipped && button("Skip", "quiet skip", () => acts.skip(triple));
  const node = el("div", "triple",
    el("div", "",
      triple.again && el("p", "again warn", AGAIN[triple.again]),
      withSubject && el("div", "subject", term(s, glosses.s)), withSubject && about(s, glosses.s),
      el("div", "relation", el("span", "predicate", term(p, glosses.p, true)), meaning(triple)),
      el("div", "object", term(o, glosses.o)), about(o, glosses.o),
      evidence && el("div", "evidence", ...linkified(evidence)),
      notes && el("p", "notes", notes),
      ...votes.map((vote) => el("p", "vote", el("span", `pill ${TONES[vote.verdict]}`, vote.verdict), ` ${vote.by}`, notesOf(vote) && `: ${notesOf(vote)}`))),
    el("div", "choices", ...choices, el("div", "under", extra, el("span", "saved muted"))));
  node.setAttribute("role", "group");
  node.setAttribute("aria-label", claim(triple));
  node.dataset.id = triple.id;
  return Object.assign(node, { tabIndex: -1, triple });
}

// The same few predicates come up all day, so their descriptions are folded away.
function meaning({ p, glosses }) {
  const { description, ...rest } = glosses.p ?? {};
  const raw = about(p, rest);
  return description ? el("details", "muted", el("summary", "", raw?.firstChild ?? "meaning"), description) : raw;
}

export function showSaved(by) {
  for (const node of document.querySelectorAll(".triple")) {
    const { id, verdict, skipped, unmatched } = node.triple;
    const state = outbox.holds(id, by) ? "Not saved yet" : unmatched ? "Not in this graph" : "Saved";
    say(node.querySelector(".saved"), verdict ? state : skipped ? "Skipped" : "");
  }
}
