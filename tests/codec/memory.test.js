import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { MessageChannel, receiveMessageOnPort } from "node:worker_threads";
import { encode, encodeArguments } from "../../src/codec/encode.ts";
import {
  ATTACH_BYTES,
  LARGEST_BLOCK_BYTES,
  LONG_DATA_BYTES,
  MAY_ATTACH_LENGTH,
  VIEWS,
} from "../../src/codec/format.ts";
import { Region } from "../../src/codec/region.ts";
import { runtime, test } from "../support/test.js";
import { assertArrives, deliver, patterned, roundTrip } from "./round_trip.js";

const SIZES = [0, 1, 7, LONG_DATA_BYTES, ATTACH_BYTES].flatMap((size) => [size, size + 1])
  .concat(LONG_DATA_BYTES - 1, ATTACH_BYTES - 1);

test("bytes arrive on both sides of each size threshold, at any offset", () => {
  for (const size of SIZES) {
    assertArrives(patterned(size).buffer);
    for (const offset of [0, 3, 8]) {
      const part = patterned(size + 16).subarray(offset, offset + size);
      assertArrives([part, "between", Buffer.from(part)]);
      const copy = roundTrip(part);
      assert.deepEqual([copy.byteOffset, copy.buffer.byteLength], [0, size]);
    }
  }
});

test("only large bytes need an attachment, which is a bare buffer copied at once", () => {
  assert.equal(encodeArguments([patterned(ATTACH_BYTES - 1)], "").attachments, undefined);
  const bytes = patterned(ATTACH_BYTES);
  assert.equal(encode(bytes, "it", "", undefined, "portable").attachments, undefined);
  const packet = encode(bytes, "it", "");
  assert.ok(packet.attachments.values[0] instanceof ArrayBuffer);
  assert.deepEqual(packet.attachments.transfer, packet.attachments.values);
  assert.equal(packet.attachments.bytes, ATTACH_BYTES);
  bytes.fill(0);
  assert.deepEqual(deliver(packet), patterned(ATTACH_BYTES));
});

test("long buffers and strings are attached once the message is too large for shared memory", () => {
  const value = Array.from(
    { length: 30 },
    (_, index) => index % 2 ? patterned(MAY_ATTACH_LENGTH) : `${index}`.padEnd(MAY_ATTACH_LENGTH),
  );
  const packet = encode(value, "it", "");
  assert.ok(packet.size <= LARGEST_BLOCK_BYTES);
  assert.deepEqual(deliver(packet), value);
});

test("two arrays over the whole of one buffer stay two, and go on sharing it", () => {
  const first = patterned(16);
  const [a, b, buffer] = roundTrip([first, new Uint8Array(first.buffer), first.buffer]);
  assert.ok(a !== b && a.buffer === buffer && b.buffer === buffer);
  assert.deepEqual(b, first);
});

test("every kind of view keeps its class and carries only its part", () => {
  for (const View of VIEWS.filter((name) => name !== "Buffer").map((name) => globalThis[name])) {
    if (View === undefined) continue;
    const view = new View(patterned(64).buffer, 16, 3);
    const copy = roundTrip(view);
    assert.equal(copy.constructor, View);
    assert.deepEqual(new Uint8Array(copy.buffer), patterned(64).slice(16, 16 + view.byteLength));
  }
});

test("views go on sharing a buffer that travels whole", () => {
  for (const size of [32, ATTACH_BYTES]) {
    const { buffer } = patterned(size);
    const copy = roundTrip({
      part: new Int32Array(buffer, 8, 2),
      buffer,
      all: Buffer.from(buffer),
    });
    assert.ok(copy.part.buffer === copy.buffer && copy.all.buffer === copy.buffer);
    assert.deepEqual([copy.part.byteOffset, copy.part.length], [8, 2]);
    assert.deepEqual(copy.buffer, buffer);
  }
});

test("parts that overlap go on sharing memory, and what no part shows stays behind", () => {
  const { buffer } = patterned(64);
  const parts = [
    new Int32Array(buffer, 8, 2),
    new Uint8Array(buffer, 40, 4),
    new Uint8Array(buffer, 7, 3),
  ];
  const copies = roundTrip(parts);
  assert.deepEqual(copies, parts);
  const [words, apart, bytes] = copies;
  assert.deepEqual([...new Uint8Array(words.buffer)], [0, 0, 0, ...patterned(16).slice(7)]);
  assert.equal(apart.buffer.byteLength, 4);
  words[0] = -1;
  assert.equal(bytes[1], 0xff);
});

test("a resizable buffer stays resizable, and its views track it only if they did", () => {
  for (const [size, maxByteLength] of [[8, 16], [16, 16], [ATTACH_BYTES, 2 * ATTACH_BYTES]]) {
    const buffer = new ArrayBuffer(size, { maxByteLength });
    const views = [new Uint16Array(buffer, 2), new Uint16Array(buffer, 2, size / 2 - 1)];
    const [tracking, fixed] = roundTrip(views);
    assert.equal(tracking.buffer.maxByteLength, maxByteLength);
    assert.deepEqual([tracking.length, fixed.length], [size / 2 - 1, size / 2 - 1]);
    tracking.buffer.resize(4);
    assert.deepEqual([tracking.length, fixed.length], [1, 0]);
  }
});

test("shared memory and its views stay shared", () => {
  const shared = new SharedArrayBuffer(16);
  const copy = roundTrip({ view: new Int32Array(shared, 4, 1), shared, text: Buffer.from(shared) });
  copy.view[0] = 42;
  assert.equal(new Int32Array(shared)[1], 42);
  assert.equal(copy.view.buffer, copy.shared);
  assert.ok(Buffer.isBuffer(copy.text));
});

