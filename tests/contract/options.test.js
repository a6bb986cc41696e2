import assert from "node:assert/strict";
import {
  AbortPolicy,
  ArrayBlockingQueue,
  ExecutorCompletionService,
  Executors,
  FutureTask,
  LinkedBlockingQueue,
  PriorityBlockingQueue,
  SynchronousQueue,
  ThreadPoolExecutor,
} from "@threadpool/executor";
import { test } from "../support/test.js";
import { jobs, sharedPool } from "./support.js";

/** Asserts that the call throws an error of that class, in the house style, that names `subject`. */
function assertRefused(call, errorClass, subject) {
  assert.throws(call, (error) => {
    assert(error instanceof errorClass, `${call} threw ${error}`);
    assert.match(error.message, /^Cannot [^:]*: /);
    assert.doesNotMatch(error.message, /^Cannot read prop/);
    assert(error.message.includes(subject), `"${error.message}" does not name ${subject}`);
    return true;
  }, `${subject} was accepted`);
}

test("a size that is no whole number in range is refused, with its value", () => {
  const makers = [
    (corePoolSize) => new ThreadPoolExecutor({ corePoolSize }),
    (maximumPoolSize) => new ThreadPoolExecutor({ maximumPoolSize }),
    (queueCapacity) => new ThreadPoolExecutor({ queueCapacity }),
    (maxTasksPerThread) => new ThreadPoolExecutor({ maxTasksPerThread }),
    (concurrencyPerThread) => new ThreadPoolExecutor({ concurrencyPerThread }),
    (size) => Executors.newFixedThreadPool(size),
    (size) => Executors.newScheduledThreadPool(size),
    (size) => new ArrayBlockingQueue(size),
    (size) => new LinkedBlockingQueue(size),
    (capacity) => new PriorityBlockingQueue({ capacity }),
  ];
  for (const make of makers) {
    for (const size of [2.5, NaN, -1]) assertRefused(() => make(size), RangeError, String(size));
    assertRefused(() => make("4"), TypeError, '"4"');
  }
  assertRefused(() => Executors.newFixedThreadPool(0), RangeError, "0");
  assertRefused(() => Executors.newFixedThreadPool(), TypeError, "undefined");
  assertRefused(() => new ArrayBlockingQueue(), TypeError, "capacity");
});

test("a wrong pool option is refused by name", () => {
  const wrong = [
    [{ maxThreads: 4 }, TypeError],
    [{ name: 1 }, TypeError],
    [{ corePoolSize: Infinity }, RangeError],
    [{ corePoolSize: 3, maximumPoolSize: 2 }, RangeError],
    [{ keepAliveTime: -1 }, RangeError],
    [{ keepAliveTime: "60s" }, TypeError],
    [{ allowCoreThreadTimeOut: "yes" }, TypeError],
    [{ allowCoreThreadTimeOut: true, keepAliveTime: 0 }, RangeError],
    [{ workQueue: [] }, TypeError],
    [{ workQueue: LinkedBlockingQueue }, TypeError],
    [{ workQueue: new LinkedBlockingQueue(), queueCapacity: 1 }, TypeError],
    [{ growth: "eager" }, TypeError],
    [{ threadFactory: Executors.defaultThreadFactory }, TypeError],
    [{ rejectedExecutionHandler: AbortPolicy }, TypeError],
    [{ rejectedExecutionHandler: "abort" }, TypeError],
    [{ uncaughtExceptionHandler: console }, TypeError],
    [{ interruptGrace: NaN }, RangeError],
  ];
  for (const [options, errorClass] of wrong) {
    assertRefused(() => new ThreadPoolExecutor(options), errorClass, Object.keys(options)[0]);
  }
});

test("arguments in Java's positions are refused", () => {
  assertRefused(() => new ThreadPoolExecutor(2, 4), TypeError, "an object");
  assertRefused(() => new PriorityBlockingQueue(11), TypeError, "an object");
  assertRefused(() => Executors.newCachedThreadPool(4), TypeError, "an object");
  assertRefused(() => sharedPool.submit(() => {}, "result"), TypeError, "an object");
  const threadFactory = Executors.defaultThreadFactory();
  assertRefused(() => Executors.newFixedThreadPool(2, threadFactory), TypeError, "threadFactory");
  assertRefused(() => Executors.newCachedThreadPool(threadFactory), TypeError, "threadFactory");
});

