// The engines do not count shared memory towards their next collection, so a program that makes pool
// after pool, or thread after thread, would pile it up. Memory that has served is used again, for as
// long as it has not been collected.

import { tuning } from "../base/tuning.ts";
import { Region } from "../codec/region.ts";

const MOST_SPARE = 16;
const spare: WeakRef<SharedArrayBuffer>[] = [];

/** Gives shared memory of `bytes`, whose first `zeroedBytes` are 0, and which can `reach` that much `more`. */
export function takeMemory(bytes: number, more: number, zeroedBytes: number): Region {
  const maxByteLength = bytes + more;
  for (let index = spare.length - 1; index >= 0; index--) {
    const buffer = spare[index].deref();
    if (buffer?.maxByteLength !== maxByteLength) continue;
    spare.splice(index, 1);
    const region = new Region(buffer);
    region.bytes.fill(0, 0, zeroedBytes);
    return region;
  }
  return new Region(
    tuning.growsMemory
      ? new SharedArrayBuffer(bytes, { maxByteLength })
      : new SharedArrayBuffer(maxByteLength),
  );
}

/** Takes back memory that no thread will touch again. */
export function returnMemory({ buffer }: Region): void {
  if (spare.push(new WeakRef(buffer as SharedArrayBuffer)) > MOST_SPARE) spare.shift();
}
