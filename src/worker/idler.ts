import type { Clock } from "../task/clock.ts";
import { Spinner } from "../transport/spin.ts";
import type { ThreadSide } from "../transport/thread_side.ts";

/** Long enough to see the pool's thread wake up and answer. */
const SPIN_MS = 0.06;

/** One thread keeps up with the pool's on tasks shorter than this. */
const TINY_TASK_MS = 0.004;
const NAP_MS = 0.25;
const LONGEST_NAP_MS = 4;
/** Naps in a row that may find nothing. */
const NAPS = 4;

/**
 * What a thread does between running out of work and parking. One that has a processor to itself
 * spins. Any other would take the processor of a thread with work to do, so it naps if tasks are
 * tiny, and parks at once if they are not.
 */
export class Idler {
  readonly #side: ThreadSide;
  readonly #clock: Clock;
  readonly #processors: number;
  readonly #spinner: Spinner;

  #busySince = 0;

  #napsLeft = 0;

  constructor(side: ThreadSide, clock: Clock, processors: number) {
    this.#side = side;
    this.#clock = clock;
    this.#processors = processors;
    this.#spinner = new Spinner(clock, () => side.mayHaveWork());
  }

  /** The thread has been woken from parking. */
  woke(now: number): void {
    this.#spinner.woke(now);
    this.#busySince = now;
    this.#napsLeft = NAPS;
  }

  /** Waits a little, after running that many `tasks`. False if it is time to park. */
  linger(now: number, tasks: number): boolean {
    this.#spinner.begin(now);
    const { rank } = this.#side;
    // One processor is for the pool's own thread.
    if (rank < this.#processors - 1) return this.#spinner.spin(SPIN_MS);
    if (tasks > 0) {
      this.#napsLeft = tasks > 1 && now - this.#busySince < (tasks + 4) * TINY_TASK_MS ? NAPS : 0;
    }
    if (!this.#spinner.waitsAreShort || this.#napsLeft === 0) return false;
    this.#napsLeft--;
    this.#side.nap(Math.min(NAP_MS * Math.max(rank, 1), LONGEST_NAP_MS));
    this.#busySince = this.#clock.now();
    return true;
  }
}
