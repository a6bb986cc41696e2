import { currentForker, currentTask } from "./current_task.ts";
import { forkOutsideTasks } from "./fork_scope.ts";
import type { Forker, TaskContext } from "./task_context.ts";

/** A call that `fork` has offered to other threads. `await` gives its result too. */
export interface Subtask<T> extends PromiseLike<T> {
  /**
   * Gives the result, or throws what the subtask threw. If no thread has taken it, it runs here.
   * Otherwise this thread runs other subtasks meanwhile.
   *
   * @throws {InterruptedError} If the task has been interrupted.
   * @throws {ThreadDeathError} If the subtask's thread has ended under it.
   */
  join(): T;
}

/** Serves a function whose result is `any` or `never`, which the next form would take for async. */
export function fork<Args extends unknown[]>(
  fn: (this: TaskContext, ...args: Args) => { readonly onlyAnyFits: never },
  ...args: Args
  // deno-lint-ignore no-explicit-any
): Subtask<any>;
/** Offers a call of an async function. It has no `join`, so `await` it. */
export function fork<Args extends unknown[], T>(
  fn: (this: TaskContext, ...args: Args) => PromiseLike<T>,
  ...args: Args
): Omit<Subtask<T>, "join">;
/**
 * Offers a call to the idle threads of the running task's pool. It is never queued or rejected: if
 * no thread has taken it, it runs where it is joined. Outside a task it runs at once. Arguments are
 * copied now, and the result on return, unless they are primitives or shared memory.
 *
 * A task that returns first joins the subtasks that it has left. One that throws cancels them.
 *
 * @throws {TypeError} In a task, unless `fn` is an export of a task module that the thread has loaded.
 * @throws {InterruptedError} If the task has been interrupted.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { fork } from "@threadpool/executor";
 *
 * export function fib(n: number): number {
 *   if (n < 2) return n;
 *   const left = fork(fib, n - 1);
 *   return fib(n - 2) + left.join();
 * }
 * assert.equal(fib(20), 6765);
 * ```
 */
export function fork<Args extends unknown[], T>(
  fn: (this: TaskContext, ...args: Args) => T,
  ...args: Args
): Subtask<T>;
export function fork(fn: unknown, first?: unknown): unknown {
  const forker = currentForker();
  // A rest parameter would be an array for each fork.
  if (forker === undefined || arguments.length !== 2) {
    return Reflect.apply(forkAny, forker, arguments);
  }
  const number = forker.forkUnary(fn, first);
  return new Handle(forker, number);
}

function forkAny(this: Forker | undefined, fn: unknown, ...args: unknown[]): Handle {
  return this === undefined ? runAtOnce(fn, args) : new Handle(this, this.fork(fn, args));
}

function runAtOnce(fn: unknown, args: unknown[]): Handle {
  const [forker, record] = forkOutsideTasks(currentTask(), fn, args);
  return Object.assign(new Handle(forker, 0), { outcome: record });
}

/**
 * The one class behind `Subtask`. It is small, and nothing of the library's refers to it, which keeps
 * the collector out of the benchmark's "fib" row.
 */
class Handle {
  // Declared, for the reason that payload.ts gives.
  declare private readonly forker: Forker;
  /** 0 once it has its outcome. */
  declare private number: number;
  /** A primitive result, or else the fork's record. */
  declare outcome: unknown;

  constructor(forker: Forker, number: number) {
    this.forker = forker;
    this.number = number;
    this.outcome = undefined;
  }

  join(): unknown {
    if (this.number !== 0) this.outcome = this.forker.tryJoin(this.number);
    this.number = 0;
    const { outcome } = this;
    return isRecord(outcome) ? this.forker.join(outcome) : outcome;
  }

  then(
    onFulfilled?: (value: unknown) => unknown,
    onRejected?: (error: unknown) => unknown,
  ): Promise<unknown> {
    if (this.number !== 0) this.outcome = this.forker.outcomeOf(this.number);
    this.number = 0;
    const { outcome } = this;
    const promise = isRecord(outcome) ? this.forker.await(outcome) : Promise.resolve(outcome);
    return promise.then(onFulfilled, onRejected);
  }
}

function isRecord(outcome: unknown): outcome is object {
  return typeof outcome === "object" && outcome !== null;
}
