import { Buffer } from "node:buffer";
import { isAnyArrayBuffer } from "node:util/types";
import { messageOf, withoutStack } from "../base/errors.ts";
import { type Serializer, tuning } from "../base/tuning.ts";
import { copyOf } from "./cargo.ts";
import { restoreClass } from "./error_names.ts";
import * as format from "./format.ts";
import { Region } from "./region.ts";
import { findClass, type RegisteredClass, registry } from "./registered_classes.ts";
import { define, MAX_SHAPE_KEYS, ReadShape, setOwn, type ValueSource } from "./shapes.ts";

type Properties = Record<string, unknown>;
type ViewClass = new (buffer: ArrayBufferLike, offset: number, length?: number) => object;

/** Gives what stands for the callback of that index. */
export type CallbackAt = (index: number) => unknown;

const NOWHERE = new Region(new ArrayBuffer(0));
const KEPT_TABLE_LENGTH = 256;
// A few records that are no containers, such as the digits of a boxed bigint, nest below the last.
const MAX_NESTING = 2 * format.MAX_PACKED_RECURSION + 8;
// Up to here, making a string from character codes is quicker than a call into the runtime.
const SHORT_STRING = 8;
// An object with more keys than this is kept as a hash table, whichever way it is built.
const MANY_KEYS = 16;
// V8 makes a hash table of an array that is longer than this from the start, but not of one that grows.
const LONGEST_PRESIZED = 2 ** 25;
/** Stands for an ABSENT property until the end of the message. */
const absent = Symbol("absent");

const fromCharCode = String.fromCharCode;

function damaged(problem: string, cause?: unknown): Error {
  const message = `Cannot decode a value: its bytes are damaged (${problem})`;
  return cause === undefined ? new Error(message) : new Error(message, { cause });
}

/** Reads one message at a time. It trusts no count, index or offset that it finds there. */
class Decoder implements ValueSource {
  serializer: Serializer | undefined = undefined;
  callbackAt: CallbackAt | undefined = undefined;
  #region = NOWHERE;
  #words = NOWHERE.words;
  #start = 0;
  #at = 0;
  #end = 0;
  #attached: readonly unknown[] | undefined = undefined;
  #nesting = 0;
  #objects: (object | undefined)[] = [];
  #objectCount = 0;
  #shapes: ReadShape[] = [];
  #shapeCount = 0;
  #classes: RegisteredClass[] | undefined = undefined;
  /** The containers whose contents come later, each after its tag. */
  #postponed: [number, object][] | undefined = undefined;
  #blocks: Map<number, Uint8Array> | undefined = undefined;
  /** What arrays and blocks may still claim, in words. It bounds memory by the message's size. */
  #allowance = 0;
  #hasAbsent = false;
  /** The last PIECE, and how much has been cut from it. */
  #piece = "";
  #cut = 0;

  decode(region: Region, start: number, end: number, attached?: readonly unknown[]): unknown {
    this.#region = region;
    this.#words = region.words;
    this.#start = this.#at = start;
    this.#end = end;
    this.#allowance = end - start;
    this.#attached = attached;
    const value = this.read();
    if (this.#postponed !== undefined) this.#readPostponed(this.#postponed);
    if (this.#hasAbsent) this.#removeAbsent(value, 0);
    return value;
  }

  /** Lets go of the message and the value. */
  clear(): void {
    const objects = this.#objects;
    const count = this.#objectCount;
    if (count > KEPT_TABLE_LENGTH) {
      this.#objects = [];
      this.#shapes = [];
    } else for (let index = 0; index < count; index++) objects[index] = undefined;
    this.#region = NOWHERE;
    this.#words = NOWHERE.words;
    this.#attached =
      this.#postponed =
      this.#blocks =
      this.#classes =
      this.callbackAt =
        undefined;
    this.#nesting = this.#objectCount = this.#shapeCount = 0;
    this.#hasAbsent = false;
    this.#piece = "";
  }

  keep(object: object): void {
    this.#objects[this.#objectCount++] = object;
  }

  #word(): number {
    const at = this.#at;
    if (at >= this.#end) throw damaged("they end too soon");
    this.#at = at + 1;
    return this.#words[at];
  }

  /** Steps over `count` words, and returns the index of the first. */
  #take(count: number): number {
    const at = this.#at;
    if (count > this.#end - at) throw damaged("they end too soon");
    this.#at = at + count;
    return at;
  }

  #count(head: number): number {
    const count = head >>> format.COUNT_SHIFT;
    if (count !== format.LONG_COUNT) return count;
    const long = this.#word();
    if (long < 0) throw damaged("a count is negative");
    return long;
  }

  #floatAt(at: number): number {
    return this.#region.unaligned.getFloat64(at * 4, true);
  }

