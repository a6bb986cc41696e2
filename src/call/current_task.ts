// Which task the running code belongs to.
//
// A *tracked* task is followed through its timers and promises, so its code always finds it, even
// after it has ended, and no other code does. Tracking doubles the cost of a tiny task, so a task
// that is alone on its thread and has neither a `context` nor an `onProgress` goes without. It is
// then what all untracked code finds until it ends.

import { AsyncLocalStorage } from "node:async_hooks";
import { drainInto, type StreamSink } from "./stream_source.ts";
import {
  FORKER,
  type Forker,
  type Forking,
  HostedContext,
  idleContext,
  type TaskContext,
  type TaskHost,
} from "./task_context.ts";
import { REPORTS_PROGRESS, STREAMS } from "./task_flags.ts";

/** A loaded task function. */
export type TaskFunction = (this: TaskContext, ...args: unknown[]) => unknown;

/** One run of a task, on a pool's thread or on the caller's. */
export interface TaskRun extends TaskHost, StreamSink {
  readonly name: string;
  /** See task_flags.ts. */
  readonly flags: number;
  /** Whether other tasks, or the caller's own code, may run on its thread before it ends. */
  readonly sharesThread: boolean;
}

interface Running {
  /** What untracked code finds: the untracked task, or else the thread's idle context. */
  only: TaskContext | undefined;
  /** Made for the first tracked task, so that other programs pay nothing for it. */
  storage: AsyncLocalStorage<TaskContext> | undefined;
  /** That of `only`, once it has been asked for, for as long as no task is tracked. */
  forker: Forker | undefined;
  /** Whether untracked code is known to outlive its task, so that it must find no later one. */
  hasStrays: boolean;
}

const SLOT = Symbol.for("@threadpool/executor.task");

/** One per thread, even when a task module imports another copy of the library. */
const running: Running = (globalThis as { [SLOT]?: Running })[SLOT] ??= {
  only: undefined,
  storage: undefined,
  forker: undefined,
  hasStrays: false,
};

/** Calls a task's function as the current task. Gives its result, or a native promise of it. */
export function callTask(run: TaskRun, fn: TaskFunction, args: unknown[]): unknown {
  const context = new HostedContext(run);
  if (isTracked(run)) return callTracked(run, fn, args, context);
  setOnly(context);
  // Each frame under a task is one more line for its errors to format, which is most of their cost.
  return follow(run, context, fn.apply(context, args));
}

export function isTracked(run: TaskRun): boolean {
  return run.sharesThread || run.context !== undefined || (run.flags & REPORTS_PROGRESS) !== 0 ||
    running.hasStrays;
}

/** Code of the running task will go on without it, so every later task of this thread is tracked. */
export function trackLaterTasks(): void {
  running.hasStrays = true;
}

function callTracked(
  run: TaskRun,
  fn: TaskFunction,
  args: unknown[],
  context: TaskContext,
): unknown {
  return tracker().run(context, () => follow(run, context, fn.apply(context, args)));
}

function tracker(): AsyncLocalStorage<TaskContext> {
  running.forker = undefined;
  return running.storage ??= new AsyncLocalStorage();
}

/** A generator's body and a thenable's `then` are the task's code too, so they start as the task. */
function follow(run: TaskRun, context: TaskContext, returned: unknown): unknown {
  if ((run.flags & STREAMS) !== 0) return drainInto(run, context, run.name, returned);
  const isThenable = typeof (returned as PromiseLike<unknown> | undefined)?.then === "function";
  return isThenable ? Promise.resolve(returned) : returned;
}

/** Calls `body` with that context, which outlasts the call if it `tracks`. */
export function callAs<T>(context: TaskContext, tracks: boolean, body: () => T): T {
  if (tracks || running.storage?.getStore() !== undefined) return tracker().run(context, body);
  const outer = running.only;
  setOnly(context);
  try {
    return body();
  } finally {
    setOnly(outer);
  }
}

/** Says that a pool's thread has no untracked task: at its start, and when a task ends. */
export function setIdle(context: TaskContext): void {
  setOnly(context);
}

function setOnly(context: TaskContext | undefined): void {
  running.only = context;
  running.forker = undefined;
}

/** What takes the running task's forks. It may be of another copy of the library. */
export function currentForker(): Forker | undefined {
  return running.forker ?? findForker();
}

function findForker(): Forker | undefined {
  const forker = (currentTask() as Forking)[FORKER];
  if (running.storage === undefined) running.forker = forker;
  return forker;
}

/** Calls `body` as code of no task, so that what it leaves behind belongs to none. */
export function outsideTasks<T>(body: () => T): T {
  return tracker().run(idleContext(currentThreadName()), body);
}

/** The name of this thread, which is "main" unless it is a pool's. */
export function currentThreadName(): string {
  return running.only?.threadName ?? "main";
}

/**
 * Gives the context of the running task. Outside a task it gives one that is never interrupted,
 * so a task function can also be called directly.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { currentTask } from "@threadpool/executor";
 *
 * function countPrimes(limit: number): number {
 *   let count = 0;
 *   for (let n = 2; n < limit; n++) {
 *     currentTask().throwIfInterrupted();
 *     let divisor = 2;
 *     while (n % divisor !== 0) divisor++;
 *     if (divisor === n) count++;
 *   }
 *   return count;
 * }
 * assert.equal(countPrimes(100), 25);
 * ```
 */
export function currentTask(): TaskContext {
  return running.storage?.getStore() ?? running.only ?? idleContext(currentThreadName());
}
