import assert from "node:assert/strict";
import {
  CancellationError,
  Executors,
  InterruptedError,
  RejectedExecutionError,
  ThreadDeathError,
  ThreadPoolExecutor,
} from "../../mod.ts";
import { arrivals, arrived, newLatch, open, until } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { jobs, range, turn } from "./support.js";

function withResource() {
  const [opened, closed] = [newLatch(), newLatch()];
  const options = {
    threadSetup: jobs.openResource(opened),
    threadTeardown: jobs.closeResource(closed),
  };
  return { opened, closed, options };
}

poolTest("each thread cleans up once, retired by keep-alive or by shutdown", async (own) => {
  const { opened, closed, options } = withResource();
  const sizes = { corePoolSize: 1, maximumPoolSize: 3, keepAliveTime: 10 };
  const pool = own(new ThreadPoolExecutor({ ...options, ...sizes }));
  const latch = newLatch();
  const futures = range(3).map(() => pool.submit(jobs.useResource(latch)));
  await arrived(latch, 3);
  open(latch);
  assert.equal(new Set((await Promise.all(futures)).map(({ owner }) => owner)).size, 3);
  await arrived(closed, 2);
  assert.deepEqual([pool.poolSize, arrivals(closed)], [1, 2]);
  await pool.close();
  assert.deepEqual([arrivals(opened), arrivals(closed)], [3, 3]);
});

poolTest("ready() waits for every core thread's setup", async (own) => {
  const latch = newLatch();
  const pool = own(Executors.newFixedThreadPool(2, { threadSetup: jobs.pass(latch) }));
  let isReady = false;
  const ready = pool.ready().then(() => isReady = true);
  await arrived(latch, 2);
  await turn();
  assert.equal(isReady, false);
  open(latch);
  await ready;
  await pool.ready();
  assert.deepEqual([pool.poolSize, arrivals(latch), pool.stats().submitted], [2, 2, 0]);
});

poolTest("a setup that always fails rejects ready() and every task", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1, { threadSetup: jobs.fail("no database") }));
  await assert.rejects(pool.ready(), { name: "RangeError", message: "no database" });
  for (const { reason } of await Promise.allSettled(range(5).map(() => pool.submit(jobs.echo())))) {
    assert.ok(reason instanceof ThreadDeathError);
    assert.equal(reason.cause.message, "no database");
  }
  await pool.close();
});

poolTest("a setup that fails once costs no task", async (own) => {
  const pool = own(
    Executors.newFixedThreadPool(1, { threadSetup: jobs.failAtFirst(newLatch(), 1) }),
  );
  assert.deepEqual(await Promise.all(range(5).map((n) => pool.submit(jobs.echo(n)))), range(5));
});

poolTest("a failing teardown is reported once, before termination", async (own) => {
  const reported = [];
  const pool = own(Executors.newFixedThreadPool(1, {
    name: "db",
    threadTeardown: jobs.fail("cannot flush"),
    uncaughtExceptionHandler: (error, { threadName }) => reported.push([error.message, threadName]),
  }));
  await pool.ready();
  await pool.close();
  assert.deepEqual(reported, [["cannot flush", "db-thread-1"]]);
});

poolTest("a thread that is shut down during its setup still cleans up", async (own) => {
  const [latch, closed] = [newLatch(), newLatch()];
  open(closed);
  const options = { threadSetup: jobs.pass(latch), threadTeardown: jobs.pass(closed) };
  const pool = own(Executors.newFixedThreadPool(1, options));
  pool.prestartCoreThread();
  await arrived(latch);
  const closing = pool.close();
  open(latch);
  await closing;
  assert.equal(arrivals(closed), 1);
});

poolTest("close({ timeout }) interrupts, cancels the queue and still cleans up", async (own) => {
  const { closed, options } = withResource();
  const pool = own(Executors.newFixedThreadPool(1, { ...options, interruptGrace: 30_000 }));
  const started = newLatch();
  const [running, queued] = range(2).map(() => pool.submit(jobs.awaitInterrupt(started)));
  await arrived(started);
  await pool.close({ timeout: 10 });
  await assert.rejects(running, InterruptedError);
  await assert.rejects(queued, CancellationError);
  assert.deepEqual([pool.state, arrivals(closed)], ["TERMINATED", 1]);
});

