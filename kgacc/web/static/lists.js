// A labeller's own verdicts, and a reviewer's queue. Any row can be revised where it stands.
import { $, count, request, say, why } from "./common.js";
import { outbox } from "./outbox.js";
import { row } from "./row.js";

const TITLES = { verdicts: "Your verdicts", review: "Ties and unsure triples" };
let triples = [];
let asking = 0;

export const list = {
  async open(kind, by, acts, more = false) {
    const turn = ++asking;
    $("list-title").textContent = TITLES[kind];
    $("search").oninput = () => this.open(kind, by, acts);
    $("more").onclick = () => this.open(kind, by, acts, true);
    this.acts = { ...acts, skip: null };
    try {
      const found = await request(`ui/${kind}`, { by, search: $("search").value, start: more ? triples.length : 0 });
      if (turn !== asking) return;
      for (const triple of found.triples) Object.assign(triple, outbox.get(triple.id, by));
      triples = more ? [...triples, ...found.triples.filter((t) => !triples.some(({ id }) => id === t.id))] : found.triples;
      say($("list-count"), count(found.count, "triple"));
      $("more").hidden = triples.length >= found.count;
      $("listed").replaceChildren(...triples.map((triple) => row(triple, this.acts, true)));
      acts.shown();
    } catch (error) {
      say($("list-count"), why(error));
    }
  },

  redraw(triple) {
    const [old, node] = [[...$("listed").children].find((node) => node.triple === triple), row(triple, this.acts, true)];
    old?.replaceWith(node);
    node.focus();
  },

  close() {
    asking++;
    $("search").value = "";
    $("listed").replaceChildren();
  },
};
