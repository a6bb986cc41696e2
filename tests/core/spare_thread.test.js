import assert from "node:assert/strict";
import { PriorityBlockingQueue, SynchronousQueue } from "../../mod.ts";
import { STALL_MS } from "../../src/pool/spare_thread.ts";
import { forEachKind, KINDS } from "../support/task_kinds.js";
import { test } from "../support/test.js";
import { range, Rig, task } from "./rig.js";
import { Stack } from "./stack.js";

/** Starts a stream, which waits for a thread if there is none. */
function startStream(rig, id) {
  const stream = rig.pool.stream(task(id), { highWaterMark: 4 });
  stream.next().catch(() => {});
  return stream;
}

/** Has a stream yield more than its reader has room for. */
async function pause(rig, id) {
  await rig.settle();
  for (const value of range(0, 5)) rig.run(id).emit(value);
  await rig.settle();
}

/** Gives a rig all of whose threads are held by paused streams, "a" and "b". */
async function stalledRig(options) {
  const rig = new Rig({ corePoolSize: 2, ...options });
  for (const id of ["a", "b"].slice(0, rig.pool.maximumPoolSize)) {
    startStream(rig, id);
    await pause(rig, id);
  }
  return rig;
}

const QUEUES = {
  "the default queue": () => ({}),
  "a bounded queue": () => ({ queueCapacity: 1 }),
  "a synchronous queue": () => ({ workQueue: new SynchronousQueue() }),
  "a priority queue": () => ({ workQueue: new PriorityBlockingQueue() }),
  "a user's queue": () => ({ workQueue: new Stack(2) }),
};

for (const [name, queue] of Object.entries(QUEUES)) {
  test(`with ${name}, one spare thread runs what waits behind paused streams, but no stream`, async () => {
    const rig = await stalledRig(queue());
    for (const id of ["c", "d"]) startStream(rig, id);
    const admissions = range(0, 5).map((id) => rig.pool.enqueue(task(id)));
    await rig.advance(STALL_MS - 1);
    assert.equal(rig.threads.length, 2);
    await rig.advance(1);
    for (const id of range(0, 5)) await rig.finish(id);
    for (const { future } of await Promise.all(admissions)) assert.equal(future.state, "SUCCESS");
    await rig.advance(20 * STALL_MS);
    assert.deepEqual(rig.started, ["a", "b", 0, 1, 2, 3, 4]);
    assert.equal(rig.threads.length, 3);
    await rig.finishAll();
    await rig.end();
    assert.deepEqual(rig.started.slice(7).sort(), ["c", "d"]);
  });
}

test("a spare thread takes a task of any kind", async () => {
  const rig = await stalledRig();
  await forEachKind(KINDS, async (make) => {
    const { value, options } = make();
    const future = rig.submit(options, value);
    await rig.advance(STALL_MS);
    await rig.finish(rig.futures.length - 1);
    assert.equal(future.threadName, "rig-thread-3");
  });
  await rig.end();
});

test("no spare thread starts while a thread has a plain task, or a stream that may go on", async () => {
  for (const holdOther of [(rig) => rig.pool.execute(task("b")), (rig) => startStream(rig, "b")]) {
    const rig = new Rig({ corePoolSize: 2 });
    startStream(rig, "a");
    await pause(rig, "a");
    holdOther(rig);
    rig.submit();
    await rig.advance(50 * STALL_MS);
    assert.equal(rig.threads.length, 2);
    await rig.end();
  }
});

test("a spare thread starts when the streams pause long after the task has come", async () => {
  const rig = new Rig({ corePoolSize: 2 });
  for (const id of ["a", "b"]) startStream(rig, id);
  rig.submit();
  await rig.advance(50 * STALL_MS);
  for (const id of ["a", "b"]) await pause(rig, id);
  await rig.advance(STALL_MS);
  await rig.finish(0);
  await rig.end();
});