poolTest("close({ timeout }) does not wait for ever for a teardown", async (own) => {
  const reported = [];
  const pool = own(Executors.newFixedThreadPool(1, {
    threadTeardown: jobs.ignoreInterrupt(newLatch()),
    uncaughtExceptionHandler: (error) => reported.push(error.name),
  }));
  await pool.ready();
  await pool.close({ timeout: 10 });
  assert.equal(reported[0], "ThreadDeathError");
});

poolTest("maxTasksPerThread replaces leaky threads between tasks", async (own) => {
  const { opened, closed, options } = withResource();
  const pool = own(Executors.newFixedThreadPool(2, { ...options, maxTasksPerThread: 40 }));
  const results = await Promise.all(range(200).map(() => pool.submit(jobs.leakMegabyte())));
  await pool.close();
  assert.equal(Math.max(...results.map(({ megabytes }) => megabytes)), 40);
  assert.ok(new Set(results.map(({ thread }) => thread)).size >= 5);
  assert.equal(pool.largestPoolSize, 2);
  assert.equal(arrivals(closed), arrivals(opened));
});

poolTest("maxTasksPerThread holds for tasks that share a thread", async (own) => {
  const { options } = withResource();
  const sharing = { ...options, maxTasksPerThread: 3, concurrencyPerThread: 4 };
  const pool = own(Executors.newFixedThreadPool(1, sharing));
  const results = await Promise.all(range(8).map(() => pool.submit(jobs.useResource())));
  assert.deepEqual(results.map(({ uses }) => uses), [1, 2, 3, 1, 2, 3, 1, 2]);
});

poolTest("concurrencyPerThread counts as that many places in each thread", async (own) => {
  const pool = own(Executors.newFixedThreadPool(2, { concurrencyPerThread: 3, queueCapacity: 1 }));
  const latch = newLatch();
  const futures = range(7).map((n) => pool.submit(jobs.passAsync(latch, n)));
  assert.throws(() => pool.submit(jobs.echo()), RejectedExecutionError);
  await arrived(latch, 6);
  assert.deepEqual([pool.poolSize, pool.activeCount, pool.queue.size], [2, 6, 1]);
  open(latch);
  assert.deepEqual(await Promise.all(futures), range(7));
});

poolTest("tasks that share a thread keep their own context and interrupt", async (own) => {
  let next = 0;
  const options = { name: "io", concurrencyPerThread: 4, context: () => next++ };
  const pool = own(Executors.newFixedThreadPool(1, options));
  const [latch, stopped] = [newLatch(), newLatch()];
  const futures = range(3).map(() => pool.submit(jobs.contextAround(latch)));
  const victim = pool.submit(jobs.awaitInterrupt(latch, stopped));
  await arrived(latch, 4);
  victim.cancel(true);
  await arrived(stopped);
  open(latch);
  assert.deepEqual(
    await Promise.all(futures),
    range(3).map((n) => ({ before: n, after: n, threadName: "io-thread-1", interrupted: false })),
  );
});

poolTest("a forced stop fails the thread's other tasks, and spares the queue", async (own) => {
  const pool = own(
    Executors.newFixedThreadPool(1, { concurrencyPerThread: 3, interruptGrace: 10 }),
  );
  const started = newLatch();
  const stubborn = pool.submit(jobs.ignoreInterrupt(started));
  const neighbours = range(2).map(() => pool.submit(jobs.awaitInterrupt(started)));
  const queued = pool.submit(jobs.echo("spared"));
  await arrived(started, 3);
  stubborn.cancel(true);
  for (const neighbour of neighbours) {
    await assert.rejects(neighbour, { name: "ThreadDeathError", message: /"ignoreInterrupt"/ });
  }
  assert.equal(await queued, "spared");
  await until(() => pool.activeCount === 0);
});
