// The runtime's own timers and clocks, whatever a test has put in their place.
//
// - Sinon, Jest and Vitest replace functions, so these are taken at load. A replacement that is
//   there already has a `clock`, which keeps the original timers under names with an underscore.
// - `bun test` leaves node:timers alone, but stops `performance.now` and `process.hrtime` from
//   within. While it does, the global `setTimeout` has a `clock` of `true`.
// - Any of them, or the program itself, may replace the date. A new realm has the true one.

import timers from "node:timers";

type TimerName = "setTimeout" | "clearTimeout" | "setImmediate";

function original<Name extends TimerName>(name: Name): typeof timers[Name] {
  const { clock } = timers[name] as { clock?: Record<string, typeof timers[Name]> };
  return clock?.[`_${name}`] ?? timers[name];
}

export const realTimers: Pick<typeof timers, TimerName> = {
  setTimeout: original("setTimeout"),
  clearTimeout: original("clearTimeout"),
  setImmediate: original("setImmediate"),
};

// A spy is an own property, and hides the prototype's. Bun has only an own one.
const monotonicNow: () => number = (Object.getPrototypeOf(performance)?.now ?? performance.now)
  .bind(performance);

/** `timeOrigin` and the date disagree by a few milliseconds even when neither is wrong. */
const TOLERANCE_MS = 10;

let realmNow: (() => number) | undefined;

/** The true date. The realm costs a millisecond, so it is made only when the date is in doubt. */
function trueDate(): number {
  // Once it is compiled, Bun's `Date.now` answers for its caller's realm, so the caller is there too.
  // deno-lint-ignore no-process-global
  realmNow ??= process.getBuiltinModule("node:vm").runInNewContext("() => Date.now()");
  return realmNow!();
}

function isStoppedWithin(): boolean {
  return (globalThis.setTimeout as { clock?: unknown }).clock === true;
}

/** Once a test has taken the monotonic clock, the true date stands in for it for good. */
let isFaked = "clock" in performance || isStoppedWithin();
const dateAtZero = isFaked ? trueDate() : performance.timeOrigin;
/** An object's field, because a variable would allocate at each store of a fraction. */
const last = { reading: 0 };

/** Milliseconds on a scale that never goes back. */
export function realNow(): number {
  if (!isFaked) {
    const reading = monotonicNow();
    // Looking at a global is slow on Deno, and needless while the clock moves in small steps.
    const step = reading - last.reading;
    if (step > 0 && step < 1 || !isStoppedWithin()) return last.reading = reading;
    isFaked = true;
  }
  return last.reading = Math.max(last.reading, trueDate() - dateAtZero);
}

/**
 * The true date at which this thread's `realNow()` was 0. On Deno and Bun each thread has an origin
 * of its own, for `process.hrtime` too, so two threads compare these to read each other's times.
 */
export function clockOrigin(): number {
  // `dateAtZero` is the finer figure, but it goes stale when the machine sleeps or its date is set.
  if (Math.abs(Date.now() - realNow() - dateAtZero) <= TOLERANCE_MS) return dateAtZero;
  const measured = trueDate() - realNow();
  return Math.abs(measured - dateAtZero) <= TOLERANCE_MS ? dateAtZero : measured;
}
