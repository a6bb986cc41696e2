// Messages with enough strings to be joined, or enough keys for the runtime's serializer.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import v8 from "node:v8";
import * as fc from "fast-check";
import { tuning } from "../../src/base/tuning.ts";
import { decode, decodePortable } from "../../src/codec/decode.ts";
import { encode } from "../../src/codec/encode.ts";
import * as format from "../../src/codec/format.ts";
import { LONGEST_JOINED } from "../../src/codec/joined_text.ts";
import { test } from "../support/test.js";
import { assertArrives, deliver, patterned, roundTrip, store } from "./round_trip.js";

const list = (length, make) => Array.from({ length }, (_, index) => make(index));
const words = (count, stem) => list(count, (index) => `${stem} ${index}`);
const dictionary = (more) => ({
  ...Object.fromEntries(words(100, "key").map((k) => [k, k])),
  ...more,
});

test("joined strings arrive in any mix of lengths and widths, among other values", () => {
  const text = fc.tuple(
    fc.constantFrom("a", "é", "漢", "\ud83d", "\ude00", "\0"),
    fc.oneof(fc.nat(12), fc.nat(LONGEST_JOINED + 4), fc.constant(600)),
  ).map(([last, length]) => "0123456789".repeat(60).slice(0, length) + last);
  const item = fc.oneof(
    { arbitrary: text, weight: 12 },
    text.map((key) => ({ [key]: key })),
    text.map((key) => new Map([[key, Object(key)]])),
    fc.constantFrom(1.5, "", /a+/gu, patterned(600)),
  );
  const values = fc.array(item, { maxLength: 200, size: "max" });
  fc.assert(fc.property(values, (value) => assertArrives(value)), { seed: 20270105, numRuns: 100 });
});

test("a field that an error drops takes its joined strings with it, and no others", () => {
  for (const before of [0, 5, 300]) {
    for (const dropped of [0, 5, 1000]) {
      const error = Object.assign(new Error("Failed"), {
        kept: words(before, "kept"),
        dropped: [words(dropped, "dropped"), Buffer.from("bytes"), () => {}],
        later: words(20, "later"),
      });
      const [first, copy, last] = roundTrip([words(before, "first"), error, words(20, "last")]);
      assert.deepEqual([first, last], [words(before, "first"), words(20, "last")]);
      assert.deepEqual({ ...copy }, { kept: error.kept, later: error.later });
      assert.equal(copy.stack, error.stack);
    }
  }
});

test("a Proxy among an object's prototypes is not asked for its keys", () => {
  const prototype = new Proxy({}, { ownKeys: () => assert.fail("It was asked") });
  const value = Object.create(prototype, { own: { value: 1, enumerable: true } });
  for (let repeat = 0; repeat < 3; repeat++) assertArrives(value, { own: 1 });
});

test("long arrays keep their holes and names after so many that they are inspected and not listed", () => {
  for (let round = 0; round < 3; round++) {
    const array = list(150_000, Number);
    assert.deepEqual(Object.keys(roundTrip(array)).at(-1), "149999");
    delete array[1001];
    assertArrives(array);
    assert.equal(roundTrip(Object.assign(array, { name: "extra" })).name, "extra");
  }
});

test("a value of too many objects is refused with the limit and the way out", () => {
  const objects = [];
  while (objects.length <= format.MAX_OBJECTS) objects.push({});
  assert.throws(() => encode(objects, "the result", "job"), {
    name: "RangeError",
    message: /more than 16000000 objects; send it in parts$/,
  });
});

/** Runs `body` with a serializer on any runtime. It is given the list of what was serialized. */
function withSerializer(body) {
  const { serializer } = tuning;
  const given = [];
  tuning.serializer = {
    serialize: (value) => (given.push(value), v8.serialize(value)),
    deserialize: v8.deserialize,
  };
  try {
    body(given);
  } finally {
    tuning.serializer = serializer;
  }
}

test("a dictionary of primitives takes the serializer, and keeps its place among objects", () => {
  withSerializer((given) => {
    const flat = dictionary({ zero: -0, nan: NaN, none: null, odd: "\ud800", ["__proto__"]: 1 });
    const after = {};
    const copy = roundTrip([words(20, "before"), flat, after, flat, after, words(20, "after")]);
    assert.deepEqual(copy, [words(20, "before"), flat, after, flat, after, words(20, "after")]);
    assert.deepEqual(Object.keys(copy[1]), Object.keys(flat));
    assert.ok(copy[1] === copy[3] && copy[2] === copy[4]);
    assert.deepEqual(given, [flat]);
  });
});

test("the serializer is given nothing that it would change, or read again", () => {
  withSerializer((given) => {
    let reads = 0;
    const counted = Object.defineProperty(dictionary(), "last", {
      enumerable: true,
      get: () => ++reads,
    });
    assert.deepEqual([roundTrip(counted).last, reads], [1, 1]);
    assertArrives(dictionary({ bytes: Buffer.from("abc") }));
    assert.throws(() => roundTrip(dictionary({ fn() {} })), /at \.fn: it is a function/);
    assert.deepEqual(given, []);
  });
});

test("portable bytes neither come from the serializer nor reach it", () => {
  withSerializer((given) => {
    assert.deepEqual(deliver(encode(dictionary(), "it", "", undefined, "portable")), dictionary());
    assert.deepEqual(given, []);
    const { region, offset, size } = store(encode(dictionary(), "it", ""));
    assert.deepEqual(decode(region, offset, size), dictionary());
    region.bytes.copyWithin(0, offset);
    assert.throws(() => decodePortable(region, size), /another runtime's format/);
  });
});
