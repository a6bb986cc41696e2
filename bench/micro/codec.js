// Times the codec, through shared memory, beside structuredClone of the same value.
// Run it with any of the three runtimes. An argument picks the cases whose names contain it.

import { Buffer } from "node:buffer";
import process from "node:process";
import { decode } from "../../src/codec/decode.ts";
import { encodeArguments } from "../../src/codec/encode.ts";
import { Region } from "../../src/codec/region.ts";
import { tuneToRuntime } from "../../src/thread/tune.ts";

tuneToRuntime();

const HEATS = 5;
const HEAT_MS = 12;

const flat = (text) => Buffer.from(text).toString();
const list = (length, make) => Array.from({ length }, (_, index) => make(index));
const tree = (depth) =>
  depth === 0 ? null : { depth, left: tree(depth - 1), right: tree(depth - 1) };

class Point {
  constructor(x) {
    this.x = x;
    this.y = -x;
  }
}

const cases = {
  "integer": () => 7,
  "fraction": () => 0.5,
  "short string": () => "hello",
  "nested object": () => ({
    id: 12345,
    name: "Ada Lovelace",
    active: true,
    score: 98.5,
    tags: ["red", "green", "blue"],
    address: { street: "12 Analytical Way", city: "London", zip: 10115 },
    position: { x: 1.5, y: -2, z: null },
  }),
  "1 KiB string": () => flat("x".repeat(1024)),
  "1 K non-ASCII string": () => flat("héllo 世界 ".repeat(114)),
  "64 K non-ASCII string": () => flat("héllo 世界 ".repeat(7000)),
  "64 K Latin-1 string": () => flat("héllo wörld ".repeat(5000)),
  "1 MB string": () => flat("x".repeat(1e6)),
  "16 bytes": () => new Uint8Array(16),
  "64 KiB of bytes": () => new Uint8Array(65536),
  "64 KiB of unaligned bytes": () => new Uint8Array(65540).subarray(3),
  "100 MB of bytes": () => new Uint8Array(1e8).fill(1),
  "100 numbers": () => list(100, (index) => index * 1.5),
  "100,000 whole numbers": () => list(1e5, (index) => index),
  "100,000 numbers": () => list(1e5, (index) => index * 1.5),
  "10,000 strings": () => list(1e4, (index) => flat(`the string number ${index}`)),
  "10,000 records": () => list(1e4, (id) => ({ id, name: `user ${id}`, score: id / 3, ok: true })),
  "10,000 instances": () => list(1e4, (id) => new Point(id)),
  "10,000 dates": () => list(1e4, (id) => new Date(id)),
  "Map of 10,000": () => new Map(list(1e4, (index) => [`key ${index}`, index])),
  "dictionary of 10,000": () => Object.fromEntries(list(1e4, (index) => [`key ${index}`, index])),
  "tree of 8,191": () => tree(13),
  "chain of 1,000": () => list(1000, (index) => index).reduce((next, id) => ({ id, next }), null),
  "error": () => Object.assign(new TypeError("Bad input"), { code: "E_INPUT" }),
};

/** The least time of one call, in microseconds. */
function time(action) {
  let best = Infinity;
  for (let heat = 0, calls = 1; heat < HEATS;) {
    const start = performance.now();
    for (let call = 0; call < calls; call++) globalThis.kept = action();
    const elapsed = performance.now() - start;
    if (elapsed < HEAT_MS) calls *= 2;
    else heat++, best = Math.min(best, elapsed * 1000 / calls);
  }
  return best;
}

const region = new Region(new SharedArrayBuffer(4 << 20));
const row = (name, ...cells) => console.log(name.padEnd(26), ...cells.map((c) => c.padStart(10)));

row("µs", "encode", "decode", "port", "clone");
for (const [name, make] of Object.entries(cases)) {
  if (!name.includes(process.argv[2] ?? "")) continue;
  const args = [make()];
  const encoding = time(() => encodeArguments(args, "job").copyTo(region, 0));
  const packet = encodeArguments(args, "job");
  packet.copyTo(region, 0);
  const { size, attachments } = packet;
  const decoding = time(() => decode(region, 0, size, attachments?.values));
  let values = attachments?.values;
  const posting = attachments === undefined ? 0 : time(() => {
    const transfer = values.filter((value) => value instanceof ArrayBuffer);
    values = structuredClone(values, { transfer });
  });
  const cloning = time(() => structuredClone(args[0]));
  row(name, ...[encoding, decoding, posting, cloning].map((cost) => cost.toFixed(3)));
}
