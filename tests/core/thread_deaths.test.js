import assert from "node:assert/strict";
import { ThreadDeathError } from "../../mod.ts";
import { MOST_WRITTEN_OFF } from "../../src/pool/thread_roster.ts";
import { test } from "../support/test.js";
import { range, Rig } from "./rig.js";

/** Fails the start of every thread, until the pool starts no more. */
async function failStarts(rig, cause) {
  for (let thread; (thread = rig.threads.find(({ state }) => state === "starting"));) {
    assert(rig.threads.length < 50, "the pool starts threads without end");
    thread.crash(cause);
    await rig.clock.turn();
  }
}

test("a death fails the task under it and no other, and the thread is replaced", async () => {
  const rig = new Rig({ corePoolSize: 2 });
  const [lost] = rig.submitMany(4);
  await rig.settle();
  rig.run(0).thread.exit({ exitCode: 3 });
  await rig.settle();
  await assert.rejects(lost, { name: "ThreadDeathError", exitCode: 3 });
  assert.deepEqual([rig.running, rig.pool.poolSize], [[1, 2], 2]);
  await rig.end();
});

test("a thread that ran ahead and died keeps its results, and loses only its last task", async () => {
  const rig = new Rig();
  rig.submitMany(4);
  const thread = rig.threads[0].boot();
  thread.claim().finish();
  thread.claim().finish();
  thread.claim();
  thread.crash(new RangeError("stray"));
  await rig.end();
  assert.deepEqual([rig.states, rig.started], ["SSFS", [0, 1, 2, 3]]);
  assert(rig.futures[2].exceptionNow().cause instanceof RangeError);
});

test("a task that was sent to a thread that dies before claiming it runs on another", async () => {
  const rig = new Rig();
  rig.submit();
  rig.threads[0].boot().exit();
  await rig.settle();
  assert.equal(rig.takeReports().length, 1);
  await rig.end();
  assert.equal(rig.states, "S");
});

test("the death of an idle thread is reported once, and the pool goes on", async () => {
  const rig = new Rig();
  rig.submit();
  await rig.finish(0);
  rig.threads[0].crash(new Error("stray"));
  await rig.settle();
  assert.deepEqual(rig.takeReports(), [`Thread "rig-thread-1" ended: stray`]);
  rig.submit();
  await rig.end();
  assert.equal(rig.states, "SS");
});

test("a death after shutdown does not strand the queue", async () => {
  const rig = new Rig();
  rig.submitMany(2)[0].catch(() => {});
  await rig.settle();
  rig.pool.shutdown();
  rig.threads[0].exit();
  await rig.end();
  assert.equal(rig.states, "FS");
});

test("one failed start loses no task, nor what it was to transfer", async () => {
  const rig = new Rig();
  const buffer = new ArrayBuffer(16);
  rig.submit({ transfer: [buffer] }, buffer);
  rig.threads[0].crash(new Error("once"));
  await rig.settle();
  assert.equal(rig.run(0).args[1].byteLength, 16);
  await rig.end();
});

test("when starts keep failing, waiting tasks fail with the cause, and a later task tries again", async () => {
  const rig = new Rig({ corePoolSize: 2 });
  const futures = rig.submitMany(5);
  await failStarts(rig, new SyntaxError("bad setup"));
  for (const future of futures) assert(future.exceptionNow().cause instanceof SyntaxError);
  rig.takeReports();
  rig.submit();
  await rig.end();
  assert.equal(rig.states, "FFFFFS");
});

test("while starts fail the working thread runs every task, and the pool grows again later", async () => {
  const rig = new Rig({ maximumPoolSize: 2 });
  rig.submit();
  await rig.settle();
  rig.submitMany(3);
  await failStarts(rig, new Error("no memory"));
  assert.notEqual(rig.takeReports().length, 0);
  await rig.finish(0);
  assert.deepEqual(rig.running, [1]);
  await rig.advance(1000);
  assert.deepEqual(rig.running, [1, 2]);
  await rig.end();
  assert.equal(rig.states, "SSSS");
});

test("ready rejects with the error of a failed setup", async () => {
  const rig = new Rig();
  const rejected = assert.rejects(rig.pool.ready(), SyntaxError);
  await failStarts(rig, new SyntaxError("bad setup"));
  await rejected;
  await rig.end();
});

test("a factory that throws fails the task that has no thread, and is tried again", async () => {
  const rig = new Rig();
  const cause = rig.factory.failure = new Error("no threads");
  await assert.rejects(rig.submit(), { name: "ThreadDeathError", cause });
  rig.factory.failure = undefined;
  rig.submit();
  await rig.end();
  assert.equal(rig.states, "FS");
});

test("a factory that throws leaves the task to the threads that there are", async () => {
  const rig = new Rig({ corePoolSize: 2 });
  rig.submit();
  await rig.settle();
  rig.factory.failure = new Error("no threads");
  rig.submit();
  assert.deepEqual(rig.takeReports(), ["no threads"]);
  await rig.end();
  assert.equal(rig.states, "SS");
});

/** Leaves a task running for ever on a thread that cannot be stopped. */
async function writeOff(rig) {
  const future = rig.submit();
  await rig.settle();
  const { thread } = rig.run(rig.futures.length - 1);
  thread.isStoppable = false;
  future.cancel(true);
  await rig.advance(1000 + thread.stopTime);
  assert.match(rig.takeReports().join(), /was abandoned/);
}

test("a thread that cannot be stopped is written off, and termination does not wait for it", async () => {
  const rig = new Rig();
  await writeOff(rig);
  rig.pool.shutdown();
  await rig.settle();
  assert.deepEqual([rig.pool.state, rig.running], ["TERMINATED", [0]]);
  assert.equal(rig.clock.holdsProcess, false);
  rig.run(0).finish();
  await rig.end();
});

test("written-off threads are limited, and one that ends makes way for a new one", async () => {
  const rig = new Rig();
  // The last is replaced before it is written off, so one more thread gets to run.
  for (const _ of range(0, MOST_WRITTEN_OFF + 1)) await writeOff(rig);
  const error = rig.submit().exceptionNow();
  assert(error instanceof ThreadDeathError);
  assert.match(error.message, /cannot be stopped/);
  await rig.finish(0);
  await rig.finish(1);
  const future = rig.submit();
  await rig.end();
  assert.equal(future.state, "SUCCESS");
});
