import type { Clock } from "../task/clock.ts";

/** Looks between two readings of the clock. */
const LOOKS = 16;
/** A look takes tens of nanoseconds, so this bounds a spin even on a clock that stands still. */
const LOOKS_PER_MS = 100_000;

/** Calls `look` until it gives true, for about `ms` from `began`, and returns whether it did. */
export function spin(clock: Clock, began: number, ms: number, look: () => boolean): boolean {
  for (let left = ms * LOOKS_PER_MS; left > 0; left -= LOOKS) {
    for (let count = 0; count < LOOKS; count++) {
      if (look()) return true;
      // Node 22 and earlier have no `pause`.
      Atomics.pause?.();
    }
    if (clock.now() - began > ms) break;
  }
  return false;
}
