import assert from "node:assert/strict";
import { decode } from "../../src/codec/decode.ts";
import { encode } from "../../src/codec/encode.ts";
import { Region } from "../../src/codec/region.ts";

const OFFSET = 24;

/** Copies a packet into shared memory that is full of other bytes. */
export function store(packet) {
  const region = new Region(new SharedArrayBuffer(OFFSET + packet.size + 8));
  region.bytes.fill(0xa5);
  packet.copyTo(region, OFFSET);
  return { region, offset: OFFSET, size: packet.size, attachments: packet.attachments };
}

/** Takes a packet the way that a transport does, and then reuses its memory. */
export function deliver(packet) {
  const { region, offset, size, attachments } = store(packet);
  const attached = attachments &&
    structuredClone(attachments.values, { transfer: attachments.transfer });
  const value = decode(region, offset, size, attached);
  region.bytes.fill(0x5a);
  return value;
}

export function roundTrip(value, { transfer, reach } = {}) {
  return deliver(encode(value, "the result", "job", transfer, reach));
}

/** Enough repeats for both sides to learn a shape and for the decoder to compile it. */
export const WARM_REPEATS = 300;

/** Asserts that `value` arrives equal to `expected`, however far it is sent. */
export function assertArrives(value, expected = value) {
  assert.deepEqual(roundTrip(value), expected);
  for (const reach of ["process", "portable"]) {
    assert.deepEqual(roundTrip(value, { reach }), expected);
  }
}

/** Bytes that differ from their neighbours, so that a shifted copy shows. */
export function patterned(length) {
  const bytes = new Uint8Array(length);
  for (let index = 0; index < length; index++) bytes[index] = index % 251 + 1;
  return bytes;
}
