import type { Clock } from "../base/clock.ts";
import { Spinner } from "../transport/spin.ts";
import type { ThreadSide } from "../transport/thread_side.ts";

/** Long enough to see the pool's thread wake up and answer. */
const SPIN_MS = 0.06;
/** Tasks that are claimed this often, and this many, are a flood. One thread keeps up with it. */
const TINY_TASK_MS = 0.004;
const FLOOD_TASKS = 16;
/** The processor time that waking and parking take. */
const WAKING_MS = 0.03;
const NAP_MS = 1;
/** Naps in a row that may see no flood. */
const NAPS = 2;
const LONGEST_NAP_MS = 4;
/** A limit that falls before the system's next tick costs as much as the doze saves. */
const DOZE_MS = 4;
const SHORT_WAITS_BEFORE_DOZING = 16;

/**
 * What a thread does between running out of work and parking.
 *
 * One that has a processor to itself spins. Any other would take the processor of a thread with work
 * to do, so it naps, and stands by for as long as the others keep a flood of tiny tasks moving.
 * The benchmark's "burst" row gains by that, and on Bun "threads-64" does several times over. It also
 * naps once after a task that it was woken for promptly, since the caller is likely to be submitting
 * more, and would pay for a wake-up with each ("transfer").
 *
 * Either then dozes if its waits have all been short of late, since that takes less to wake from than
 * parking. It halves "one-core-trip" on Node. Dozing through longer gaps would starve the I/O that
 * tasks leave behind. One that waits to be let start a task always dozes ("new-shared"). One that
 * waits for a callback never does, since its task may have timers and I/O too.
 */
export class Idler {
  /** Whether the thread should wait again before it claims anything. */
  standsBy = false;
  readonly #side: ThreadSide;
  readonly #clock: Clock;
  readonly #processors: number;
  readonly #spinner: Spinner;
  #napsLeft = 0;

  #shortWaits = 0;
  /** When a flood was last looked for, and how far the ring had been claimed. */
  #lookedAt = 0;
  #claimed = 0;
  #isFlooded = false;

  constructor(side: ThreadSide, clock: Clock, processors: number) {
    this.#side = side;
    this.#clock = clock;
    this.#processors = processors;
    this.#spinner = new Spinner(clock, () => side.mayHaveWork());
  }

  /** The thread has been woken from parking or a doze. */
  woke(now: number): void {
    this.#spinner.woke(now);
    this.#lookForFlood(now);
    // If it now finds nothing, others are quicker than a wake-up, and the next would be in vain too.
    this.#napsLeft = this.#spinner.waitsAreShort ? NAPS : 0;
    this.#shortWaits = this.#spinner.waitsAreShort ? this.#shortWaits + 1 : 0;
  }

  /** From 0. A thread that is off the ring is fed one task at a time, like the first. */
  get #rank(): number {
    return Math.max(this.#side.claimer.rank - 1, 0);
  }

  /** One processor is for the pool's own thread. */
  get #hasProcessor(): boolean {
    return this.#rank < this.#processors - 1;
  }

  /** Waits a moment for the pool to answer. False if it is time to park. */
  awaitAnswer(now: number, isToStart: boolean): boolean {
    this.#spinner.begin(now);
    return this.#hasProcessor && this.#spinner.spin(SPIN_MS) || isToStart && this.#doze();
  }

  /** Waits a little, after running that many `tasks`. False if it is time to park. */
  linger(now: number, tasks: number): boolean {
    this.#spinner.begin(now);
    const stoodBy = this.standsBy;
    this.standsBy = false;
    return (this.#hasProcessor ? this.#spinner.spin(SPIN_MS) : this.#nap(now, tasks, stoodBy)) ||
      this.#shortWaits >= SHORT_WAITS_BEFORE_DOZING && this.#doze();
  }

  #nap(now: number, tasks: number, stoodBy: boolean): boolean {
    this.#lookForFlood(now);
    if (stoodBy || this.#isFlooded) this.#napsLeft = NAPS;
    else if (tasks > 0 && this.#spinner.waitsAreShort) this.#napsLeft = 1;
    if (this.#napsLeft === 0) return false;
    this.#napsLeft--;
    const isWhole = this.#side.nap(
      Math.min(NAP_MS * Math.max(this.#rank, 1), LONGEST_NAP_MS),
    );
    this.#lookForFlood(this.#clock.now());
    this.standsBy = this.#isFlooded && isWhole;
    return true;
  }

  #doze(): boolean {
    const isWoken = this.#side.doze(DOZE_MS);
    if (isWoken) this.woke(this.#clock.now());
    return isWoken;
  }

  /** The last finding stands until there is enough to judge by. */
  #lookForFlood(now: number): void {
    // A thread too many for the processors helps only with tasks that block, and costs a wake-up each.
    const isExtra = this.#rank >= this.#processors;
    const pace = isExtra ? Math.max(WAKING_MS / this.#processors, TINY_TASK_MS) : TINY_TASK_MS;
    const tasks = this.#side.claimed - this.#claimed | 0;
    const needed = (now - this.#lookedAt) / pace;
    if (Math.max(tasks, needed) >= FLOOD_TASKS) {
      this.#claimed = this.#claimed + tasks | 0;
      this.#lookedAt = now;
      this.#isFlooded = tasks >= needed;
    }
  }
}
