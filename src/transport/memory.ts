// The engines do not count shared memory towards their next collection, so a program that makes pool
// after pool, or thread after thread, would pile it up. Memory that has served is used again, for as
// long as it has not been collected.

import { Region } from "../codec/region.ts";

const MOST_SPARE = 16;
const spare: WeakRef<SharedArrayBuffer>[] = [];

/** Gives shared memory of that size, whose first `zeroedBytes` are 0. */
export function takeMemory(bytes: number, zeroedBytes: number): Region {
  for (let index = spare.length - 1; index >= 0; index--) {
    const buffer = spare[index].deref();
    if (buffer?.byteLength !== bytes) continue;
    spare.splice(index, 1);
    const region = new Region(buffer);
    region.bytes.fill(0, 0, zeroedBytes);
    return region;
  }
  return new Region(new SharedArrayBuffer(bytes));
}

/** Takes back memory that no thread will touch again. */
export function returnMemory({ buffer }: Region): void {
  if (spare.push(new WeakRef(buffer as SharedArrayBuffer)) > MOST_SPARE) spare.shift();
}
