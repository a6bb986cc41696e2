import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { CancellationError, Executors, TimeoutError } from "@threadpool/executor";
import { arrivals, arrived, newLatch, open, until } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { test } from "../support/test.js";
import { failureOf, hold, jobs, MONTH, range, sharedPool as pool } from "./support.js";

test("cancelling a queued and a running task lets the next one complete", async () => {
  const skipped = newLatch();
  const { future: running, latch } = hold(pool);
  const [queued, next] = [pool.submit(jobs.arrive(skipped)), pool.submit(jobs.isInterrupted())];
  await arrived(latch);
  assert(queued.cancel() && running.cancel(true));
  assert(queued.isCancelled && running.isCancelled);
  assert.equal(await next, false);
  assert.equal(arrivals(skipped), 0);
});

test("synchronous code sees an interrupt, and its finally block runs", async () => {
  const latch = newLatch();
  const future = pool.submit(jobs.stepUntilInterrupted(latch));
  await arrived(latch);
  future.cancel(true);
  await arrived(latch, 2);
  assert.equal(await pool.submit(jobs.isInterrupted()), false);
});

test("cancel() without an interrupt lets a running task end, and starts no other", async () => {
  const [gate, ended, skipped] = range(3).map(newLatch);
  const futures = [
    pool.submit(jobs.passThenArrive(gate, ended)),
    ...range(9).map(() => pool.submit(jobs.arrive(skipped))),
  ];
  await arrived(gate);
  assert(futures.every((future) => future.cancel()));
  open(gate);
  assert.equal(await pool.submit(jobs.square(3)), 9);
  assert.deepEqual([arrivals(ended), arrivals(skipped)], [1, 0]);
});

test("an aborted signal cancels at once, with its reason as the cause", async () => {
  const controller = new AbortController();
  const { signal } = controller;
  const [running, queued] = [hold(pool, { signal }), hold(pool, { signal })];
  await arrived(running.latch);
  controller.abort("enough");
  const late = hold(pool, { signal });
  for (const { future } of [running, queued, late]) assert(future.isCancelled);
  for (const { future } of [running, queued, late]) {
    const error = await failureOf(future);
    assert(error instanceof CancellationError);
    assert.equal(error.cause, "enough");
  }
  assert.equal(await pool.submit(jobs.isInterrupted()), false);
  assert.equal(arrivals(queued.latch) + arrivals(late.latch), 0);
});

test("a signal keeps no listener once its tasks have ended", async () => {
  const { signal } = new AbortController();
  await Promise.all(range(50).map((n) => pool.submit(jobs.square(n), { signal })));
  assert.deepEqual(getEventListeners(signal, "abort"), []);
});

test("timeout fails the Future and interrupts the task", async () => {
  const latch = newLatch();
  const error = await failureOf(pool.submit(jobs.stepUntilInterrupted(latch), { timeout: 20 }));
  assert(error instanceof TimeoutError);
  assert.equal(error.phase, "run");
  assert.equal(await pool.submit(jobs.isInterrupted()), false);
  assert.equal(arrivals(latch), 2);
});

test("queueTimeout counts waiting, timeout does not, and a month is not now", async () => {
  const first = hold(pool, { timeout: MONTH });
  const limited = hold(pool, { timeout: 1 });
  const patient = pool.submit(jobs.square(3), { queueTimeout: MONTH });
  await arrived(first.latch);
  const impatient = hold(pool, { queueTimeout: 20 });
  await assert.rejects(impatient.future, { name: "TimeoutError", phase: "queue" });
  assert.equal(limited.future.state, "PENDING");
  first.release();
  assert.deepEqual([await first.future, await patient], ["held", 9]);
  assert.equal(arrivals(impatient.latch), 0);
});

test("a sleep of a month is not over now", async () => {
  const winner = await pool.submit(jobs.raceSleeps(MONTH, 20));
  assert.equal(winner, 20);
});

poolTest(
  "a task that ignores an interrupt loses its thread, and no other is affected",
  async (own) => {
    const pool = own(Executors.newFixedThreadPool(2, { name: "p", interruptGrace: 10 }));
    const [stuck, gate] = [newLatch(), newLatch()];
    const stubborn = pool.submit(jobs.pass(stuck));
    await arrived(stuck);
    const bystander = pool.submit(jobs.passAndSayIfInterrupted(gate));
    await arrived(gate);
    const next = pool.submit(jobs.threadName());
    stubborn.cancel(true);
    assert.equal(await next, "p-thread-3");
    open(gate);
    assert.equal(await bystander, false);
    // Deno cannot stop a blocked thread, and lists its task until it lets go.
    open(stuck);
    await until(() => pool.runningTasks.length === 0);
  },
);

poolTest("a task keeps its thread for as long as interruptGrace allows", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor({ name: "p", interruptGrace: MONTH }));
  const gate = newLatch();
  const stubborn = pool.submit(jobs.pass(gate));
  await arrived(gate);
  stubborn.cancel(true);
  const next = pool.submit(jobs.threadName());
  await assert.rejects(next.get(50), TimeoutError).finally(() => open(gate));
  assert.equal(await next, "p-thread-1");
});
