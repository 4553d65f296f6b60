// The browser's trail is only a copy. This holds it against the outbox and the server.
import { request } from "./common.js";
import { outbox, saidOf } from "./outbox.js";

const NOTHING = { verdict: null, kind: null, comment: null, correction: null };
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

// Gives a triple the verdict that is stored or on its way, and says whether that changed it.
export function adopt(triple, said) {
  // A triple that is asked again has its old verdict, which is no answer.
  if (!said || same(saidOf(said), triple.verdict ? saidOf(triple) : triple.earlier)) return false;
  Object.assign(triple, NOTHING, saidOf(said), { skipped: false });
  return true;
}

// Resolves to whether a triple looks different now, or to null if the answer came too late to be of use.
export async function check(triples, by) {
  const turn = outbox.turn();
  const { rows, is_complete: isComplete } = await request("ui/rows", { by, triples: triples.map(({ id, s, p, o }) => [id, s, p, o]) });
  if (turn !== outbox.turn()) return null;
  let isChanged = false;
  for (const triple of triples) {
    const { shown, stored, is_foreign: isForeign } = rows[triple.id];
    const waiting = outbox.get(triple.id, by);
    const isLost = Boolean(triple.verdict && !stored && !waiting && (isComplete || triple.isLost));
    isChanged = adopt(triple, waiting ?? stored) || !same(shown, triple.shown) || isChanged;
    Object.assign(triple, { shown, isLost, isForeign: isForeign && !triple.isListed, isChecked: isComplete || Boolean(stored || waiting) });
  }
  return isChanged;
}
