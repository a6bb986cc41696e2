import { currentTask } from "./current_task.ts";
import { forkOutsideTasks } from "./fork_scope.ts";
import { FORKER, type Forking, type TaskContext } from "./task_context.ts";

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
export function fork(fn: unknown, ...args: unknown[]): unknown {
  const context = currentTask();
  // The context may be of another copy of the library, which then does the work.
  const forker = (context as Forking)[FORKER];
  return forker === undefined ? forkOutsideTasks(context, fn, args) : forker.fork(fn, args);
}
