import assert from "node:assert/strict";
import vm from "node:vm";
import { tuning } from "../../src/base/tuning.ts";
import { decode } from "../../src/codec/decode.ts";
import { encode, encodeArguments } from "../../src/codec/encode.ts";
import {
  BIGINT,
  FLOATS,
  INT64,
  MAX_DEPTH,
  MAX_RECURSION,
  MAY_ATTACH_LENGTH,
  NUMBERS,
} from "../../src/codec/format.ts";
import { copyBytes, Region } from "../../src/codec/region.ts";
import { test } from "../support/test.js";
import { assertArrives, deliver, patterned, roundTrip, store, WARM_REPEATS } from "./round_trip.js";

const list = (length, make) => Array.from({ length }, (_, index) => make(index));
const around = (...sizes) => sizes.flatMap((size) => list(7, (index) => size - 3 + index));

test("primitives arrive exactly, alone and as arguments", () => {
  const numbers = [0, -0, 1, -1, 0.1, NaN, Infinity, -Infinity, 5e-324, 2 ** 53];
  const edges = around(2 ** 30, -(2 ** 30), 2 ** 31, 2 ** 32);
  const bigints = [
    0n,
    -1n,
    2n ** 63n - 1n,
    2n ** 63n,
    -(2n ** 63n),
    -(2n ** 63n) - 1n,
    2n ** 64n,
    -(7n ** 900n),
  ];
  for (const value of [undefined, null, true, false, "", ...numbers, ...edges, ...bigints]) {
    assertArrives(value);
    assert.deepEqual(deliver(encodeArguments([value], "job")), [value]);
    assert.deepEqual(deliver(encodeArguments([value, value], "job")), [value, value]);
  }
  assert.deepEqual(deliver(encodeArguments([], "job")), []);
});

test("tiny values take at most 16 bytes", () => {
  for (const value of [7, 0.5, true, undefined]) {
    assert.ok(encode(value, "the result", "job").size <= 16);
    assert.ok(encodeArguments([value], "job").size <= 16);
  }
});

function assertStringsArrive() {
  const lengths = [...list(70, (index) => index), ...around(96, 192, 256, 512, MAY_ATTACH_LENGTH)];
  for (const last of ["\0", "z", "é", "漢", "\ud800", "\udc00", "😀"]) {
    for (const length of lengths) {
      const text = "abcdefg".repeat(length / 7 + 1).slice(0, length) + last;
      assertArrives([text, 1, text, `${last}${text}`]);
    }
  }
}

test("strings of every width arrive on both sides of each size threshold", () => {
  assertStringsArrive();
  tuning.usesBufferWrite = !tuning.usesBufferWrite;
  assertStringsArrive();
  tuning.usesBufferWrite = !tuning.usesBufferWrite;
});

test("a string too long for a one-word head arrives", () => {
  const text = "x".repeat(2 ** 24 - 1);
  assert.ok(roundTrip([1, text, 2], { reach: "portable" }).join() === `1,${text},2`);
});

test("many short strings arrive", () => {
  for (const letters of [["é"], ["漢"], ["é", "\ud800", "z"]]) {
    assertArrives(
      list(500, (index) => `${index}${letters[index % letters.length]}`.repeat(index % 53)),
    );
  }
});

test("dates, regular expressions, boxes, maps and sets arrive", () => {
  const key = { key: 1 };
  assertArrives([new Date(0), new Date(8.64e15), /a\/[b]/giu, /(?:)/]);
  assertArrives([Object(-0), Object("text"), Object(false), Object(5n)]);
  assertArrives([new Map([[key, new Set([1, "1"])], [NaN, undefined]]), new Map(), new Set()]);
  assert.ok(Number.isNaN(roundTrip(new Date(NaN)).getTime()));
});

test("arrays keep their holes and named properties at any length", () => {
  for (const length of [1, ...around(16, 100, 4096), 100_000]) {
    const dense = list(length, (index) => index % 3 ? index : -index / 2);
    assertArrives(dense);
    assertArrives([...dense, "last", undefined]);
    assertArrives(Object.assign([...dense], { name: "extra" }));
    delete dense[length >> 1];
    assertArrives(dense);
    assertArrives(Object.assign(dense, { makesUpForTheHole: true }));
  }
});

test("long lists of numbers arrive exactly, whatever they hold and wherever they lie", () => {
  const oddOnes = [7, 0.5, -0, NaN, 2 ** 30, "text", undefined];
  for (const length of [15, 16, 17, 4096, 4097]) {
    for (const step of [1, 0.25]) {
      for (const [odd, at] of oddOnes.flatMap((odd) => [[odd, 0], [odd, 9], [odd, length - 1]])) {
        const numbers = list(length, (index) => index === at ? odd : index * step - 3);
        assertArrives([numbers, 1, [...numbers], numbers]);
      }
    }
  }
  const deep = list(MAX_RECURSION, () => 0).reduce((inner) => [inner], list(20, (n) => n / 8));

  assertArrives(deep);
});

