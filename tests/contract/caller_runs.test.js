import assert from "node:assert/strict";
import {
  ArrayBlockingQueue,
  callable,
  CallerRunsPolicy,
  Executors,
  FutureTask,
  taskModule,
  ThreadPoolExecutor,
} from "@threadpool/executor";
import { newLatch } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { onlyThreads, test } from "../support/test.js";
import { fixture, hold, jobs, range, sharedPool } from "./support.js";

const load = (name) => taskModule(fixture(`loading/${name}`));

const smallPool = (options) =>
  Executors.newSingleThreadExecutor({
    queueCapacity: 1,
    rejectedExecutionHandler: new CallerRunsPolicy(),
    ...options,
  });

poolTest("the caller runs a module's task before submit returns", async (own) => {
  const pool = own(smallPool());
  range(2).forEach(() => hold(pool));
  assert.equal(pool.submit(load("counter.js").next()).resultNow(), 1);
  const { next } = await import(fixture("loading/counter.js").href);
  assert.equal(next(), 2, "import gives the same instance");
});

test("run() uses at once the instance that the program has imported", async () => {
  const { next } = await import(fixture("loading/imported_first.js").href);
  next();
  const task = new FutureTask(load("imported_first.js").next());
  task.run();
  assert.equal(task.resultNow(), 2);

  const another = new FutureTask(load("imported_first.js?another").next());
  another.run();
  const { next: nextOfAnother } = await import(fixture("loading/imported_first.js?another").href);
  assert.equal(await another + 1, nextOfAnother());
});

poolTest("threads do their share of a module that the caller must wait for", async (own) => {
  globalThis.latch = newLatch();
  const threadSetup = callable((latch) => void (globalThis.latch = latch), globalThis.latch);
  const pool = own(smallPool({ queueCapacity: 2, threadSetup }));
  await pool.ready();
  const futures = range(40).map(() => pool.submit(load("awaits.js").keepStep()));
  await pool.close();
  const onCaller = futures.filter((future) => future.resultNow() === "main");
  assert.ok(onCaller.length <= 20, `${onCaller.length} ran on the caller`);
  assert.equal(pool.largestPoolSize, 1);
}, onlyThreads("a child gets its next task from its parent's event loop"));

poolTest("the caller keeps a task that it waited for if the queue throws", async (own) => {
  const error = new Error("No offers");
  const workQueue = new class extends ArrayBlockingQueue {
    offer(task) {
      if (this.throws) throw error;
      return super.offer(task);
    }
  }(1);
  const reports = [];
  const pool = own(
    new ThreadPoolExecutor({
      corePoolSize: 1,
      workQueue,
      rejectedExecutionHandler: new CallerRunsPolicy(),
      uncaughtExceptionHandler: (error) => reports.push(error),
    }),
  );
  range(2).forEach(() => hold(pool));
  const future = pool.submit(load("awaits_briefly.js").answer());
  workQueue.throws = true;
  assert.deepEqual([await future, future.threadName, reports], [42, "main", [error]]);
});

poolTest("enqueue() resolves when the caller runs the task that waits", async (own) => {
  const pool = own(smallPool());
  range(2).forEach(() => hold(pool));
  const calls = [jobs.echo(42), jobs.fail("No"), jobs.sleepForever(newLatch())];
  const tasks = calls.map((call) => new FutureTask(call));
  for (const task of tasks) {
    const admitted = pool.enqueue(task);
    task.run();
    assert.equal((await admitted).future, task);
  }
  assert.equal(await tasks[0], 42);
  await assert.rejects(tasks[1], RangeError);
  assert.ok(tasks[2].cancel(true));
});

test("an export default that was compiled to CommonJS runs, on a thread and on the caller", async () => {
  for (const executor of [sharedPool, Executors.newDirectExecutor()]) {
    assert.equal(await executor.submit(load("compiled.cjs").default(2)), 4);
    assert.equal(await executor.submit(load("compiled.cjs").triple(2)), 6);
    assert.equal(await executor.submit(load("compiled_object.cjs").double(2)), 4);
    await assert.rejects(executor.submit(load("compiled_object.cjs").default()), /one of double$/);
  }
});

test("a module that throws as the caller loads it fails only its tasks, with that error", async () => {
  const direct = Executors.newDirectExecutor();
  for (const call of range(2).map(() => load("throws.js").any())) {
    await assert.rejects(direct.submit(call), { name: "RangeError", message: "Cannot load" });
  }
});
