import assert from "node:assert/strict";
import { FutureTask, ThreadPoolExecutor } from "../../mod.ts";
import { test } from "../support/test.js";
import { range, Rig, task } from "./rig.js";

/** A rig whose pool has these hooks. Each is given the rig, and ids in place of Futures. */
function hooked({ before, after, terminated }, options) {
  class Pool extends ThreadPoolExecutor {}
  const ids = new Map();
  // The first hook is called before `submit` has returned the Future.
  const idOf = (future) => {
    if (!ids.has(future)) ids.set(future, future.callable?.args[0] ?? rig.futures.indexOf(future));
    return ids.get(future);
  };
  const { prototype } = Pool;
  if (before) prototype.beforeExecute = (name, future) => before(rig, idOf(future), future, name);
  if (after) prototype.afterExecute = (future, error) => after(rig, idOf(future), error);
  if (terminated) prototype.terminated = () => terminated(rig);
  const rig = new Rig(options, Pool);
  return rig;
}

function fail(message) {
  throw new Error(message);
}

const failures = { throws: fail, rejects: (message) => Promise.reject(new Error(message)) };

test("the hooks bracket each task, name its thread and give its error", async () => {
  const log = [];
  const rig = hooked({
    before: (_, id, __, name) => log.push(`before ${id} ${name}`),
    after: (_, id, error) => log.push(`after ${id} ${error?.name}`),
    terminated: ({ pool }) => log.push(pool.state),
  });
  const [, failing, running, queued] = rig.submitMany(4);
  queued.cancel();
  await rig.finish(0);
  rig.run(1).fail(new RangeError());
  await rig.settle();
  await assert.rejects(failing, RangeError);
  running.cancel();
  await rig.end();
  assert.deepEqual(log, [
    "before 0 rig-thread-1",
    "after 0 undefined",
    "before 1 rig-thread-1",
    "after 1 RangeError",
    "before 2 rig-thread-1",
    "after 2 CancellationError",
    "TIDYING",
  ]);
});

test("a task runs on the thread that beforeExecute named, once its promise has resolved", async () => {
  const waits = [];
  const rig = hooked({
    before: (_, id, __, name) => new Promise((resolve) => waits[id] = { name, resolve }),
  }, { corePoolSize: 2 });
  rig.submitMany(2);
  await rig.settle();
  assert.deepEqual(rig.started, []);
  for (const id of [1, 0]) {
    waits[id].resolve();
    await rig.settle();
    assert.equal(rig.run(id).thread.name, waits[id].name);
  }
  assert.deepEqual(rig.started, [1, 0]);
  await rig.end();
});

for (const [fails, failWith] of Object.entries(failures)) {
  test(`a beforeExecute that ${fails} fails that task, which never runs`, async () => {
    const rig = hooked({ before: (_, id) => id % 2 === 0 && failWith("vetoed") });
    rig.submitMany(4);
    await rig.end();
    assert.deepEqual([rig.states, rig.started], ["FSFS", [1, 3]]);
    for (const id of [0, 2]) assert.equal(rig.futures[id].exceptionNow().message, "vetoed");
  });

  test(`an afterExecute or terminated that ${fails} is reported, and changes nothing`, async () => {
    const rig = hooked({ after: () => failWith("after"), terminated: () => failWith("end") });
    rig.submitMany(2);
    rig.pool.shutdown();
    await rig.finishAll();
    assert.deepEqual(rig.takeReports(), ["after", "after", "end"]);
    await rig.end();
    assert.equal(rig.states, "SS");
  });
}

for (const [does, veto] of [["fails", () => fail("no")], ["cancels", (f) => f.cancel()]]) {
  test(`a beforeExecute that ${does} each task of a long queue does not overflow the stack`, async () => {
    const rig = hooked({ before: (_, id, future) => id > 0 && veto(future) });
    for (const future of rig.submitMany(10_000)) future.catch(() => {});
    await rig.end();
    assert.deepEqual(rig.started, [0]);
    assert.equal(new Set(rig.states.slice(1)).size, 1);
  });
}