test("only a message that stays in the process has the tags that version 1 lacks", () => {
  const tagsOf = (value) =>
    ["thread", "portable"].map((reach) => {
      const { region, offset } = store(encode(value, "it", "", undefined, reach));
      return region.bytes[offset];
    });
  assert.deepEqual(tagsOf(list(20, (n) => n / 8)), [FLOATS, NUMBERS]);
  assert.deepEqual(tagsOf(7n), [INT64, BIGINT]);
});

test("a huge sparse array takes little room", () => {
  const sparse = Object.assign(new Array(2 ** 32 - 1), { 5: "five" });
  assert.ok(encode(sparse, "the result", "job").size < 100);
  const copy = roundTrip(sparse);
  assert.equal(copy.length, sparse.length);
  assert.deepEqual(Object.entries(copy), [["5", "five"]]);
});

test("cycles and shared references survive among few objects and many", () => {
  for (const count of [1, ...around(24), 1000]) {
    const nodes = list(count, (id) => ({ id }));
    for (const node of nodes) node.all = nodes;
    const [copies, reversed] = roundTrip([nodes, nodes.toReversed()]);
    copies.forEach((copy, id) => {
      assert.equal(copy.id, id);
      assert.equal(copy.all, copies);
      assert.equal(reversed[count - 1 - id], copy);
    });
  }
  const shared = new Date();
  const [first, second] = deliver(encodeArguments([shared, { shared }], "job"));
  assert.equal(second.shared, first);
});

test("odd keys stay own data properties, in order, however often their shape is sent", () => {
  const keys = ["b", "constructor", "", '"]; throw 1; //', "\u2028\\", "\ud800", "7", "toString"];
  const many = around(64).map((count) => list(count, (index) => `key${index}`));
  for (const shape of [keys, ["__proto__", ...keys], ["k".repeat(64)], ["k".repeat(65)], ...many]) {
    const value = Object.fromEntries(shape.map((key, index) => [key, { index }]));
    for (let repeat = 0; repeat < WARM_REPEATS; repeat++) {
      const copy = roundTrip(value);
      assert.equal(JSON.stringify(copy), JSON.stringify(value));
      assert.equal(Object.getPrototypeOf(copy), Object.prototype);
    }
  }
});

test("an object of many keys keeps odd ones, and may hold itself", () => {
  const keys = ["__proto__", "constructor", "7", ...list(100, (index) => `key${index}`)];
  const value = Object.fromEntries(keys.map((key) => [key, { key }]));
  value.self = value;
  const copy = roundTrip(value);
  assert.deepEqual(Object.keys(copy), Object.keys(value));
  assert.deepEqual(keys.map((key) => Object.getOwnPropertyDescriptor(copy, key).value.key), keys);
  assert.ok(copy.self === copy && Object.getPrototypeOf(copy) === Object.prototype);
});

test("more shapes than either side remembers all arrive", () => {
  assertArrives(list(15_000, (index) => ({ [`key${Math.floor(index / 3)}`]: index })));
});

test("instances and objects without a prototype arrive as plain objects", () => {
  class Point {
    x = 1;
    get inherited() {
      throw new Error("Not an own property");
    }
  }
  class Tagged extends Point {
    get [Symbol.toStringTag]() {
      return "Map";
    }
  }
  const bare = Object.assign(Object.create(null), { x: 1, [Symbol("left out")]: 2 });
  Object.defineProperty(bare, "hidden", { value: 3 });
  for (const value of [new Point(), new Point(), new Tagged(), bare]) {
    assertArrives(value, { x: 1 });
  }
  assertArrives(new class extends Map {}([[1, 2]]), new Map([[1, 2]]));
  assertArrives(class extends Array {}.of(1, 2), [1, 2]);
});

test("values from another realm arrive", () => {
  const source = `[{ a: [1] }, new Map([[1, new Set([2])]]), new Date(3), /x/g, Object(1),
    new Int16Array([1, 2]), new ArrayBuffer(2), {}]`;
  assertArrives(vm.runInNewContext(source), vm.runInThisContext(source));
});

test("each getter is read once", () => {
  let reads = 0;
  const counted = (target, key) =>
    Object.defineProperty(target, key, { enumerable: true, get: () => `read ${++reads}` });
  const copy = roundTrip([
    counted({}, "a"),
    counted(new class {}(), "b"),
    counted(list(200, Number), 50),
  ]);
  assert.deepEqual([copy[0].a, copy[1].b, copy[2][50], reads], ["read 1", "read 2", "read 3", 3]);
});

test("a property that a getter deletes is left out", () => {
  for (let repeat = 0; repeat < WARM_REPEATS; repeat++) {
    const value = {
      get deletes() {
        return delete this.deleted;
      },
      deleted: 1,
      kept: undefined,
    };
    assert.deepEqual(roundTrip(value), { deletes: true, kept: undefined });
  }
});

test("a getter may encode other values", () => {
  const inner = { a: "x".repeat(600), b: 2 };
  const value = {
    first: { a: 1, b: 2 },
    get second() {
      assert.throws(() => roundTrip(() => {}));
      return [roundTrip(inner), roundTrip(5)];
    },
    third: { a: 3, b: 4 },
  };
  for (let repeat = 0; repeat < 5; repeat++) assert.deepEqual(roundTrip(value), { ...value });
});

