import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { closeSync, openSync, readSync } from "node:fs";
import { brotliCompressSync, constants } from "node:zlib";

export interface Summary {
  bytes: number;
  compressedBytes: number;
  sha256: string;
}

// A file is compressed a block at a time, so its size does not matter.
const block = Buffer.alloc(1024 * 1024);

/** Compresses and hashes a file. It writes nothing. */
export function summarize(path: Buffer): Summary {
  const hash = createHash("sha256");
  let bytes = 0;
  let compressedBytes = 0;
  const file = openSync(path, "r");
  try {
    for (let size; (size = readSync(file, block, 0, block.length, null)) > 0;) {
      const data = block.subarray(0, size);
      const params = {
        [constants.BROTLI_PARAM_QUALITY]: 10,
        [constants.BROTLI_PARAM_SIZE_HINT]: size,
      };
      hash.update(data);
      bytes += size;
      compressedBytes += brotliCompressSync(data, { params }).length;
    }
  } finally {
    closeSync(file);
  }
  return { bytes, compressedBytes, sha256: hash.digest("hex") };
}