  #spend(words: number): void {
    if ((this.#allowance -= words) < 0) throw damaged("they claim more than they hold");
  }

  // Too large to be inlined, on purpose: a copy for each key of each shape keeps Bun's compiler busy.
  read(): unknown {
    const head = this.#word();
    if (head & 1) return head >> 1;
    const tag = head & format.TAG_MASK;
    if (tag === format.JOINED) return this.#joined(head >>> format.COUNT_SHIFT);
    if (tag === format.LATIN1) return this.#latin1(this.#count(head));
    if (tag === format.FLOAT) return this.#floatAt(this.#take(2));
    if (tag <= format.TRUE) {
      if (head === format.TRUE) return true;
      if (head === format.FALSE) return false;
      if (head === format.NULL) return null;
      if (head === format.UNDEFINED) return undefined;
    }
    if (++this.#nesting > MAX_NESTING) throw damaged("they nest too deep");
    const count = this.#count(head);
    let value;
    if (tag === format.SAME_SHAPE) value = this.#knownShape(count).build(this);
    else if (tag === format.NEW_SHAPE) value = this.#shape(count).build(this);
    else if (tag === format.ARRAY) value = this.#array(count);
    else if (tag === format.INSTANCE) value = this.#instance(this.#class(count, false).prototype);
    else value = this.#uncommon(tag, count);
    this.#nesting--;
    return value;
  }

  #uncommon(tag: number, count: number): unknown {
    switch (tag) {
      case format.PADDING:
        return this.#string();
      case format.UTF16:
        return this.#text(count * 2, "utf16le");
      case format.PIECE:
        this.#openPiece(this.#word());
        return this.#string();
      case format.NUMBERS:
        return this.#numbers(count);
      case format.FLOATS:
        return this.#kept(this.#floats(count));
      case format.OBJECT:
        return count > MANY_KEYS ? this.#dictionary(count) : this.#fill(tag, count, this.#kept({}));
      case format.SERIALIZED:
        return this.#kept(this.#serialized(count));
      case format.KEYED_ARRAY:
      case format.MAP:
      case format.SET:
        return this.#fill(tag, count, this.#kept(emptyContainer(tag)));
      case format.VIEW:
        return this.#kept(this.#view(count));
      case format.BUFFER:
        return this.#kept(this.#memory(this.#word()));
      case format.REFERENCE:
        if (count >= this.#objectCount) throw damaged("a reference is unknown");
        return this.#objects[count];
      case format.DATE:
        return this.#kept(new Date(this.#number()));
      case format.INT64:
        return this.#region.unaligned.getBigInt64(this.#take(2) * 4, true);
      case format.BIGINT:
        return this.#bigint(count === 1);
      case format.ERROR:
        return this.#error(count);
      case format.ATTACHED:
        return this.#attachment(count);
      case format.LATER:
        return this.#postpone(count, this.#kept(emptyContainer(count)));
      case format.REGEXP:
        return this.#kept(new RegExp(this.#string(), this.#string()));
      case format.BOXED:
        return this.#kept(Object(this.#boxable()));
      case format.PACKED:
        return this.#unpacked(this.#class(count, true));
      case format.CALLBACK:
        if (this.callbackAt === undefined) throw damaged("a callback is missing");
        return this.callbackAt(count);
      case format.ABSENT:
        this.#hasAbsent = true;
        return absent;
      default:
        throw damaged(`tag ${tag} is unknown`);
    }
  }

  #kept<T extends object>(object: T): T {
    this.keep(object);
    return object;
  }

  #string(): string {
    const value = this.read();
    if (typeof value !== "string") throw damaged("a string is missing");
    return value;
  }

