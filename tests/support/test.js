import { test as nodeTest } from "node:test";
import { LATCH_FOLDER } from "./latch.js";

/** The runtime that runs this suite: "deno", "bun" or "node". */
export const runtime = "Deno" in globalThis ? "deno" : "Bun" in globalThis ? "bun" : "node";

// The limit only turns a hang into a failure. Bun's own, 5 s, is too near a slow machine's pace.
const HANG_MS = 90_000;

/** The options of a test that `npm run test:processes` leaves out, since it does what only threads can. */
export const onlyThreads = (reason) => ({ skip: LATCH_FOLDER !== undefined && reason });

/** Declares a test. `skip` is a reason that names the runtime, or what a process cannot do. */
export function test(name, body, { skip = false } = {}) {
  nodeTest(name, { timeout: HANG_MS, skip }, () => body());
}
