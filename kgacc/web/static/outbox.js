// Verdicts wait in the browser's storage, which its tabs share, until the server says that they are durable.
import { request, sleep } from "./common.js";

const PREFIX = "kgacc.unsent.";
const TURNS = "kgacc.turns";
const RETRY_MS = 1000;
const keyOf = (id, by) => `${PREFIX}${id}.${by}`;
const read = (key) => JSON.parse(localStorage.getItem(key));
const all = () => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX)).map(read).filter(Boolean);
let sending = false;

function write(key, entry) {
  entry ? localStorage.setItem(key, JSON.stringify(entry)) : localStorage.removeItem(key);
  localStorage.setItem(TURNS, Math.random());
}

export const saidOf = ({ verdict, kind, comment, correction }) =>
  verdict ? { verdict, kind: kind ?? null, comment: comment ?? null, correction: correction ?? null } : null;

// An entry is a label, with the verdicts that it `replaces` and the time at which it is `due` to be sent.
export const outbox = {
  error: null,
  // With a personal token, only that person's verdicts can be sent.
  only: null,
  onchange() {},
  onrefused() {},
  get: (id, by) => read(keyOf(id, by)),
  put: (id, by, entry) => write(keyOf(id, by), entry),
  // Differs after any change to the outbox, in any tab.
  turn: () => localStorage.getItem(TURNS),

  unsent() {
    return all().filter(({ by }) => by === (this.only ?? by));
  },

  // `shown` is the verdict that the page showed before this one.
  add(label, shown, delay = 0) {
    const waiting = this.get(label.id, label.by);
    const replaces = [...(waiting?.replaces ?? []), shown].filter(Boolean);
    // A first answer stays one, however often it is changed before it is sent.
    const amend = waiting ? waiting.amend || waiting.isSent : label.amend;
    this.put(label.id, label.by, { ...label, amend, seconds: label.seconds ?? waiting?.seconds, replaces, due: Date.now() + delay });
    setTimeout(() => this.send(), delay);
  },

  // One request at a time, so that a correction cannot overtake the verdict that it corrects.
  async send() {
    if (sending) return;
    sending = true;
    // A time far ahead comes from a clock that has been set back.
    const isDue = ({ due }) => !(due > Date.now() && due < Date.now() + 5000);
    for (let due; (due = this.unsent().filter(isDue)).length; this.onchange()) {
      const entries = due.filter(({ by }) => by === due[0].by).map((entry) => ({ ...entry, isSent: true }));
      for (const entry of entries) this.put(entry.id, entry.by, entry);
      try {
        const changes = entries.map(({ replaces, due, isSent, ...label }) => ({ label, replaces }));
        const { refused } = await request("ui/save", { by: entries[0].by, changes }, 90);
        this.error = null;
        for (const entry of entries) {
          const isLast = JSON.stringify(this.get(entry.id, entry.by)) === JSON.stringify(entry);
          if (isLast || entry.id in refused) this.put(entry.id, entry.by, null);
          if (entry.id in refused) this.onrefused(entry, refused[entry.id]);
        }
      } catch (error) {
        this.error = error;
        this.onchange();
        await sleep(RETRY_MS);
      }
    }
    this.error = null;
    sending = false;
  },
};
