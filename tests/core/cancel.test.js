import assert from "node:assert/strict";
import { CancellationError, ThreadDeathError } from "../../mod.ts";
import { test } from "../support/test.js";
import { MONTH, Rig } from "./rig.js";

/** A pool of one thread that is running task 0, with task 1 behind it. */
async function busy(options, submitOptions) {
  const rig = new Rig(options);
  rig.submit(submitOptions);
  rig.submit();
  await rig.settle();
  return rig;
}

test("cancel before a new thread's first claim: the task never starts", async () => {
  const rig = new Rig();
  rig.submitMany(2)[0].cancel();
  await rig.end();
  assert.deepEqual(rig.started, [1]);
});

test("cancel before an idle thread's claim: the task never starts", async () => {
  const rig = new Rig();
  rig.pool.prestartCoreThread();
  await rig.settle();
  assert.equal(rig.submit().cancel(true), true);
  assert.equal(rig.pool.activeCount, 0);
  await rig.end();
  assert.deepEqual(rig.started, []);
});

test("cancel in the queue: the task leaves at once, and those around it run", async () => {
  const rig = new Rig();
  const future = rig.submitMany(4)[2];
  future.cancel();
  assert.deepEqual(rig.queued, [1, 3]);
  assert.deepEqual(future.callable.args, [2]);
  await rig.end();
  assert.deepEqual(rig.started, [0, 1, 3]);
});

test("claim, cancel, finish: the task keeps its thread, and its result is dropped", async () => {
  const rig = await busy();
  assert.equal(rig.futures[0].cancel(), true);
  assert.equal(rig.futures[0].cancel(true), false);
  await rig.advance(MONTH);
  assert.equal(rig.run(0).isInterrupted, false);
  assert.deepEqual(rig.queued, [1]);
  await rig.end();
  await assert.rejects(rig.futures[0], CancellationError);
});

test("a claim that the pool has not seen, then cancel: the task is interrupted", async () => {
  const rig = await busy();
  rig.run(0).finish();
  const run = rig.threads[0].claim();
  assert.equal(rig.futures[1].cancel(true), true);
  assert.equal(run.isInterrupted, true);
  rig.assertStats({ queued: 0, cancelled: 1 });
  await rig.end();
  assert.equal(rig.states, "SC");
});

test("a finish that the pool has not seen, then cancel: the next task is untouched", async () => {
  const rig = await busy();
  rig.run(0).finish();
  const next = rig.threads[0].claim();
  assert.equal(rig.futures[0].cancel(true), true);
  await rig.advance(MONTH);
  assert.equal(next.isInterrupted, false);
  await rig.end();
  assert.equal(rig.states, "CS");
});

test("finish, then cancel: the result stands", async () => {
  const rig = await busy();
  await rig.finish(0);
  assert.equal(rig.futures[0].cancel(true), false);
  assert.equal(rig.futures[0].resultNow(), 0);
  assert.equal(rig.run(1).isInterrupted, false);
});

test("an interrupted task that ends within the grace keeps its thread", async () => {
  const rig = await busy({ interruptGrace: 100 });
  rig.futures[0].cancel(true);
  await rig.advance(99);
  await rig.finish(0);
  await rig.advance(MONTH);
  assert.equal(rig.run(1).thread, rig.threads[0]);
  await rig.end();
});

test("a task that ends just before the grace does, unseen, keeps its thread", async () => {
  const rig = await busy({ interruptGrace: 100 });
  rig.futures[0].cancel(true);
  await rig.settle();
  rig.run(0).finish();
  rig.threads[0].claim();
  await rig.clock.advance(100, () => {});
  assert.equal(rig.threads[0].wasTerminated, false);
  await rig.end();
  assert.equal(rig.states, "CS");
});

for (const interruptGrace of [0, 100, MONTH]) {
  test(`a task that outlasts a grace of ${interruptGrace} ms loses its thread, and no other`, async () => {
    const rig = await busy({ corePoolSize: 2, interruptGrace });
    rig.submit();
    rig.futures[0].cancel(true);
    if (interruptGrace > 0) await rig.advance(interruptGrace - 1);
    assert.equal(rig.threads[0].wasTerminated, false);
    await rig.advance(1);
    assert.deepEqual(rig.threads.map((thread) => thread.wasTerminated), [true, false, false]);
    assert.deepEqual(rig.running, [1, 2]);
    await rig.end();
  });
}

