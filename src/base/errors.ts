import type { ErrorClass } from "./error_classes.ts";

/**
 * An executor refused a task, because it is full or shut down.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { Executors, RejectedExecutionError } from "@threadpool/executor";
 *
 * const pool = Executors.newSingleThreadExecutor();
 * pool.shutdown();
 * assert.throws(() => pool.submit(() => 1), RejectedExecutionError);
 * ```
 */
export class RejectedExecutionError extends Error {}

/**
 * A task was cancelled. The message says why.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { CancellationError, FutureTask } from "@threadpool/executor";
 *
 * const task = new FutureTask(() => 1);
 * task.cancel();
 * await assert.rejects(task, CancellationError);
 * ```
 */
export class CancellationError extends Error {}

/**
 * What `Future.get` rejects with when the task failed. The task's own error is its `cause`.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { ExecutionError, Executors } from "@threadpool/executor";
 *
 * const pool = Executors.newSingleThreadExecutor();
 * const error = await pool.submit(() => JSON.parse("{")).get().catch((error) => error);
 * assert(error instanceof ExecutionError && error.cause instanceof SyntaxError);
 * await pool.close();
 * ```
 */
export class ExecutionError extends Error {}

/**
 * What `sleep` and `throwIfInterrupted` throw in a task that has been interrupted.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { Executors, InterruptedError, type TaskContext } from "@threadpool/executor";
 *
 * const pool = Executors.newSingleThreadExecutor();
 * await pool.ready();
 * const sleeper = pool.submit(function (this: TaskContext) {
 *   return this.sleep(60_000);
 * });
 * pool.shutdownNow();
 * await assert.rejects(sleeper, InterruptedError);
 * await pool.close();
 * ```
 */
export class InterruptedError extends Error {}

/**
 * A time limit passed.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { FutureTask, TimeoutError } from "@threadpool/executor";
 *
 * const error = await new FutureTask(() => 1).get(0).catch((error) => error);
 * assert(error instanceof TimeoutError && error.phase === "get");
 * ```
 */
export class TimeoutError extends Error {
  /** Which limit it was: `queueTimeout`, `timeout`, or a caller's wait for a result. */
  readonly phase: "queue" | "run" | "get";

  /** Makes the error for a limit of that `phase`. */
  constructor(message?: string, options?: ErrorOptions & { phase?: "queue" | "run" | "get" }) {
    super(message, options);
    this.phase = options?.phase ?? "get";
  }
}

/**
 * A thread ended under a task, or no thread could be had for it. `exitCode`, `signal` or `cause`
 * says how.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { Executors, ThreadDeathError } from "@threadpool/executor";
 *
 * const pool = Executors.newSingleThreadExecutor();
 * const error = await pool.submit(() => process.exit(3)).catch((error) => error);
 * assert(error instanceof ThreadDeathError && error.exitCode === 3);
 * await pool.close();
 * ```
 */
export class ThreadDeathError extends Error {
  /** The code that the thread exited with, where the runtime tells it. */
  readonly exitCode: number | undefined;
  /** The signal that ended a child process, such as `"SIGSEGV"`. */
  readonly signal: string | undefined;

  /** Makes the error for a thread that ended in that way. */
  constructor(message?: string, options?: ErrorOptions & { exitCode?: number; signal?: string }) {
    super(message, options);
    this.exitCode = options?.exitCode;
    this.signal = options?.signal;
  }
}

// The names are keys here so that a minifier cannot change them.
const own = {
  RejectedExecutionError,
  CancellationError,
  ExecutionError,
  InterruptedError,
  TimeoutError,
  ThreadDeathError,
};

// A thread may hold several copies of the library: its own and a task module's, or the ES module
// and the CommonJS one. They all export the classes of the first.
const KEY = Symbol.for("@threadpool/executor.errors");
const thread = globalThis as { [KEY]?: typeof own };
const shared = thread[KEY] = { ...own, ...thread[KEY] };
// deno-fmt-ignore
// @ts-expect-error: JavaScript lets a class's name be assigned, and its export follows.
// deno-lint-ignore no-class-assign
({ RejectedExecutionError, CancellationError, ExecutionError, InterruptedError, TimeoutError, ThreadDeathError } = shared);

/** The library's error classes, by name. */
export const LIBRARY_ERRORS: ReadonlyMap<string, ErrorClass> = new Map(Object.entries(shared));

for (const [name, errorClass] of LIBRARY_ERRORS) {
  Object.defineProperty(errorClass, "name", { value: name });
  Object.defineProperty(errorClass.prototype, "name", {
    value: name,
    writable: true,
    configurable: true,
  });
}

/** The library's class that `error` is an instance, or the prototype, of. */
export function libraryErrorOf(error: object): ErrorClass | undefined {
  return Object.values(shared).find((type) => error instanceof type || error === type.prototype);
}

/** The message of anything that can be thrown. */
export function messageOf(error: unknown): string {
  if (error instanceof Error) return error.message;
  return typeof error === "object" && error !== null ? "it threw an object" : String(error);
}

/** Makes an error without capturing a stack. */
export function withoutStack<T extends Error>(make: () => T): T {
  const { stackTraceLimit } = Error;
  Reflect.set(Error, "stackTraceLimit", 0);
  try {
    return make();
  } finally {
    Reflect.set(Error, "stackTraceLimit", stackTraceLimit);
  }
}