test("what cannot leave a process is refused by name in portable form", () => {
  const shared = new SharedArrayBuffer(8);
  const buffer = new ArrayBuffer(8);
  const { port1 } = new MessageChannel();
  const reach = "portable";
  assert.throws(() => roundTrip({ shared }, { reach }), /\.shared: it is a SharedArrayBuffer/);
  assert.throws(() => roundTrip(new Int32Array(shared), { reach }), /of a SharedArrayBuffer/);
  assert.throws(() => roundTrip(port1, { reach }), /a MessagePort, which cannot leave/);
  assert.throws(() => roundTrip(buffer, { reach, transfer: [buffer] }), /listed in transfer/);
  assert.equal(buffer.byteLength, 8);
  port1.close();
});

test("a detached buffer and its views are refused", () => {
  const buffer = new ArrayBuffer(8);
  const values = [buffer, new Uint8Array(buffer), new DataView(buffer)];
  structuredClone(buffer, { transfer: [buffer] });
  for (const value of values) {
    assert.throws(() => roundTrip({ value }), /at \.value: .*detached/);
    assert.throws(() => roundTrip(1, { transfer: [value] }), /detached/);
  }
});

test("a buffer that a getter detaches is refused", () => {
  const bytes = patterned(1000);
  const value = {
    bytes,
    get later() {
      return structuredClone(bytes.buffer, { transfer: [bytes.buffer] });
    },
  };
  assert.throws(() => roundTrip(value), /shrank while it was read/);
});

test("a listed buffer or whole view moves during encoding, even if listed twice", () => {
  for (
    const listing of [
      (view) => [view],
      (view) => [view.buffer],
      (view) => [view, view.buffer, view],
    ]
  ) {
    const bytes = Buffer.from(patterned(100).buffer);
    const packet = encode({ bytes, part: bytes.subarray(5, 9) }, "it", "", listing(bytes));
    assert.equal(bytes.length, 0);
    const copy = deliver(packet);
    assert.deepEqual(copy.bytes, Buffer.from(patterned(100)));
    assert.equal(copy.part.buffer, copy.bytes.buffer);
  }
});

test("a listed buffer that is not in the value is detached and does not travel", () => {
  const buffer = new ArrayBuffer(8);
  const packet = encode(1, "it", "", [buffer]);
  assert.deepEqual([packet.attachments, deliver(packet), buffer.byteLength], [undefined, 1, 0]);
});

test("a listed part or pooled Buffer is copied, and its neighbours are unharmed", () => {
  const whole = patterned(100);
  const part = whole.subarray(10, 20);
  assert.deepEqual(roundTrip(part, { transfer: [part] }), patterned(20).slice(10));
  assert.deepEqual(whole, patterned(100));
  for (const listing of [(buffer) => [buffer], (buffer) => [buffer.buffer]]) {
    for (const usesUpThePool of [false, true]) {
      const [sent, neighbour] = [Buffer.from("sent"), Buffer.from("neighbour")];
      if (usesUpThePool) { for (let i = 0; i < 8; i++) Buffer.allocUnsafe(Buffer.poolSize / 4); }
      assert.equal(roundTrip(sent, { transfer: listing(sent) }).toString(), "sent");
      assert.equal(`${neighbour} ${Buffer.from("new")}`, "neighbour new");
    }
  }
});

test("a refusal moves nothing", () => {
  const buffer = new ArrayBuffer(8);
  assert.throws(() => roundTrip([buffer, () => {}], { transfer: [buffer] }), /function/);
  const { port1 } = new MessageChannel();
  const locked = new ReadableStream();
  locked.getReader();
  for (const wrong of [{}, 5, null, locked]) {
    assert.throws(() => roundTrip(buffer, { transfer: [buffer, port1, wrong] }), /transfer lists/);
  }
  assert.equal(buffer.byteLength, 8);
  roundTrip(port1, { transfer: [port1] }).close();
});

test("a listed buffer that the runtime will not give up is copied", () => {
  const bytes = new Uint8Array(new WebAssembly.Memory({ initial: 1 }).buffer).fill(7);
  assert.deepEqual(roundTrip(bytes, { transfer: [bytes] }), new Uint8Array(65536).fill(7));
  assert.equal(bytes.length, 65536);
  const neighbour = Buffer.from("neighbour");
  const { buffer } = Buffer.from("sent");
  assert.ok(Buffer.from(roundTrip(buffer, { transfer: [buffer] })).includes("sent"));
  assert.equal(neighbour.toString(), "neighbour");
});

test("a port moves if it is listed, and is refused if not", () => {
  const { port1, port2 } = new MessageChannel();
  assert.throws(
    () => roundTrip({ port: port1 }),
    /\.port: it is a MessagePort.*list it in transfer/,
  );
  const { port, again } = roundTrip({ port: port1, again: port1 }, { transfer: [port1] });
  assert.equal(port, again);
  port.postMessage("hello");
  assert.deepEqual(receiveMessageOnPort(port2), { message: "hello" });
  port.close();
  port2.close();
});

test("a listed stream moves", async () => {
  const stream = new Blob(["hello"]).stream();
  assert.equal(await new Response(roundTrip(stream, { transfer: [stream] })).text(), "hello");
}, { skip: runtime === "bun" && "Bun cannot transfer streams" });

test("a region reaches memory that it or another has grown", () => {
  const buffer = new SharedArrayBuffer(64, { maxByteLength: 1_000_000 });
  const [writer, reader] = [new Region(buffer), new Region(buffer)];
  for (const end of [72, 300_000, 1_000_000]) {
    writer.reach(end);
    writer.floats[end / 8 - 1] = end;
    const grown = buffer.byteLength;
    reader.reach(end);
    assert.deepEqual([reader.floats[end / 8 - 1], buffer.byteLength], [end, grown]);
  }
});
