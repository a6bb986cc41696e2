// Orders a test and its tasks. A latch is a plain Int32Array of shared memory, or for child processes
// a path. So it can be a task's argument, and a task module can be this very file: `latched.pass(latch)`.
import * as files from "./file_latch.js";

const HANG_MS = 30_000;
const ARRIVALS = 0;
const OPEN = 1;

const mayReadEnv = globalThis.Deno?.permissions.querySync({ name: "env" }).state !== "prompt";

/** Set by `npm run test:processes`. */
// deno-lint-ignore no-process-global
export const LATCH_FOLDER = mayReadEnv ? process.env.TEST_LATCH_FOLDER : undefined;

export const sharedWords = () => new Int32Array(new SharedArrayBuffer(16));

/** Blocks until `words[index]` is at least `value`. */
export function blockUntil(words, index, value) {
  for (let seen; (seen = Atomics.load(words, index)) < value;) {
    if (Atomics.wait(words, index, seen, HANG_MS) === "timed-out") throw new Error("Nothing came");
  }
}

export function publish(words, index, value) {
  Atomics.store(words, index, value);
  Atomics.notify(words, index);
}

/** Blocks this thread for that long. */
export const pause = (ms) => void Atomics.wait(sharedWords(), 0, 0, ms);

const isFile = (latch) => typeof latch === "string";

/** Makes a closed latch at which nobody has arrived. */
export const newLatch = () => LATCH_FOLDER ? files.newLatch(LATCH_FOLDER) : sharedWords();

export const arrivals = (latch) =>
  isFile(latch) ? files.arrivals(latch) : Atomics.load(latch, ARRIVALS);

export const isOpen = (latch) =>
  isFile(latch) ? files.isOpen(latch) : Atomics.load(latch, OPEN) === 1;

export const open = (latch) => isFile(latch) ? files.open(latch) : publish(latch, OPEN, 1);

/** Counts one arrival, and returns how many came before it. */
export function arrive(latch) {
  if (isFile(latch)) return files.arrive(latch);
  const earlier = Atomics.add(latch, ARRIVALS, 1);
  Atomics.notify(latch, ARRIVALS);
  return earlier;
}

function pollUntil(condition) {
  for (const deadline = performance.now() + HANG_MS; !condition(); pause(1)) {
    if (performance.now() > deadline) throw new Error("Nothing came");
  }
}

/** Arrives, blocks until the latch is open, and returns `value`. */
export function pass(latch, value) {
  arrive(latch);
  if (isFile(latch)) pollUntil(() => isOpen(latch));
  else blockUntil(latch, OPEN, 1);
  return value;
}

/** A barrier: arrives, and blocks until `parties` have. */
export function meet(latch, parties) {
  arrive(latch);
  blockUntilArrived(latch, parties);
}

/** Blocks this thread, event loop and all, until `count` have arrived. */
export function blockUntilArrived(latch, count) {
  if (isFile(latch)) pollUntil(() => arrivals(latch) >= count);
  else blockUntil(latch, ARRIVALS, count);
}

/** Resolves once `count` have arrived. */
export const arrived = (latch, count = 1) => until(() => arrivals(latch) >= count);

/** Resolves once `condition()` is true, or its promise is. Rejects if that never happens. */
export async function until(condition) {
  const deadline = performance.now() + HANG_MS;
  while (!await condition()) {
    if (performance.now() > deadline) throw new Error(`Never became true: ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 1));
  }
}
