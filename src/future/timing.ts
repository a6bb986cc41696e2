import type { Clock, Timer } from "../base/clock.ts";

/** The times of one run of a job, on its executor's clock, and the timer of whichever limit is running. */
export class Timing {
  readonly clock: Clock;
  /** When the job began to wait for a thread, or will. */
  readonly dueAt: number;
  startedAt: number | undefined = undefined;
  endedAt: number | undefined = undefined;
  /** When its `queueTimeout` ends. */
  deadline = Infinity;
  /** Whether its `timeout` has passed. */
  hasOverrun = false;
  #limit: Timer | undefined = undefined;

  constructor(clock: Clock, dueAt: number = clock.now()) {
    this.clock = clock;
    this.dueAt = dueAt;
  }

  get waitTime(): number | undefined {
    return between(this.dueAt, this.startedAt);
  }

  get runTime(): number | undefined {
    return between(this.startedAt, this.endedAt);
  }

  /**
   * Calls `onPassed` at that time, unless the limit is stopped or replaced first. After this thread
   * has been busy, the timer may come before the news of a timely end, so it calls `catchUp` first.
   */
  setLimit(at: number, holds: boolean, catchUp: () => void, onPassed: () => void): void {
    this.stopLimit();
    const limit = this.#limit = this.clock.setTimer(
      () => {
        catchUp();
        if (this.#limit === limit) onPassed();
      },
      at - this.clock.now(),
      holds,
    );
  }

  stopLimit(): void {
    this.#limit?.cancel();
    this.#limit = undefined;
  }
}

/** Two threads' clocks can differ by a little. */
function between(from: number | undefined, to: number | undefined): number | undefined {
  return from === undefined || to === undefined ? undefined : Math.max(0, to - from);
}
