import { AsyncResource } from "node:async_hooks";
import { wrongType } from "../base/validate.ts";
import { CALLED } from "../codec/foreign.ts";

type AnyFunction = (...args: unknown[]) => unknown;

/** What `callback` gives. */
export type Callback = AnyFunction & { readonly [CALLED]: AnyFunction };

/**
 * Makes a function into an argument that a task can call. It arrives as an async function, whose
 * calls run `fn` on the submitter's thread, in order. Arguments, results and errors are copied. A
 * call rejects once the task has ended or been interrupted.
 *
 * @throws {TypeError} If `fn` is no function.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { callable, callback, Executors } from "@threadpool/executor";
 *
 * const prices = new Map([["tea", 3]]);
 * async function total(count: number, priceOf: (item: string) => Promise<number>) {
 *   return count * await priceOf("tea");
 * }
 *
 * const pool = Executors.newFixedThreadPool(2);
 * assert.equal(await pool.submit(callable(total, 2, callback((item) => prices.get(item)!))), 6);
 * await pool.close();
 * ```
 */
export function callback<Args extends unknown[], Result>(
  fn: (...args: Args) => Result,
): (...args: Args) => Promise<Awaited<Result>> {
  if (typeof fn !== "function") throw wrongType("a callback", fn, "a function");
  return Object.assign(async (...args: Args): Promise<Awaited<Result>> => await fn(...args), {
    [CALLED]: fn,
  });
}

/** The callbacks among one task's arguments, which stay with its submitter. */
export class CallbackList {
  readonly #callbacks: Callback[] = [];
  readonly #indexes = new Map<Callback, number>();
  readonly #submitter = new AsyncResource("Callback");

  /** Gives the index by which the task's thread will know it. */
  add(callback: Callback): number {
    if (!this.#indexes.has(callback)) {
      this.#indexes.set(callback, this.#callbacks.push(callback) - 1);
    }
    return this.#indexes.get(callback)!;
  }

  readonly at = (index: number): Callback => this.#callbacks[index];

  /** Calls `body` in the async context in which the task was submitted. */
  asSubmitter(body: () => void): void {
    this.#submitter.runInAsyncScope(body);
  }
}
