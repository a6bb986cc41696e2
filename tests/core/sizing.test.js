import assert from "node:assert/strict";
import { LinkedBlockingQueue, RejectedExecutionError } from "../../mod.ts";
import { test } from "../support/test.js";
import { MONTH, range, Rig, task } from "./rig.js";

/** A pool of core size 1 whose three threads have just become idle. */
async function grown(options) {
  const rig = new Rig({ maximumPoolSize: 3, keepAliveTime: 100, ...options });
  rig.submitMany(3);
  await rig.finishAll();
  return rig;
}

for (const keepAliveTime of [100, MONTH]) {
  test(`threads above the core size end after ${keepAliveTime} ms idle, and no sooner`, async () => {
    const rig = await grown({ keepAliveTime });
    await rig.advance(keepAliveTime - 1);
    assert.equal(rig.pool.poolSize, 3);
    await rig.advance(1);
    assert.equal(rig.factory.alive.length, 1);
    await rig.advance(2 * MONTH);
    assert.equal(rig.pool.poolSize, 1);
    await rig.end();
  });
}

test("a keep-alive of Infinity ends no thread, and one of 0 ends them at once", async () => {
  for (const [keepAliveTime, wait, size] of [[Infinity, MONTH, 3], [0, 0, 1]]) {
    const rig = await grown({ keepAliveTime });
    await rig.advance(wait);
    assert.equal(rig.pool.poolSize, size);
  }
});

test("each thread's keep-alive counts from the end of its own last task", async () => {
  const rig = new Rig({ corePoolSize: 0, maximumPoolSize: 2, keepAliveTime: 100 });
  rig.submitMany(2);
  await rig.finish(0);
  await rig.advance(60);
  await rig.finish(1);
  const sizes = [];
  for (const ms of [39, 1, 59, 1]) {
    await rig.advance(ms);
    sizes.push(rig.pool.poolSize);
  }
  assert.deepEqual(sizes, [2, 1, 1, 0]);
});

test("a trickle of tasks lets the threads that it does not need time out", async () => {
  const rig = await grown();
  for (const id of range(3, 15)) {
    rig.submit();
    await rig.finish(id);
    await rig.advance(10);
  }
  assert.equal(rig.pool.poolSize, 1);
});

test("core threads time out when allowed, and the next task starts a new one", async () => {
  const rig = await grown();
  await rig.advance(100);
  rig.pool.allowCoreThreadTimeOut = true;
  await rig.advance(100);
  assert.equal(rig.pool.poolSize, 0);
  rig.submit();
  await rig.end();
  assert.equal(rig.states, "SSSS");
});

for (const claims of [false, true]) {
  test(`a task that comes as the keep-alive ends runs, ${claims ? "" : "un"}claimed`, async () => {
    const rig = await grown({ corePoolSize: 0 });
    rig.clock.block(100);
    rig.submit();
    if (claims) rig.threads[2].claim();
    await rig.clock.advance(0, () => {});
    await rig.settle();
    assert.deepEqual([rig.running, rig.pool.poolSize], [[3], 1]);
    await rig.end();
  });
}

test("a dismissed thread that has not noticed yet takes no new task", async () => {
  const rig = await grown({ corePoolSize: 0 });
  await rig.clock.advance(100);
  rig.submitMany(5);
  assert.equal(rig.threads[0].claim(), undefined);
  await rig.end();
});

test("a shorter keepAliveTime applies to threads that are already idle", async () => {
  const rig = await grown({ keepAliveTime: MONTH });
  rig.pool.keepAliveTime = 10;
  await rig.advance(10);
  assert.equal(rig.pool.poolSize, 1);
});

test("setting the keep-alive to the value that it has does not keep idle threads", async () => {
  const rig = await grown();
  for (let turn = 0; turn < 4; turn++) {
    await rig.advance(50);
    rig.pool.reconfigure({ keepAliveTime: 100, allowCoreThreadTimeOut: false });
  }
  assert.equal(rig.pool.poolSize, 1);
});

