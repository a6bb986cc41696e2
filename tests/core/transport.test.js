import assert from "node:assert/strict";
import { callable } from "../../mod.ts";
import { ATTACH_BYTES } from "../../src/codec/format.ts";
import {
  FUNCTIONS_START_BYTE,
  PAGE_BYTES,
  PAGES,
  POOL_BYTES,
  RING_SLOTS,
} from "../../src/transport/layout.ts";
import { test } from "../support/test.js";
import { range, Rig, runAhead, task } from "./rig.js";

function assertOwnResults(rig) {
  assert.deepEqual(rig.futures.map((future) => future.resultNow()), range(0, rig.futures.length));
}

test("a thread runs a ringful of queued tasks while the pool's thread is busy", async () => {
  const rig = new Rig();
  rig.submitMany(RING_SLOTS + 100);
  assert.equal(runAhead(rig.threads[0].boot()), RING_SLOTS + 1);
  await rig.end();
  assert.deepEqual(rig.started, range(0, RING_SLOTS + 100));
  assertOwnResults(rig);
});

test("the ring laps a long task three times, and a sleeping thread finds its place again", async () => {
  const rig = new Rig({ corePoolSize: 3 });
  rig.pool.prestartAllCoreThreads();
  await rig.settle();
  const [slow, quick, asleep] = rig.threads;
  rig.submit(undefined, "kept".repeat(100));
  const long = slow.claim();
  rig.submitMany(3 * RING_SLOTS + 5);
  do await rig.clock.turn(); while (runAhead(quick) > 0);
  assert.equal(rig.states.lastIndexOf("P"), 0);
  assert.equal(long.isInterrupted, false);
  rig.submit();
  assert.equal(runAhead(asleep), 1);
  await rig.end();
  assert.deepEqual(rig.started, range(0, rig.futures.length));
  assertOwnResults(rig);
});

test("the slot of a thread that cannot be stopped is not used again until it ends", async () => {
  const rig = new Rig({ interruptGrace: 0 });
  rig.pool.prestartCoreThread();
  await rig.settle();
  rig.threads[0].isStoppable = false;
  const stuck = rig.submit();
  await rig.settle();
  stuck.cancel(true);
  await rig.advance(0);
  rig.submitMany(RING_SLOTS + 5);
  await rig.settle();
  assert.equal(rig.run(0).finish("stale"), false);
  await rig.end();
  assert.deepEqual(
    rig.futures.slice(1).map((future) => future.resultNow()),
    range(1, RING_SLOTS + 6),
  );
});

test("more than a ringful of cancelled tasks does not block the next", async () => {
  const rig = new Rig();
  rig.submit();
  await rig.settle();
  for (let count = 0; count < 2 * RING_SLOTS + 1; count++) rig.submit().cancel();
  rig.submit();
  await rig.end();
  assert.deepEqual(rig.started, [0, 2 * RING_SLOTS + 2]);
});

test("a thread can hold more tasks at once than the ring has slots", async () => {
  const rig = new Rig({ concurrencyPerThread: RING_SLOTS + 50 });
  rig.submitMany(RING_SLOTS + 60);
  await rig.settle();
  assert.deepEqual([rig.running.length, rig.pool.queue.size], [RING_SLOTS + 50, 10]);
  await rig.end();
  assertOwnResults(rig);
});

for (const [tasks, corePoolSize] of [["queued", 1], ["running", PAGES + 4]]) {
  test(`arguments arrive whole and in order when ${tasks} tasks fill the arena`, async () => {
    const rig = new Rig({ corePoolSize });
    const bytesOf = (id) => new Uint8Array(PAGE_BYTES * 0.75).fill(id);
    for (const id of range(0, PAGES + 8)) rig.submit(undefined, bytesOf(id));
    await rig.end();
    assert.deepEqual(rig.started, range(0, PAGES + 8));
    for (const { args: [id, bytes] } of rig.factory.started) assert.deepEqual(bytes, bytesOf(id));
  });
}

test("tasks that need a message keep their turn among those that do not", async () => {
  const rig = new Rig();
  const moved = new ArrayBuffer(8);
  const cargo = [0, new Uint8Array(ATTACH_BYTES), 0, new SharedArrayBuffer(4), 0, moved, 0];
  for (const value of cargo) rig.submit(value === moved ? { transfer: [moved] } : undefined, value);
  await rig.end();
  assert.deepEqual(rig.started, range(0, cargo.length));
  const sizes = rig.factory.started.map(({ args }) => args[1].byteLength ?? 0);
  assert.deepEqual(sizes, [0, ATTACH_BYTES, 0, 4, 0, 8, 0]);
});

test("the message of a cancelled task is not taken for the next task's", async () => {
  const rig = new Rig();
  rig.pool.prestartCoreThread();
  await rig.settle();
  rig.submit(undefined, new SharedArrayBuffer(4)).cancel();
  rig.submit(undefined, new SharedArrayBuffer(8));
  await rig.settle();
  assert.equal(rig.run(1).args[1].byteLength, 8);
});

test("a large task keeps its callable while it is queued, or its thread is starting", () => {
  const rig = new Rig();
  const futures = range(0, 2).map(() => rig.submit(undefined, new Uint8Array(ATTACH_BYTES)));
  for (const future of futures.reverse()) {
    future.cancel();
    assert.equal(future.callable.args[1].length, ATTACH_BYTES);
  }
});

test("functions still reach their thread, in order, when the table of functions is full", async () => {
  const rig = new Rig();
  const padding = " ".repeat((POOL_BYTES - FUNCTIONS_START_BYTE) / 4);
  const names = [];
  for (const id of range(0, 7)) {
    const fn = new Function(`return function big${id}() { return "${padding}"; }`)();
    rig.futures.push(rig.pool.submit(callable(fn, 2 * id)), rig.pool.submit(task(2 * id + 1)));
    names.push(`big${id}`, "echo");
  }
  await rig.end();
  assert.deepEqual(rig.factory.started.map((run) => run.name), names);
  assertOwnResults(rig);
});

test("results of every size settle in their thread's order, when the outbox overflows", async () => {
  const rig = new Rig();
  const sizes = [0, 50, 100, 300_000, 300_000, 300_000, 300_000, 10, 2_000_000, 500, 300_000];
  const settled = [];
  for (const future of rig.submitMany(sizes.length)) {
    future.then((bytes) => settled.push(bytes.length));
  }
  const thread = rig.threads[0].boot();
  for (const size of sizes) thread.claim().finish(new Uint8Array(size));
  await rig.end();
  assert.deepEqual(settled, sizes);
});
