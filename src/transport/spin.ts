import type { Clock } from "../task/clock.ts";

/** Looks between two readings of the clock. */
const LOOKS = 16;
/** A look takes tens of nanoseconds, so this bounds a spin even on a clock that stands still. */
const LOOKS_PER_MS = 100_000;
/** A wait of up to this many spins, counting the cost of waking, would have been caught by one. */
const NEAR_MISS = 2.5;
/** Several ticks of a system's scheduler. */
const PATIENCE_MS = 6;
const SHORTEST_REST_MS = 50;
const LONGEST_REST_MS = 800;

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

/**
 * Spins before a sleep, for as long as that pays. It does not when the waits are long. Nor does it
 * when the thread that is waited for needs this very processor. But the system moves one of two such
 * threads only if both stay runnable, so they spin on in vain for a while before they rest from it.
 */
export class Spinner {
  /** Whether the last wait that ended in a sleep was a short one. */
  waitsAreShort = true;
  readonly #clock: Clock;
  readonly #ms: number;
  readonly #look: () => boolean;
  #began = 0;
  #wasted = 0;
  #restMs = SHORTEST_REST_MS;
  #restsUntil = 0;

  constructor(clock: Clock, ms: number, look: () => boolean) {
    this.#clock = clock;
    this.#ms = ms;
    this.#look = look;
  }

  /** A wait begins. */
  begin(now: number): void {
    this.#began = now;
  }

  /** Returns whether `look` gave true in time. If not, the caller sleeps. */
  spin(): boolean {
    const began = this.#began;
    if (!this.waitsAreShort || began < this.#restsUntil) return false;
    if (spin(this.#clock, began, this.#ms, this.#look)) {
      this.#wasted = 0;
      this.#restMs = SHORTEST_REST_MS;
      return true;
    }
    if ((this.#wasted += this.#ms) >= PATIENCE_MS) {
      this.#wasted = 0;
      this.#restsUntil = began + this.#restMs;
      this.#restMs = Math.min(4 * this.#restMs, LONGEST_REST_MS);
    }
    return false;
  }

  /** The sleep is over. */
  woke(now: number): void {
    this.waitsAreShort = now - this.#began < NEAR_MISS * this.#ms;
  }
}
