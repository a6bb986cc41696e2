import { systemClock } from "../base/clock.ts";
import { loadBuiltin } from "./load_builtin.ts";
import { RUNTIME } from "./runtime.ts";

/** Bun's quickest collection takes 0.25 ms, so it is made at most this often. */
const BUN_COUNT_MS = 4;

/**
 * Makes a test of whether this thread's heap and buffers, garbage included, are over that many bytes.
 * With no limit there is none.
 */
export function memoryTest(limit: number): (() => boolean) | undefined {
  if (limit === Infinity) return undefined;
  return RUNTIME === "Bun" ? bunMemoryTest(limit) : v8MemoryTest(limit);
}

function v8MemoryTest(limit: number): () => boolean {
  const { getHeapStatistics } = loadBuiltin("node:v8");
  return () => {
    const { used_heap_size, external_memory } = getHeapStatistics();
    return used_heap_size + external_memory > limit;
  };
}

/** Bun counts a heap only as it collects. */
function bunMemoryTest(limit: number): () => boolean {
  const { edenGC } = loadBuiltin("bun:jsc");
  let countedAt = -Infinity;
  return () => {
    if (systemClock.now() - countedAt < BUN_COUNT_MS) return false;
    const bytes = edenGC();
    countedAt = systemClock.now();
    return bytes > limit;
  };
}
