import assert from "node:assert/strict";
import { runScript } from "../support/process.js";
import { runtime, test } from "../support/test.js";
import { fixture } from "./support.js";

const EXPOSE_GC = { deno: ["--v8-flags=--expose-gc"], bun: [], node: ["--expose-gc"] }[runtime];

async function assertPrints(program, stdout, options) {
  const outcome = await runScript(fixture("programs.js"), [program], options);
  assert.deepEqual(outcome, { code: 0, stdout, stderr: "" });
}

test("the process stays alive for running and queued tasks, and then exits by itself", () =>
  assertPrints("pending", "running\nqueued\n"));

test("the process stays alive for a scheduled task, but not for a cancelled one", () =>
  assertPrints("scheduled", "scheduled true\n"));

test("an unused pool starts no thread, and an idle one does not spin", () =>
  assertPrints("idle", "0 and 2 threads\n"));

test("cancelling 100,000 scheduled tasks empties the queue at once and frees them", () =>
  assertPrints("cancelled", "freed while RUNNING\n", { flags: EXPOSE_GC }));

test("a shared buffer that many tasks have used is let go while the pool lives", () =>
  assertPrints("sharedBuffer", "5005\nfreed while RUNNING\n", { flags: EXPOSE_GC }));

test("a failure that nobody reads is printed once, and does not crash the process", async () => {
  const { code, stderr } = await runScript(fixture("programs.js"), ["failures"]);
  assert.equal(code, 1, stderr);
  assert.deepEqual(stderr.match(/RangeError: \w+/g), [
    "RangeError: executed",
    "RangeError: unread",
  ]);
  assert.equal(stderr.match(/Uncaught error of task "fail" in thread "work-thread-1"/g).length, 2);
});
