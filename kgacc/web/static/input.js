// Keys and taps, less those that were not meant for the triple now in view.
const DOUBLE_TAP_MS = 450;
const SAME_PLACE_PIXELS = 30;
const TYPING_MS = 1500;
let tap = { timeStamp: -Infinity };
let typedAt = -Infinity;

// The second half of a double tap would land on whatever has moved under the finger.
addEventListener("click", (event) => {
  if (!event.detail) return;
  const near = Math.hypot(event.clientX - tap.clientX, event.clientY - tap.clientY) < SAME_PLACE_PIXELS;
  if (near && event.timeStamp - tap.timeStamp < DOUBLE_TAP_MS && event.target.closest(".triple button")) event.stopPropagation();
  tap = event;
}, true);

export function onKeys(actions, isActive) {
  addEventListener("keydown", (event) => {
    if (!isActive() || event.ctrlKey || event.metaKey || event.altKey) return;
    const isText = event.key.length === 1;
    // A digit in a sentence that was meant for another window is no verdict, and nor is a key that is held down.
    if (isText && (!actions[event.key] || event.timeStamp - typedAt < TYPING_MS)) {
      if (event.key !== " " || event.timeStamp - typedAt < TYPING_MS) typedAt = event.timeStamp;
      if (typedAt === event.timeStamp && event.key === " ") event.preventDefault();
    } else if (actions[event.key]) {
      event.preventDefault();
      if (!(isText && event.repeat)) actions[event.key]();
    }
  });
}
