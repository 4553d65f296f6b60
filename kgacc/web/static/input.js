// Keys and taps, less those that were not meant for the triple now in view.
const DOUBLE_TAP_MS = 450;
const SAME_PLACE_PIXELS = 30;
const TYPING_MS = 1500;
// A verdict by key waits this long before it is sent, in case its digit is the start of a sentence.
export const DOUBT_MS = 1000;
let tap = { timeStamp: -Infinity };
let typedAt = -Infinity;

// The second half of a double tap would land on whatever has moved under the finger.
addEventListener("click", (event) => {
  if (!event.detail) return;
  const isOnRow = Boolean(event.target.closest(".triple button"));
  const near = Math.hypot(event.clientX - tap.clientX, event.clientY - tap.clientY) < SAME_PLACE_PIXELS;
  if (near && event.timeStamp - tap.timeStamp < DOUBLE_TAP_MS && (tap.isOnRow || isOnRow)) {
    event.stopPropagation();
    event.preventDefault();
  } else {
    tap = { clientX: event.clientX, clientY: event.clientY, timeStamp: event.timeStamp, isOnRow };
  }
}, true);

// `snapshot` gives a function that takes back what is done after it.
export function onKeys(actions, isActive, snapshot) {
  let recent = [];
  addEventListener("keydown", (event) => {
    if (!isActive() || event.ctrlKey || event.metaKey || event.altKey) return;
    const isText = event.key.length === 1;
    recent = recent.filter(({ time }) => Date.now() - time < DOUBT_MS - 50);
    // A digit in a sentence that was meant for another window is no verdict, and nor is a key that is held down.
    if (isText && (!actions[event.key] || event.timeStamp - typedAt < TYPING_MS)) {
      if (event.key !== " " || event.timeStamp - typedAt < TYPING_MS) typedAt = event.timeStamp;
      if (event.key !== " ") recent.splice(0)[0]?.undo();
      else if (typedAt === event.timeStamp || recent.length) event.preventDefault();
    } else if (actions[event.key]) {
      event.preventDefault();
      if (isText && event.repeat) return;
      if (isText) recent.push({ time: Date.now(), undo: snapshot() });
      actions[event.key]();
    }
  });
}
