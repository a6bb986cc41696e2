import * as types from "node:util/types";
import { tuning } from "../base/tuning.ts";
import { Cargo } from "./cargo.ts";
import { isPlainClass } from "./classes.ts";
import { labelOf } from "./error_names.ts";
import {
  CALLED,
  cloneIfForeign,
  refuseFunction,
  refuseIfEmptied,
  refuseUnfinished,
} from "./foreign.ts";
import * as format from "./format.ts";
import { LONGEST_JOINED, TextJoiner } from "./joined_text.ts";
import {
  builtInClassOf,
  isError,
  keysUnlessPlain,
  NEW_OBJECT,
  ObjectNumbers,
  serializeIfFlat,
  unbox,
} from "./objects.ts";
import type { Reach } from "./reach.ts";
import { propertyStep, Refusal, textOf, uncopyable } from "./refusal.ts";
import { checkHasItsName, type RegisteredClass, registry } from "./registered_classes.ts";
import { MAX_SHAPE_KEYS, WrittenShape } from "./shapes.ts";
import { isSmallInteger, type Packet, Writer } from "./writer.ts";

export type { Attachments, Packet } from "./writer.ts";

type Properties = Record<string, unknown>;

/** Keeps the callbacks that are found among a task's arguments. */
export interface CallbackKeeper {
  /** Gives the index to write. */
  keepCallback(callback: object): number;
}

/** A container whose contents wait until the stack has unwound. */
interface Postponed {
  readonly tag: number;
  readonly container: object;
  readonly depth: number;
}

// An error is postponed sooner than other containers, which leaves room to write each of its
// fields in one go, and to take back one that turns out not to be copyable.
const MAX_ERROR_RECURSION = format.MAX_RECURSION / 2;
const MANY_NUMBERS = 16;
// Joining has a cost of its own, which so few strings do not earn back (the "object" row).
const FEW_STRINGS = 8;
const MAX_QUOTED_LENGTH = 4096;

let lastMessage = 0;

/** Walks one value at a time. */
class Encoder {
  readonly writer = new Writer();
  #joiner: TextJoiner | undefined = undefined;
  /** How many strings are still to be written one by one, before joining starts. */
  #loneStrings = 0;
  #reach: Reach = "thread";
  #portable = false;
  #posted = tuning.postedResult;
  #cargo: Cargo | undefined = undefined;
  readonly #objects = new ObjectNumbers();
  #message = 0;
  #shapeCount = 0;
  #postponed: Postponed[] | undefined = undefined;
  /** The depth of the postponed container that is being written. */
  #baseDepth = 0;
  /** How many errors' fields are being written. */
  #openFields = 0;
  #keeper: CallbackKeeper | undefined = undefined;
  /** The registered classes that the message has named. */
  readonly #classes: RegisteredClass[] = [];
  /** The numbers of the instances whose packed data is being written, outermost first. */
  #packing: number[] | undefined = undefined;

  encode(
    value: unknown,
    isArguments: boolean,
    transfer: readonly object[] | undefined,
    reach: Reach,
    keeper: CallbackKeeper | undefined,
  ): Packet {
    this.#reach = reach;
    this.#portable = reach === "portable";
    this.#keeper = this.#portable ? undefined : keeper;
    this.#message = ++lastMessage;
    this.#posted = isArguments ? tuning.postedArgument : tuning.postedResult;
    this.#loneStrings = FEW_STRINGS;
    if (transfer !== undefined) this.#load(transfer);
    if (isArguments) this.#arguments(value as unknown[]);
    else this.#value(value, 0);
    if (this.#postponed !== undefined) this.#writePostponed(this.#postponed);
    this.#joiner?.finish();
    return this.writer.finish(this.#cargo?.finish());
  }

  /** Lets go of the value. */
  clear(): void {
    this.writer.reset();
    this.#objects.clear();
    this.#cargo =
      this.#joiner =
      this.#postponed =
      this.#keeper =
        undefined;
    this.#packing = undefined;
    while (this.#classes.length > 0) this.#classes.pop();
    this.#shapeCount = this.#baseDepth = this.#openFields = 0;
  }

  #load(transfer?: readonly object[]): Cargo {
    return this.#cargo ??= new Cargo(this.writer, this.#reach, this.#posted.bytes, transfer);
  }

  #arguments(args: readonly unknown[]): void {
    // The list has a number too, but is nothing that an argument could refer to.
    this.#objects.meet(this);
    const count = args.length;
    this.writer.head(format.ARRAY, count);
    let index = 0;
    try {
      for (; index < count; index++) this.#value(args[index], 0);
    } catch (thrown) {
      if (thrown instanceof Refusal) thrown.argument = index;
      throw thrown;
    }
  }

  #value(value: unknown, depth: number): void {
    if (typeof value === "number") this.writer.number(value);
    else if (typeof value === "string") this.#string(value);
    else if (typeof value === "object") {
      if (value === null) this.writer.word(format.NULL);
      else this.#object(value, depth + 1);
    } else if (typeof value === "boolean") this.writer.word(value ? format.TRUE : format.FALSE);
    else if (value === undefined) this.writer.word(format.UNDEFINED);
    else if (typeof value === "bigint") this.#bigint(value);
    else if (typeof value === "function") this.#callback(value);
    else throw uncopyable("a symbol");
  }

