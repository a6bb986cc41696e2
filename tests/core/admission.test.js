import assert from "node:assert/strict";
import { ArrayBlockingQueue, RejectedExecutionError, SynchronousQueue } from "../../mod.ts";
import { test } from "../support/test.js";
import { range, Rig, task } from "./rig.js";

/** Submits until the pool refuses, with no turn for its threads. Gives "threads/queued" after each. */
function fill(rig) {
  const sizes = [];
  assert.throws(() => {
    while (sizes.length < 100) {
      rig.submit();
      sizes.push(`${rig.pool.poolSize}/${rig.pool.queue.size}`);
    }
  }, RejectedExecutionError);
  return sizes.join(" ");
}

for (
  const [growth, concurrencyPerThread, sizes, running] of [
    ["queue-first", 1, "1/0 2/0 2/1 2/2 3/2", [0, 1, 4]],
    ["threads-first", 1, "1/0 2/0 3/0 3/1 3/2", [0, 1, 2]],
    ["queue-first", 2, "1/0 2/0 2/0 2/0 2/1 2/2 3/1 3/2", [0, 1, 2, 3, 4, 6]],
    ["threads-first", 2, "1/0 2/0 2/0 2/0 3/0 3/0 3/1 3/2", [0, 1, 2, 3, 4, 5]],
  ]
) {
  test(`${growth} admits by counts alone, with ${concurrencyPerThread} per thread`, async () => {
    const options = { corePoolSize: 2, maximumPoolSize: 3, queueCapacity: 2 };
    const rig = new Rig({ ...options, growth, concurrencyPerThread });
    assert.equal(fill(rig), sizes);
    assert.equal(rig.pool.activeCount, running.length);
    await rig.settle();
    assert.deepEqual(rig.running, running);
    await rig.end();
    rig.assertStats({ succeeded: running.length + 2, rejected: 1 });
  });
}

test("growth is queue-first with a workQueue, and threads-first without", () => {
  const given = new Rig({ maximumPoolSize: 2, workQueue: new ArrayBlockingQueue(1) });
  assert.equal(fill(given), "1/0 1/1 2/1");
  assert.equal(fill(new Rig({ maximumPoolSize: 2, queueCapacity: 1 })), "1/0 2/0 2/1");
});

test("threads-first uses an idle thread before it starts another", async () => {
  const rig = new Rig({ maximumPoolSize: 4 });
  for (const id of range(0, 3)) {
    rig.submit();
    await rig.finish(id);
  }
  assert.equal(rig.pool.largestPoolSize, 1);
});

test("a result that the pool has not heard of yet still makes room", async () => {
  const rig = new Rig({ workQueue: new SynchronousQueue() });
  rig.submit();
  await rig.settle();
  rig.run(0).finish();
  rig.submit();
  assert.equal(rig.states, "SP");
  await rig.end();
});

test("a thread is free by the time that its task's Future settles", async () => {
  const rig = new Rig({ workQueue: new SynchronousQueue() });
  const active = rig.submit().then(() => rig.pool.activeCount);
  await rig.finish(0);
  assert.equal(await active, 0);
});

test("a task waits for a thread that is loading only if it is that thread's first", async () => {
  const rig = new Rig({ corePoolSize: 2 });
  rig.submitMany(4);
  const thread = rig.threads[1].boot();
  for (let run; (run = thread.claim());) run.finish();
  await rig.clock.turn();
  assert.equal(rig.states, "PSSS");
  await rig.end();
});

test("threads are told their name, their index and whether they are core", () => {
  const rig = new Rig({ maximumPoolSize: 2 });
  rig.submitMany(2);
  assert.deepEqual(rig.threads.map(({ request: { name, index, core } }) => [name, index, core]), [
    ["rig-thread-1", 1, true],
    ["rig-thread-2", 2, false],
  ]);
});

test("enqueue lets tasks in as room is made, first come first served", async () => {
  const rig = new Rig({ queueCapacity: 1 });
  rig.submitMany(2);
  const admitted = [];
  for (const id of [2, 3]) rig.pool.enqueue(task(id)).then(() => admitted.push(id));
  await rig.settle();
  assert.deepEqual(admitted, []);
  await rig.finish(0);
  assert.deepEqual(admitted, [2]);
  await rig.finish(1);
  assert.deepEqual(admitted, [2, 3]);
  await rig.end();
  assert.deepEqual(rig.started, [0, 1, 2, 3]);
});

test("enqueue gives up on its signal, at its queueTimeout and at shutdown", async () => {
  const rig = new Rig({ workQueue: new SynchronousQueue() });
  rig.submit();
  const controller = new AbortController();
  const endings = [{ signal: controller.signal }, { queueTimeout: 10 }, {}].map((options) =>
    rig.pool.enqueue(task("never"), options).catch((error) => error.name)
  );
  controller.abort();
  await rig.advance(10);
  await rig.end();
  assert.deepEqual(await Promise.all(endings), [
    "CancellationError",
    "TimeoutError",
    "RejectedExecutionError",
  ]);
  rig.assertStats({ succeeded: 1, cancelled: 1, failed: 1, rejected: 1 });
});

test("stats count each task once, under the way that it ended", async () => {
  const rig = new Rig({ corePoolSize: 2, queueCapacity: 3 });
  const [, failing, cancelled] = rig.submitMany(5);
  assert.throws(() => rig.submit(), RejectedExecutionError);
  rig.assertStats({ submitted: 6, running: 2, queued: 3, rejected: 1 });
  cancelled.cancel();
  await rig.finish(0);
  rig.run(1).fail(new RangeError("no"));
  await rig.settle();
  await assert.rejects(failing, RangeError);
  rig.futures[3].cancel();
  rig.assertStats({ running: 1, activeCount: 2, succeeded: 1, failed: 1, cancelled: 2 });
  assert.deepEqual([rig.pool.completedTaskCount, rig.pool.taskCount], [2, 4]);
  await rig.end();
});

test("the process is held while a task waits or runs, and not by an idle pool", async () => {
  const rig = new Rig({ maximumPoolSize: 2 });
  rig.submitMany(2);
  await rig.clock.turn();
  assert.equal(rig.clock.holdsProcess, true);
  await rig.finishAll();
  assert.equal(rig.clock.holdsProcess, false);
});
