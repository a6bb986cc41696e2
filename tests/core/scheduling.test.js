import assert from "node:assert/strict";
import { ScheduledThreadPoolExecutor, TimeUnit } from "../../mod.ts";
import { test } from "../support/test.js";
import { MONTH, Rig, task } from "./rig.js";

const scheduler = (options) => new Rig(options, ScheduledThreadPoolExecutor);

/** Lets the runs of task 0 take these times in turn, and gives the time at which each started. */
async function startsOfRuns(rig, durations, end = (run) => run.finish()) {
  for (const ms of durations) {
    await rig.settle();
    for (let wait = 0; wait < 100 && rig.running.length === 0; wait++) await rig.advance(10);
    await rig.advance(ms);
    assert.deepEqual(rig.running, [0]);
    end(rig.run(0));
  }
  await rig.clock.turn();
  return rig.factory.started.map((run) => run.startedAt);
}

for (const delay of [100, MONTH]) {
  test(`a task with a delay of ${delay} ms starts then, and holds the process meanwhile`, async () => {
    const rig = scheduler();
    const future = rig.pool.schedule(task(0), delay);
    await rig.advance(delay - 1);
    assert.deepEqual([rig.started, future.getDelay(), rig.clock.holdsProcess], [[], 1, true]);
    await rig.advance(1);
    await rig.finish(0);
    assert.deepEqual([future.resultNow(), rig.clock.holdsProcess], [0, false]);
  });
}

test("tasks start by due time, ties in the order given, and a negative delay means now", async () => {
  const rig = scheduler({ corePoolSize: 5 });
  for (const [id, delay] of [3, 1, 2, 1, -5].entries()) {
    rig.pool.schedule(task(id), delay, TimeUnit.SECONDS);
  }
  await rig.advance(3000);
  assert.deepEqual(rig.started, [4, 1, 3, 2, 0]);
  assert.deepEqual(rig.factory.started.map((run) => run.startedAt), [0, 1000, 1000, 2000, 3000]);
});

test("a task that is due a moment before the queue's head does not wait for the head's timer", async () => {
  const rig = scheduler();
  rig.pool.schedule(task(0), 100);
  rig.pool.schedule(task(1), 98);
  await rig.advance(98);
  assert.deepEqual(rig.started, [1]);
});

test("cancelling the last delayed task lets go of the process", async () => {
  const rig = scheduler();
  rig.pool.schedule(task(0), MONTH).cancel();
  await rig.settle();
  assert.equal(rig.clock.holdsProcess, false);
});

test("a delayed task runs in a pool whose threads time out", async () => {
  for (const options of [{ corePoolSize: 0 }, { allowCoreThreadTimeOut: true }]) {
    const rig = scheduler({ keepAliveTime: 10, ...options });
    rig.pool.schedule(task(0), MONTH);
    await rig.advance(MONTH);
    await rig.finish(0);
    await rig.advance(10);
    assert.equal(rig.pool.poolSize, 0);
  }
});

for (
  const [promise, method, how, starts] of [
    ["a fixed rate catches up, with no overlap", "scheduleAtFixedRate", {}, [
      50,
      150,
      400,
      410,
      450,
    ]],
    ["skipMissed drops late runs", "scheduleAtFixedRate", { skipMissed: true }, [
      50,
      150,
      450,
      550,
      650,
    ]],
    ["a fixed delay counts from each end", "scheduleWithFixedDelay", {}, [50, 160, 510, 620, 730]],
  ]
) {
  test(promise, async () => {
    const rig = scheduler({ corePoolSize: 2 });
    rig.pool.prestartAllCoreThreads();
    rig.futures.push(rig.pool[method](task(0), 50, 100, how));
    assert.deepEqual(await startsOfRuns(rig, [10, 250, 10, 10, 10]), starts);
    rig.assertStats({ submitted: 1, queued: 1 });
    assert.equal(rig.pool.completedTaskCount, 5);
    await rig.end();
  });
}

test("a period of a month is a month, and each run gets the arguments as they were", async () => {
  const rig = scheduler();
  const text = "long".repeat(100);
  rig.pool.scheduleAtFixedRate(task(0, text), MONTH, MONTH);
  for (const month of [1, 2, 3]) {
    await rig.advance(MONTH);
    assert.deepEqual([rig.run(0).startedAt, rig.run(0).args], [month * MONTH, [0, text]]);
    await rig.finish(0);
  }
});

