import { describe } from "../base/validate.ts";
import { cacheBySource, newTarget, type Target } from "./target.ts";
import type { TaskContext } from "./task_context.ts";

/**
 * A description of a call: a function, its name and its arguments. It runs nothing, and can be
 * submitted many times. {@linkcode taskModule} and {@linkcode callable} make them.
 */
export interface Callable<T = unknown> {
  /** The name of the function. */
  readonly name: string;
  /** The arguments, which are copied each time that the call is submitted. */
  readonly args: readonly unknown[];
  /** Exists only for the compiler, to carry the type of the result. */
  readonly resultType?: T;
  /** Throws. It makes `await` of a call that was never submitted an error, to the compiler too. */
  then(submitItFirst: "Pass a Callable to submit(), and await the Future"): never;
}

/** A {@linkcode Callable} whose result is of no interest. */
export type Runnable = Callable<unknown>;

/** What an executor runs: a {@linkcode Callable}, or a self-contained function of no arguments. */
export type Task<T = unknown> =
  | Callable<T>
  | ((this: TaskContext) => T | PromiseLike<T>) & { readonly mustBeCalled?: never };

// Shared between copies of the library, so that one accepts the other's calls.
const TARGET: unique symbol = Symbol.for("@threadpool/executor.target");

/** The one class behind `Callable`. */
export class Call<T = unknown> implements Callable<T> {
  declare readonly [TARGET]: Target;
  declare readonly args: readonly unknown[];

  constructor(target: Target, args: readonly unknown[]) {
    this[TARGET] = target;
    this.args = args;
  }

  get name(): string {
    return this[TARGET].definition.name;
  }

  then(): never {
    throw new TypeError(
      `Cannot await the call of "${this.name}": it only describes a call; ` +
        `pass it to an executor's submit() and await the Future`,
    );
  }
}

/** The function that a call is of. */
export function targetOf(call: Call): Target {
  return call[TARGET];
}

/** Gives a task as a call, or throws if it is no task. */
export function toCall(task: unknown): Call {
  if (typeof task === "function") return new Call(sourceTarget(task), []);
  if ((task as Call | undefined)?.[TARGET] !== undefined) return task as Call;
  forgoPromise(task);
  throw new TypeError(
    `Cannot use ${task instanceof Promise ? "a promise" : describe(task)} as a task: ` +
      `pass a call such as jobs.fib(40) from taskModule(), callable(fn, ...args), or a function`,
  );
}

/**
 * Handles a promise that is about to be refused as a task. One from an async function that returns
 * a call always rejects, which would end the process however the refusal is caught.
 */
export function forgoPromise(task: unknown): void {
  if (task instanceof Promise) task.catch(() => {});
}

const sourceOf = Function.prototype.toString;
const targetsBySource = new Map<string, Target>();

function sourceTarget(fn: object & { name: string; mustBeCalled?: unknown }): Target {
  if (fn.mustBeCalled === true) {
    throw new TypeError(
      `Cannot use "${fn.name}" of a task module uncalled: ` +
        `call it to give it its arguments, as in submit(jobs.${fn.name}())`,
    );
  }
  const source = sourceOf.call(fn);
  const name = fn.name || "anonymous";
  const known = targetsBySource.get(source);
  if (known?.definition.name === name) return known;
  if (/^class[\s{]|^function[^{]*\{\s*\[native code\]\s*\}\s*$/.test(source)) {
    throw new TypeError(
      `Cannot send "${name}" to a thread: a class or a bound or built-in function has no source ` +
        `to call; wrap it in a function, and pass values with callable(fn, ...args)`,
    );
  }
  return cacheBySource(targetsBySource, source, newTarget({ name, source }));
}

/**
 * Describes a call of a self-contained function, which is sent to the thread as source. The
 * function can use its arguments and globals, but no variable or import from around it.
 *
 * @throws {TypeError} If `fn` has no source: a class, or a bound or built-in function.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { callable, Executors } from "@threadpool/executor";
 *
 * const pool = Executors.newFixedThreadPool(2);
 * assert.equal(await pool.submit(callable((a: number, b: number) => a * b, 6, 7)), 42);
 * await pool.close();
 * ```
 */
export function callable<Args extends unknown[], Result>(
  fn: (this: TaskContext, ...args: Args) => Result,
  ...args: Args
): Callable<Awaited<Result>> {
  if (typeof fn !== "function") {
    throw new TypeError(`Cannot make a callable of ${describe(fn)}: pass a function`);
  }
  return new Call(sourceTarget(fn), args);
}
