// No message changes the next: whatever was sent before, a value arrives as structuredClone delivers
// it, but for the differences that docs/guarantees.md states.
import assert from "node:assert/strict";
import { BlockList } from "node:net";
import * as types from "node:util/types";
import vm from "node:vm";
import * as fc from "fast-check";
import { callable, Executors } from "@threadpool/executor";
import { poolTest } from "../support/pools.js";
import { runtime } from "../support/test.js";

const SEED = 20270104;
const far = vm.createContext();

class Point {
  x = 1;
}
class Stamp extends Date {}
class Registry extends Map {}
class Failure extends RangeError {}

/** Each makes an object that is more than its fields. */
const REAL = [
  () => new Date(5),
  () => /a/g,
  () => new Map([[1, 2]]),
  () => new Set([3]),
  () => Object(4),
  () => Object("text"),
  () => Object(true),
  () => Object(5n),
  () => Uint8Array.of(1, 2).buffer,
  () => Float64Array.of(0.5),
  () => new DataView(Uint8Array.of(7).buffer),
  () => new SharedArrayBuffer(8),
  () => new Stamp(6),
  () => new Registry([["a", "b"]]),
  () => vm.runInContext("new Date(7)", far),
  () => vm.runInContext("/b/i", far),
];

const fields = fc.dictionary(fc.constantFrom("a", "b", "0", "__proto__", "length2"), fc.nat(3));
const withFields = (object, fields) =>
  Object.defineProperties(object, Object.getOwnPropertyDescriptors(fields));
const hollowOf = (make) => Object.create(Object.getPrototypeOf(make()));

// Each arbitrary gives a function, so that the pool and structuredClone each get a value of their own.
const leaves = [
  fc.constantFrom(...REAL),
  fc.tuple(fc.constantFrom(...REAL), fields).map(([make, fields]) => () =>
    withFields(hollowOf(make), { kept: 1, ...fields })
  ),
  fc.constantFrom(...REAL.slice(0, 12), ...REAL.slice(14)).map((make) => () => hollowOf(make)),
  // These have the prototype of an ordinary class, or of another built-in.
  fc.tuple(fc.constantFrom(...REAL.slice(0, 4)), fc.constantFrom(Point, Date, Set, Stamp))
    .map(([make, Class]) => () => Object.setPrototypeOf(make(), Class.prototype)),
  fields.map((fields) => () => withFields(new Point(), fields)),
  fields.map((fields) => () => withFields(Object.create(null), fields)),
  fc.constantFrom("Date", "Map", "Blob", "Promise", "Error").map((tag) => () =>
    Object.assign(new Point(), { [Symbol.toStringTag]: tag })
  ),
  fc.constant(() =>
    new class extends Point {
      get [Symbol.toStringTag]() {
        throw new Error("Hostile");
      }
    }()
  ),
  fc.constantFrom(undefined, 1, "Date", { name: "Error" }).map((constructor) => () =>
    Object.assign(new Point(), { constructor })
  ),
  fc.constantFrom(TypeError, Failure).map((Class) => () => new Class("Failed")),
  fc.constant(() => new Blob(["blob"])),
  fc.constant(() => ({
    get first() {
      return delete this.second;
    },
    second: 2,
  })),
  fc.oneof(fc.double(), fc.bigInt(), fc.string({ unit: "binary" })).map((value) => () => value),
  fc.tuple(fc.constantFrom("x", "語"), fc.constantFrom(70, 600, 300_000))
    .map(([letter, length]) => () => letter.repeat(length)),
  fc.constantFrom(20, 40_000).map((length) => () => new Array(length).fill(0.5)),
];
// Deno copies a BlockList as an ordinary object. On Node its class has no mark of the platform.
if (runtime !== "deno") {
  const withField = (object) => Object.assign(object, { kept: 1 });
  leaves.push(
    fc.constantFrom(() => new BlockList(), () => withField(Object.create(BlockList.prototype))),
  );
}

/** Each makes a value that neither the pool nor structuredClone can copy. */
const uncopyable = fc.constantFrom(
  () => () => {},
  () => Symbol(),
  () => new Proxy({}, {}),
  () => new WeakMap(),
  () => Promise.resolve(),
  () => ({
    get broken() {
      throw new Error("Hostile");
    },
  }),
);

const CONTAINERS = [
  (parts) => parts,
  (parts) => ({ ...parts }),
  (parts) => Object.fromEntries(parts.map((part, index) => ["abc"[index], part])),
  (parts) => Object.assign(new Point(), { parts }),
  (parts) => new Map(parts.entries()),
  (parts) => new Set([parts, [...parts]]),
];

const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    { weight: 20, arbitrary: fc.oneof(...leaves) },
    { weight: 1, arbitrary: uncopyable },
    { weight: 20, arbitrary: tie("container") },
  ),
  container: fc.tuple(fc.constantFrom(...CONTAINERS), fc.array(tie("value"), { maxLength: 3 }))
    .map(([wrap, parts]) => () => wrap(parts.map((make) => make()))),
}));

/** Lists everything about a copy: class, contents, order and identity. */
function trace(value, numbers = new Map(), lines = []) {
  if (typeof value !== "object" || value === null) lines.push(value);
  else if (numbers.has(value)) lines.push(`object ${numbers.get(value)}`);
  else {
    numbers.set(value, numbers.size);
    lines.push(Object.getPrototypeOf(value).constructor.name);
    for (const part of partsOf(value)) trace(part, numbers, lines);
    lines.push("end");
  }
  return lines;
}

function partsOf(object) {
  if (object instanceof Error) return [object.message];
  if (object instanceof Blob) return [object.size];
  if (object instanceof RegExp) return [String(object)];
  if (object instanceof Date || types.isBoxedPrimitive(object)) return [object.valueOf()];
  if (object instanceof Map || object instanceof Set) return [...object.entries()].flat();
  if (types.isAnyArrayBuffer(object)) return [...new Uint8Array(object)];
  if (ArrayBuffer.isView(object)) return [object.byteOffset, object.byteLength, object.buffer];
  return Array.isArray(object) ? [object.length, ...object] : Object.entries(object).flat();
}

async function outcomeOf(copy) {
  let copied;
  try {
    copied = await copy();
  } catch {
    return ["refused"];
  }
  return trace(copied);
}

poolTest("each value of a sequence arrives as structuredClone delivers it", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  const echo = (value) => value;
  const counts = { refused: 0, all: 0 };
  const sequences = fc.array(value, { minLength: 2, maxLength: 8 });
  const property = fc.asyncProperty(sequences, async (sequence) => {
    for (const make of sequence) {
      const expected = await outcomeOf(() => structuredClone([make()]));
      const actual = await outcomeOf(() => pool.submit(callable(echo, [make()])));
      const differsAt = expected.findIndex((line, index) => !Object.is(line, actual[index]));
      const near = (lines) => lines.slice(Math.max(differsAt - 5, 0), differsAt + 5);
      assert.deepEqual([near(actual), actual.length], [near(expected), expected.length]);
      counts.all++;
      if (expected[0] === "refused") counts.refused++;
    }
  });
  await fc.assert(property, { seed: SEED, numRuns: 400 });
  assert(counts.refused > 0 && counts.refused < counts.all / 4, JSON.stringify(counts));
});
