import type { Clock } from "../base/clock.ts";

const MOST_ITEMS = 1024;
const MOST_BYTES = 64 * 1024 * 1024;
/** The documented ceiling, which only a pool of thousands of places comes near. */
const CEILING = 4096;
/** Tasks are short if half a window of them ends within this time. */
const BRIEF_MS = 10;

/**
 * How many items `map` may have out. Unless the user sets it, it starts at enough to keep every
 * thread busy, and doubles while tasks are short or one slow item holds up the rest, within a bound
 * on items and on bytes. More of long tasks would only lengthen the queue for everybody else.
 */
export class MapWindow {
  size: number;
  readonly #least: number;
  readonly #most: number;
  /** The size of a recent large value. It fades, so that one outlier is not held against the rest. */
  #itemBytes = 0;
  readonly #parallelism: number;
  readonly #clock: Clock;
  /** When the pace was last judged, and how many items had settled by then. */
  #judgedAt = -Infinity;
  #settledThen = 0;

  constructor(parallelism: number, fixed: number | undefined, clock: Clock) {
    this.#parallelism = parallelism;
    this.#clock = clock;
    this.size = this.#least = fixed ?? Math.min(2 * parallelism + 2, CEILING);
    this.#most = fixed ?? Math.max(MOST_ITEMS, this.#least);
  }

  /** While results are ready, a window that has grown is refilled in batches, from this level. */
  get lowWater(): number {
    return this.size - (this.size - this.#least >> 4);
  }

  /** Takes note of the size of a job's arguments, or of its result. */
  weigh(bytes: number): void {
    this.#itemBytes = Math.max(bytes, this.#itemBytes * 0.999);
    if (this.size * this.#itemBytes > MOST_BYTES) this.#resize(this.size);
  }

  /** The reader waits and the window is full. Returns whether it grew. */
  widen(taken: number, settled: number): boolean {
    const before = this.size;
    if (before === this.#most) return false;
    if (taken - settled <= this.#parallelism || this.#isBrisk(settled)) this.#resize(before * 2);
    return this.size > before;
  }

  #isBrisk(settled: number): boolean {
    const halves = 2 * (settled - this.#settledThen) / this.size;
    if (halves < 1) return false;
    const since = this.#judgedAt;
    this.#judgedAt = this.#clock.now();
    this.#settledThen = settled;
    return this.#judgedAt - since < halves * BRIEF_MS;
  }

  #resize(wanted: number): void {
    const affordable = Math.floor(MOST_BYTES / this.#itemBytes);
    this.size = Math.max(this.#least, Math.min(wanted, this.#most, affordable));
  }
}