test("a task that is cancelled while beforeExecute waits never runs, and frees its thread", async () => {
  let proceed;
  const rig = hooked({ before: (_, id) => id === 0 && new Promise((go) => proceed = go) });
  rig.submitMany(2)[0].cancel();
  await rig.finish(1);
  proceed();
  await rig.end();
  assert.deepEqual(rig.started, [1]);
});

test("a task whose thread dies while beforeExecute waits runs once, on another", async () => {
  const waits = [];
  const rig = hooked({ before: () => new Promise((resolve) => waits.push(resolve)) });
  rig.submit();
  await rig.settle();
  rig.threads[0].exit();
  await rig.settle();
  for (const proceed of waits) proceed();
  await rig.settle();
  assert.equal(rig.run(0).thread, rig.threads[1]);
  rig.takeReports();
  await rig.end();
  assert.deepEqual(rig.started, [0]);
});

test("shutdownNow does not wait for a beforeExecute that never settles", async () => {
  const rig = hooked({ before: () => new Promise(() => {}) }, { interruptGrace: 100 });
  rig.submit();
  rig.pool.shutdownNow();
  await rig.advance(100);
  await rig.end();
  assert.equal(rig.states, "C");
});

for (const hook of ["before", "after"]) {
  /** Task 1 of four makes its hook call back into the pool. */
  const reentered = async (act) => {
    const rig = hooked({ [hook]: (rig, id) => void (id === 1 && act(rig)) });
    rig.submitMany(4);
    // The pool hears of each result before its thread looks for the next task.
    for (await rig.settle(); rig.running.length > 0; await rig.settle()) {
      rig.factory.runs[0].finish();
      await rig.clock.turn();
    }
    await rig.end();
    return rig;
  };

  test(`a task that ${hook}Execute submits goes behind those that wait`, async () => {
    assert.deepEqual((await reentered((rig) => rig.submit())).started, range(0, 5));
  });

  test(`${hook}Execute can cancel the next task`, async () => {
    assert.deepEqual((await reentered((rig) => rig.futures[2].cancel())).started, [0, 1, 3]);
  });

  test(`${hook}Execute can call shutdown`, async () => {
    assert.equal((await reentered((rig) => rig.pool.shutdown())).states, "SSSS");
  });

  test(`${hook}Execute can call shutdownNow`, async () => {
    assert.equal((await reentered((rig) => rig.pool.shutdownNow())).states, "SSCC");
  });

  test(`${hook}Execute can resize the pool`, async () => {
    const rig = await reentered((rig) => rig.pool.maximumPoolSize = 2);
    assert.deepEqual([rig.states, rig.pool.largestPoolSize], ["SSSS", 2]);
  });

  test(`${hook}Execute sees counts that add up`, async () => {
    await reentered((rig) => rig.assertStats({ submitted: 4, queued: 2 }));
  });
}

test("terminated is called once, after the last afterExecute, even if it shuts down again", async () => {
  const log = [];
  const rig = hooked({
    after: ({ pool }) => log.push("after") && pool.shutdownNow(),
    terminated: ({ pool }) => log.push("terminated") && pool.shutdownNow(),
  });
  rig.submit();
  await rig.end();
  assert.deepEqual(log, ["after", "terminated"]);
});

test("onProgress can cancel its own task, and then hears no more", async () => {
  const rig = new Rig();
  const seen = [];
  const future = rig.submit({ onProgress: (value) => seen.push(value) && future.cancel(true) });
  await rig.settle();
  rig.run(0).progress("first");
  rig.run(0).progress("second");
  await rig.end();
  assert.deepEqual([seen, rig.states], [["first"], "C"]);
});

test("a task that a hook cancels in the middle of its own submit never runs", async () => {
  const late = new FutureTask(task("late"));
  const rig = hooked({ after: () => late.cancel() }, { queueCapacity: 1 });
  rig.submitMany(2);
  await rig.settle();
  rig.run(0).finish();
  rig.pool.submit(late);
  assert.equal(late.isCancelled, true);
  await rig.end();
  assert.deepEqual(rig.started, [0, 1]);
});
