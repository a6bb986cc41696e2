import assert from "node:assert/strict";
import {
  CancellationError,
  Executors,
  InterruptedError,
  ThreadDeathError,
  ThreadPoolExecutor,
  TimeoutError,
  TimeUnit,
} from "@threadpool/executor";
import { arrivals, arrived, newLatch, open, until } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { hold, jobs, MONTH, range, recordReports, sharedPool } from "./support.js";

const statusOf = ({ state, isShutdown, isTerminated }) => [state, isShutdown, isTerminated];

poolTest("shutdown() lets queued tasks finish, and then the pool terminates", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  const { release } = hold(pool);
  const queued = pool.submit(jobs.square(3));
  assert.deepEqual(statusOf(pool), ["RUNNING", false, false]);
  pool.shutdown();
  const patient = pool.awaitTermination(30, TimeUnit.DAYS);
  assert.deepEqual([await pool.awaitTermination(-1), await pool.awaitTermination(10)], [
    false,
    false,
  ]);
  assert.deepEqual(statusOf(pool), ["SHUTDOWN", true, false]);
  release();
  assert.equal(await patient, true);
  assert.deepEqual(statusOf(pool), ["TERMINATED", true, true]);
  assert.deepEqual([queued.resultNow(), pool.poolSize, pool.prestartCoreThread()], [9, 0, false]);
});

poolTest("shutdownNow() hands back the queue, and every Future and waiter settles", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  const { future: running, latch } = hold(pool);
  const queued = range(5).map((n) => pool.submit(jobs.echo(n)));
  const waiter = pool.awaitTermination();
  await arrived(latch);
  const returned = pool.shutdownNow();
  assert.equal(pool.state, "STOP");
  assert.deepEqual(returned.map((task) => queued.indexOf(task)), range(5));
  assert.equal(await waiter, true);
  await assert.rejects(running, InterruptedError);
  for (const future of queued) await assert.rejects(future, CancellationError);
  const elsewhere = returned.map((task) => sharedPool.submit(task.callable));
  assert.deepEqual(await Promise.all(elsewhere), range(5));
});

poolTest("after shutdownNow() a running task's Future gets what it returns", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor({ interruptGrace: MONTH }));
  const gate = newLatch();
  const future = pool.submit(jobs.returnOnceInterrupted(gate, true));
  await arrived(gate);
  pool.shutdownNow();
  assert.equal(await future, true);
});

poolTest("at its timeout, close() fails even a task that ignores interrupts", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor({ interruptGrace: 10 }));
  const latch = newLatch();
  const [stubborn, queued] = [pool.submit(jobs.pass(latch)), pool.submit(jobs.echo(1))];
  await arrived(latch);
  const closed = pool.close({ timeout: 10 });
  await assert.rejects(stubborn, ThreadDeathError);
  // Deno cannot stop a blocked thread.
  open(latch);
  await closed;
  assert(pool.isTerminated && queued.isCancelled);
});

poolTest(
  "disposal waits for the tasks, and a close() timeout of a month is not now",
  async (own) => {
    const pool = own(Executors.newSingleThreadExecutor());
    const { future, release } = hold(pool);
    const closed = [pool.close({ timeout: MONTH }), pool[Symbol.asyncDispose]()];
    await assert.rejects(future.get(20), TimeoutError);
    release();
    await Promise.race(closed);
    assert.deepEqual([future.resultNow(), pool.state], ["held", "TERMINATED"]);
  },
);

function subclassed(hooks, options) {
  class Hooked extends ThreadPoolExecutor {}
  Object.assign(Hooked.prototype, hooks);
  return new Hooked({ name: "p", corePoolSize: 1, ...options });
}

poolTest("hooks surround each task, and terminated() runs once while TIDYING", async (own) => {
  const calls = [];
  const pool = own(subclassed({
    beforeExecute: (threadName, task) => void calls.push(`before ${task.name} on ${threadName}`),
    afterExecute: (task, error) => void calls.push(`after ${task.name}: ${error}`),
    async terminated() {
      await null;
      calls.push(this.state);
    },
  }));
  pool.submit(jobs.square(1));
  await assert.rejects(pool.submit(jobs.fail("no")));
  await pool.close();
  await pool.close();
  assert.deepEqual(calls, [
    "before square on p-thread-1",
    "after square: undefined",
    "before fail on p-thread-1",
    "after fail: RangeError: no",
    "TIDYING",
  ]);
});

poolTest("a task starts only after the promise of beforeExecute has settled", async (own) => {
  const permits = [];
  const beforeExecute = () => new Promise((resolve) => permits.push(resolve));
  const pool = own(subclassed({ beforeExecute }));
  await pool.ready();
  const latch = newLatch();
  const future = pool.submit(jobs.arrive(latch));
  await until(() => permits.length === 1);
  await assert.rejects(future.get(50), TimeoutError);
  const early = arrivals(latch);
  permits[0]();
  assert.deepEqual([early, await future], [0, 0]);
});

poolTest("hooks that throw are never silent, and the pool goes on", async (own) => {
  const { reports, uncaughtExceptionHandler } = recordReports();
  const pool = own(subclassed({
    beforeExecute: (_, task) => assert.notEqual(task.name, "arrive", new Error("before")),
    afterExecute: (task) => assert.notEqual(task.name, "square", new Error("after")),
    terminated: () => Promise.reject(new Error("terminated")),
  }, { uncaughtExceptionHandler }));
  const latch = newLatch();
  await assert.rejects(pool.submit(jobs.arrive(latch)), { message: "before" });
  assert.equal(await pool.submit(jobs.square(3)), 9);
  await pool.close();
  assert.equal(arrivals(latch), 0);
  assert.deepEqual(reports.map(({ error }) => error.message), ["after", "terminated"]);
});
