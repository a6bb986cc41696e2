import assert from "node:assert/strict";
import {
  ArrayBlockingQueue,
  callable,
  Executors,
  LinkedBlockingQueue,
  RejectedExecutionError,
  taskModule,
  ThreadPoolExecutor,
  TimeoutError,
} from "@threadpool/executor";
import { arrivals, arrived, newLatch, open, until } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { onlyThreads } from "../support/test.js";
import { fixture, hold, jobs, MONTH, range } from "./support.js";

const GROWTHS = [
  ["grows to its maximum on the default queue", () => ({}), 4],
  ["stays at core size on a user's queue", () => ({ workQueue: new LinkedBlockingQueue() }), 1],
  ["stays at core size when told queue-first", () => ({ growth: "queue-first" }), 1],
  [
    "grows on a user's queue when told threads-first",
    () => ({ workQueue: new LinkedBlockingQueue(), growth: "threads-first" }),
    4,
  ],
];

for (const [promise, options, threads] of GROWTHS) {
  poolTest(`a busy pool ${promise}`, async (own) => {
    const pool = own(new ThreadPoolExecutor({ corePoolSize: 1, maximumPoolSize: 4, ...options() }));
    const latch = newLatch();
    const futures = range(4).map((n) => pool.submit(jobs.pass(latch, n)));
    await arrived(latch, threads);
    const sizes = [pool.poolSize, pool.activeCount, pool.queue.size];
    open(latch);
    assert.deepEqual(sizes, [threads, threads, 4 - threads]);
    assert.deepEqual(await Promise.all(futures), range(4));
  });
}

poolTest(
  "admission is a core thread, the queue, an extra thread and then the handler",
  async (own) => {
    const name = ({ index, core }) => `${core ? "core" : "extra"} #${index} %s`;
    const pool = own(
      new ThreadPoolExecutor({
        corePoolSize: 1,
        maximumPoolSize: 2,
        workQueue: new ArrayBlockingQueue(1),
        threadFactory: Executors.defaultThreadFactory({ name }),
      }),
    );
    const steps = range(3).map(() => ({ ...hold(pool), sizes: [pool.poolSize, pool.queue.size] }));
    assert.deepEqual(steps.map(({ sizes }) => sizes), [[1, 0], [1, 1], [2, 1]]);
    assert.throws(() => hold(pool), RejectedExecutionError);
    const [first, , third] = steps;
    await Promise.all([arrived(first.latch), arrived(third.latch)]);
    assert.deepEqual(
      pool.runningTasks.map(({ threadName }) => threadName).sort(),
      ["core #1 %s", "extra #2 %s"],
    );
    const counts = () => [pool.activeCount, pool.taskCount, pool.completedTaskCount];
    assert.deepEqual(counts(), [2, 3, 0]);
    for (const { release } of steps) release();
    await Promise.all(steps.map(({ future }) => future));
    assert.deepEqual([...counts(), pool.largestPoolSize], [0, 3, 3, 2]);
  },
  onlyThreads("it names threads through their factory"),
);

poolTest("the threads of a cold pool load their module side by side", async (own) => {
  const threadSetup = callable((latch) => void (globalThis.loading = latch), newLatch());
  const pool = own(Executors.newFixedThreadPool(4, { threadSetup }));
  const { loaded } = taskModule(fixture("loads_together.js"));
  const results = await Promise.all(range(4).map(() => pool.submit(loaded())));
  assert.deepEqual(results, [true, true, true, true]);
});

poolTest("both sizes change in one step under load, and no task is lost", async (own) => {
  const pool = own(
    new ThreadPoolExecutor({ corePoolSize: 2, maximumPoolSize: 4, growth: "queue-first" }),
  );
  const latch = newLatch();
  const futures = range(100).map((n) => pool.submit(jobs.pass(latch, n)));
  await arrived(latch, 2);
  pool.reconfigure({ corePoolSize: 8, maximumPoolSize: 16 });
  await arrived(latch, 8);
  assert.throws(() => pool.reconfigure({ corePoolSize: 3, maximumPoolSize: 2 }), RangeError);
  assert.deepEqual([pool.corePoolSize, pool.maximumPoolSize], [8, 16]);
  pool.reconfigure({ corePoolSize: 1, maximumPoolSize: 1 });
  assert.equal(pool.poolSize, 8);
  open(latch);
  assert.deepEqual(await Promise.all(futures), range(100));
  await until(() => pool.poolSize === 1);
  assert.equal(arrivals(latch), 100);
});

poolTest("a queue's capacity can be raised, and lowered without dropping a task", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor({ workQueue: new ArrayBlockingQueue(2) }));
  const { release } = hold(pool);
  const futures = [];
  const fill = (count) => {
    for (const _ of range(count)) futures.push(pool.submit(jobs.echo(futures.length)));
    assert.throws(() => pool.submit(jobs.echo(-1)), RejectedExecutionError);
  };
  fill(2);
  pool.reconfigure({ queueCapacity: 5 });
  fill(3);
  pool.reconfigure({ queueCapacity: 1 });
  fill(0);
  assert.deepEqual([pool.queue.size, pool.queue.remainingCapacity], [5, 0]);
  release();
  assert.deepEqual(await Promise.all(futures), range(5));
});

poolTest(
  "keep-alive spares a running task, and a pool without threads starts anew",
  async (own) => {
    const pool = own(new ThreadPoolExecutor({ corePoolSize: 0, keepAliveTime: 10 }));
    const { future, latch, release } = hold(pool);
    await arrived(latch);
    await assert.rejects(future.get(100), TimeoutError);
    release();
    assert.equal(await future, "held");
    await until(() => pool.poolSize === 0);
    assert.equal(await pool.submit(jobs.square(3)), 9);
  },
);

poolTest("core threads can be prestarted, and end only when allowed to", async (own) => {
  const pool = own(new ThreadPoolExecutor({ corePoolSize: 2, keepAliveTime: 1 }));
  const starts = [pool.prestartCoreThread(), pool.prestartAllCoreThreads()];
  assert.deepEqual([...starts, pool.prestartCoreThread()], [true, 1, false]);
  await pool.ready();
  const idleAWhile = () => pool.awaitTermination(30);
  await idleAWhile();
  assert.equal(pool.poolSize, 2);
  pool.keepAliveTime = MONTH;
  pool.allowCoreThreadTimeOut = true;
  await idleAWhile();
  assert.equal(pool.poolSize, 2);
  pool.keepAliveTime = 1;
  await until(() => pool.poolSize === 0);
});

poolTest("maxTasksPerThread replaces a thread between tasks", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor({ maxTasksPerThread: 2 }));
  const counts = await Promise.all(range(4).map(() => pool.submit(jobs.countCalls())));
  assert.deepEqual(counts, [1, 2, 1, 2]);
});

poolTest("concurrencyPerThread gives each thread that many places", async (own) => {
  const pool = own(
    Executors.newSingleThreadExecutor({ concurrencyPerThread: 3, queueCapacity: 1 }),
  );
  const [first, second, third, queued] = range(4).map(() => hold(pool));
  assert.throws(() => hold(pool), RejectedExecutionError);
  await Promise.all([first, second, third].map(({ latch }) => arrived(latch)));
  assert.deepEqual([pool.poolSize, pool.activeCount, arrivals(queued.latch)], [1, 3, 0]);
  second.future.cancel(true);
  for (const { future, release } of [queued, first, third]) {
    release();
    assert.equal(await future, "held");
  }
});
