import { mayTakeName } from "./task_bundle.ts";

/** A class whose instances are errors. Its constructor may take anything, or be private. */
export interface ErrorClass {
  /** The name that errors of this class arrive with. */
  readonly name: string;
  /** The prototype that they are given. */
  readonly prototype: Error;
}

const REGISTRY = Symbol.for("@threadpool/executor/error-classes");
const registry = (globalThis as { [REGISTRY]?: Map<string, ErrorClass> })[REGISTRY] ??= new Map();

/**
 * Makes errors of this class's name arrive on the calling thread as instances of it. Without it
 * they keep their name and fields, and are instances of the nearest built-in class.
 *
 * The constructor is not run for an error that arrives, so it has no `#private` fields. A later
 * class of the same name replaces an earlier one. The library's own errors and a `DOMException` keep
 * their classes, even if they have the name of this one.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { Executors, registerErrorClass } from "@threadpool/executor";
 *
 * class QuotaError extends Error {}
 * registerErrorClass(QuotaError);
 *
 * await using pool = Executors.newSingleThreadExecutor();
 * const future = pool.submit(() => {
 *   throw Object.assign(new Error("Over quota"), { name: "QuotaError" });
 * });
 * await assert.rejects(future, QuotaError);
 * ```
 *
 * @throws {TypeError} If `errorClass` has no name or does not extend `Error`.
 */
export function registerErrorClass(errorClass: ErrorClass): void {
  const isClass = typeof (errorClass as unknown) === "function";
  if (!isClass || !(errorClass.prototype instanceof Error) || !errorClass.name) {
    const actual = isClass ? `"${errorClass.name}"` : `a value of type ${typeof errorClass}`;
    throw new TypeError(
      `Cannot register ${actual} as an error class: pass a named class that extends Error`,
    );
  }
  if (mayTakeName(`error ${errorClass.name}`)) registry.set(errorClass.name, errorClass);
}

/** The class registered under `name`, if any. */
export function findErrorClass(name: string): ErrorClass | undefined {
  return registry.get(name);
}

const ARRIVED_AS = Symbol.for("@threadpool/executor/arrived-as");

/** The class names of errors that arrived here unregistered, for a later receiver that knows them. */
export const arrivedAs: WeakMap<object, string> =
  (globalThis as { [ARRIVED_AS]?: typeof arrivedAs })[ARRIVED_AS] ??= new WeakMap();
