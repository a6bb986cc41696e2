import assert from "node:assert/strict";
import { callbackify, inspect } from "node:util";
import {
  callable,
  CancellationError,
  ExecutionError,
  Executors,
  FutureTask,
  TimeoutError,
  TimeUnit,
} from "@threadpool/executor";
import { arrivals, newLatch } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { test } from "../support/test.js";
import { failureOf, hold, jobs, MONTH, recordReports, sharedPool as pool } from "./support.js";

const statusOf = ({ state, isDone, isCancelled }) => [state, isDone, isCancelled];

test("a Future is accepted wherever a promise is", async () => {
  const [four, failing] = [pool.submit(jobs.square(2)), pool.submit(jobs.fail("no"))];
  assert(four instanceof FutureTask && four instanceof Promise);
  assert.deepEqual(await Promise.all([four, 5]), [4, 5]);
  assert.equal(await Promise.race([four]), 4);
  assert.equal(await Promise.any([failing, four]), 4);
  assert.equal(await Promise.resolve(four), 4);
  assert.equal(await new Promise((resolve) => resolve(four)), 4);
  assert.deepEqual(await Array.fromAsync([four, four]), [4, 4]);
  const settled = await Promise.allSettled([four, failing]);
  assert.deepEqual(settled.map(({ status }) => status), ["fulfilled", "rejected"]);
  await assert.rejects(failing, RangeError);
  await assert.rejects(() => failing, RangeError);
});

test("util.callbackify accepts a Future", async () => {
  const square = callbackify((n) => pool.submit(jobs.square(n)));
  assert.equal(await new Promise((resolve) => square(2, (_, result) => resolve(result))), 4);
});

test("a Future that was not awaited is refused as an argument, as a promise is", () => {
  for (const pending of [Promise.resolve(4), pool.submit(jobs.square(2))]) {
    assert.throws(() => pool.submit(jobs.echo({ pending })), /TypeError.*\.pending/);
  }
});

test("then, catch and finally chain as a promise's do, and never call back at once", async () => {
  const future = pool.submit(jobs.square(2));
  await future;
  const calls = [];
  const chained = future.finally(() => calls.push("finally"));
  future.then(() => calls.push("then"));
  assert.deepEqual(calls, []);
  assert.equal(await chained, 4);
  assert.deepEqual(calls, ["finally", "then"]);
  assert.equal(await future.then(null).then((n) => pool.submit(jobs.square(n))), 16);
  assert.equal(await pool.submit(jobs.fail("no")).catch(({ message }) => message), "no");
});

test("a Future shows its name and outcome when it is logged", async () => {
  const future = pool.submit(jobs.square(2));
  assert.match(inspect(future), /FutureTask.*square.*PENDING/s);
  await future;
  assert.match(inspect(future), /SUCCESS.*result: 4/s);
});

test("a Future that succeeds gives its result in every way", async () => {
  const future = pool.submit(jobs.square(2));
  assert.deepEqual([future.name, future.priority], ["square", 0]);
  assert.deepEqual(statusOf(future), ["PENDING", false, false]);
  assert.throws(() => future.resultNow(), /PENDING/);
  assert.equal(await future.get(), 4);
  assert.equal(future.cancel(true), false);
  assert.deepEqual(statusOf(future), ["SUCCESS", true, false]);
  assert.equal(future.resultNow(), 4);
  assert.equal(await future.get(0), 4);
  assert.throws(() => future.exceptionNow(), /SUCCESS/);
});

test("await throws what the task threw, and get() wraps it in an ExecutionError", async () => {
  const future = pool.submit(jobs.fail("no"));
  const [thrown, wrapped] = await Promise.all([failureOf(future), failureOf(future.get())]);
  assert(thrown instanceof RangeError && wrapped instanceof ExecutionError);
  assert.equal(wrapped.cause, thrown);
  assert.equal(future.exceptionNow(), thrown);
  assert.deepEqual(statusOf(future), ["FAILED", true, false]);
  assert.throws(() => future.resultNow(), /FAILED/);
});

test("a get() that times out leaves the task alone, and a month is not now", async () => {
  const { future, release } = hold(pool);
  const patient = future.get(30, TimeUnit.DAYS);
  for (const wait of [[-1], [0], [0.01, TimeUnit.SECONDS]]) {
    const error = await failureOf(future.get(...wait));
    assert(error instanceof TimeoutError);
    assert.equal(error.phase, "get");
  }
  release();
  assert.equal(await patient, "held");
});

test("a cancelled task leaves the queue at once, and keeps its callable", async () => {
  const { release } = hold(pool);
  const list = [1];
  const future = pool.submit(jobs.echo(list));
  list.push("after submit");
  const waiting = failureOf(future.get(MONTH));
  assert.equal(pool.queue.size, 1);
  assert.deepEqual([future.cancel(), future.cancel(), pool.queue.size], [true, false, 0]);
  release();
  assert.deepEqual(statusOf(future), ["CANCELLED", true, true]);
  assert(await waiting instanceof CancellationError);
  await assert.rejects(future, CancellationError);
  assert.throws(() => future.exceptionNow(), /CANCELLED/);
  assert.deepEqual(await pool.submit(future.callable), [1]);
});

test("a FutureTask made by hand runs at most once, however it is started", async () => {
  const latch = newLatch();
  const [submitted, executed, run] = [1, 2, 3].map(() => new FutureTask(jobs.arrive(latch)));
  assert.equal(pool.submit(submitted), submitted);
  assert.equal(pool.execute(executed), undefined);
  run.run();
  const startAgain = () => {
    for (const task of [submitted, executed, run]) pool.submit(task).run();
  };
  startAgain();
  await Promise.all([submitted, executed, run]);
  startAgain();
  await pool.submit(() => {});
  assert.equal(arrivals(latch), 3);
});

test("run() runs a task on the calling thread, unless it was cancelled", () => {
  const [task, cancelled] = [1, 2].map(() =>
    new FutureTask(callable(function () {
      return this.threadName;
    }))
  );
  cancelled.cancel();
  task.run();
  cancelled.run();
  assert.equal(task.resultNow(), "main");
  assert.equal(cancelled.threadName, undefined);
});

test("a FutureTask made by hand obeys its options", async () => {
  const task = new FutureTask(jobs.sleepForever(newLatch()), { timeout: 1 });
  await assert.rejects(pool.submit(task), { name: "TimeoutError", phase: "run" });
});

poolTest(
  "a failure from execute() is reported once, and a read or cancelled one never",
  async (own) => {
    const { reports, uncaughtExceptionHandler } = recordReports();
    const pool = own(Executors.newSingleThreadExecutor({ name: "p", uncaughtExceptionHandler }));
    const byHand = new FutureTask(jobs.fail("by hand"));
    pool.execute(jobs.fail("executed"));
    pool.execute(byHand);
    pool.execute(jobs.fail("cancelled"), { signal: AbortSignal.abort() });
    await assert.rejects(pool.submit(jobs.fail("read")));
    await assert.rejects(byHand);
    assert.equal(await pool.submit(jobs.threadName()), "p-thread-1");
    await pool.close();
    assert.deepEqual(
      reports.map(({ error, threadName, task }) => [error.message, threadName, task.name]),
      [["executed", "p-thread-1", "fail"]],
    );
  },
);
