// A shape is the list of an object's keys. Programs send the same few again and again, so each
// side remembers the work that it did for one. A message still spells out every shape that it
// uses: these caches change speed, never meaning.

import * as format from "./format.ts";
import { Region } from "./region.ts";
import { Writer } from "./writer.ts";

export const MAX_SHAPE_KEYS = 64;
const MAX_KEY_LENGTH = 64;
const MAX_KNOWN_PREFIXES = 4096;
const READ_CACHE_SIZE = 1024;
// Compiling takes about as long as filling this many objects key by key.
const USES_BEFORE_COMPILING = 200;

type Properties = Record<string, unknown>;

/** A list of keys that the encoder has met, as a node in the tree of all such lists. */
export class WrittenShape {
  /** The last message that spelled it out, and its number there. */
  message = 0;
  number = 0;
  #words: Int32Array | undefined = undefined;
  #lastKey: string | undefined = undefined;
  #lastChild: WrittenShape | undefined = undefined;
  #children: Map<string, WrittenShape> | undefined = undefined;

  static #root = new WrittenShape();
  static #count = 0;

  /**
   * The shape of `keys`, if it is known. A miss learns only one more key, so that objects used as
   * dictionaries, whose keys never come again, cost little.
   */
  static find(keys: readonly string[]): WrittenShape | undefined {
    if (keys.length === 0 || keys.length > MAX_SHAPE_KEYS) return undefined;
    let shape = WrittenShape.#root;
    for (let index = 0; index < keys.length; index++) {
      const key = keys[index];
      if (shape.#lastKey !== key) {
        const child = shape.#children?.get(key);
        if (child === undefined) return void shape.#learn(key);
        shape.#lastKey = key;
        shape.#lastChild = child;
      }
      shape = shape.#lastChild!;
    }
    return shape;
  }

  /** Its NEW_SHAPE head, hash and keys. */
  spelling(keys: readonly string[]): Int32Array {
    return this.#words ??= spell(keys);
  }

  #learn(key: string): void {
    if (key.length > MAX_KEY_LENGTH) return;
    (this.#children ??= new Map()).set(key, new WrittenShape());
    if (++WrittenShape.#count < MAX_KNOWN_PREFIXES) return;
    WrittenShape.#root = new WrittenShape();
    WrittenShape.#count = 0;
  }
}

let keyWriter: Writer | undefined;

function spell(keys: readonly string[]): Int32Array {
  keyWriter ??= new Writer();
  // The last call may have run out of stack halfway.
  keyWriter.reset();
  for (const key of keys) keyWriter.string(key);
  const count = keyWriter.position;
  const packet = keyWriter.finish(undefined);
  const region = new Region(new ArrayBuffer(packet.size));
  packet.copyTo(region, 0);
  const words = region.words.subarray(0, count);
  const hash = words.reduce((sum, word) => Math.imul(sum ^ word ^ sum >>> 15, 0x9e3779b1), 0);
  return Int32Array.of(format.NEW_SHAPE | count << format.COUNT_SHIFT, hash >>> 8, ...words);
}

/** Where a shape gets the values of the object that it builds. */
export interface ValueSource {
  /** Gives `object` its number, before any value that may refer to it is read. */
  keep(object: object): void;
  read(): unknown;
}

type Builder = (source: ValueSource) => object;

let readShapes: (ReadShape | undefined)[] | undefined;

/** A list of keys that the decoder has met. */
export class ReadShape {
  readonly #words: Int32Array;
  readonly #keys: readonly string[];
  #uses = 0;
  #builder: Builder | undefined = undefined;
  /** The class whose instances it builds, if any, and the shapes of the same keys for other classes. */
  readonly #prototype: object | undefined;
  #siblings: WeakMap<object, ReadShape> | undefined = undefined;
  #lastSibling: ReadShape | undefined = undefined;

  private constructor(words: Int32Array, keys: readonly string[], prototype?: object) {
    this.#words = words;
    this.#keys = keys;
    this.#prototype = prototype;
  }

  /** Remembers that `words` spell `keys`. */
  static learn(hash: number, words: Int32Array, keys: readonly string[]): ReadShape {
    readShapes ??= new Array(READ_CACHE_SIZE);
    return readShapes[hash & READ_CACHE_SIZE - 1] = new ReadShape(words, keys);
  }

  /** The remembered shape that the `count` words from `at` spell. */
  static find(hash: number, words: Int32Array, at: number, count: number): ReadShape | undefined {
    const shape = readShapes?.[hash & READ_CACHE_SIZE - 1];
    if (shape === undefined) return undefined;
    const known = shape.#words;
    if (known.length !== count) return undefined;
    for (let index = 0; index < count; index++) {
      if (known[index] !== words[at + index]) return undefined;
    }
    return shape;
  }

  /** The shape that builds instances with these keys. */
  withPrototype(prototype: object): ReadShape {
    const last = this.#lastSibling;
    if (last !== undefined && last.#prototype === prototype) return last;
    const siblings = this.#siblings ??= new WeakMap();
    if (!siblings.has(prototype)) {
      siblings.set(prototype, new ReadShape(this.#words, this.#keys, prototype));
    }
    return this.#lastSibling = siblings.get(prototype)!;
  }

  build(source: ValueSource): object {
    if (this.#builder !== undefined) return this.#builder(source);
    const prototype = this.#prototype;
    if (++this.#uses === USES_BEFORE_COMPILING) {
      this.#builder = compileBuilder(this.#keys, prototype);
    }
    const object = prototype === undefined ? {} : Object.create(prototype);
    source.keep(object);
    for (const key of this.#keys) setOwn(object, key, source.read());
    return object;
  }
}

// With its keys in its source, a function finds each value at a known offset instead of looking
// the key up (bench/micro/codec.js).
function compileBuilder(keys: readonly string[], prototype?: object): Builder | undefined {
  // In a literal, this key would set the prototype. On an instance, any may meet a setter.
  if (keys.some((key) => key === "__proto__" || prototype && key in prototype)) return undefined;
  // The only way that a key enters source code.
  const quoted = keys.map((key) => JSON.stringify(key));
  const blank = prototype === undefined
    ? `{ ${quoted.map((key) => `${key}: null`).join(", ")} }`
    : "new Blank()";
  const lines = [
    `"use strict";`,
    // The engines fit a function's instances to the fields that it gives them.
    `function Blank() { ${quoted.map((key) => `this[${key}] = null;`).join(" ")} }`,
    "Blank.prototype = prototype;",
    "return (source) => {",
    `const object = ${blank};`,
    "source.keep(object);",
    ...quoted.map((key) => `object[${key}] = source.read();`),
    "return object; };",
  ];
  try {
    return new Function("prototype", lines.join("\n"))(prototype) as Builder;
  } catch {
    // The process forbids making code from strings.
    return undefined;
  }
}

/** Makes an own property, even if a prototype has a setter or a frozen property of that name. */
export function setOwn(object: object, key: string, value: unknown): void {
  if (key in object) define(object, key, value, true);
  else (object as Properties)[key] = value;
}

export function define(object: object, key: string, value: unknown, enumerable: boolean): void {
  Object.defineProperty(object, key, { value, enumerable, writable: true, configurable: true });
}