test("a spare thread retires when a stream ends, or when it has been idle for a while", async () => {
  for (const endNeed of [(rig) => rig.finish("a"), (rig) => rig.advance(12 * STALL_MS)]) {
    const rig = await stalledRig();
    rig.submit();
    await rig.advance(STALL_MS);
    await rig.finish(0);
    rig.assertStats({ poolSize: 3, largestPoolSize: 3, maximumPoolSize: 2 });
    await endNeed(rig);
    assert.deepEqual(rig.factory.alive, rig.threads.slice(0, 2));
    rig.assertStats({ poolSize: 2 });
    await rig.end();
  }
});

test("a spare thread that dies or wears out is followed by another", async () => {
  const rig = await stalledRig({ maxTasksPerThread: 2 });
  rig.submitMany(4)[0].catch(() => {});
  await rig.advance(STALL_MS);
  rig.run(0).thread.exit();
  for (const id of [1, 2, 3]) {
    await rig.advance(2 * STALL_MS);
    assert.equal(rig.factory.alive.length, 3);
    await rig.finish(id);
  }
  assert.equal(rig.states, "FSSS");
  await rig.end();
});

test("after shutdown, a spare thread still runs what was queued", async () => {
  const rig = await stalledRig();
  rig.submitMany(2);
  rig.pool.shutdown();
  await rig.advance(STALL_MS);
  for (const id of [0, 1]) await rig.finish(id);
  await rig.end();
});

test("shutdownNow interrupts a spare thread's task, and termination waits for it", async () => {
  const rig = await stalledRig();
  const [, queued] = rig.submitMany(2);
  await rig.advance(STALL_MS);
  assert.deepEqual(rig.pool.shutdownNow(), [queued]);
  for (const id of ["a", "b"]) await rig.finish(id);
  assert.deepEqual([rig.run(0).isInterrupted, rig.pool.state], [true, "STOP"]);
  await rig.end();
});

for (
  const [name, options] of Object.entries({
    "allowSpareThread: false": { allowSpareThread: false },
    "a maximum of 1": { corePoolSize: 1, maximumPoolSize: 1 },
  })
) {
  test(`with ${name}, a stall starts no thread and is reported once`, async () => {
    const rig = await stalledRig(options);
    rig.submitMany(2);
    await rig.advance(100 * STALL_MS);
    assert.equal(rig.threads.length, rig.pool.maximumPoolSize);
    const reports = rig.takeReports();
    assert.equal(reports.length, 1);
    assert.match(reports[0], /^Cannot run "echo": every thread of pool "rig" .*allowSpareThread$/);
    await rig.end();
    assert.equal(rig.states, "SS");
  });
}

test("a pool with a maximum of 1 has a spare thread if it asks for one", async () => {
  const rig = await stalledRig({ corePoolSize: 1, maximumPoolSize: 1, allowSpareThread: true });
  rig.submit();
  await rig.advance(STALL_MS);
  await rig.finish(0);
  await rig.end();
});

test("a stream that is read slowly is no stall to report", async () => {
  const rig = new Rig({ allowSpareThread: false });
  const stream = startStream(rig, "a");
  await pause(rig, "a");
  rig.submit();
  for (const value of range(0, 10)) {
    await rig.advance(5 * STALL_MS);
    await stream.next();
    rig.run("a").emit(value);
  }
  await rig.end();
});

test("a task whose spare thread fails to start gets another", async () => {
  const rig = await stalledRig();
  rig.submit();
  await rig.clock.advance(STALL_MS);
  rig.threads[2].exit();
  await rig.advance(3 * STALL_MS);
  await rig.finish(0);
  assert.deepEqual([rig.states, rig.threads.length], ["S", 4]);
});

test("a stream that waits behind paused streams is reported once, and gets no spare thread", async () => {
  const rig = await stalledRig();
  startStream(rig, "c");
  await rig.advance(90 * STALL_MS);
  assert.deepEqual(rig.reports, []);
  await rig.advance(300 * STALL_MS);
  assert.match(rig.takeReports().join("\n"), /^Cannot run "echo": .* read in step$/);
  assert.equal(rig.threads.length, 2);
});