  #callback(fn: object): void {
    const keeper = this.#keeper;
    if (keeper === undefined || !(CALLED in fn)) {
      throw refuseFunction(fn, this.#portable, keeper !== undefined);
    }
    this.writer.head(format.CALLBACK, keeper.keepCallback(fn));
  }

  #bigint(value: bigint): void {
    if (!this.#portable && BigInt.asIntN(64, value) === value) return this.writer.int64(value);
    this.writer.head(format.BIGINT, value < 0n ? 1 : 0);
    this.writer.string((value < 0n ? -value : value).toString(16));
  }

  #string(value: string): void {
    const { length } = value;
    if (length <= LONGEST_JOINED) {
      if (this.#loneStrings > 0) this.#loneStrings--;
      else if (length > 2 && !this.#portable) {
        return (this.#joiner ??= new TextJoiner(this.writer)).add(value);
      }
      return this.writer.string(value);
    }
    const isAttached = length >= this.#posted.characters ||
      length >= format.MAY_ATTACH_LENGTH && !this.writer.fits(length * 2);
    if (!isAttached || this.#reach !== "thread") this.writer.string(value);
    else this.#load().writeAttached(value);
  }

  #object(object: object, depth: number): void {
    const number = this.#objects.meet(object);
    if (number !== NEW_OBJECT) return this.#reference(number);
    if (this.#baseDepth + depth > format.MAX_DEPTH) throw tooDeep();
    if (types.isProxy(object)) throw uncopyable("a Proxy");
    if (registry.byPrototype !== undefined && this.#isRegistered(object, depth)) return;
    if (Array.isArray(object)) {
      if (depth > format.MAX_RECURSION) this.#postpone(format.ARRAY, object, depth);
      else this.#array(object, depth);
      return;
    }
    const prototype = Object.getPrototypeOf(object);
    if (prototype !== Object.prototype && this.#isMoreThanFields(object, prototype, depth)) return;
    if (depth > format.MAX_RECURSION) this.#postpone(format.OBJECT, object, depth);
    else if (prototype === Object.prototype || prototype === null || isPlainClass(prototype)) {
      this.#record(object as Properties, depth);
    } else this.#contents(format.OBJECT, object, depth);
  }

  #reference(number: number): void {
    const packing = this.#packing;
    if (packing?.includes(number)) throw packedCycle();
    // The object may hold a container that is still empty when the data is unpacked.
    if (packing !== undefined && number < packing[0] && this.#postponed?.length) {
      throw packedTooDeep();
    }
    this.writer.head(format.REFERENCE, number);
  }

  /** Writes the object, if so. */
  #isRegistered(object: object, depth: number): boolean {
    const prototype = Object.getPrototypeOf(object);
    if (prototype === Object.prototype || prototype === Array.prototype) return false;
    const classes = this.#classes;
    let number = classes.length - 1;
    while (number >= 0 && classes[number].prototype !== prototype) number--;
    const type = number < 0 ? registry.byPrototype!.get(prototype) : classes[number];
    if (type === undefined) return false;
    const tag = type.pack === undefined ? format.INSTANCE : format.PACKED;
    this.writer.head(tag, number < 0 ? classes.length : number);
    if (number < 0) {
      checkHasItsName(type);
      classes.push(type);
      this.writer.string(type.name);
    }
    if (type.pack !== undefined) this.#packed(type.pack(object), depth);
    else if (depth > format.MAX_RECURSION) this.#postpone(format.OBJECT, object, depth);
    else this.#record(object as Properties, depth);
    return true;
  }

  #packed(data: unknown, depth: number): void {
    if (depth > format.MAX_PACKED_RECURSION) throw packedTooDeep();
    const packing = this.#packing ??= [];
    packing.push(this.#objects.count - 1);
    try {
      this.#value(data, depth);
    } finally {
      packing.pop();
      if (packing.length === 0) this.#packing = undefined;
    }
  }

  /** Writes the object, if so. */
  #isMoreThanFields(object: object, prototype: object | null, depth: number): boolean {
    if (ArrayBuffer.isView(object)) {
      this.#view(object);
      return true;
    }
    const isRecord = prototype !== null && isPlainClass(prototype) &&
      Object.keys(object).length > 0 && !this.#cargo?.isListed(object);
    return !isRecord && this.#special(object, prototype, depth);
  }

  #view(view: ArrayBufferView): void {
    if (this.#load().writeView(view)) return;
    this.#load().writeAttached(view);
    this.#objects.rewind(this.#objects.count - 1);
  }

  /** Its loop lists the keys of the prototypes too, so none of those may be a Proxy. */
  #record(record: Properties, depth: number): void {
    const keys = Object.keys(record);
    const shape = WrittenShape.find(keys);
    if (shape === undefined) {
      const bytes = keys.length > MAX_SHAPE_KEYS && !this.#portable && serializeIfFlat(record);
      if (bytes) return this.writer.serialized(bytes);
      this.writer.head(format.OBJECT, keys.length);
      return this.#pairs(record, keys, depth);
    }
    if (shape.message === this.#message) this.writer.head(format.SAME_SHAPE, shape.number);
    else {
      this.writer.words(shape.spelling(keys));
      shape.message = this.#message;
      shape.number = this.#shapeCount++;
    }
    let index = 0;
    try {
      // In this loop alone, the engines read a property of any object without looking up its key.
      for (const key in record) {
        if (key !== keys[index]) break;
        this.#value(record[key], depth);
        index++;
      }
    } catch (thrown) {
      throw Refusal.within(thrown, propertyStep(keys[index]));
    }
    // A getter has deleted one of these.
    for (; index < keys.length; index++) this.#property(record, keys[index], depth);
  }

  #pairs(record: Properties, keys: string[], depth: number): void {
    for (const key of keys) {
      this.#string(key);
      this.#property(record, key, depth);
    }
  }

