import assert from "node:assert/strict";
import {
  callable,
  CancellationError,
  Executors,
  RejectedExecutionError,
  TimeoutError,
  TimeUnit,
} from "@threadpool/executor";
import { arrivals, arrived, newLatch, open, until } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { jobs, MONTH, recordReports } from "./support.js";

const scheduler = (own, options) => own(Executors.newSingleThreadScheduledExecutor(options));

poolTest("delayed tasks run in order of their times, and none early", async (own) => {
  const pool = scheduler(own);
  await pool.submit(jobs.square(1));
  const distant = pool.schedule(jobs.countCalls(), 30, TimeUnit.DAYS);
  const start = performance.now();
  const futures = [-5, 0, 10, 50].map((delay) => pool.schedule(jobs.countCalls(), delay));
  assert.deepEqual(await Promise.all(futures), [1, 2, 3, 4]);
  assert(performance.now() - start >= 50);
  assert(futures[3].getDelay() <= 0);
  assert.equal(Math.round(distant.getDelay(TimeUnit.DAYS)), 30);
  assert.deepEqual([...pool.queue].map((task) => task === distant), [true]);
  assert.deepEqual(pool.shutdownNow().map((task) => task === distant), [true]);
  assert(distant.isCancelled);
});

poolTest("shutdown() between runs cancels a series, and lets a delayed task run", async (own) => {
  const pool = scheduler(own);
  const latch = newLatch();
  const series = pool.scheduleAtFixedRate(jobs.arrive(latch), 0, MONTH);
  await until(() => series.getDelay() > TimeUnit.DAYS);
  const delayed = pool.schedule(jobs.square(3), 20);
  pool.shutdown();
  assert(series.isCancelled);
  assert.throws(() => pool.schedule(jobs.square(3), 0), RejectedExecutionError);
  await assert.rejects(series, /CancellationError.*shut down/);
  assert.equal(await pool.awaitTermination(), true);
  assert.deepEqual([delayed.resultNow(), arrivals(latch)], [9, 1]);
});

poolTest("a failure ends a series and is reported, unless it is told to go on", async (own) => {
  const { reports, uncaughtExceptionHandler } = recordReports();
  const pool = scheduler(own, { uncaughtExceptionHandler });
  const [ending, lasting] = [newLatch(), newLatch()];
  const ended = pool.scheduleAtFixedRate(jobs.failOnRun(ending, 3), 0, 5);
  await until(() => reports.length === 1);
  assert.match(reports[0].error.stack, /Run 3/);
  const lasted = pool.scheduleAtFixedRate(jobs.failOnRun(lasting, 2), 0, 5, {
    continueOnError: true,
  });
  await arrived(lasting, 5);
  assert.deepEqual([ended.state, arrivals(ending), lasted.state], ["FAILED", 3, "PENDING"]);
  await pool.close();
  assert.deepEqual(reports.map(({ error }) => error.message), ["Run 3", "Run 2"]);
});

poolTest("runs never overlap, and missed ones are made up or skipped", async (own) => {
  const pool = own(Executors.newScheduledThreadPool(2));
  await pool.ready();
  const period = 20;

  /** Holds the first run for ten periods, and gives when the second is due, from its release. */
  async function dueAfterSlowRun(schedule) {
    const [first, second] = [newLatch(), newLatch()];
    const series = schedule(jobs.passOneThenOther(first, second));
    await arrived(first);
    await assert.rejects(series.get(10 * period), TimeoutError);
    const overlaps = arrivals(second);
    const releasedAt = performance.now();
    open(first);
    await arrived(second);
    const dueAt = series.getDelay() + performance.now();
    series.cancel();
    open(second);
    assert.equal(overlaps, 0);
    return dueAt - releasedAt;
  }

  const rate = (how) => (task) => pool.scheduleAtFixedRate(task, 0, period, how);
  assert(await dueAfterSlowRun(rate()) < 0);
  assert(await dueAfterSlowRun(rate({ skipMissed: true })) >= 0);
  assert(await dueAfterSlowRun((task) => pool.scheduleWithFixedDelay(task, 0, period)) >= period);
});

poolTest("each run of a series gets the arguments as they were scheduled", async (own) => {
  const pool = scheduler(own);
  const [list, lengths, controller] = [[], [], new AbortController()];
  const grow = callable(function (list) {
    this.progress(list.push(0));
  }, list);
  const onProgress = (length) => lengths.push(length) === 3 && controller.abort();
  const series = pool.scheduleWithFixedDelay(grow, 0, 1, { onProgress, signal: controller.signal });
  list.push("too late");
  await assert.rejects(series, CancellationError);
  await pool.close();
  assert.deepEqual(lengths, [1, 1, 1]);
});

poolTest("cancel(true) interrupts the run in progress and ends the series", async (own) => {
  const pool = scheduler(own);
  const latch = newLatch();
  const series = pool.scheduleAtFixedRate(jobs.stepUntilInterrupted(latch), 0, 1);
  await arrived(latch);
  series.cancel(true);
  assert.equal(await pool.schedule(jobs.isInterrupted(), 10), false);
  assert.deepEqual([arrivals(latch), pool.queue.size], [2, 0]);
});
