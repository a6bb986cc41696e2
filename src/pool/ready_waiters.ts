import { type Clock, holdProcess } from "../base/clock.ts";

/** The callers of `ready()`. They keep the process and the pool alive, as threads do not. */
export class ReadyWaiters {
  readonly #waiters: { resolve(): void; reject(error: unknown): void }[] = [];

  get isWaitedOn(): boolean {
    return this.#waiters.length > 0;
  }

  wait(clock: Clock, pool: object): Promise<void> {
    const hold = holdProcess(clock, pool);
    return new Promise<void>((resolve, reject) => this.#waiters.push({ resolve, reject }))
      .finally(() => hold.cancel());
  }

  resolve(): void {
    for (const waiter of this.#waiters.splice(0)) waiter.resolve();
  }

  /** Returns whether anybody was told. */
  reject(error: unknown): boolean {
    return this.#waiters.splice(0).map((waiter) => waiter.reject(error)).length > 0;
  }
}
