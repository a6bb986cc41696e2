//   RUNNING --shutdown()--> SHUTDOWN --no task and no thread is left--> TIDYING
//   RUNNING | SHUTDOWN --shutdownNow()--> STOP --no thread is left--> TIDYING
//   TIDYING --terminated() has finished--> TERMINATED

import type { Clock } from "../base/clock.ts";

/** Where an executor stands in its life. It only moves forward, as in Java. */
export type RunState = "RUNNING" | "SHUTDOWN" | "STOP" | "TIDYING" | "TERMINATED";

export const RUNNING = 0;
export const SHUTDOWN = 1;
export const STOP = 2;
export const TIDYING = 3;
export const TERMINATED = 4;

const NAMES: readonly RunState[] = ["RUNNING", "SHUTDOWN", "STOP", "TIDYING", "TERMINATED"];

/** An executor's run state, and those who wait for its end. */
export class Lifecycle {
  state = RUNNING;
  readonly #clock: Clock;
  readonly #waiters = new Set<() => void>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get name(): RunState {
    return NAMES[this.state];
  }

  /** Moves on to SHUTDOWN or STOP, unless it is there or beyond. */
  advance(state: number): void {
    this.state = Math.max(this.state, state);
  }

  /** No work is left. After a shutdown, that leads through `tidy` to the end. */
  terminate(tidy: (onEnd: () => void) => void = (onEnd) => onEnd()): void {
    if (this.state === RUNNING || this.state >= TIDYING) return;
    this.state = TIDYING;
    tidy(() => {
      this.state = TERMINATED;
      for (const wake of this.#waiters) wake();
    });
  }

  /** Resolves to true at termination, or to false after `ms`. */
  awaitTermination(ms: number): Promise<boolean> {
    if (this.state === TERMINATED) return Promise.resolve(true);
    return new Promise((resolve) => {
      const wake = (): void => {
        timer?.cancel();
        this.#waiters.delete(wake);
        resolve(this.state === TERMINATED);
      };
      const timer = ms === Infinity ? undefined : this.#clock.setTimer(wake, ms, true);
      this.#waiters.add(wake);
    });
  }
}
