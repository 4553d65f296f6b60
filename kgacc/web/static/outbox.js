// Verdicts wait in the browser's storage until the server says that they are durable.
import { request, sleep } from "./common.js";

const PREFIX = "kgacc.unsent.";
const RETRY_MS = 1000;
const keyOf = (id, by) => `${PREFIX}${id}.${by}`;
const keys = () => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
let sending = false;

export const outbox = {
  error: null,
  onchange() {},
  onunmatched() {},
  get: (id, by) => JSON.parse(localStorage.getItem(keyOf(id, by))),
  unsent: () => keys().map((key) => JSON.parse(localStorage.getItem(key))).filter(Boolean),
  holds: (id, by) => keyOf(id, by) in localStorage,

  add(label) {
    const seconds = label.seconds ?? this.get(label.id, label.by)?.seconds;
    localStorage.setItem(keyOf(label.id, label.by), JSON.stringify({ ...label, seconds }));
    this.send();
  },

  // One request at a time, so that a correction cannot overtake the verdict that it corrects.
  async send() {
    if (sending) return;
    sending = true;
    for (let labels; (labels = this.unsent()).length; this.onchange()) {
      try {
        const { unmatched } = await request("api/labels", labels, 90);
        this.error = null;
        for (const label of labels) {
          const key = keyOf(label.id, label.by);
          if (localStorage.getItem(key) === JSON.stringify(label)) localStorage.removeItem(key);
        }
        if (unmatched.length) this.onunmatched(unmatched);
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
