import assert from "node:assert/strict";
import { runtime, test } from "../support/test.js";
import { publish, sharedWords } from "../support/latch.js";
import { fixture, start } from "./fixtures/start.js";

const denoOnly = { skip: runtime !== "deno" && `${runtime} has no such thing` };
const POSTED = Array.from({ length: 100 }, (_, i) => ({ i }));

for (
  const [how, exitCode, options] of [
    ["exit", 0],
    ["processExit", 7],
    ["denoExit", 7, denoOnly],
    ["close", undefined, denoOnly],
  ]
) {
  test(`a thread that ends by ${how} reports it once, and its messages remain`, async () => {
    const { thread, ended, exits, left } = start("end", { how });
    await ended();
    thread.terminate();
    thread.post({ late: true });
    await start("describe").ended();
    assert.deepEqual(exits.map((exit) => [exit.exitCode, exit.cause]), [[exitCode, undefined]]);
    assert.deepEqual(left, POSTED);
  }, options);
}

test("an error that nothing listens for ends only its thread, and is the cause", async () => {
  const { cause } = await start("end", { how: "throws" }).ended();
  assert.match(cause.message, /Nobody listens/);
});

test("a missing entry module is the cause of the exit", async () => {
  const { cause } = await start("idle", {}, { workerUrl: fixture("absent.js") }).ended();
  assert.match(cause.message, /absent\.js/);
});

test("an entry module that throws is the cause of the exit", async () => {
  const { cause } = await start("idle", {}, { workerUrl: fixture("throws.js") }).ended();
  assert.match(cause.message, /Broken on load/);
});

test("a thread that outgrows its resourceLimits dies alone", async () => {
  const resourceLimits = { maxOldGenerationSizeMb: 32 };
  const { cause } = await start("outgrowHeap", {}, { resourceLimits }).ended();
  assert.equal(cause.code, "ERR_WORKER_OUT_OF_MEMORY");
}, { skip: runtime !== "node" && `${runtime} has no resourceLimits` });

test("terminate ends a thread once at any point of its start-up or top-level await", async () => {
  const all = [];
  for (let delay = 0; delay < 50; delay += 2) {
    const batch = ["entry.js", "awaits.js", "entry.js", "awaits.js"]
      .map((name) => start("idle", {}, { workerUrl: fixture(name) }));
    if (delay > 0) await new Promise((resolve) => setTimeout(resolve, delay));
    await Promise.all(batch.map(({ stop }) => stop()));
    all.push(...batch);
  }
  assert.deepEqual(all.map(({ exits }) => exits.length), new Array(100).fill(1));
});

test("terminate stops a busy loop", async () => {
  const { thread, rung, stop } = start("spin", { words: sharedWords() });
  await rung();
  assert.equal(thread.stopTime, 10_000);
  assert.equal((await stop()).cause, undefined);
}, { skip: runtime === "deno" && "deno cannot stop a busy loop" });

test("a busy loop that outlives terminate reports its exit only when it ends", async () => {
  const words = sharedWords();
  const { thread, rung, ended, exits } = start("spin", { words });
  await rung();
  thread.terminate();
  assert.equal(thread.stopTime, 100);
  await new Promise((resolve) => setTimeout(resolve, thread.stopTime));
  const early = exits.length;
  publish(words, 0, 1);
  await ended();
  assert.equal(early, 0);
  assert.equal(words[1], 1);
}, denoOnly);

test("onUncaught gets what a timer or a microtask throws, and what a promise rejects with", async () => {
  for (const how of ["timer", "microtask", "rejection"]) {
    const { ended, left } = start("uncaught", { how });
    await ended();
    assert.deepEqual(left, [{ error: how }]);
  }
});

test("a workerUrl that never loads the worker is the cause of the exit", async () => {
  const { cause } = await start("idle", {}, { workerUrl: fixture("../../support/latch.js") })
    .ended();
  assert.match(cause.message, /latch\.js ended without .*workerUrl/);
});

test("runWithin stops only a body that overruns, and passes on what a body throws", async () => {
  const { ended, left } = start("limited");
  await ended();
  assert.deepEqual(left, [{
    endless: false,
    blocked: false,
    long: [true, true, true],
    thrown: { code: "ERR_SCRIPT_EXECUTION_TIMEOUT" },
  }]);
}, denoOnly);

test("process.exit inside runWithin ends the thread there", async () => {
  const words = sharedWords();
  assert.equal((await start("exitWithin", { words }).ended()).exitCode, 7);
  assert.equal(words[0], 0);
}, denoOnly);

test("a body that returns just as its time runs out leaves its caller running", async () => {
  const { ended, left } = start("nearLimit");
  await ended();
  assert.deepEqual(left, [{ rounds: 60 }]);
}, denoOnly);
