import { Buffer } from "node:buffer";
import { crc32, deflateSync } from "node:zlib";

const SIGNATURE = Buffer.from("89504e470d0a1a0a", "hex");

function word(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function chunk(type: string, data: Uint8Array): Buffer {
  const body = Buffer.concat([Buffer.from(type), data]);
  return Buffer.concat([word(data.length), body, word(crc32(body))]);
}

/** Makes a PNG file of a square image that has one grey byte for each pixel. */
export function toPng(pixels: Uint8Array, size: number): Buffer {
  // Each row begins with a 0, which says that it is not filtered.
  const rows = Buffer.alloc((size + 1) * size);
  for (let row = 0; row < size; row++) {
    rows.set(pixels.subarray(row * size, (row + 1) * size), row * (size + 1) + 1);
  }
  const header = Buffer.concat([word(size), word(size), Buffer.of(8, 0, 0, 0, 0)]);
  const chunks = [
    chunk("IHDR", header),
    chunk("IDAT", deflateSync(rows)),
    chunk("IEND", Buffer.of()),
  ];
  return Buffer.concat([SIGNATURE, ...chunks]);
}