test("a factory method refuses what it cannot honour", () => {
  assertRefused(() => Executors.newFixedThreadPool(2, { maximumPoolSize: 4 }), TypeError, "sizes");
  assertRefused(
    () => Executors.newScheduledThreadPool(1, { queueCapacity: 1 }),
    TypeError,
    "queueCapacity",
  );
  assertRefused(() => Executors.recommendedPoolSize("gpu"), TypeError, '"cpu" or "io"');
  assertRefused(() => Executors.defaultThreadFactory({ name: "worker" }), TypeError, "name");
  assertRefused(() => new ExecutorCompletionService(), TypeError, "executor");
});

test("a wrong setting changes nothing, not even the right ones beside it", () => {
  const pool = new ThreadPoolExecutor({ corePoolSize: 2, maximumPoolSize: 4, queueCapacity: 3 });
  const settings = () => [
    pool.corePoolSize,
    pool.maximumPoolSize,
    pool.keepAliveTime,
    pool.queue.remainingCapacity,
  ];
  assertRefused(() => pool.corePoolSize = 5, RangeError, "reconfigure()");
  assertRefused(() => pool.maximumPoolSize = 1, RangeError, "maximumPoolSize");
  assertRefused(() => pool.keepAliveTime = undefined, TypeError, "keepAliveTime");
  assertRefused(() => pool.reconfigure({ queueCapacity: 9, keepAliveTime: -1 }), RangeError, "-1");
  assertRefused(() => pool.reconfigure({ corePoolSize: 1, queueCapacity: 0 }), RangeError, "0");
  assertRefused(() => pool.reconfigure({ corePoolSize: 1, name: "x" }), TypeError, "name");
  assertRefused(() => pool.close({ timeout: -1 }), RangeError, "timeout");
  assertRefused(() => pool.close(1000), TypeError, "an object");
  assert.deepEqual([...settings(), pool.state], [2, 4, 60_000, 3, "RUNNING"]);

  const handOff = new ThreadPoolExecutor({ workQueue: new SynchronousQueue() });
  assertRefused(() => handOff.reconfigure({ queueCapacity: 1 }), TypeError, "queueCapacity");
});

test("a wrong submit option is refused by name, and the pool goes on", async () => {
  const wrong = [
    [{ timeOut: 5 }, TypeError],
    [{ timeout: -1 }, RangeError],
    [{ timeout: "5s" }, TypeError],
    [{ queueTimeout: NaN }, RangeError],
    [{ priority: "high" }, TypeError],
    [{ signal: new AbortController() }, TypeError],
    [{ transfer: new ArrayBuffer(1) }, TypeError],
    [{ onProgress: true }, TypeError],
  ];
  const { taskCount } = sharedPool;
  for (const [options, errorClass] of wrong) {
    const [key] = Object.keys(options);
    assertRefused(() => sharedPool.submit(jobs.square(2), options), errorClass, key);
    assertRefused(() => sharedPool.execute(jobs.square(2), options), errorClass, key);
    assertRefused(() => new FutureTask(jobs.square(2), options), errorClass, key);
  }
  assert.equal(sharedPool.taskCount, taskCount);
  assert.equal(await sharedPool.submit(jobs.square(2), { timeout: undefined }), 4);
});

test("a wrong wait or unit is refused at the call", () => {
  const future = new FutureTask(jobs.square(2));
  assertRefused(() => future.get(NaN), RangeError, "timeout");
  assertRefused(() => future.get(1, "SECONDS"), TypeError, "TimeUnit");
  assertRefused(() => future.cancel("stop"), TypeError, "mayInterruptIfRunning");
  assertRefused(() => sharedPool.awaitTermination({ timeout: 1 }), TypeError, "timeout");
  assert.equal(future.state, "PENDING");
});

test("a wrong schedule is refused, and queues nothing", () => {
  const pool = Executors.newSingleThreadScheduledExecutor();
  const task = jobs.square(2);
  assertRefused(() => pool.schedule(task), TypeError, "delay");
  assertRefused(() => pool.schedule(task, new Date()), TypeError, "delay");
  assertRefused(() => pool.schedule(task, 1, "SECONDS"), TypeError, "TimeUnit");
  assertRefused(() => pool.schedule(jobs.square, 1), TypeError, "uncalled");
  assertRefused(() => pool.scheduleAtFixedRate(task, 1), TypeError, "period");
  assertRefused(() => pool.scheduleAtFixedRate(task, 1, 0), RangeError, "period");
  assertRefused(() => pool.scheduleWithFixedDelay(task, 1, -1), RangeError, "delay");
  assertRefused(
    () => pool.scheduleAtFixedRate(task, 1, 1, { skip: true }),
    TypeError,
    "skipMissed",
  );
  assertRefused(
    () => pool.scheduleAtFixedRate(task, 1, 1, { transfer: [] }),
    TypeError,
    "transfer",
  );
  assert.deepEqual([pool.queue.size, pool.poolSize], [0, 0]);
});
