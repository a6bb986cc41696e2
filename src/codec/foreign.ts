// Objects that are no data of the language: the library's own, the platform's, and those that would
// arrive empty.

import * as types from "node:util/types";
import { classOf, isBuiltIn, showsState } from "./classes.ts";
import { describe, Refusal, tagOf, textOf, uncopyable, unportable } from "./refusal.ts";

// The marks of a Callable and of a task module, in any copy of the library.
const TARGET = Symbol.for("@threadpool/executor.target");
const LOCATION = Symbol.for("@threadpool/executor.location");

/** The mark of a callback, which holds the function that it runs. */
export const CALLED: unique symbol = Symbol.for("@threadpool/executor.callback");

/** Why a function cannot be copied, where a callback could have been if it `mayCallBack`. */
export function refuseFunction(fn: object, portable: boolean, mayCallBack: boolean): Refusal {
  if (CALLED in fn) {
    return portable ? unportable("a callback") : new Refusal(
      "it is a callback, which only a submitted task's arguments can hold; send plain data instead",
    );
  }
  if (!Object.hasOwn(fn, "mustBeCalled")) {
    return uncopyable("a function", mayCallBack ? "wrap it in callback()" : undefined);
  }
  return new Refusal(
    `it is the function "${textOf(fn, "name")}" of a task module; ` +
      "import it in the task, or submit a call of it and send the result",
  );
}

/** Refuses an object that only stands for work, or for its result. */
export function refuseUnfinished(object: object): void {
  // The second test is for a Future, and lets a hollow Promise pass.
  if (types.isPromise(object) || Object.getPrototypeOf(object) instanceof Promise) {
    throw new Refusal("it is a Promise; await it first");
  }
  if (Object.hasOwn(object, TARGET)) {
    throw new Refusal(
      `it is a Callable of "${textOf(object, "name")}", which only describes a call; ` +
        "submit it, await the Future, and send the result",
    );
  }
  if (typeof Reflect.get(object, LOCATION) === "string") {
    throw new Refusal("it is a task module; send its URL, or import it in the task");
  }
}

/**
 * The runtime's copy of an object of the platform, or `undefined` for an object that is only its
 * fields. It refuses one that the runtime cannot copy.
 */
export function cloneIfForeign(
  object: object,
  prototype: object | null,
  leavesProcess: boolean,
): object | undefined {
  if (!mayBeForeign(object, prototype)) return undefined;
  let clone: object;
  try {
    clone = structuredClone(object);
  } catch {
    throw refuseForeign(object, leavesProcess);
  }
  if (Object.getPrototypeOf(clone) !== Object.prototype) return clone;
  // A runtime may make an empty object of a port or stream. A hollow one has no keys of any kind.
  if (isMovable(object) && Reflect.ownKeys(object).length > 0) {
    throw refuseForeign(object, leavesProcess);
  }
  return undefined;
}

/** Refuses an object that is to cross as its fields, if it has none and keeps its state elsewhere. */
export function refuseIfEmptied(object: object): void {
  const type = Object.keys(object).length === 0 ? classOf(object) : undefined;
  if (type === undefined) return;
  if (!isBuiltIn(type)) throw refuseFieldless(type);
  if (showsState(object)) throw uncopyable(describe(object));
}

/**
 * Whether the runtime should be asked about an object. Its own objects keep their state out of
 * sight, so they have no keys unless a user added some, and then a global class gives them away.
 */
function mayBeForeign(object: object, prototype: object | null): boolean {
  if (prototype === null) return types.isModuleNamespaceObject(object);
  const tag = tagOf(object);
  if (Object.keys(object).length === 0) return tag !== "Object" || classOf(object) !== undefined;
  if (tag === "Object") return false;
  const globalClass = (globalThis as Record<string, unknown>)[tag];
  return types.isGeneratorObject(object) ||
    (typeof globalClass === "function" && object instanceof globalClass);
}

function isMovable(object: object): boolean {
  return /^MessagePort$|^(Readable|Writable|Transform)Stream$/.test(tagOf(object));
}

function refuseForeign(object: object, leavesProcess: boolean): Refusal {
  const kind = describe(object);
  if (!isMovable(object)) return uncopyable(kind);
  if (leavesProcess) return unportable(kind);
  return new Refusal(`it is ${kind}, which can only be moved; list it in transfer`);
}

function refuseFieldless(type: object): Refusal {
  const kind = `an instance of ${textOf(type, "name") || "a class"}`;
  return new Refusal(
    `it is ${kind} with no own enumerable field, so it would arrive as {}; ` +
      "send its data as a plain object, or give registerClass() a way to pack and unpack it",
  );
}