test("raising the core size starts a thread for each queued task, and no more", async () => {
  const rig = new Rig({ maximumPoolSize: 8, workQueue: new LinkedBlockingQueue() });
  rig.submitMany(3);
  rig.pool.corePoolSize = 8;
  assert.equal(rig.pool.poolSize, 3);
  await rig.settle();
  assert.deepEqual(rig.running, [0, 1, 2]);
});

test("raising the maximum starts threads for queued tasks under threads-first only", () => {
  for (const [growth, size] of [["threads-first", 3], ["queue-first", 1]]) {
    const rig = new Rig({ growth });
    rig.submitMany(3);
    rig.pool.maximumPoolSize = 8;
    assert.equal(rig.pool.poolSize, size);
  }
});

test("lowering the core size ends idle threads only after the keep-alive", async () => {
  const rig = await grown({ corePoolSize: 3 });
  await rig.advance(MONTH);
  rig.pool.corePoolSize = 1;
  await rig.advance(99);
  assert.equal(rig.pool.poolSize, 3);
  await rig.advance(1);
  assert.equal(rig.pool.poolSize, 1);
});

test("after the maximum is lowered, a surplus thread cannot run ahead into the queue", async () => {
  const rig = new Rig({ maximumPoolSize: 2 });
  rig.submitMany(4);
  await rig.settle();
  rig.pool.maximumPoolSize = 1;
  const { thread } = rig.run(0);
  rig.run(0).finish();
  assert.equal(thread.claim(), undefined);
  await rig.settle();
  assert.deepEqual([rig.running, rig.queued, rig.pool.poolSize], [[1], [2, 3], 1]);
  await rig.end();
});

test("a reconfigure with one wrong value changes nothing", () => {
  const { pool } = new Rig({ queueCapacity: 5 });
  const options = { maximumPoolSize: 2, queueCapacity: 9, corePoolSize: 3 };
  assert.throws(() => pool.reconfigure(options), RangeError);
  assert.deepEqual([pool.maximumPoolSize, pool.queue.remainingCapacity], [1, 5]);
});

test("a queueCapacity below the queue's length drops nothing, and refuses until there is room", async () => {
  const rig = new Rig();
  rig.submitMany(4);
  rig.pool.reconfigure({ queueCapacity: 2 });
  await rig.finish(0);
  assert.throws(() => rig.submit(), RejectedExecutionError);
  await rig.finish(1);
  rig.submit();
  await rig.end();
  assert.equal(rig.states, "SSSSS");
});

for (const change of [{ queueCapacity: 2 }, { maximumPoolSize: 2 }]) {
  test(`raising ${Object.keys(change)} lets in a task that waits in enqueue`, () => {
    const rig = new Rig({ queueCapacity: 1 });
    rig.submitMany(2);
    rig.pool.enqueue(task(2));
    rig.pool.reconfigure(change);
    rig.assertStats({ submitted: 3, rejected: 0 });
  });
}

test("no thread runs more than maxTasksPerThread, even far ahead of the pool", async () => {
  const rig = new Rig({ maxTasksPerThread: 2 });
  rig.submitMany(5);
  await rig.end();
  const indexes = rig.factory.started.map((run) => run.thread.request.index);
  assert.deepEqual([rig.started, indexes], [range(0, 5), [1, 1, 2, 2, 3]]);
});

test("ready waits for every core thread", async () => {
  const rig = new Rig({ corePoolSize: 2 });
  let isReady = false;
  rig.pool.ready().then(() => isReady = true);
  for (const thread of rig.threads) {
    assert.equal(isReady, false);
    thread.boot();
    await rig.clock.turn();
  }
  assert.equal(isReady, true);
  await rig.end();
});

test("a task that a thread claimed just before the maximum was lowered counts as active", async () => {
  const rig = new Rig({ maximumPoolSize: 2 });
  rig.submitMany(3);
  await rig.settle();
  rig.run(0).finish();
  rig.threads[0].claim();
  rig.pool.maximumPoolSize = 1;
  await rig.settle();
  assert.deepEqual([rig.running, rig.queued, rig.pool.activeCount], [[1, 2], [], 2]);
  await rig.end();
});
