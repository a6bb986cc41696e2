import assert from "node:assert/strict";
import { availableParallelism } from "node:os";
import {
  BunThreadFactory,
  DenoThreadFactory,
  Executors,
  InterruptedError,
  NodeThreadFactory,
  RejectedExecutionError,
  ScheduledThreadPoolExecutor,
  ThreadPoolExecutor,
  TimeUnit,
} from "@threadpool/executor";
import { arrived, until } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { onlyThreads, runtime, test } from "../support/test.js";
import { hold, jobs } from "./support.js";

const processors = availableParallelism();
const shapeOf = (pool) => [pool.corePoolSize, pool.maximumPoolSize, pool.queue.remainingCapacity];

test("a pool has its documented defaults, and no thread before its first task", () => {
  const pool = new ThreadPoolExecutor();
  assert.match(pool.name, /^pool-\d+$/);
  assert.notEqual(new ThreadPoolExecutor().name, pool.name);
  assert.deepEqual(shapeOf(pool), [processors, processors, 5_000_000]);
  assert.deepEqual([pool.keepAliveTime, pool.allowCoreThreadTimeOut, pool.poolSize], [
    60_000,
    false,
    0,
  ]);
  assert.equal(new ThreadPoolExecutor({ maximumPoolSize: 1 }).corePoolSize, 1);
  assert.equal(new ThreadPoolExecutor({ corePoolSize: 0 }).maximumPoolSize, 1);
});

test("each factory method makes a pool of its documented shape", () => {
  assert.deepEqual(shapeOf(Executors.newFixedThreadPool(3, { queueCapacity: 7 })), [3, 3, 7]);
  assert.deepEqual(shapeOf(Executors.newSingleThreadExecutor()), [1, 1, 5_000_000]);
  assert.deepEqual(shapeOf(Executors.newCachedThreadPool()), [0, 256, 0]);
  assert.deepEqual(shapeOf(Executors.newCachedThreadPool({ maximumPoolSize: 3 })), [0, 3, 0]);
  const scheduled = [
    Executors.newScheduledThreadPool(3),
    Executors.newSingleThreadScheduledExecutor(),
  ];
  assert(scheduled.every((pool) => pool instanceof ScheduledThreadPoolExecutor));
  assert.deepEqual(scheduled.map((pool) => pool.corePoolSize), [3, 1]);
});

test("recommendedPoolSize follows the number of processors", () => {
  assert.equal(Executors.recommendedPoolSize("cpu"), processors + 1);
  assert.equal(Executors.recommendedPoolSize("io"), processors * 2);
});

test("a TimeUnit is its length in milliseconds", () => {
  assert.deepEqual({ ...TimeUnit }, {
    NANOSECONDS: 0.000001,
    MICROSECONDS: 0.001,
    MILLISECONDS: 1,
    SECONDS: 1000,
    MINUTES: 60 * 1000,
    HOURS: 60 * 60 * 1000,
    DAYS: 24 * 60 * 60 * 1000,
  });
});

poolTest("a cached pool reuses an idle thread, adds one when none is, and shrinks", async (own) => {
  const pool = own(Executors.newCachedThreadPool({ name: "p" }));
  const name = () => pool.submit(jobs.threadName());
  assert.deepEqual([await name(), await name()], ["p-thread-1", "p-thread-1"]);
  const { latch, release } = hold(pool);
  await arrived(latch);
  assert.equal(await name(), "p-thread-2");
  release();
  pool.keepAliveTime = 1;
  await until(() => pool.poolSize === 0);
});

poolTest("only this runtime's thread factory can be made, and it names threads", async (own) => {
  const factories = { deno: DenoThreadFactory, bun: BunThreadFactory, node: NodeThreadFactory };
  const { [runtime]: Factory, ...others } = factories;
  for (const Other of Object.values(others)) {
    assert.throws(() => new Other(), /TypeError.*defaultThreadFactory/);
  }
  assert(Executors.defaultThreadFactory() instanceof Factory);
  const threadFactory = new Factory({ name: ({ index }) => `größe "${index}"` });
  const pool = own(Executors.newSingleThreadExecutor({ threadFactory }));
  assert.equal(await pool.submit(jobs.threadName()), 'größe "1"');
}, onlyThreads("it is about the factories of threads"));

test("the direct executor runs a task before submit returns, and runs batches", async () => {
  const direct = Executors.newDirectExecutor();
  assert.equal(direct.submit(() => 1).resultNow(), 1);
  assert.equal(await direct.submit(jobs.threadName()), "main");
  assert.deepEqual(await Promise.all(await direct.invokeAll([() => 1, jobs.square(2)])), [1, 4]);
  assert.equal(await direct.invokeAny([jobs.fail("no"), jobs.square(2), jobs.square(3)]), 4);
  await direct.close();
  assert.throws(() => direct.submit(() => 1), RejectedExecutionError);
});

test("the direct executor terminates only after its async tasks", async () => {
  const direct = Executors.newDirectExecutor();
  const { future, latch } = hold(direct);
  await arrived(latch);
  direct.shutdown();
  assert.deepEqual([await direct.awaitTermination(5), direct.state], [false, "SHUTDOWN"]);
  assert.deepEqual(direct.shutdownNow(), []);
  await assert.rejects(future, InterruptedError);
  assert.equal(await direct.awaitTermination(), true);
});