  #property(record: Properties, key: string, depth: number): void {
    try {
      const value = record[key];
      if (value !== undefined || Object.hasOwn(record, key)) this.#value(value, depth);
      else this.writer.word(format.ABSENT);
    } catch (thrown) {
      throw Refusal.within(thrown, propertyStep(key));
    }
  }

  #array(array: unknown[], depth: number): void {
    const length = array.length;
    const keys = keysUnlessPlain(array);
    if (keys !== undefined) {
      this.writer.head(format.KEYED_ARRAY, keys.length);
      this.writer.number(length);
      return this.#pairs(array as unknown as Properties, keys, depth);
    }
    const position = this.writer.position;
    this.writer.head(format.ARRAY, length);
    let index = 0;
    try {
      if (length >= MANY_NUMBERS) {
        const rest: unknown[] = [];
        index = this.#numbers(array, length, position, rest);
        if (index === length) return;
        this.#element(array, index, rest[0], depth);
        index++;
      }
      for (; index < length; index++) this.#element(array, index, array[index], depth);
    } catch (thrown) {
      throw Refusal.within(thrown, `[${index}]`);
    }
  }

  /** Writes the numbers that `array` starts with. If that is all of it, its `head` says so. */
  #numbers(array: unknown[], length: number, head: number, rest: unknown[]): number {
    const { writer } = this;
    const position = writer.position;
    const count = writer.floats(array, length, rest);
    let tag = format.NUMBERS;
    if (!writer.narrowFloats(position, count)) {
      if (count === length && !this.#portable) tag = format.FLOATS;
      else writer.tagFloats(position, count);
    }
    if (count === length) writer.retag(head, tag);
    return count;
  }

  #element(array: unknown[], index: number, value: unknown, depth: number): void {
    if (value !== undefined || index in array) this.#value(value, depth);
    else this.writer.word(format.ABSENT);
  }

  /** Writes an object that is more than its properties. Returns false for an ordinary one. */
  #special(object: object, prototype: object | null, depth: number): boolean {
    if (types.isDate(object)) {
      this.writer.word(format.DATE);
      this.writer.number(Date.prototype.getTime.call(object));
    } else if (types.isMap(object)) this.#container(format.MAP, object, depth);
    else if (types.isSet(object)) this.#container(format.SET, object, depth);
    else if (types.isArrayBuffer(object)) this.#load().writeBuffer(object);
    else if (isError(object)) this.#error(object, depth);
    else if (types.isRegExp(object)) {
      this.writer.word(format.REGEXP);
      const { source, flags } = new RegExp(object);
      this.writer.string(source);
      this.writer.string(flags);
    } else if (types.isBoxedPrimitive(object)) {
      this.writer.word(format.BOXED);
      this.#value(unbox(object), depth);
    } else return this.#foreign(object, prototype);
    return true;
  }

  /** Writes an object of the platform, which only the runtime can copy. False for any other. */
  #foreign(object: object, prototype: object | null): boolean {
    let copy = object;
    if (!types.isSharedArrayBuffer(object) && !this.#cargo?.isListed(object)) {
      if (this.#cargo?.writeIfAttached(object)) {
        this.#objects.rewind(this.#objects.count - 1);
        return true;
      }
      if (prototype !== null) refuseUnfinished(object);
      const clone = cloneIfForeign(object, prototype, this.#reach !== "thread");
      if (clone === undefined) {
        // An error's field is dropped whole if any part is refused, which would lose more.
        if (prototype !== null && this.#openFields === 0) refuseIfEmptied(object);
        return false;
      }
      copy = clone;
    }
    this.#load().writeAttached(copy, object);
    this.#objects.rewind(this.#objects.count - 1);
    return true;
  }

  #container(tag: number, container: object, depth: number): void {
    const limit = tag === format.FIELDS ? MAX_ERROR_RECURSION : format.MAX_RECURSION;
    if (depth > limit) this.#postpone(tag, container, depth);
    else this.#contents(tag, container, depth);
  }

  #contents(tag: number, container: object, depth: number): void {
    if (tag === format.ARRAY) this.#array(container as unknown[], depth);
    else if (tag === format.FIELDS) this.#fields(container as Properties, depth);
    else if (tag === format.OBJECT) {
      const keys = Object.keys(container);
      this.writer.head(format.OBJECT, keys.length);
      this.#pairs(container as Properties, keys, depth);
    } else this.#collection(tag, container, depth);
  }

  #collection(tag: number, collection: object, depth: number): void {
    // Listed first, because a getter in one entry may add or remove others.
    const isMap = tag === format.MAP;
    const keys = [...(isMap ? Map : Set).prototype.keys.call(collection)];
    const values = isMap ? [...Map.prototype.values.call(collection)] : undefined;
    this.writer.head(tag, keys.length);
    let index = 0;
    let inKey = true;
    try {
      for (; index < keys.length; index++) {
        inKey = true;
        this.#value(keys[index], depth);
        inKey = false;
        if (values !== undefined) this.#value(values[index], depth);
      }
    } catch (thrown) {
      throw Refusal.within(thrown, `.${isMap && inKey ? "keys" : "values"}()[${index}]`);
    }
  }

  #error(error: object, depth: number): void {
    this.writer.head(format.ERROR, builtInClassOf(error));
    // An error always has enough strings.
    this.#loneStrings = 0;
    this.#string(labelOf(error));
    this.#string(textOf(error, "name"));
    this.#string(textOf(error, "message"));
    this.#container(format.FIELDS, error, depth);
  }

  #fields(error: Properties, depth: number): void {
    const keys = Object.getOwnPropertyNames(error);
    if (!keys.includes("stack") && "stack" in error) keys.push("stack");
    this.writer.word(format.FIELDS);
    const countPosition = this.writer.position;
    this.writer.word(0);
    let count = 0;
    for (const key of keys) if (this.#field(error, key, depth)) count++;
    this.writer.patch(countPosition, count);
  }

  /** Writes one field of an error, or leaves no trace of it if it cannot be read or copied. */
  #field(error: Properties, key: string, depth: number): boolean {
    const position = this.writer.position;
    const objectCount = this.#objects.count;
    const shapeCount = this.#shapeCount;
    const postponedCount = this.#postponed?.length ?? 0;
    const classCount = this.#classes.length;
    const cargoMark = this.#cargo?.mark();
    this.#openFields++;
    try {
      this.#value(Object.prototype.propertyIsEnumerable.call(error, key), depth);
      this.#string(key);
      this.#value(error[key], depth);
      return true;
    } catch {
      this.writer.rewind(position);
      this.#joiner?.rewind(position);
      this.#objects.rewind(objectCount);
      this.#shapeCount = shapeCount;
      // Shapes that were spelled out in the field must be spelled out again.
      this.#message = ++lastMessage;
      if (this.#postponed !== undefined) this.#postponed.length = postponedCount;
      this.#classes.length = classCount;
      this.#cargo?.rewind(cargoMark);
      return false;
    } finally {
      this.#openFields--;
    }
  }

  #postpone(tag: number, container: object, depth: number): void {
    if (this.#packing !== undefined) {
      if (depth > format.MAX_PACKED_RECURSION) throw packedTooDeep();
      return this.#contents(tag, container, depth);
    }
    this.writer.head(format.LATER, tag);
    (this.#postponed ??= []).push({ tag, container, depth: this.#baseDepth + depth });
  }

  #writePostponed(postponed: Postponed[]): void {
    try {
      for (const { tag, container, depth } of postponed) {
        this.#baseDepth = depth;
        this.#contents(tag, container, 0);
      }
    } catch (thrown) {
      throw Refusal.within(thrown, "…");
    }
  }
}

