import assert from "node:assert/strict";
import {
  AbortPolicy,
  callable,
  CallerRunsPolicy,
  DiscardOldestPolicy,
  DiscardPolicy,
  Executors,
  RejectedExecutionError,
  SynchronousQueue,
} from "@threadpool/executor";
import { arrivals, newLatch } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { hold, jobs, range, recordReports, sharedPool } from "./support.js";

/** Makes a pool whose one thread is held and whose one place in the queue is taken. */
function fullPool(own, rejectedExecutionHandler, options) {
  const pool = own(
    Executors.newSingleThreadExecutor({ queueCapacity: 1, rejectedExecutionHandler, ...options }),
  );
  const { release } = hold(pool);
  const latch = newLatch();
  return { pool, release, latch, queued: pool.submit(jobs.arrive(latch)) };
}

poolTest("one thread and a queue of two accept three tasks in a tick", async (own) => {
  let refused = 0;
  const rejectedExecutionHandler = () => refused++;
  const pool = own(Executors.newFixedThreadPool(1, { queueCapacity: 2, rejectedExecutionHandler }));
  await pool.submit(jobs.square(1));
  const room = range(10).map(() => hold(pool) && pool.queue.remainingCapacity);
  assert.deepEqual(room, [2, 1, 0, 0, 0, 0, 0, 0, 0, 0]);
  assert.equal(refused, 7);
});

poolTest("by default a full pool throws at once and says what to do", async (own) => {
  const { pool, release, queued } = fullPool(own);
  assert(pool.rejectedExecutionHandler instanceof AbortPolicy);
  assert.throws(() => pool.submit(jobs.square(1)), RejectedExecutionError);
  assert.throws(() => pool.execute(jobs.square(1)), /"square".*full.*enqueue\(\)/);
  release();
  await queued;
  assert.equal(await pool.submit(jobs.square(2)), 4);
});

poolTest("DiscardPolicy cancels the new task at once, and says so", async (own) => {
  const { pool, release, latch } = fullPool(own, new DiscardPolicy());
  const dropped = pool.submit(jobs.arrive(latch));
  assert(dropped.isCancelled);
  await assert.rejects(dropped, /CancellationError.*full.*discarded/);
  release();
  await pool.close();
  assert.equal(arrivals(latch), 1);
});

poolTest("DiscardOldestPolicy cancels the oldest task at once, and says so", async (own) => {
  const { pool, release, latch, queued } = fullPool(own, new DiscardOldestPolicy());
  const newest = pool.submit(jobs.square(3));
  assert(queued.isCancelled);
  await assert.rejects(queued, /CancellationError.*oldest.*discarded/);
  release();
  assert.equal(await newest, 9);
  assert.equal(arrivals(latch), 0);
});

poolTest("with nothing to discard, DiscardOldestPolicy cancels the new task", (own) => {
  const rejectedExecutionHandler = new DiscardOldestPolicy();
  const workQueue = new SynchronousQueue();
  const pool = own(Executors.newSingleThreadExecutor({ workQueue, rejectedExecutionHandler }));
  const { future } = hold(pool);
  assert.deepEqual([pool.submit(jobs.square(3)).state, future.state], ["CANCELLED", "PENDING"]);
});

poolTest(
  "CallerRunsPolicy runs the task on the caller, on a copy of its arguments",
  async (own) => {
    const { pool } = fullPool(own, new CallerRunsPolicy());
    const list = [];
    const future = pool.submit(callable(function (list) {
      list.push(this.threadName);
      return list;
    }, list));
    assert.deepEqual([future.resultNow(), list], [["main"], []]);
    assert.equal(await pool.submit(jobs.threadName()), "main");
    assert.equal(pool.submit(jobs.square(3)).resultNow(), 9);
    assert(pool.submit(jobs.fail("no")).exceptionNow() instanceof RangeError);
    assert.throws(() => pool.submit(jobs.echo({ fn() {} })), /\.fn/);
    const limited = pool.submit(jobs.sleepForever(newLatch()), { timeout: 1 });
    await assert.rejects(limited, { name: "TimeoutError", phase: "run" });
  },
);

poolTest("a user's handler decides what becomes of the task", async (own) => {
  const { reports, uncaughtExceptionHandler } = recordReports();
  const { pool, release, queued } = fullPool(own, undefined, { uncaughtExceptionHandler });
  const submitWith = (handler) => {
    pool.rejectedExecutionHandler = handler;
    return pool.submit(jobs.square(3));
  };

  const object = {
    rejectedExecution(...given) {
      this.given = given;
    },
  };
  const ignored = submitWith(object);
  assert(ignored.isCancelled && object.given[0] === ignored && object.given[1] === pool);

  const mistake = new Error("mine");
  assert.throws(() => submitWith(() => assert.fail(mistake)), (error) => error === mistake);
  assert.equal(await submitWith((task) => sharedPool.execute(task)), 9);
  assert.equal(await submitWith((task) => sharedPool.submit(task)), 9);

  const dawdled = submitWith(() => Promise.resolve());
  assert.equal(dawdled.state, "PENDING");
  await assert.rejects(dawdled, { name: "CancellationError" });
  await assert.rejects(submitWith(() => Promise.reject(mistake)), { cause: mistake });
  assert.deepEqual(reports.map(({ error }) => error), [mistake]);

  const waited = submitWith((task, executor) => executor.enqueue(task));
  const retried = submitWith((task, executor) =>
    queued.then(() => waited).then(() => executor.execute(task))
  );
  release();
  assert.deepEqual([await waited, await retried], [9, 9]);
});

for (const Policy of [AbortPolicy, DiscardPolicy, DiscardOldestPolicy, CallerRunsPolicy]) {
  poolTest(
    `around shutdown, each task runs or is visibly refused by ${Policy.name}`,
    async (own) => {
      const pool = own(
        Executors.newSingleThreadExecutor({ rejectedExecutionHandler: new Policy() }),
      );
      const latch = newLatch();
      const attempt = () => Promise.try(() => pool.submit(jobs.arrive(latch))).catch(String);
      const outcomes = [attempt()];
      await null;
      outcomes.push(attempt());
      pool.shutdown();
      outcomes.push(attempt());
      await pool.awaitTermination();
      outcomes.push(attempt());

      const [first, second, ...refused] = await Promise.all(outcomes);
      assert.deepEqual([first, second, arrivals(latch)], [0, 1, 2]);
      const name = Policy === AbortPolicy ? "RejectedExecutionError" : "CancellationError";
      for (const refusal of refused) assert.match(refusal, new RegExp(`^${name}.*shut down`));
    },
  );
}