test("an error from a getter reaches the caller as it is", () => {
  const failure = new Error("From the getter");
  const value = {
    get broken() {
      throw failure;
    },
  };
  assert.throws(() => roundTrip([value]), (error) => error === failure);
});

test("what cannot be copied is refused by kind and place", () => {
  const kinds = {
    "a function": () => {},
    "a symbol": Symbol("s"),
    "a Proxy": new Proxy([], {}),
    "a Promise": Object.assign(Promise.resolve(), { extra: 1 }),
    "a WeakMap": new WeakMap(),
    "a WeakRef": new WeakRef({}),
    "a Generator": (function* () {})(),
    "a URL": new URL("file:///"),
  };
  for (const [kind, value] of Object.entries(kinds)) {
    assert.throws(() => encodeArguments([1, { options: { onDone: value } }], "resize"), {
      name: "TypeError",
      message: new RegExp(`^Cannot copy argument 2 of "resize" at .options.onDone: it is ${kind};`),
    });
  }
  assert.throws(
    () => roundTrip([0, { "a b": new Map([[1, 1], [2, new Set([Object(Symbol())])]]) }]),
    { message: /^Cannot copy the result of "job" at \[1]\["a b"].values\(\)\[1].values\(\)\[0]: / },
  );
  assertArrives({ stillWorks: [1] });
});

test("platform objects arrive, and keep their identity", async () => {
  const blob = new Blob(["hello"], { type: "text/x-greeting" });
  const shared = {};
  const [first, , second, a, b] = roundTrip([blob, 1, blob, shared, shared]);
  assert.equal(first, second);
  assert.equal(a, b);
  assert.deepEqual([first.type, await first.text()], ["text/x-greeting", "hello"]);
  assert.throws(
    () => roundTrip({ blob }, { reach: "portable" }),
    /\.blob: it is a Blob, which cannot/,
  );
});

const LINKS = [
  [(next) => ({ next }), (link) => link.next],
  [(next) => [next], (link) => link[0]],
  [(next) => Object.assign([], { next }), (link) => link.next],
  [(next) => new Map([[next, 1]]), (link) => [...link.keys()][0]],
  [(next) => new Set([next]), (link) => [...link][0]],
];

function nest(depth, wrap, value) {
  while (depth-- > 0) value = wrap(value);
  return value;
}

test("every container nests on both sides of the recursion threshold", () => {
  const leaves = [Object(3n ** 2000n), list(20, Number), patterned(600), new RangeError("Deep")];
  for (const [wrap, unwrap] of LINKS) {
    for (const depth of [...around(MAX_RECURSION, 2 * MAX_RECURSION), 5000]) {
      const [copy, again] = roundTrip([nest(depth, wrap, leaves), leaves]);
      assert.equal(nest(depth, unwrap, copy), again);
      assert.deepEqual(again.slice(0, 3), leaves.slice(0, 3));
      assert.equal(again[3].stack, leaves[3].stack);
    }
  }
});

test("nesting is accepted up to its limit and refused beyond it", () => {
  const [wrap, unwrap] = LINKS[0];
  const deepest = nest(MAX_DEPTH, wrap, "end");
  assert.equal(nest(MAX_DEPTH, unwrap, roundTrip(deepest)), "end");
  assert.throws(() => roundTrip([deepest]), {
    name: "RangeError",
    message: /^.{0,200}100000 deep/,
  });
});

test("a message over the size limit is refused before it is built", () => {
  const megabyte = "x".repeat(1e6);
  assert.throws(
    () => encode(list(2001, () => megabyte), "the result", "job", undefined, "portable"),
    {
      name: "RangeError",
      message: /more than 2000000000 bytes/,
    },
  );
});

test("a packet fills exactly its size, and can be moved and read again", () => {
  for (const value of [1, "é".repeat(301), [patterned(515), "x".repeat(513), { a: 1.5 }]]) {
    const packet = encode(value, "the result", "job");
    const { region, offset, size } = store(packet);
    assert.equal(size % 8, 0);
    assert.deepEqual([region.bytes[offset - 1], region.bytes[offset + size]], [0xa5, 0xa5]);
    const moved = new Region(new ArrayBuffer(size + 8));
    copyBytes(region, offset, moved, 8, size);
    assert.deepEqual(decode(moved, 8, size), value);
    assert.deepEqual(decode(moved, 8, size), value);
  }
});

test("copyBytes copies every bit and nothing more", () => {
  for (const size of [0, 8, 376, 384, 392, 4096]) {
    const from = new Region(patterned(size + 16).fill(0xff, 14, 16).buffer);
    const to = new Region(new SharedArrayBuffer(size + 24));
    copyBytes(from, 8, to, 16, size);
    const zeros = list(8, () => 0);
    assert.deepEqual([...to.bytes], [
      ...zeros,
      ...zeros,
      ...from.bytes.slice(8, 8 + size),
      ...zeros,
    ]);
  }
});
