import { Backlog } from "../base/backlog.ts";
import { systemClock } from "../base/clock.ts";
import type { TimeUnit } from "../base/time_unit.ts";
import { checkNoMore, toWait, wrongType } from "../base/validate.ts";
import type { Task } from "../call/callable.ts";
import { Deadline } from "../future/deadline.ts";
import { type Future, FutureTask, jobOf } from "../future/future_task.ts";
import { checkSubmitOptions, type SubmitOptions } from "../future/submit_options.ts";
import { AbstractExecutorService, engineOf } from "./abstract_executor_service.ts";
import type { Executor } from "./executor_service.ts";
import { abortError } from "./pull_iterator.ts";

type Taker<T> = (taken: { future: Future<T> }) => void;

/**
 * Submits tasks to an executor, and hands back their Futures in the order that they settle.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { callable, ExecutorCompletionService, Executors } from "@threadpool/executor";
 *
 * const pool = Executors.newFixedThreadPool(2);
 * const service = new ExecutorCompletionService<number>(pool);
 * for (const n of [1, 2, 3]) service.submit(callable((n: number) => n * n, n));
 * let sum = 0;
 * for (let left = 3; left > 0; left--) sum += await (await service.take()).future;
 * assert.equal(sum, 14);
 * await pool.close();
 * ```
 */
export class ExecutorCompletionService<T = unknown> {
  readonly #executor: Executor;
  readonly #settled = new Backlog<Future<T>>();
  /** Those who wait, oldest first. */
  readonly #takers = new Set<Taker<T>>();
  /** Stands before the oldest taker. A new iterator for each would step over all the deleted. */
  #nextTaker: Iterator<Taker<T>> | undefined;

  /** Makes a service on that executor, which others may use too. */
  constructor(executor: Executor) {
    if (typeof executor?.execute !== "function") {
      throw wrongType("executor", executor, "an Executor");
    }
    checkNoMore(arguments, 1, "an ExecutorCompletionService", "it keeps a queue of its own");
    this.#executor = executor;
  }

  /** Submits a task, and throws what the executor throws. */
  submit(task: Task<T> | FutureTask<T>, options?: SubmitOptions): Future<T> {
    const future = task instanceof FutureTask ? task as Future<T> : new FutureTask(task);
    this.#executor.execute(future, options);
    jobOf(future).watch({ jobSettled: () => this.#hand(future) });
    return future;
  }

  /**
   * Waits for the next Future to settle. It is wrapped, since a promise would unwrap it. When
   * `signal` aborts, it takes nothing and rejects with `CancellationError`.
   */
  take(options: { signal?: AbortSignal } = {}): Promise<{ future: Future<T> }> {
    checkSubmitOptions(options, "take()", ["signal"]);
    const { signal } = options;
    if (signal?.aborted) return Promise.reject(abortError("wait", signal));
    if (this.#settled.size > 0) return Promise.resolve({ future: this.#settled.shift() });
    return new Promise((resolve, reject) => {
      const taker: Taker<T> = (taken) => {
        signal?.removeEventListener("abort", abort);
        resolve(taken);
      };
      const abort = (): void => {
        if (this.#withdraw(taker)) reject(abortError("wait", signal!));
      };
      signal?.addEventListener("abort", abort, { once: true });
      this.#takers.add(taker);
    });
  }

  /** Gives the next Future that has settled, if there is one. */
  poll(): Future<T> | undefined;
  /** As `take`, but after `timeout` it takes nothing and resolves to `undefined`. */
  poll(timeout: number, unit?: TimeUnit): Promise<{ future: Future<T> } | undefined>;
  /** Gives the next Future that has settled, at once or within `timeout`. */
  poll(
    timeout?: number,
    unit?: TimeUnit,
  ): Future<T> | Promise<{ future: Future<T> } | undefined> | undefined {
    if (timeout === undefined) return this.#settled.size > 0 ? this.#settled.shift() : undefined;
    const ms = toWait(timeout, unit, "timeout");
    if (this.#settled.size > 0 || ms === Infinity) return this.take();
    const executor = this.#executor;
    const engine = executor instanceof AbstractExecutorService ? engineOf(executor) : undefined;
    return new Promise<{ future: Future<T> } | undefined>((resolve) => {
      const taker: Taker<T> = (taken) => {
        deadline.stop();
        resolve(taken);
      };
      const deadline = new Deadline(engine ?? { clock: systemClock }, ms, () => {
        this.#withdraw(taker);
        resolve(undefined);
      });
      this.#takers.add(taker);
    });
  }

  #hand(future: Future<T>): void {
    if (this.#takers.size === 0) return this.#settled.push(future);
    const taker: Taker<T> = (this.#nextTaker ??= this.#takers.values()).next().value;
    this.#takers.delete(taker);
    taker({ future });
  }

  /** False if the taker has been given a Future already. */
  #withdraw(taker: Taker<T>): boolean {
    // An iterator that is not advanced keeps alive each table that its set has outgrown.
    this.#nextTaker = undefined;
    return this.#takers.delete(taker);
  }
}
