// What the encoder needs to find out about the objects that it meets.

import * as types from "node:util/types";
import { tuning } from "../base/tuning.ts";
import * as format from "./format.ts";
import { classOf, isBuiltIn, showsState } from "./classes.ts";
import { Refusal, textOf } from "./refusal.ts";

export const NEW_OBJECT = -1;
// Searching this many objects one by one is quicker than hashing them.
const FEW_OBJECTS = 24;

/** Numbers the objects of one message in the order in which they are met. */
export class ObjectNumbers {
  #count = 0;
  /** All the objects while they are few. After that, those that `#unlisted` has given. */
  #inOrder: object[] = [];
  /** A set tells a new object with one lookup, where a map takes two. */
  #met: Set<object> | undefined = undefined;
  /** Follows the set as it grows. Most values never need it to catch up. */
  #unlisted: Iterator<object> | undefined = undefined;
  #numbers: Map<object, number> | undefined = undefined;

  get count(): number {
    return this.#count;
  }

  /** The number that `object` has, or NEW_OBJECT if it has just been given the next. */
  meet(object: object): number {
    const count = this.#count;
    if (count < FEW_OBJECTS && this.#met === undefined) {
      const inOrder = this.#inOrder;
      for (let number = 0; number < count; number++) if (inOrder[number] === object) return number;
      inOrder.push(object);
    } else if ((this.#met ?? this.#startHashing()).add(object).size === count) {
      while (!this.#numbers!.has(object)) this.#listNext();
      return this.#numbers!.get(object)!;
    }
    this.#count = count + 1;
    if (count > format.MAX_OBJECTS) throw tooMany();
    return NEW_OBJECT;
  }

  /** Takes back the numbers from `count` on. */
  rewind(count: number): void {
    while (this.#inOrder.length < this.#count) this.#listNext();
    for (; this.#count > count; this.#count--) {
      const object = this.#inOrder.pop()!;
      this.#met?.delete(object);
      this.#numbers?.delete(object);
    }
  }

  clear(): void {
    this.#count = 0;
    this.#inOrder = [];
    this.#met = this.#unlisted = this.#numbers = undefined;
  }

  #startHashing(): Set<object> {
    const met = this.#met = new Set(this.#inOrder);
    this.#inOrder = [];
    this.#unlisted = met.values();
    this.#numbers = new Map();
    return met;
  }

  #listNext(): void {
    const object = this.#unlisted!.next().value;
    this.#numbers!.set(object, this.#inOrder.push(object) - 1);
  }
}

function tooMany(): Refusal {
  const reason = `the whole holds more than ${format.MAX_OBJECTS} objects; send it in parts`;
  return new Refusal(reason, RangeError);
}

/** Listing this many indexes takes about as long as loading and compiling `inspect`. */
let listingsLeft = 200_000;

/** The keys of an array that has holes or named properties. */
export function keysUnlessPlain(array: unknown[]): string[] | undefined {
  const length = array.length;
  const isInspected = length >= tuning.inspectedLength && (listingsLeft -= length) < 0;
  if (isInspected && looksDense(array) && showsNoNames(array)) return undefined;
  const keys = Object.keys(array);
  // Indexes come first among the keys, so the last key shows whether a name made up for a hole.
  const isPlain = keys.length === length &&
    (length === 0 || keys[length - 1] === String(length - 1));
  return isPlain ? undefined : keys;
}

/** A hole that this misses is written as ABSENT, which is right, and costs as much as a value. */
function looksDense(array: unknown[]): boolean {
  for (let index = 0; index < array.length; index += 16) if (!(index in array)) return false;
  return true;
}

// `inspect` alone finds an array's named properties without making a string of every index, which
// costs ten times as much as encoding a number (bench/micro/codec.js). Any other answer than the
// one expected only leads to the slow way.
function showsNoNames(array: unknown[]): boolean {
  const options = { maxArrayLength: 0, depth: 0, customInspect: false, getters: false };
  // deno-lint-ignore no-process-global
  const shown = process.getBuiltinModule("node:util").inspect(array, options);
  return shown === `[ ... ${array.length} more items ]`;
}

// Unlike a descriptor, its answer takes no memory.
const getterOf: (this: object, key: string) => unknown = Reflect.get({}, "__lookupGetter__");
const LONGEST_SERIALIZED = 256;

/**
 * What the runtime's serializer makes of a record, if there is one to use. It is not faithful to
 * Buffers or errors, knows nothing of the rest of the message, and would read a getter a second
 * time, so it is given only primitives.
 */
export function serializeIfFlat(record: Record<string, unknown>): Uint8Array | undefined {
  const { serializer } = tuning;
  if (serializer === undefined || Object.getPrototypeOf(record) !== Object.prototype) {
    return undefined;
  }
  for (const key in record) {
    if (getterOf.call(record, key) !== undefined) return undefined;
    const value = record[key];
    const isFlat = typeof value === "string"
      ? value.length <= LONGEST_SERIALIZED
      : typeof value === "number" || typeof value === "boolean" || value === null;
    if (!isFlat) return undefined;
  }
  try {
    return serializer.serialize(record);
  } catch {
    // It only looks plain, as an `arguments` object does.
    return undefined;
  }
}

/** The primitive in a box, whatever `valueOf` it has been given. */
export function unbox(box: object): unknown {
  const checks = [
    types.isNumberObject,
    types.isStringObject,
    types.isBooleanObject,
    types.isBigIntObject,
  ];
  const type = [Number, String, Boolean, BigInt][checks.findIndex((check) => check(box))] ?? Symbol;
  return Reflect.apply(type.prototype.valueOf, box, []);
}

/** Whether an object is an error, of a class written before `extends` too, and no hollow one. */
export function isError(object: object): boolean {
  if (types.isNativeError(object)) return true;
  if (!(object instanceof Error)) return false;
  return Reflect.ownKeys(object).length > 0 || showsState(object) ||
    !isBuiltIn(classOf(object) ?? Error);
}

/** Goes by name, so that an error from another realm finds its class too. */
export function builtInClassOf(error: object): number {
  for (let link = Object.getPrototypeOf(error); link !== null; link = Object.getPrototypeOf(link)) {
    const index = format.ERROR_CLASSES.indexOf(textOf(link.constructor, "name"));
    if (index >= 0) return index;
  }
  return 0;
}
