// Futures and pools beside Deno's standard library. `deno task test:std` runs this; it needs JSR.
import { assert, assertEquals, assertRejects, assertStrictEquals } from "@std/assert";
import { abortable, deadline, delay, pooledMap, retry, RetryError } from "@std/async";
import { callable, CancellationError, Executors, taskModule } from "@threadpool/executor";
import { arrivals, arrived, newLatch, open } from "../support/latch.js";

const latched = taskModule(import.meta.resolve("../support/latch.js"));
const jobs = taskModule(import.meta.resolve("./jobs.js"));

Deno.test("deadline gives the result of a Future that is in time", async () => {
  await using pool = Executors.newSingleThreadExecutor();
  assertEquals(await deadline(pool.submit(callable((n) => n * 2, 21)), 60_000), 42);
});

Deno.test("deadline gives up on a late Future, and leaves its task alone", async () => {
  await using pool = Executors.newSingleThreadExecutor();
  const latch = newLatch();
  const future = pool.submit(latched.pass(latch, "late"));
  const error = await assertRejects(() => deadline(future, 1), DOMException);
  assertEquals(error.name, "TimeoutError");
  open(latch);
  assertEquals(await future, "late");
});

Deno.test("retry submits one Callable again until it succeeds", async () => {
  await using pool = Executors.newSingleThreadExecutor();
  const task = jobs.succeedOnAttempt(newLatch(), 3);
  assertEquals(await retry(() => pool.submit(task), { minTimeout: 1 }), 3);
});

Deno.test("retry gives up with the task's own error as the cause", async () => {
  await using pool = Executors.newSingleThreadExecutor();
  const task = jobs.succeedOnAttempt(newLatch(), 3);
  const attempts = () => retry(() => pool.submit(task), { minTimeout: 1, maxAttempts: 2 });
  const { cause } = await assertRejects(attempts, RetryError);
  assert(cause instanceof RangeError);
  assertEquals(cause.message, "Attempt 2 failed");
});

Deno.test("one signal ends both abortable's wait and the task", async () => {
  await using pool = Executors.newSingleThreadExecutor();
  const controller = new AbortController();
  const latch = newLatch();
  const future = pool.submit(jobs.delayUntilInterrupted(latch), { signal: controller.signal });
  const waiting = abortable(future, controller.signal);
  await arrived(latch);
  controller.abort(new Error("Enough"));
  assertStrictEquals(await assertRejects(() => waiting), controller.signal.reason);
  await assertRejects(() => future, CancellationError);
});

Deno.test("abortable ends a loop over a stream, and frees its thread", async () => {
  await using pool = Executors.newSingleThreadExecutor();
  const controller = new AbortController();
  const seen = [];
  const read = async () => {
    for await (const n of abortable(pool.stream(jobs.count()), controller.signal)) {
      if (seen.push(n) === 3) controller.abort(new Error("Enough"));
    }
  };
  await assertRejects(read, Error, "Enough");
  assertEquals(seen.slice(0, 3), [0, 1, 2]);
  assertEquals(await pool.submit(() => "free"), "free");
});

Deno.test("an interrupt ends a task's delay through its signal", async () => {
  await using pool = Executors.newFixedThreadPool(1, { interruptGrace: 60_000 });
  const latch = newLatch();
  const future = pool.submit(jobs.delayUntilInterrupted(latch));
  await arrived(latch);
  pool.shutdownNow();
  assertEquals(await future, "InterruptedError");
});

Deno.test("a delay ends while every thread is busy", async () => {
  await using pool = Executors.newSingleThreadExecutor();
  const latch = newLatch();
  const future = pool.submit(latched.pass(latch, "task"));
  await arrived(latch);
  assertEquals(await Promise.race([future, delay(1).then(() => "delay")]), "delay");
  open(latch);
});

Deno.test("pooledMap keeps its limit and its order over a wider pool", async () => {
  await using pool = Executors.newFixedThreadPool(4);
  const latch = newLatch();
  const items = [1, 2, 3, 4, 5];
  const results = Array.fromAsync(pooledMap(2, items, (n) => pool.submit(latched.pass(latch, n))));
  await arrived(latch, 2);
  assertEquals([arrivals(latch), pool.taskCount], [2, 2]);
  open(latch);
  assertEquals(await results, items);
});
