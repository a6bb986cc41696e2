import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { decode } from "../../src/codec/decode.ts";
import { encode } from "../../src/codec/encode.ts";
import * as format from "../../src/codec/format.ts";
import { Region } from "../../src/codec/region.ts";
import { test } from "../support/test.js";
import { patterned, roundTrip, store } from "./round_trip.js";

const SEED = 20270104;

const anything = fc.anything({
  key: fc.oneof(fc.constantFrom("a", "b", "0", "__proto__", "constructor"), fc.string()),
  stringUnit: fc.oneof(fc.nat(0x7f), fc.nat(0xff), fc.nat(0xffff)).map((unit) =>
    String.fromCharCode(unit)
  ),
  maxDepth: 4,
  withBigInt: true,
  withBoxedValues: true,
  withDate: true,
  withMap: true,
  withSet: true,
  withNullPrototype: true,
  withSparseArray: true,
  withTypedArray: true,
});

/** Lists everything about a value: order, identity and all. Equal lists mean equal values. */
function trace(value, numbers = new Map(), lines = []) {
  if (typeof value !== "object" || value === null) lines.push(value);
  else if (numbers.has(value)) lines.push(`object ${numbers.get(value)}`);
  else {
    numbers.set(value, numbers.size);
    const { constructor, valueOf } = Object.getPrototypeOf(value);
    lines.push(constructor.name, Array.isArray(value) && value.length);
    if (valueOf !== Object.prototype.valueOf) lines.push(valueOf.call(value));
    const entries = value instanceof Map || value instanceof Set
      ? value.entries()
      : Object.entries(value);
    for (const part of [...entries].flat()) trace(part, numbers, lines);
    lines.push("end");
  }
  return lines;
}

test("random values arrive as structuredClone delivers them", () => {
  const property = fc.property(
    anything,
    fc.constantFrom("thread", "process", "portable"),
    (value, reach) => {
      assert.deepEqual(trace(roundTrip(value, { reach })), trace(structuredClone(value)));
    },
  );
  fc.assert(property, { seed: SEED, numRuns: 1500 });
});

test("random graphs keep their shared references and cycles", () => {
  const makers = [() => ({}), () => [], () => new Map(), () => new Set()];
  const kinds = fc.array(fc.constantFrom(...makers), { minLength: 1, maxLength: 60, size: "max" });
  const links = fc.array(fc.tuple(fc.nat(), fc.nat(), fc.nat(3)), { maxLength: 150, size: "max" });
  const property = fc.property(kinds, links, (kinds, links) => {
    const nodes = kinds.map((make) => make());
    for (const [from, to, key] of links) {
      const [source, target] = [nodes[from % nodes.length], nodes[to % nodes.length]];
      if (source instanceof Map) source.set(target, key);
      else if (source instanceof Set) source.add(target);
      else source[key] = target;
    }
    assert.deepEqual(trace(roundTrip(nodes)), trace(structuredClone(nodes)));
  });
  fc.assert(property, { seed: SEED, numRuns: 300 });
});

function decodeWords(...words) {
  const { buffer } = Int32Array.from(words.length % 2 ? [...words, format.PADDING] : words);
  return decode(new Region(buffer), 0, buffer.byteLength);
}

const head = (tag, count) => tag | count << format.COUNT_SHIFT;
const DAMAGED = { name: "Error", message: /^Cannot decode a value: / };

test("bytes that claim more than they hold are refused at once", () => {
  const { ARRAY, NUMBERS, OBJECT, MAP, SET, LATIN1, UTF16, NEW_SHAPE, FLOATS, LONG_COUNT } = format;
  for (const tag of [ARRAY, NUMBERS, OBJECT, MAP, SET, LATIN1, UTF16, NEW_SHAPE, FLOATS]) {
    for (const count of [2 ** 31 - 1, 30e6, -1]) {
      assert.throws(() => decodeWords(head(tag, LONG_COUNT), count), DAMAGED);
    }
  }
  assert.throws(() => decodeWords(format.BUFFER, 2, 2 ** 31 - 1, -1), DAMAGED);
  assert.throws(() => decodeWords(...new Array(50_000).fill(head(ARRAY, 1))), /nest too deep/);
  assert.throws(() => decodeWords(head(format.ATTACHED, 0)), /attachment is missing/);
  assert.throws(() => decodeWords(0, 0), DAMAGED);
  assert.throws(() => decode(new Region(new ArrayBuffer(8)), 8, 8), DAMAGED);
});

test("damaged bytes give a value or a clear error, and pollute nothing", () => {
  const error = Object.assign(new AggregateError([1], "Many"), { stack: "The same everywhere" });
  const rich = [
    error,
    Buffer.from("abc"),
    patterned(520),
    /a/g,
    JSON.parse('{"__proto__":{"x":1}}'),
  ];
  const word = fc.oneof(
    fc.integer(),
    fc.tuple(fc.nat(60), fc.nat(50)).map((parts) => head(...parts)),
  );
  const damage = fc.array(fc.tuple(fc.nat(), word), { minLength: 1, maxLength: 4 });
  const prototypes = [Object, Array, Map, Set, Error].map((type) => type.prototype);
  const keysBefore = prototypes.map(Reflect.ownKeys);
  let refused = 0;
  const property = fc.property(anything, damage, fc.nat(3), (value, damage, cut) => {
    const { region, offset, size } = store(encode([value, rich], "it", "", undefined, "portable"));
    for (const [at, word] of damage) region.words[offset / 4 + at % (size / 4)] = word;
    try {
      decode(region, offset, size - cut * 8);
    } catch (error) {
      assert.match(error.message, DAMAGED.message);
      refused++;
    }
    assert.deepEqual(trace(roundTrip(value)), trace(structuredClone(value)));
  });
  fc.assert(property, { seed: SEED, numRuns: 1500 });
  assert.ok(refused > 0);
  assert.deepEqual(prototypes.map(Reflect.ownKeys), keysBefore);
});