test("a thread that finishes after it was given up claims nothing more", async () => {
  const rig = await busy({ interruptGrace: 100 });
  rig.threads[0].isStoppable = false;
  rig.futures[0].cancel(true);
  await rig.advance(100);
  assert(rig.pool.runningTasks.includes(rig.futures[0]));
  assert.equal(rig.run(0).finish(), false);
  await rig.settle();
  assert.deepEqual(rig.pool.runningTasks.map((future) => rig.futures.indexOf(future)), [1]);
  await rig.end();
});

test("a task that shares a stopped thread fails with ThreadDeathError", async () => {
  const rig = await busy({ concurrencyPerThread: 2, interruptGrace: 100 });
  rig.futures[0].cancel(true);
  assert.equal(rig.run(1).isInterrupted, false);
  await rig.advance(100);
  assert(rig.futures[1].exceptionNow() instanceof ThreadDeathError);
  await rig.end();
});

test("a signal cancels with its reason, and interrupts", async () => {
  const controller = new AbortController();
  const rig = await busy({}, { signal: controller.signal });
  controller.abort("enough");
  assert.equal(rig.run(0).isInterrupted, true);
  await assert.rejects(rig.futures[0], { name: "CancellationError", cause: "enough" });
  assert.equal(rig.submit({ signal: controller.signal }).isCancelled, true);
  await rig.end();
  assert.deepEqual(rig.started, [0, 1]);
});

for (const timeout of [50, MONTH]) {
  test(`a timeout of ${timeout} ms counts running time only`, async () => {
    const rig = await busy();
    const future = rig.submit({ timeout });
    await rig.advance(2 * timeout);
    await rig.finish(0);
    await rig.finish(1);
    await rig.advance(timeout - 1);
    assert.equal(future.state, "PENDING");
    await rig.advance(1);
    assert.equal(future.exceptionNow().phase, "run");
    assert.equal(rig.run(2).isInterrupted, true);
    await rig.end();
  });
}

for (const [ran, state] of [[49, "S"], [51, "F"]]) {
  test(`a timeout of 50 ms judges a run of ${ran} ms alike while the pool's thread is busy`, async () => {
    const rig = await busy({}, { timeout: 50 });
    rig.futures[0].catch(() => {});
    rig.clock.block(ran);
    rig.run(0).finish();
    rig.clock.block(100);
    await rig.advance(0);
    assert.equal(rig.states[0], state);
  });
}

test("a timeout's timer that fires before a timely result is heard of does not fail it", async () => {
  const rig = await busy({}, { timeout: 50 });
  rig.futures[0].catch(() => {});
  rig.clock.block(10);
  rig.run(0).finish();
  rig.clock.block(100);
  await rig.clock.advance(0, () => {});
  await rig.settle();
  assert.equal(rig.states[0], "S");
});

test("a queueTimeout fails a task that still waits, and spares one that has started", async () => {
  const rig = new Rig();
  rig.submit();
  const [, late] = [rig.submit({ queueTimeout: 50 }), rig.submit({ queueTimeout: 50 })];
  await rig.advance(49);
  await rig.finish(0);
  await rig.advance(1);
  assert.equal(late.exceptionNow().phase, "queue");
  await rig.end();
  assert.equal(rig.states, "SSF");
});

test("a task never starts after its queueTimeout, even while the pool's thread is busy", async () => {
  const rig = await busy();
  const late = rig.submit({ queueTimeout: 50 });
  rig.clock.block(51);
  await rig.finishAll();
  assert.equal(late.exceptionNow().phase, "queue");
  assert.deepEqual(rig.started, [0, 1]);
});

test("a get that times out after a month leaves the task alone", async () => {
  const rig = await busy();
  let phase;
  rig.futures[0].get(MONTH).catch((error) => phase = error.phase);
  await rig.advance(MONTH - 1);
  assert.equal(phase, undefined);
  await rig.advance(1);
  assert.equal(phase, "get");
  await rig.end();
  assert.equal(rig.states, "SS");
});