function tooDeep(): Refusal {
  return new Refusal(`it is nested more than ${format.MAX_DEPTH} deep; flatten it`, RangeError);
}

function packedTooDeep(): Refusal {
  return new Refusal("what pack() gave is part of a value nested too deep; flatten it", RangeError);
}

function packedCycle(): Refusal {
  return new Refusal("what pack() gave holds the instance itself; leave that out");
}

/** The encoder that is not at work. A getter in a value may start another encoding. */
let idle: Encoder | undefined;
/** Writes the messages of one or two words, which need no encoder. */
const tiny = new Writer();

function run(
  value: unknown,
  isArguments: boolean,
  what: string,
  name: string,
  transfer: readonly object[] | undefined,
  reach: Reach = "thread",
  keeper?: CallbackKeeper,
): Packet {
  const encoder = idle ?? new Encoder();
  idle = undefined;
  try {
    return encoder.encode(value, isArguments, transfer, reach, keeper);
  } catch (thrown) {
    throw thrown instanceof Refusal ? thrown.toError(what, name) : thrown;
  } finally {
    encoder.clear();
    idle = encoder;
  }
}

/**
 * Encodes `value` as it is now. `what` (such as "the result") and `name` (the task's, or "") are
 * used only in errors. The objects in `transfer` are moved, unless the value is refused.
 *
 * @throws {TypeError} If some part of the value cannot be copied.
 * @throws {RangeError} If it is too large or too deep.
 */
