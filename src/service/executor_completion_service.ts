import { Backlog } from "../base/backlog.ts";
import type { Task } from "../call/callable.ts";
import { type Future, FutureTask, jobOf } from "../future/future_task.ts";
import type { SubmitOptions } from "../future/submit_options.ts";
import { wrongType } from "../base/validate.ts";
import type { Executor } from "./executor_service.ts";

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
  readonly #takers = new Backlog<(taken: { future: Future<T> }) => void>();

  /** Makes a service on that executor, which others may use too. */
  constructor(executor: Executor) {
    if (typeof executor?.execute !== "function") {
      throw wrongType("executor", executor, "an Executor");
    }
    this.#executor = executor;
  }

  /** Submits a task, and throws what the executor throws. */
  submit(task: Task<T> | FutureTask<T>, options?: SubmitOptions): Future<T> {
    const future = task instanceof FutureTask ? task as Future<T> : new FutureTask(task);
    this.#executor.execute(future, options);
    jobOf(future).watch({
      jobSettled: () => {
        if (this.#takers.size > 0) this.#takers.shift()({ future });
        else this.#settled.push(future);
      },
    });
    return future;
  }

  /** Waits for the next Future to settle. It is wrapped, since a promise would unwrap it. */
  take(): Promise<{ future: Future<T> }> {
    const future = this.poll();
    return future === undefined
      ? new Promise((resolve) => this.#takers.push(resolve))
      : Promise.resolve({ future });
  }

  /** Gives the next Future that has settled, if there is one. */
  poll(): Future<T> | undefined {
    return this.#settled.size > 0 ? this.#settled.shift() : undefined;
  }
}
