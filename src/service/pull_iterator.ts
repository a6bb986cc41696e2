import type { Clock } from "../base/clock.ts";
import { CancellationError } from "../base/errors.ts";
import type { TaskIterator } from "./executor_service.ts";
import { Pacer } from "./pacer.ts";

const DONE: IteratorReturnResult<undefined> = Object.freeze({ done: true, value: undefined });

/** What `take` gives when the next value is not there yet, and when there are no more. */
export const NOT_YET: unique symbol = Symbol();
export const ENDED: unique symbol = Symbol();

/** What a loop throws once its signal has aborted, even if values are ready. */
export function abortError(what: string, signal: AbortSignal): CancellationError {
  return new CancellationError(`The ${what} was cancelled: its signal was aborted`, {
    cause: signal.reason,
  });
}

interface Reader<T> {
  resolve(result: IteratorResult<T>): void;
  reject(error: unknown): void;
}

/**
 * An async iterator over values that arrive by themselves. It is written by hand because an async
 * generator costs more per value than a task does, and cannot be left while it waits.
 */
export abstract class PullIterator<T> implements TaskIterator<T> {
  readonly #readers: Reader<T>[] = [];
  readonly #pacer: Pacer;
  #isOver = false;
  #isDue = false;

  constructor(clock: Clock) {
    this.#pacer = new Pacer(clock);
  }

  /** Gives the next value. If it throws, so does the loop, and the iterator is over. */
  protected abstract take(): T | typeof NOT_YET | typeof ENDED;

  /** Cancels whatever is left. It is called once, however the iteration ends. */
  protected abstract stop(): void;

  protected get isOver(): boolean {
    return this.#isOver;
  }

  /** Says that `take` may have something now. It is asked in a microtask, after the whole batch. */
  protected notify(): void {
    if (this.#readers.length === 0 || this.#isDue) return;
    this.#isDue = true;
    Promise.resolve().then(this.#serve);
  }

  next(): Promise<IteratorResult<T>> {
    const turn = this.#pacer.step();
    if (turn !== undefined) {
      this.#isDue = true;
      turn.then(this.#serve);
    } else if (this.#readers.length === 0) {
      try {
        const result = this.#result();
        if (result !== undefined) return Promise.resolve(result);
      } catch (error) {
        return Promise.reject(error);
      }
    }
    return new Promise((resolve, reject) => this.#readers.push({ resolve, reject }));
  }

  return(): Promise<IteratorResult<T>> {
    this.#end();
    this.#serve();
    return Promise.resolve(DONE);
  }

  /** Without this, an error thrown into a generator that is in `yield*` would become a TypeError. */
  throw(error: unknown): Promise<IteratorResult<T>> {
    return this.return().then(() => Promise.reject(error));
  }

  toArray(): Promise<T[]> {
    return Array.fromAsync(this);
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.return();
  }

  readonly #serve = (): void => {
    this.#isDue = false;
    while (this.#readers.length > 0) {
      try {
        const result = this.#result();
        if (result === undefined) return;
        this.#readers.shift()?.resolve(result);
      } catch (error) {
        this.#readers.shift()?.reject(error);
      }
    }
  };

  #result(): IteratorResult<T> | undefined {
    if (this.#isOver) return DONE;
    try {
      const value = this.take();
      if (value === NOT_YET) return undefined;
      if (value !== ENDED) return { done: false, value };
    } catch (error) {
      this.#end();
      throw error;
    }
    this.#end();
    return DONE;
  }

  #end(): void {
    if (this.#isOver) return;
    this.#isOver = true;
    this.stop();
  }
}
