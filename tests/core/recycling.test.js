import assert from "node:assert/strict";
import { forEachKind, KINDS } from "../support/task_kinds.js";
import { test } from "../support/test.js";
import { follow, Rig, runAhead } from "./rig.js";

test("recycle replaces an idle thread at once, and a busy one when its task ends", async () => {
  const rig = new Rig({ corePoolSize: 2 });
  rig.submitMany(2);
  await rig.finish(1);
  const recycled = follow(rig.pool.recycle());
  rig.submitMany(2);
  await rig.finish(2);
  assert.deepEqual([rig.running, recycled.state], [[0, 3], "pending"]);
  await rig.finish(0);
  assert.equal(recycled.state, "fulfilled");
  assert.deepEqual([rig.startedOn(0), rig.startedOn(1), rig.startedOn(2)], [[0], [1], [2, 3]]);
  rig.assertStats({ poolSize: 2, largestPoolSize: 2 });
  await rig.end();
  assert.equal(rig.states, "SSSS");
});

test("a recycled thread takes nothing more, though it has room and the caller is busy", async () => {
  const rig = new Rig({ concurrencyPerThread: 3 });
  rig.submit();
  await rig.settle();
  rig.submit();
  rig.pool.recycle();
  rig.submitMany(5);
  assert.equal(runAhead(rig.threads[0]), 0);
  await rig.finishAll();
  assert.deepEqual(rig.startedOn(1), [1, 2, 3, 4, 5, 6]);
  await rig.end();
});

test("recycle fails no task that is on its way to a thread, whatever it carries", async () => {
  const rig = new Rig({ corePoolSize: 2 });
  await forEachKind(KINDS, async (make) => {
    const { value, options } = make();
    const future = rig.submit(options, value);
    const recycled = follow(rig.pool.recycle());
    await rig.finishAll();
    assert.deepEqual([future.state, recycled.state], ["SUCCESS", "fulfilled"]);
  });
  await rig.end();
});

test("an earlier broadcast runs before a thread is recycled", async () => {
  const rig = new Rig();
  rig.submit();
  await rig.settle();
  for (const id of ["a", "b"]) rig.broadcast(id);
  rig.pool.recycle();
  await rig.finishAll();
  assert.deepEqual([rig.startedOn(0), rig.threads.length], [[0, "a", "b"], 2]);
  await rig.end();
});

test("recycle settles when a thread dies, a new one fails to start, or the pool is stopped", async () => {
  const endings = [
    ["fulfilled", (rig) => rig.threads[0].exit()],
    ["fulfilled", (rig) => rig.pool.shutdownNow()],
    ["rejected", (rig) => rig.factory.failure = new Error("No memory")],
  ];
  for (const [state, end] of endings) {
    const rig = new Rig();
    rig.submit().catch(() => {});
    await rig.settle();
    const recycled = follow(rig.pool.recycle());
    end(rig);
    await rig.finishAll();
    assert.equal(recycled.state, state);
    await rig.end();
    await rig.pool.recycle();
  }
});

test("an overgrown thread runs ahead no further, and is replaced when all its tasks have ended", async () => {
  const rig = new Rig({ maxThreadMemory: 1e9, concurrencyPerThread: 2 });
  rig.submitMany(5);
  await rig.settle();
  rig.threads[0].outgrow();
  rig.run(0).finish(0);
  assert.equal(runAhead(rig.threads[0]), 0);
  await rig.settle();
  assert.deepEqual([rig.running, rig.threads.length], [[1], 1]);
  await rig.finishAll();
  assert.deepEqual(rig.startedOn(1), [2, 3, 4]);
  await rig.end();
});
