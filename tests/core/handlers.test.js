import assert from "node:assert/strict";
import {
  CallerRunsPolicy,
  DiscardOldestPolicy,
  SynchronousQueue,
  ThreadPoolExecutor,
} from "../../mod.ts";
import { test } from "../support/test.js";
import { Rig } from "./rig.js";

/** A pool that is running task 0, and has task 1 in a queue of one. */
async function full(rejectedExecutionHandler) {
  const rig = new Rig({ queueCapacity: 1, rejectedExecutionHandler });
  rig.submitMany(2);
  await rig.settle();
  return rig;
}

const after = (clock, ms) => new Promise((resolve) => clock.setTimer(resolve, ms, true));

test("a handler gets the task and the pool, and a task that it leaves is cancelled", async () => {
  let given;
  const rig = await full((...args) => void (given = args));
  const future = rig.submit();
  assert(given[0] === future && given[1] === rig.pool);
  await assert.rejects(future, { name: "CancellationError", message: /was full/ });
  await rig.end();
  rig.assertStats({ submitted: 3, rejected: 1, cancelled: 0 });
});

test("submit throws what a handler throws, and the task is cancelled with that cause", async () => {
  let refused;
  const cause = new Error("busy");
  const rig = await full((task) => {
    refused = task;
    throw cause;
  });
  assert.throws(() => rig.submit(), cause);
  await assert.rejects(refused, { name: "CancellationError", cause });
  await rig.end();
});

test("a task stays pending until an async handler is done with it", async () => {
  const rig = await full(() => after(rig.clock, 10));
  rig.submit();
  await rig.advance(9);
  assert.equal(rig.states, "PPP");
  await rig.advance(1);
  assert.equal(rig.states, "PPC");
});

test("an async handler that rejects cancels the task, and is reported", async () => {
  const cause = new Error("busy");
  const rig = await full(() => Promise.reject(cause));
  await assert.rejects(rig.submit(), { name: "CancellationError", cause });
  assert.deepEqual(rig.takeReports(), ["busy"]);
  await rig.end();
});

test("a handler can retry until there is room, with the arguments as they were", async () => {
  let tries = 0;
  const rig = await full(async (task, pool) => {
    tries++;
    await after(rig.clock, 10);
    pool.execute(task);
  });
  const list = ["as submitted"];
  rig.submit(undefined, list);
  list.pop();
  await rig.advance(25);
  await rig.finish(0);
  await rig.advance(5);
  await rig.end();
  assert.deepEqual([rig.states, tries], ["SSS", 3]);
  assert.deepEqual(rig.factory.started[2].args, [2, ["as submitted"]]);
});

test("a task that is cancelled while its handler waits is not run by the retry", async () => {
  const rig = await full((task, pool) => after(rig.clock, 10).then(() => pool.execute(task)));
  rig.submit().cancel();
  await rig.finishAll();
  await rig.advance(10);
  await rig.end();
  assert.deepEqual(rig.started, [0, 1]);
});

test("a handler can wait for room with enqueue", async () => {
  const rig = await full((task, pool) => pool.enqueue(task));
  rig.submitMany(2);
  await rig.finishAll();
  await rig.end();
  rig.assertStats({ submitted: 4, succeeded: 4 });
});

test("a handler can grow the pool and submit again", async () => {
  const rig = await full((task, pool) => {
    pool.maximumPoolSize++;
    pool.execute(task);
  });
  rig.submit();
  await rig.end();
  rig.assertStats({ submitted: 3, succeeded: 3, largestPoolSize: 2 });
});

for (
  const [when, call] of [["at once", (act) => act()], [
    "later",
    (act) => Promise.resolve().then(act),
  ]]
) {
  test(`a task handed to another pool ${when} runs and is cancelled there`, async () => {
    const rig = await full((task) => call(() => other.pool.execute(task)));
    const other = new Rig({}, ThreadPoolExecutor, rig.clock);
    const [runs, cancelled] = rig.submitMany(2);
    await other.settle();
    cancelled.cancel();
    await other.finish(2);
    assert.equal(runs.resultNow(), 2);
    rig.assertStats({ submitted: 4, rejected: 2, succeeded: 0 });
    other.assertStats({ submitted: 2, succeeded: 1, cancelled: 1 });
  });
}

test("a task that the other pool refuses too is counted by both, and cancelled", async () => {
  const other = await full();
  const rig = await full((task) => other.pool.execute(task));
  assert.throws(() => rig.submit(), { name: "RejectedExecutionError" });
  for (const each of [rig, other]) {
    await each.end();
    each.assertStats({ submitted: 3, rejected: 1 });
  }
});

test("a handler can call shutdownNow", async () => {
  const rig = await full((_, pool) => void pool.shutdownNow());
  rig.submit();
  await rig.end();
  assert.equal(rig.states, "SCC");
});

test("CallerRunsPolicy has run the task when submit returns", async () => {
  const rig = await full(new CallerRunsPolicy());
  assert.equal(rig.submit().resultNow(), 2);
  await rig.end();
  assert.deepEqual(rig.started, [0, 1]);
});

test("DiscardOldestPolicy discards nothing if a thread has just taken the oldest", async () => {
  const rig = await full(new DiscardOldestPolicy());
  rig.run(0).finish();
  rig.threads[0].claim();
  rig.submit();
  await rig.end();
  assert.equal(rig.states, "SSS");
});

test("DiscardOldestPolicy cancels the new task when there is nothing to discard", () => {
  const rejectedExecutionHandler = new DiscardOldestPolicy();
  const rig = new Rig({ workQueue: new SynchronousQueue(), rejectedExecutionHandler });
  rig.submitMany(2);
  assert.equal(rig.states, "PC");
});

test("run() takes a waiting task out of the queue, unless a thread has claimed it", async () => {
  const rig = new Rig();
  const [, claimed, waiting] = rig.submitMany(3);
  await rig.settle();
  rig.run(0).finish();
  rig.threads[0].claim();
  claimed.run();
  waiting.run();
  assert.equal(rig.states.slice(1), "PS");
  await rig.end();
  assert.deepEqual(rig.started, [0, 1]);
});