test("a failure ends a series, and is reported once", async () => {
  const rig = scheduler();
  const future = rig.pool.scheduleAtFixedRate(task(0), 0, 100);
  await startsOfRuns(rig, [0], (run) => run.fail(new Error("broke")));
  await rig.advance(MONTH);
  assert.deepEqual([future.state, rig.started, rig.takeReports()], ["FAILED", [0], ["broke"]]);
  await rig.end();
});

for (
  const [failure, end] of [
    ["a throw", (run) => run.fail(new Error("broke"))],
    ["a thread's death", (run) => run.thread.exit()],
  ]
) {
  test(`with continueOnError a series outlives ${failure}, and each is reported`, async () => {
    const rig = scheduler();
    rig.futures.push(rig.pool.scheduleAtFixedRate(task(0), 0, 100, { continueOnError: true }));
    assert.deepEqual(await startsOfRuns(rig, [10, 10, 10], end), [0, 100, 200]);
    assert.deepEqual([rig.states, rig.takeReports().length], ["P", 3]);
    await rig.end();
  });
}

test("a timeout is for each run, and ends the series", async () => {
  const rig = scheduler();
  const future = rig.pool.scheduleAtFixedRate(task(0), 0, 100, { timeout: 30 });
  await startsOfRuns(rig, [20, 20, 20]);
  assert.equal(future.state, "PENDING");
  await startsOfRuns(rig, [30]);
  assert.equal(future.exceptionNow().phase, "run");
  assert.equal(rig.takeReports().length, 1);
  await rig.end();
});

for (const [obeys, overrun] of [["stops at once", 0], ["stops late", 10], ["never stops", 50]]) {
  test(`with continueOnError a timeout ends only the run, which ${obeys}`, async () => {
    const rig = scheduler({ interruptGrace: 50 });
    const how = { timeout: 30, continueOnError: true };
    rig.futures.push(rig.pool.scheduleAtFixedRate(task(0), 0, 100, how));
    await rig.advance(30);
    assert.equal(rig.run(0).isInterrupted, true);
    await rig.advance(overrun);
    if (overrun < 50) await rig.finish(0);
    await rig.advance(70 - overrun);
    assert.deepEqual([rig.run(0).startedAt, rig.run(0).isInterrupted], [100, false]);
    await rig.finish(0);
    assert.deepEqual(rig.reports.splice(0).map((error) => error.name), ["TimeoutError"]);
    await rig.end();
  });
}

test("a series that is cancelled during a run does not run again", async () => {
  const rig = scheduler();
  const future = rig.pool.scheduleWithFixedDelay(task(0), 0, 100);
  await rig.settle();
  future.cancel();
  await rig.finish(0);
  await rig.advance(MONTH);
  assert.deepEqual(rig.started, [0]);
  await rig.end();
});

test("shutdown cancels periodic tasks, running or not, and waits a month for a delayed one", async () => {
  const rig = scheduler({ corePoolSize: 2 });
  const { pool } = rig;
  rig.futures.push(
    pool.scheduleAtFixedRate(task(0), 0, 100),
    pool.scheduleAtFixedRate(task(1), 50, 100),
    pool.schedule(task(2), MONTH),
  );
  await rig.settle();
  pool.shutdown();
  assert.deepEqual([rig.states, rig.run(0).isInterrupted], ["CCP", false]);
  await rig.finish(0);
  await rig.advance(MONTH);
  await rig.end();
  assert.deepEqual([rig.states, rig.started], ["CCS", [0, 2]]);
});

test("shutdownNow returns the delayed tasks, earliest first", async () => {
  const rig = scheduler();
  rig.futures.push(rig.pool.schedule(task(0), MONTH), rig.pool.schedule(task(1), 100));
  assert.deepEqual(rig.pool.shutdownNow().map((future) => rig.futures.indexOf(future)), [1, 0]);
  await rig.end();
});

test("a queueTimeout counts from the time that a task is due", async () => {
  const rig = scheduler();
  rig.submit();
  const future = rig.pool.schedule(task(1), 100, { queueTimeout: 20 });
  await rig.advance(119);
  assert.equal(future.state, "PENDING");
  await rig.advance(1);
  assert.equal(future.exceptionNow().phase, "queue");
});
