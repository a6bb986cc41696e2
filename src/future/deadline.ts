import type { Clock, Timer } from "../base/clock.ts";

interface Executor {
  readonly clock: Clock;
  catchUp?(): void;
}

/**
 * A limit on a caller's wait for results. After this thread has been busy, its timer may come before
 * the news of a timely end, so the executor catches up first.
 */
export class Deadline {
  readonly #executor: Executor;
  readonly #at: number;
  readonly #onPassed: () => void;
  #timer: Timer | undefined;

  constructor(executor: Executor, ms: number, onPassed: () => void) {
    this.#executor = executor;
    this.#at = executor.clock.now() + ms;
    this.#onPassed = onPassed;
    if (ms !== Infinity) this.#timer = executor.clock.setTimer(() => this.#expire(), ms, true);
  }

  /** Acts now if the time has passed. The timer cannot fire while the caller itself runs tasks. */
  check(): void {
    if (this.#timer !== undefined && this.#executor.clock.now() >= this.#at) this.#expire();
  }

  stop(): void {
    this.#timer?.cancel();
    this.#timer = undefined;
  }

  #expire(): void {
    this.#executor.catchUp?.();
    if (this.#timer === undefined) return;
    this.stop();
    this.#onPassed();
  }
}
