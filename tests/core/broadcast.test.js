import assert from "node:assert/strict";
import {
  CallerRunsPolicy,
  PriorityBlockingQueue,
  SynchronousQueue,
  ThreadPoolExecutor,
} from "../../mod.ts";
import { STALL_MS } from "../../src/pool/spare_thread.ts";
import { COPIED, forEachKind } from "../support/task_kinds.js";
import { test } from "../support/test.js";
import { range, Rig, task } from "./rig.js";

test("a broadcast starts the core threads, and gives each one's answer when all have come", async () => {
  const rig = new Rig({ corePoolSize: 3 });
  const broadcast = rig.broadcast("all");
  await rig.settle();
  for (const index of [2, 0]) rig.threads[index].runs[0].finish(index);
  await rig.settle();
  assert.equal(broadcast.state, "pending");
  rig.threads[1].runs[0].finish(1);
  await rig.settle();
  assert.deepEqual(broadcast.value, [0, 1, 2]);
  rig.assertStats({ submitted: 0 });
  await rig.end();
});

for (const workQueue of [undefined, new PriorityBlockingQueue()]) {
  test(`broadcasts overtake ${workQueue ? "a priority" : "the default"} queue, in order, and hold up only busy threads`, async () => {
    const rig = new Rig({ corePoolSize: 2, workQueue });
    rig.submitMany(4);
    await rig.settle();
    for (const id of ["a", "b"]) rig.broadcast(id);
    for (const id of [1, "a", "b", 2, 3, 0]) await rig.finish(id);
    rig.submit();
    await rig.finishAll();
    assert.deepEqual(rig.startedOn(0), [0, "a", "b"]);
    assert.deepEqual(rig.startedOn(1), [1, "a", "b", 2, 3, 4]);
    await rig.end();
  });
}

test("a thread that shares tasks starts no later one until the broadcast has ended", async () => {
  const rig = new Rig({ concurrencyPerThread: 4 });
  rig.submit();
  await rig.settle();
  rig.broadcast("all");
  rig.submitMany(2);
  await rig.settle();
  assert.deepEqual(rig.started, [0, "all"]);
  await rig.finish("all");
  assert.deepEqual(rig.running, [0, 1, 2]);
  await rig.end();
});

test("a broadcast takes no room, no quota and no hook, and starts no thread beyond the core", async () => {
  class Hooked extends ThreadPoolExecutor {
    beforeExecute = (_, future) => void hooked.push(future);
    afterExecute = (future) => void hooked.push(future);
  }
  const hooked = [];
  const options = { maximumPoolSize: 4, maxTasksPerThread: 1, workQueue: new SynchronousQueue() };
  const rig = new Rig(options, Hooked);
  rig.broadcast("a");
  const future = rig.submit();
  await rig.finish("a");
  rig.broadcast("b");
  await rig.finishAll();
  assert.deepEqual([rig.startedOn(0), rig.pool.largestPoolSize], [["a", 0, "b"], 1]);
  assert.deepEqual(hooked, [future, future]);
  await rig.end();
});

test("a broadcast carries any kind of copied argument to each thread", async () => {
  const rig = new Rig({ corePoolSize: 2 });
  const kinds = { ...COPIED, "3 MB": () => ({ value: new Uint8Array(3e6) }) };
  await forEachKind(kinds, async (make) => {
    const { value } = make();
    const broadcast = rig.pool.broadcast(task("all", value));
    await rig.settle();
    const sizeOf = (value) => value.byteLength ?? value.size ?? value;
    assert.deepEqual(
      rig.factory.runs.map(({ args }) => sizeOf(args[1])),
      [value, value].map(sizeOf),
    );
    await rig.finishAll();
    await broadcast;
  });
  await rig.end();
});

test("a broadcast waits for every thread, rejects with the first failure, and is not kept", async () => {
  const rig = new Rig({ corePoolSize: 3 });
  rig.broadcast("good", { keep: "a" });
  await rig.finishAll();
  const broadcast = rig.broadcast("bad", { keep: "a" });
  await rig.settle();
  rig.threads[1].runs[0].fail(new RangeError("First"));
  await rig.settle();
  rig.threads[0].exit();
  await rig.settle();
  assert.equal(broadcast.state, "pending");
  await rig.finishAll();
  assert.equal(broadcast.value.message, "First");
  assert.deepEqual([rig.threads[3].replayed, rig.startedOn(3)], [["good"], []]);
  await rig.end();
});

