import type { Clock } from "../base/clock.ts";

/** Looks between two readings of the clock. */
const LOOKS = 16;
/** A look takes tens of nanoseconds, so this bounds a spin even on a clock that stands still. */
const LOOKS_PER_MS = 100_000;
/** A wait up to this long, with the cost of waking, would have been caught by a spin. */
const SHORT_WAIT_MS = 0.15;
/** Waits that begin within this time of each other are one run. */
const RUN_GAP_MS = 0.3;
/** Spins in vain, in a run, that suggest a shared processor. */
const MISSES = 8;
const MOST_MISSES = 1024;
/** After those, one wait in this many still spins, to notice when a processor has come free. */
const PROBE_EVERY = 16;
/** Spins that must succeed in a row to show that the processor is no longer shared. */
const HITS = 256;
/** A little over one tick of a system's scheduler. */
const STANDOFF_MS = 4.5;

/**
 * Spins before a sleep, for as long as that pays, which is most of the benchmark's "round-trip" row.
 * It does not when waits are long: that saves a third of the "paced" row's processor time.
 *
 * Nor does it when the awaited thread needs this very processor. Two threads that take turns can
 * stay on one while another is idle, because the system moves a thread only once it has been kept
 * waiting. So after a run of misses comes one long spin, a standoff, which parts them. If the machine
 * is simply busy, the misses go on: spins and standoffs then grow rare. Without standoffs,
 * "round-trip" on Node takes 1.4 times as long.
 */
export class Spinner {
  /** Whether the last wait that ended in a sleep was a short one. */
  waitsAreShort = true;
  readonly #clock: Clock;
  readonly #look: () => boolean;
  #began = 0;
  #hits = 0;
  #misses = 0;
  #missesPerStandoff = MISSES;

  constructor(clock: Clock, look: () => boolean) {
    this.#clock = clock;
    this.#look = look;
  }

  /** A wait begins. */
  begin(now: number): void {
    if (now - this.#began > RUN_GAP_MS && this.#misses <= MISSES) this.#misses = 0;
    this.#began = now;
  }

  /** Returns whether `look` gave true within about `ms`. If not, the caller sleeps. */
  spin(ms: number): boolean {
    if (!this.waitsAreShort) return false;
    if (this.#misses >= this.#missesPerStandoff) return this.#standOff();
    const misses = this.#misses++;
    if (misses >= MISSES && misses % PROBE_EVERY !== 0 || !this.#search(ms)) {
      this.#hits = 0;
      return false;
    }
    this.#misses = 0;
    if (this.#hits < HITS) this.#hits++;
    else this.#missesPerStandoff = MISSES;
    return true;
  }

  /** The sleep is over. */
  woke(now: number): void {
    this.waitsAreShort = now - this.#began < SHORT_WAIT_MS;
  }

  #standOff(): boolean {
    const found = this.#search(STANDOFF_MS);
    const began = this.#began;
    this.#began = this.#clock.now();
    this.#misses = 0;
    if (this.#began - began > RUN_GAP_MS) {
      this.#missesPerStandoff = Math.min(4 * this.#missesPerStandoff, MOST_MISSES);
    }
    return found;
  }

  #search(ms: number): boolean {
    for (let left = ms * LOOKS_PER_MS; left > 0; left -= LOOKS) {
      for (let count = 0; count < LOOKS; count++) {
        if (this.#look()) return true;
        Atomics.pause();
      }
      if (this.#clock.now() - this.#began > ms) break;
    }
    return false;
  }
}