  #number(): number {
    const value = this.read();
    if (typeof value !== "number") throw damaged("a number is missing");
    return value;
  }

  #boxable(): unknown {
    const value = this.read();
    if (value === undefined || typeof value === "object" || value === absent) {
      throw damaged("a primitive is missing");
    }
    return value;
  }

  #bigint(isNegative: boolean): bigint {
    const magnitude = BigInt(`0x${this.#string()}`);
    return isNegative ? -magnitude : magnitude;
  }

  #latin1(length: number): string {
    if (length > SHORT_STRING) return this.#text(length, "latin1");
    return characters(this.#words, this.#take((length + 3) >>> 2), length);
  }

  #joined(length: number): string {
    const start = this.#cut;
    const end = this.#cut = start + length;
    if (end > this.#piece.length) throw damaged("a piece of text ends too soon");
    return this.#piece.substring(start, end);
  }

  #openPiece(offset: number): void {
    const at = this.#at;
    const start = this.#at = this.#start + offset;
    if (start < at) throw damaged("a piece of text lies outside them");
    let head = this.#word();
    if (head === format.PADDING) head = this.#word();
    const length = head >>> format.COUNT_SHIFT;
    const isWide = (head & format.TAG_MASK) === format.UTF16;
    this.#piece = isWide ? this.#text(length * 2, "utf16le") : this.#latin1(length);
    this.#spend(this.#at - start);
    this.#cut = 0;
    this.#at = at;
  }

  #text(byteLength: number, encoding: "latin1" | "utf16le"): string {
    const isLong = byteLength >= format.LONG_DATA_BYTES;
    const offset = this.#take(isLong ? Math.ceil(byteLength / 8) * 2 : (byteLength + 3) >>> 2) * 4;
    return this.#region.text.toString(encoding, offset, offset + byteLength);
  }

  #class(number: number, isPacked: boolean): RegisteredClass {
    const classes = this.#classes ??= [];
    if (number === classes.length) classes.push(findClass(this.#string(), isPacked));
    const type = classes[number];
    if (type === undefined || isPacked !== (type.unpack !== undefined)) {
      throw damaged("a class is unknown");
    }
    return type;
  }

  #instance(prototype: object): object {
    const head = this.#word();
    const tag = head & format.TAG_MASK;
    const count = this.#count(head);
    if (tag === format.SAME_SHAPE || tag === format.NEW_SHAPE) {
      const shape = tag === format.SAME_SHAPE ? this.#knownShape(count) : this.#shape(count);
      return shape.withPrototype(prototype).build(this);
    }
    const instance = this.#kept(Object.create(prototype));
    if (tag === format.OBJECT) return this.#fill(tag, count, instance);
    if (tag !== format.LATER || count !== format.OBJECT) throw damaged("fields are missing");
    return this.#postpone(count, instance);
  }

  #unpacked(type: RegisteredClass): object {
    const number = this.#objectCount;
    this.#objects[this.#objectCount++] = undefined;
    const data = this.read();
    if (this.#hasAbsent) this.#removeAbsent(data, number + 1);
    try {
      return this.#objects[number] = type.unpack!(data);
    } catch (cause) {
      const problem = `unpack() of "${type.name}" threw: ${messageOf(cause)}`;
      throw new Error(`Cannot decode a value: ${problem}`, { cause });
    }
  }

  #knownShape(number: number): ReadShape {
    if (number >= this.#shapeCount) throw damaged("a shape is unknown");
    return this.#shapes[number];
  }

  #shape(count: number): ReadShape {
    const hash = this.#word();
    const start = this.#take(count);
    const shape = ReadShape.find(hash, this.#words, start, count) ??
      ReadShape.learn(hash, this.#words.slice(start, start + count), this.#keys(start));
    return this.#shapes[this.#shapeCount++] = shape;
  }

  /** Reads the words from `start` again, as keys. */
  #keys(start: number): string[] {
    const end = this.#at;
    const keys = [];
    for (this.#at = start; this.#at < end && keys.length < MAX_SHAPE_KEYS;) {
      // Other messages will use these keys, so they must not depend on this one.
      const tag = this.#words[this.#at] & format.TAG_MASK;
      if (tag !== format.LATIN1 && tag !== format.UTF16) break;
      keys.push(this.#string());
    }
    if (this.#at !== end) throw damaged("a shape is not a list of keys");
    return keys;
  }

  #array(length: number): unknown[] {
    this.#spend(length);
    const array: unknown[] = length > LONGEST_PRESIZED ? [] : new Array(length);
    this.keep(array);
    for (let index = 0; index < length; index++) array[index] = this.read();
    return array;
  }

  // Apart from #array, so that the engine keeps these numbers unboxed.
  #numbers(length: number): number[] {
    this.#spend(length);
    const array = this.#kept<number[]>(length > LONGEST_PRESIZED ? [] : new Array(length));
    const words = this.#words;
    const end = this.#end;
    let at = this.#at;
    for (let index = 0; index < length; index++) {
      const word = words[at++];
      if (word & 1) array[index] = word >> 1;
      else if (word === format.FLOAT) {
        array[index] = this.#floatAt(at);
        at += 2;
      } else throw damaged("a number is missing");
    }
    if (at > end) throw damaged("they end too soon");
    this.#at = at;
    return array;
  }

  #floats(length: number): number[] {
    const first = this.#take((this.#at & 1) + length * 2) + 1 >>> 1;
    const { floats } = this.#region;
    const array: number[] = length > LONGEST_PRESIZED ? [] : new Array(length);
    for (let index = 0; index < length; index++) array[index] = floats[first + index];
    return array;
  }

  #dictionary(count: number): object {
    // Without a prototype, no key can meet a setter, and V8 makes no hidden class for each.
    const object = this.#kept<Properties>(Object.create(null));
    while (count-- > 0) object[this.#string()] = this.read();
    return Object.setPrototypeOf(object, Object.prototype);
  }

  #serialized(byteLength: number): object {
    if (this.serializer === undefined) throw damaged("they hold another runtime's format");
    const offset = this.#take((byteLength + 3) >>> 2) * 4;
    return this.serializer.deserialize(this.#region.bytes.subarray(offset, offset + byteLength));
  }

  #fill(tag: number, count: number, container: object): object {
    if (tag === format.MAP) {
      while (count-- > 0) (container as Map<unknown, unknown>).set(this.read(), this.read());
    } else if (tag === format.SET) {
      while (count-- > 0) (container as Set<unknown>).add(this.read());
    } else if (tag === format.ARRAY || tag === format.NUMBERS) {
      while (count-- > 0) (container as unknown[]).push(this.read());
    } else if (tag === format.FLOATS) {
      for (const number of this.#floats(count)) (container as number[]).push(number);
    } else if (tag === format.FIELDS) {
      for (count = this.#word(); count > 0; count--) {
        const enumerable = this.read() === true;
        define(container, this.#string(), this.read(), enumerable);
      }
    } else {
      const length = tag === format.KEYED_ARRAY ? this.#number() : 0;
      while (count-- > 0) setOwn(container, this.#string(), this.read());
      if (tag === format.KEYED_ARRAY) lengthen(container as unknown[], length);
    }
    return container;
  }

  #postpone(tag: number, container: object): object {
    (this.#postponed ??= []).push([tag, container]);
    return container;
  }

  #readPostponed(postponed: [number, object][]): void {
    for (const [tag, container] of postponed) this.#contents(tag, this.#word(), container);
  }

  /** Fills a container that was made for the tag `expected`. */
  #contents(expected: number, head: number, container: object): object {
    const tag = head & format.TAG_MASK;
    const isArray = tag === format.KEYED_ARRAY || tag === format.NUMBERS || tag === format.FLOATS;
    if ((isArray ? format.ARRAY : tag) !== expected) {
      throw damaged("a container has the wrong contents");
    }
    return this.#fill(tag, this.#count(head), container);
  }

  #error(kind: number): object {
    if (kind >= format.ERROR_CLASSES.length) throw damaged("an error class is unknown");
    const error = this.#kept(createError(kind, this.#string(), this.#string(), this.#string()));
    const head = this.#word();
    if (head === (format.LATER | format.FIELDS << format.COUNT_SHIFT)) {
      return this.#postpone(format.FIELDS, error);
    }
    return this.#contents(format.FIELDS, head, error);
  }

  #attachment(index: number): unknown {
    if (index >= (this.#attached?.length ?? 0)) throw damaged("an attachment is missing");
    return this.#attached![index];
  }

  #memory(place: number): ArrayBufferLike {
    if (place < 0) {
      const buffer = this.#attachment(~place);
      if (!isAnyArrayBuffer(buffer)) throw damaged("an attachment is not a buffer");
      return buffer;
    }
    return (this.#blocks?.get(place) ?? this.#block(place)).buffer;
  }

  #block(place: number, isBuffer = false): Uint8Array {
    const at = this.#start + place;
    const first = at + format.BLOCK_HEAD_WORDS;
    const byteLength = this.#words[at];
    if (!(byteLength >= 0 && byteLength <= (this.#end - first) * 4)) {
      throw damaged("a buffer lies outside them");
    }
    this.#spend(byteLength >>> 2);
    const bytes = new Uint8Array(this.#region.buffer, first * 4, byteLength);
    const limit = this.#words[at + 1];
    const copy = isBuffer && limit === format.FIXED_LENGTH
      ? unpooledCopy(bytes)
      : copyOf(bytes, limit);
    (this.#blocks ??= new Map()).set(place, copy);
    return copy;
  }

  #view(kind: number): object {
    const place = this.#word();
    const offset = this.#number();
    const written = this.#number();
    const isBuffer = kind === format.BUFFER_VIEW;
    if ((isBuffer || kind === format.BYTES_VIEW) && place >= 0 && !this.#blocks?.has(place)) {
      // A small array gets a buffer only when one is asked for, which is most of its cost.
      const block = this.#block(place, isBuffer);
      const isWhole = offset === 0 && written === block.length;
      if (isWhole && isBuffer === block instanceof Buffer) return block;
    }
    const buffer = this.#memory(place);
    const length = written === format.TRACKS_LENGTH ? undefined : written;
    if (kind === format.BYTES_VIEW) return new Uint8Array(buffer, offset, length);
    if (isBuffer) return Buffer.from(buffer, offset, length);
    const name = format.VIEWS[kind];
    if (name === undefined) throw damaged("a kind of view is unknown");
    const viewClass = (globalThis as Properties)[name] as ViewClass | undefined;
    if (viewClass === undefined) {
      throw new Error(`Cannot decode a value: it holds a ${name}; use a runtime that has them`);
    }
    return new viewClass(buffer, offset, length);
  }

  #removeAbsent(root: unknown, firstObject: number): void {
    if (root === absent) throw damaged("the value is missing");
    for (const object of this.#objects.slice(firstObject, this.#objectCount) as Properties[]) {
      const prototype = Object.getPrototypeOf(object ?? 0);
      const type = registry.byPrototype?.get(prototype);
      const isRecord = type === undefined ? prototype === Object.prototype : !type.unpack;
      if (!isRecord && !Array.isArray(object)) continue;
      for (const key of Object.keys(object)) if (object[key] === absent) delete object[key];
    }
  }
}

/** The string of at most eight characters in the words from `at`. */
function characters(words: Int32Array, at: number, count: number): string {
  if (count === 0) return "";
  const low = words[at];
  const a = low & 0xff, b = low >> 8 & 0xff, c = low >> 16 & 0xff, d = low >>> 24;
  if (count === 1) return fromCharCode(a);
  if (count === 2) return fromCharCode(a, b);
  if (count === 3) return fromCharCode(a, b, c);
  if (count === 4) return fromCharCode(a, b, c, d);
  const high = words[at + 1];
  const e = high & 0xff, f = high >> 8 & 0xff, g = high >> 16 & 0xff;
  if (count === 5) return fromCharCode(a, b, c, d, e);
  if (count === 6) return fromCharCode(a, b, c, d, e, f);
  if (count === 7) return fromCharCode(a, b, c, d, e, f, g);
  return fromCharCode(a, b, c, d, e, f, g, high >>> 24);
}

function unpooledCopy(bytes: Uint8Array): Buffer {
  const copy = Buffer.allocUnsafeSlow(bytes.length);
  copy.set(bytes);
  return copy;
}

function emptyContainer(tag: number): object {
  if (tag === format.OBJECT) return {};
  if (tag === format.ARRAY || tag === format.KEYED_ARRAY) return [];
  if (tag === format.MAP) return new Map();
  if (tag === format.SET) return new Set();
  throw damaged("a kind of container is unknown");
}

/** Adds holes at the end. Setting `length` would allocate memory for each of them. */
function lengthen(array: unknown[], length: number): void {
  if (length >>> 0 !== length || length < array.length) throw damaged("a length is wrong");
  if (length === array.length) return;
  array[length - 1] = undefined;
  delete array[length - 1];
}

/** An error with no fields yet, made without running a constructor of the user's. */
function createError(kind: number, label: string, name: string, message: string): Error {
  const builtInName = format.ERROR_CLASSES[kind];
  const builtIn = ((globalThis as Properties)[builtInName] ?? Error) as ErrorConstructor;
  const isDom = builtInName === "DOMException";
  const args = isDom ? [message, name] : builtInName === "AggregateError" ? [[]] : [];
  // Capturing a stack, only to replace it, would be most of the cost.
  const error = withoutStack<Error>(() => Reflect.construct(builtIn, args));
  // What the runtime put there describes this place, not the one that threw.
  for (const key of Object.getOwnPropertyNames(error)) Reflect.deleteProperty(error, key);
  restoreClass(error, label, name);
  if (!reads(error, "name", name)) define(error, "name", name, false);
  if (!reads(error, "message", message)) define(error, "message", message, false);
  return error;
}

function reads(error: Error, key: "name" | "message", expected: string): boolean {
  try {
    return error[key] === expected;
  } catch {
    // A registered class has a getter that needs what its constructor would have set.
    return false;
  }
}

/** The decoder that is not at work. The code of a registered class may start another. */
let idle: Decoder | undefined;

function run(
  region: Region,
  offset: number,
  size: number,
  attached: readonly unknown[] | undefined,
  serializer: Serializer | undefined,
  callbackAt?: CallbackAt,
): unknown {
  if (
    !(size > 0 && offset >= 0 && offset + size <= region.words.length * 4) || (offset | size) & 7
  ) {
    throw damaged(`${size} bytes at offset ${offset} are not a packet`);
  }
  const decoder = idle ?? new Decoder();
  idle = undefined;
  decoder.serializer = serializer;
  decoder.callbackAt = callbackAt;
  try {
    return decoder.decode(region, offset >>> 2, offset + size >>> 2, attached);
  } catch (error) {
    // A constructor that is given damaged parts throws an error of its own.
    const { message } = error as Error;
    throw message.startsWith("Cannot decode") ? error : damaged(message, error);
  } finally {
    decoder.clear();
    idle = decoder;
  }
}

/**
 * Decodes the `size` bytes of a packet at `offset`. The result shares no memory with the region.
 * `attached` is the `values` of the packet's attachments, which become part of the result.
 *
 * @throws {Error} If the bytes are damaged.
 */
export function decode(
  region: Region,
  offset: number,
  size: number,
  attached?: readonly unknown[],
  callbackAt?: CallbackAt,
): unknown {
  const words = region.words;
  const start = offset >>> 2;
  if (size === 8) {
    const first = words[start];
    if (first & 1) return first >> 1;
    if (first === format.UNDEFINED) return undefined;
    const second = words[start + 1];
    if (first === format.ONE_ARGUMENT && second & 1) return [second >> 1];
  }
  return run(region, offset, size, attached, tuning.serializer, callbackAt);
}

/** Decodes a portable packet. It comes from outside, so none of it reaches the runtime's serializer. */
export function decodePortable(region: Region, size: number): unknown {
  return run(region, 0, size, undefined, undefined);
}
