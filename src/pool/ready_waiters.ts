import { type Clock, holdProcess, type Timer } from "../base/clock.ts";

/** The callers of `ready()`. They keep the process and the pool alive, as threads do not. */
export class ReadyWaiters {
  readonly #clock: Clock;
  #waiters: { resolve(): void; reject(error: unknown): void }[] = [];
  #hold: Timer | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get isWaitedOn(): boolean {
    return this.#waiters.length > 0;
  }

  wait(pool: object): Promise<void> {
    this.#hold ??= holdProcess(this.#clock, pool);
    return new Promise((resolve, reject) => this.#waiters.push({ resolve, reject }));
  }

  resolve(): void {
    for (const waiter of this.#take()) waiter.resolve();
  }

  /** Returns whether anybody was told. */
  reject(error: unknown): boolean {
    const waiters = this.#take();
    for (const waiter of waiters) waiter.reject(error);
    return waiters.length > 0;
  }

  #take(): { resolve(): void; reject(error: unknown): void }[] {
    this.#hold?.cancel();
    this.#hold = undefined;
    return this.#waiters.splice(0);
  }
}
