import assert from "node:assert/strict";
import {
  ExecutionError,
  ExecutorCompletionService,
  Executors,
  RejectedExecutionError,
  TimeoutError,
  TimeUnit,
} from "@threadpool/executor";
import { newLatch } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { test } from "../support/test.js";
import { failureOf, hold, jobs, sharedPool as pool } from "./support.js";

const endless = () => jobs.sleepForever(newLatch());

test("invokeAll gives every Future, done and in order", async () => {
  const tasks = new Set([jobs.square(2), jobs.fail("no"), () => "bare"]);
  const [four, failed, bare] = await pool.invokeAll(tasks, 30, TimeUnit.DAYS);
  assert.deepEqual([four.resultNow(), failed.exceptionNow().message], [4, "no"]);
  assert.equal(bare.resultNow(), "bare");
  assert.deepEqual(await pool.invokeAll([]), []);
});

test("at its timeout, invokeAll cancels and interrupts the rest", async () => {
  const futures = await pool.invokeAll([endless(), endless()], 10);
  assert.deepEqual(futures.map(({ state }) => state), ["CANCELLED", "CANCELLED"]);
  assert.equal(await pool.submit(jobs.square(3)), 9);
});

test("invokeAny gives the first success, and cancels the rest", async () => {
  const tasks = [jobs.fail("no"), jobs.square(2), endless(), endless()];
  assert.equal(await pool.invokeAny(tasks, 30, TimeUnit.DAYS), 4);
  assert.equal(await pool.submit(jobs.square(3)), 9);
});

test("invokeAny rejects when no task succeeds, or none in time", async () => {
  const error = await failureOf(pool.invokeAny([jobs.fail("first"), jobs.fail("last")]));
  assert(error instanceof ExecutionError);
  assert.equal(error.cause.message, "last");
  await assert.rejects(pool.invokeAny([endless()], 10), TimeoutError);
  assert.equal(await pool.submit(jobs.square(3)), 9);
});

test("a wrong batch throws at the call and runs nothing", () => {
  const { taskCount } = pool;
  assert.throws(() => pool.invokeAny([]), RangeError);
  for (const method of ["invokeAll", "invokeAny"]) {
    assert.throws(() => pool[method](jobs.square(2)), /TypeError.*array/);
    assert.throws(() => pool[method]([jobs.square(2), jobs.square]), /TypeError.*uncalled/);
    assert.throws(() => pool[method]([jobs.square(2)], "1s"), TypeError);
  }
  assert.equal(pool.taskCount, taskCount);
});

poolTest("a batch that does not fit is refused and cancelled whole", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor({ queueCapacity: 1 }));
  await assert.rejects(pool.invokeAll([endless(), endless(), endless()]), RejectedExecutionError);
  assert.equal(await pool.submit(jobs.square(3)), 9);
});

poolTest("a completion service hands back Futures in the order that they settle", async (own) => {
  const service = new ExecutorCompletionService(own(Executors.newFixedThreadPool(2)));
  const [slow, quick, cancelled] = [hold(service), hold(service), hold(service)];
  assert.equal(service.poll(), undefined);
  const takers = [service.take(), service.take()];
  cancelled.future.cancel();
  quick.release();
  const [first, second] = await Promise.all(takers);
  assert(first.future === cancelled.future && second.future === quick.future);
  slow.release();
  await slow.future;
  assert(service.poll() === slow.future && service.poll() === undefined);
  service.submit(jobs.fail("no"));
  assert.equal((await service.take()).future.exceptionNow().message, "no");
});