export function encode(
  value: unknown,
  what: string,
  name: string,
  transfer?: readonly object[],
  reach?: Reach,
): Packet {
  if (transfer === undefined) {
    if (typeof value === "number" && isSmallInteger(value)) {
      return tiny.pair(value << 1 | 1, format.PADDING);
    }
    if (value === undefined) return tiny.pair(format.UNDEFINED, format.PADDING);
  }
  return run(value, false, what, name, transfer, reach);
}

/**
 * Like {@linkcode encode}, for the arguments of the task `name`. They decode as an array. With no
 * `keeper`, a callback is refused.
 */
export function encodeArguments(
  args: readonly unknown[],
  name: string,
  transfer?: readonly object[],
  reach?: Reach,
  keeper?: CallbackKeeper,
): Packet {
  if (transfer === undefined) {
    if (args.length === 0) return tiny.pair(format.ARRAY, format.PADDING);
    const first = args[0];
    if (args.length === 1 && typeof first === "number" && isSmallInteger(first)) {
      return tiny.pair(format.ONE_ARGUMENT, first << 1 | 1);
    }
  }
  return run(args, true, "the arguments", name, transfer, reach, keeper);
}

/** Encodes what a task threw. If that cannot be copied, it encodes an Error that says so. */
export function encodeThrown(error: unknown, reach?: Reach): Packet {
  const what = "the value that the task threw";
  try {
    return encode(error, what, "", undefined, reach);
  } catch (failure) {
    const reason = textOf(failure, "message").slice(0, MAX_QUOTED_LENGTH);
    const prefix = `Cannot copy ${what}`;
    const problem = reason.startsWith(prefix) ? reason : `${prefix}: reading it threw "${reason}"`;
    const said = textOf(error, "message").slice(0, MAX_QUOTED_LENGTH);
    const substitute = new Error(said === "" ? problem : `${problem} (its message was "${said}")`);
    return encode(substitute, what, "", undefined, reach);
  }
}
