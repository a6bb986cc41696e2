import { wrongType } from "../base/validate.ts";
import type { TaskFunction } from "./current_task.ts";
import type { Definition } from "./target.ts";
import { definitionOfExport } from "./task_loader.ts";

/** A function that can be forked. */
export interface Forkable {
  readonly fn: TaskFunction;
  readonly definition: Definition;
  /** Whether it is declared so. Any other may still turn out to give a promise. */
  readonly isAsync: boolean;
}

const forkables = new WeakMap<object, Forkable>();

export function checkForked(fn: unknown): TaskFunction {
  if (typeof fn === "function") return fn as TaskFunction;
  throw wrongType("the first argument of fork()", fn, "a function, followed by its arguments");
}

/** Throws unless other threads could load the function. */
export function toForkable(value: unknown): Forkable {
  const fn = checkForked(value);
  const known = forkables.get(fn);
  if (known !== undefined) return known;
  const definition = definitionOfExport(fn);
  if (definition === undefined) {
    throw new TypeError(
      `Cannot fork "${fn.name}": it is no export of a task module that this thread has loaded, ` +
        `so other threads could not find it; export it from the task's module`,
    );
  }
  const isAsync = Reflect.get(fn, Symbol.toStringTag) === "AsyncFunction";
  return forkables.set(fn, { fn, definition, isAsync }).get(fn)!;
}
