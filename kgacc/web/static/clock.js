// The time that a labeller works, without breaks.

// A longer pause counts as this long. Looking something up in another tab may take longer than reading.
const PAUSE_SECONDS = 60;
const LOOKUP_SECONDS = 180;
let last = Date.now();
let allowed = PAUSE_SECONDS;
let worked = 0;

function tick() {
  worked += Math.max(0, Math.min(allowed, (Date.now() - last) / 1000));
  [last, allowed] = [Date.now(), PAUSE_SECONDS];
}

for (const type of ["keydown", "pointerdown", "pointermove", "wheel"]) addEventListener(type, tick, { capture: true, passive: true });
addEventListener("click", (event) => event.target.closest?.("a") && (allowed = LOOKUP_SECONDS));

export const clock = {
  idleSeconds: () => (Date.now() - last) / 1000,

  // The seconds since the last call.
  lap() {
    tick();
    const seconds = Math.round(worked * 1000) / 1000;
    worked = 0;
    return seconds;
  },
};
