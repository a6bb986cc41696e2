import type { JobQueue } from "../queue/job_queue.ts";
import type { Clock, Timer } from "../base/clock.ts";

/** Asks again of a queue that holds its jobs back, when it says. That keeps the process alive. */
export class QueueTimer {
  readonly #queue: JobQueue;
  readonly #clock: Clock;
  readonly #onDue: () => void;
  #timer: Timer | undefined;
  #dueAt = Infinity;

  constructor(queue: JobQueue, clock: Clock, onDue: () => void) {
    this.#queue = queue;
    this.#clock = clock;
    this.#onDue = onDue;
  }

  /** The queue has jobs, and has given none to an idle thread. */
  set(): void {
    const delay = this.#queue.retryDelay();
    const dueAt = this.#clock.now() + delay;
    // A timer that is early only asks once too often.
    if (this.#timer !== undefined && this.#dueAt <= dueAt + 1) return;
    this.clear();
    this.#dueAt = dueAt;
    this.#timer = this.#clock.setTimer(this.#fire, delay, true);
  }

  clear(): void {
    this.#timer?.cancel();
    this.#timer = undefined;
  }

  readonly #fire = (): void => {
    this.#timer = undefined;
    this.#onDue();
  };
}
