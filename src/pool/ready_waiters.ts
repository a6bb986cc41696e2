import { type Clock, holdProcess } from "../base/clock.ts";

interface Waiter {
  isDue(): boolean;
  resolve(): void;
  reject(error: unknown): void;
}

/** The callers of `ready()` and `recycle()`. They keep the process and the pool alive, as threads do not. */
export class ReadyWaiters {
  readonly #waiters: Waiter[] = [];

  get isWaitedOn(): boolean {
    return this.#waiters.length > 0;
  }

  /** Waits for a moment when it `isDue`, and every thread is set up. */
  wait(clock: Clock, pool: object, isDue = (): boolean => true): Promise<void> {
    const hold = holdProcess(clock, pool);
    return new Promise<void>((resolve, reject) => this.#waiters.push({ isDue, resolve, reject }))
      .finally(() => hold.cancel());
  }

  /** Every thread is set up. */
  resolve(): void {
    for (const waiter of this.#waiters.splice(0)) {
      if (waiter.isDue()) waiter.resolve();
      else this.#waiters.push(waiter);
    }
  }

  /** Returns whether anybody was told. */
  reject(error: unknown): boolean {
    return this.#waiters.splice(0).map((waiter) => waiter.reject(error)).length > 0;
  }
}