test("a thread's death rejects the broadcasts that it had yet to run, and no other thread runs them twice", async () => {
  const rig = new Rig({ corePoolSize: 2 });
  rig.submit().catch(() => {});
  await rig.settle();
  const broadcasts = ["a", "b"].map((id) => rig.broadcast(id));
  rig.threads[0].exit();
  await rig.finishAll();
  assert.deepEqual(broadcasts.map(({ value }) => value.name), [
    "ThreadDeathError",
    "ThreadDeathError",
  ]);
  assert.deepEqual(rig.started, [0, "a", "b"]);
  await rig.end();
});

test("a thread that starts during a kept broadcast runs it before its first task", async () => {
  const rig = new Rig({ maximumPoolSize: 2 });
  rig.submit();
  await rig.settle();
  const [kept] = [rig.broadcast("kept", { keep: "a" }), rig.broadcast("once")];
  rig.submit();
  await rig.finishAll();
  assert.deepEqual([rig.threads[1].replayed, rig.startedOn(1)], [[], ["kept", 1]]);
  assert.deepEqual(kept.value, ["kept"]);
  await rig.end();
});

test("a kept broadcast ends, though each thread that runs it outgrows its memory", async () => {
  const rig = new Rig({ corePoolSize: 2, maxThreadMemory: 1e9 });
  const broadcast = rig.broadcast("large", { keep: "a" });
  await rig.settle();
  for (const thread of rig.threads.slice()) {
    thread.outgrow();
    thread.runs[0].finish();
    await rig.settle();
  }
  assert.equal(broadcast.state, "fulfilled");
  assert.deepEqual(rig.factory.alive.map(({ replayed }) => replayed), [["large"], ["large"]]);
  await rig.end();
});

test("a spare thread gets a broadcast too", async () => {
  const rig = new Rig({ allowSpareThread: true });
  await rig.callBack(rig.submitCaller("waits"));
  rig.submit();
  await rig.advance(STALL_MS);
  const broadcast = rig.broadcast("all");
  rig.submit();
  for (const id of [0, "all", 1]) await rig.finish(id);
  await rig.finishAll();
  assert.deepEqual([rig.startedOn(1), broadcast.value], [[0, "all", 1], ["all", "all"]]);
  await rig.end();
});

for (const how of ["signal", "timeout", "shutdownNow"]) {
  test(`a ${how} interrupts a broadcast where it runs, and keeps it from starting elsewhere`, async () => {
    const rig = new Rig({ corePoolSize: 2 });
    rig.submit();
    await rig.settle();
    const controller = new AbortController();
    const options = { signal: controller.signal, timeout: 100 };
    const broadcasts = ["a", "b"].map((id) => rig.broadcast(id, options));
    await rig.settle();
    if (how === "signal") controller.abort();
    else if (how === "shutdownNow") rig.pool.shutdownNow();
    await rig.advance(how === "timeout" ? 100 : 0);
    assert(rig.run("a").isInterrupted);
    await rig.finishAll();
    assert.equal(
      broadcasts[1].value.name,
      how === "timeout" ? "TimeoutError" : "CancellationError",
    );
    assert.notEqual(broadcasts[0].state, "pending");
    assert(!rig.started.includes("b"));
    await rig.end();
  });
}

test("a broadcast outlasts shutdown and keep-alive, and one that comes later is rejected", async () => {
  const rig = new Rig({ corePoolSize: 2, keepAliveTime: 1, allowCoreThreadTimeOut: true });
  const broadcasts = range(0, 2).map((id) => rig.broadcast(id));
  await rig.advance(50);
  rig.pool.shutdown();
  await assert.rejects(rig.pool.broadcast(task("late")), { name: "RejectedExecutionError" });
  await rig.end();
  assert.deepEqual(broadcasts.map(({ value }) => value), [[0, 0], [1, 1]]);
});

test("a broadcast that can start no thread, or is aborted already, rejects", async () => {
  const rig = new Rig();
  rig.factory.failure = new Error("No memory");
  await assert.rejects(rig.pool.broadcast(task("a")), /fail to start: No memory/);
  rig.factory.failure = undefined;
  await assert.rejects(rig.pool.broadcast(task("b"), { signal: AbortSignal.abort() }), /cancelled/);
  await rig.end();
  rig.assertStats({ submitted: 0 });
});

test("CallerRunsPolicy and a broadcast refuse each other", async () => {
  const rejectedExecutionHandler = new CallerRunsPolicy();
  const refusal = { name: "TypeError", message: /broadcast\(\) with CallerRunsPolicy/ };
  assert.throws(() => new Rig({ rejectedExecutionHandler }).broadcast("a"), refusal);
  const rig = new Rig();
  rig.broadcast("a", { keep: "a" });
  await rig.finishAll();
  assert.throws(() => rig.pool.reconfigure({ rejectedExecutionHandler }), refusal);
  assert.throws(() => rig.broadcast("b", { keep: true }), /Cannot use true as keep/);
  await rig.end();
});
