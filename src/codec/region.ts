import { Buffer } from "node:buffer";
import { tuning } from "../base/tuning.ts";

const GROWTH_BYTES = 256 * 1024;

/** Memory that messages are written to and read from. Its length is a multiple of 8. */
export class Region {
  buffer: ArrayBuffer | SharedArrayBuffer;
  bytes: Uint8Array;
  words: Int32Array;
  floats: Float64Array;
  /** For a float that may lie across a multiple of 8 bytes. */
  unaligned: DataView;
  /** The same bytes, for reading and writing strings. */
  text: Buffer;

  constructor(buffer: ArrayBuffer | SharedArrayBuffer) {
    // Views that follow a buffer's growth are slower.
    const size = buffer.byteLength;
    this.buffer = buffer;
    this.bytes = new Uint8Array(buffer, 0, size);
    this.words = new Int32Array(buffer, 0, size / 4);
    this.floats = new Float64Array(buffer, 0, size / 8);
    this.unaligned = new DataView(buffer, 0, size);
    this.text = Buffer.from(buffer, 0, size);
  }

  /** Makes the views cover growable memory up to the byte `end`, and grows it unless another thread has. */
  reach(end: number): void {
    if (end <= this.bytes.length) return;
    const buffer = this.buffer as SharedArrayBuffer;
    if (end > buffer.byteLength) {
      buffer.grow(Math.min(Math.ceil(end / GROWTH_BYTES) * GROWTH_BYTES, buffer.maxByteLength));
    }
    Object.assign(this, new Region(buffer));
  }

  /** Lets go of the memory, however many still hold the region. */
  release(): void {
    Object.assign(this, new Region(new ArrayBuffer(0)));
  }
}

export type Encoding = "latin1" | "utf16le";

let textEncoder: TextEncoder | undefined;

/** Writes `text`, which takes exactly `size` bytes, at `offset`, a multiple of 4. As "latin1", it is ASCII. */
export function writeText(
  region: Region,
  offset: number,
  size: number,
  text: string,
  encoding: Encoding,
): void {
  if (tuning.usesBufferWrite) region.text.write(text, offset, size, encoding);
  else if (encoding === "latin1") {
    (textEncoder ??= new TextEncoder()).encodeInto(
      text,
      new Uint8Array(region.buffer, offset, size),
    );
  } else {
    const units = new Uint16Array(region.buffer, offset, text.length);
    for (let index = 0; index < units.length; index++) units[index] = text.charCodeAt(index);
  }
}

// Up to here a loop is done before `set` has made the view that it needs.
const LOOP_BYTES = 384;

/** Copies `size` bytes between ranges that do not overlap. Each number is a multiple of 8. */
export function copyBytes(
  from: Region,
  fromOffset: number,
  to: Region,
  toOffset: number,
  size: number,
): void {
  if (size > LOOP_BYTES) {
    to.bytes.set(new Uint8Array(from.buffer, fromOffset, size), toOffset);
    return;
  }
  // Words, because a float that is read and written again may lose the bits of a NaN.
  const source = from.words;
  const target = to.words;
  let at = fromOffset >>> 2;
  const end = at + (size >>> 2);
  for (let into = toOffset >>> 2; at < end; at += 2, into += 2) {
    target[into] = source[at];
    target[into + 1] = source[at + 1];
  }
}
