// V8 does not count shared memory towards its next collection, so a program that makes pool
// after pool, or thread after thread, would pile it up. Memory that has served is used again, for as
// long as it has not been collected.

import { tuning } from "../base/tuning.ts";
import { Region } from "../codec/region.ts";

const MOST_SPARE = 32;
const spare: WeakRef<SharedArrayBuffer>[] = [];

/** Gives shared memory of that size, whose first `zeroedBytes` are 0. */
export function takeMemory(bytes: number, zeroedBytes: number): Region {
  const used = takeSpare(bytes);
  if (used !== undefined) new Uint8Array(used).fill(0, 0, zeroedBytes);
  return new Region(used ?? new SharedArrayBuffer(bytes));
}

/** Gives shared memory that can `reach` that size. It is not for atomics: Bun is slow to compile those. */
export function takeGrowingMemory(bytes: number): Region {
  if (!tuning.growsMemory) return takeMemory(bytes, 0);
  return new Region(takeSpare(bytes) ?? new SharedArrayBuffer(0, { maxByteLength: bytes }));
}

function takeSpare(bytes: number): SharedArrayBuffer | undefined {
  const index = spare.findLastIndex((held) => held.deref()?.maxByteLength === bytes);
  return index < 0 ? undefined : spare.splice(index, 1)[0].deref();
}

/** Takes back memory that no thread will touch again. */
export function returnMemory({ buffer }: Region): void {
  if (spare.push(new WeakRef(buffer as SharedArrayBuffer)) > MOST_SPARE) spare.shift();
}
