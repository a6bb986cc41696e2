import type { Clock } from "../base/clock.ts";
import { TimeSlice } from "../base/time_slice.ts";

const SLICE_MS = 1;
/** Reading the clock costs a good part of a tiny task, so quick steps share a reading. */
const QUICK_MS = 0.05;
const MOST_STEPS_PER_READING = 16;

/**
 * Paces a caller's loop over promises that may always be ready, as those of `enqueue` and `map` are
 * when the threads keep up. Left alone, such a loop would never let a timer fire.
 */
export class Pacer {
  readonly #clock: Clock;
  readonly #slice: TimeSlice;
  #lastReading = 0;
  #stepsLeft = 0;
  #turn: Promise<void> | undefined;
  #onTurn: (() => void) | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.#slice = new TimeSlice(clock, SLICE_MS, () => {
      this.#onTurn?.();
      this.#turn = this.#onTurn = undefined;
    });
  }

  /** Call it once for each step. A promise means that the step must wait for it. */
  step(): Promise<void> | undefined {
    if (this.#turn !== undefined || --this.#stepsLeft > 0) return this.#turn;
    const now = this.#clock.now();
    this.#stepsLeft = now - this.#lastReading < QUICK_MS ? MOST_STEPS_PER_READING : 1;
    this.#lastReading = now;
    if (this.#slice.isOver(now)) this.#turn = new Promise((resolve) => this.#onTurn = resolve);
    return this.#turn;
  }
}
