// What the encoder needs to know about an object's class. Only what follows from a prototype alone
// is remembered. An instance proves nothing about the next: `Object.create(Date.prototype)` has the
// prototype of a Date and is none.

import { Buffer } from "node:buffer";
import * as types from "node:util/types";
import { textOf } from "./refusal.ts";

const plainness = new WeakMap<object, boolean>();

/**
 * Whether an object of this prototype that has fields is nothing more than those fields. It is so
 * unless the class is a thenable, has a tag, or is or extends a class of the language.
 */
export function isPlainClass(prototype: object): boolean {
  let isPlain = plainness.get(prototype);
  if (isPlain === undefined) plainness.set(prototype, isPlain = hasPlainChain(prototype));
  return isPlain;
}

function hasPlainChain(prototype: object): boolean {
  for (let link: object | null = prototype; link !== null; link = Object.getPrototypeOf(link)) {
    if (types.isProxy(link)) return false;
    if (Object.hasOwn(link, Symbol.toStringTag) || Object.hasOwn(link, "then")) return false;
    const own = ownClassOf(link);
    if (own !== undefined && isNative(own)) return textOf(own, "name") === "Object";
  }
  return true;
}

/** The class of an object, unless that is `Object` of any realm, or it has none. */
export function classOf(object: object): object | undefined {
  for (let link = Object.getPrototypeOf(object); link !== null;) {
    if (types.isProxy(link)) return undefined;
    const own = ownClassOf(link);
    if (own !== undefined) return textOf(own, "name") === "Object" ? undefined : own;
    link = Object.getPrototypeOf(link);
  }
  return undefined;
}

/** The name of the runtime's class that a prototype is of or extends, unless that is `Object`. */
export function builtInBaseOf(prototype: object): string | undefined {
  for (let link: object | null = prototype; link !== null; link = Object.getPrototypeOf(link)) {
    const own = ownClassOf(link);
    const name = own !== undefined && isBuiltIn(own) ? textOf(own, "name") : "Object";
    if (name !== "Object") return name;
  }
  return undefined;
}

/** Whether a class is the runtime's. Those that it writes in JavaScript are hidden globals. */
export function isBuiltIn(type: object): boolean {
  const name = textOf(type, "name");
  // On Deno, Buffer alone is not hidden.
  return isNative(type) || type === Buffer ||
    Reflect.get(globalThis, name) === type &&
      !Object.prototype.propertyIsEnumerable.call(globalThis, name);
}

/** Whether a built-in's getters or iterator find something in `object`. A hollow one has nothing. */
export function showsState(object: object): boolean {
  const descriptors = Object.getOwnPropertyDescriptors(Object.getPrototypeOf(object));
  const hasEntries = (): boolean => !(object as Iterable<unknown>)[Symbol.iterator]().next().done;
  return [...Object.values(descriptors).map(({ get }) => get), hasEntries].some((read) => {
    try {
      const value = read?.call(object);
      // A getter whose value is a promise rejects it, where another would throw.
      if (types.isPromise(value)) return void value.catch(() => {});
      return value;
    } catch {
      return false;
    }
  });
}

function ownClassOf(prototype: object): object | undefined {
  const value = Object.getOwnPropertyDescriptor(prototype, "constructor")?.value;
  return typeof value === "function" ? value : undefined;
}

function isNative(type: object): boolean {
  return /\{\s*\[native code\]\s*\}\s*$/.test(Function.prototype.toString.call(type).slice(-40));
}
