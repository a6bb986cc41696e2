// Values that follow from a task's id, so that either side can check what the other sent.
import { Buffer } from "node:buffer";
import { isDeepStrictEqual } from "node:util";
import { registerClass } from "@threadpool/executor";

class Parcel {
  constructor(id) {
    this.id = id;
  }
}
registerClass(Parcel);

const MAKERS = {
  number: (id) => id * 3 + 1,
  text: (id, size) => `${id};`.repeat(size).slice(0, size),
  object: (id, size) => ({ id, list: [size, `${id}`], map: new Map([[BigInt(id), { size }]]) }),
  instance: (id) => new Parcel(id),
  bytes: (id, size) => fill(new Uint8Array(size), id),
  moved: (id, size) => fill(new Uint8Array(size), id),
  shared: (id, size) => fill(new Uint8Array(new SharedArrayBuffer(size % 64)), id),
};

export const FORMS = Object.keys(MAKERS);

function fill(bytes, id) {
  if (bytes.length > 0) Buffer.from(bytes.buffer).fill(`${id};`);
  return bytes;
}

export function makePayload(id, form, size) {
  return MAKERS[form](id, size);
}

export function isPayload(value, id, form, size) {
  const expected = makePayload(id, form, size);
  if (!(expected instanceof Uint8Array)) return isDeepStrictEqual(value, expected);
  return value instanceof Uint8Array && value.buffer.constructor === expected.buffer.constructor &&
    Buffer.compare(value, expected) === 0;
}
