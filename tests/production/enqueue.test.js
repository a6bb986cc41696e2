import assert from "node:assert/strict";
import {
  CancellationError,
  Executors,
  RejectedExecutionError,
  SynchronousQueue,
} from "../../mod.ts";
import { newLatch, open } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { jobs, range, turn } from "./support.js";

/** One busy thread and a full queue of one. */
function fullPool(own, options = { queueCapacity: 1 }) {
  const pool = own(Executors.newFixedThreadPool(1, options));
  const latch = newLatch();
  pool.execute(jobs.passAsync(latch));
  if (pool.queue.remainingCapacity > 0) pool.execute(jobs.echo("queued"));
  return { pool, latch };
}

poolTest("producers that wait for room are never refused and never overfill", async (own) => {
  const pool = own(Executors.newFixedThreadPool(2, { queueCapacity: 4 }));
  await Promise.all(
    range(3).map(async () => {
      const futures = [];
      for (let n = 0; n < 10_000; n++) {
        futures.push((await pool.enqueue(jobs.echo(n))).future);
        assert.ok(pool.queue.size <= 4);
      }
      assert.deepEqual(await Promise.all(futures), range(10_000));
    }),
  );
  const { submitted, succeeded, rejected } = pool.stats();
  assert.deepEqual([submitted, succeeded, rejected], [30_000, 30_000, 0]);
});

for (const queue of ["a small queue", "a SynchronousQueue"]) {
  poolTest(`enqueue() lets tasks into ${queue} first come, first served`, async (own) => {
    const options = queue === "a small queue" ? undefined : { workQueue: new SynchronousQueue() };
    const { pool, latch } = fullPool(own, options);
    const admitted = [];
    const results = range(50).map(async (n) => {
      const { future } = await pool.enqueue(jobs.echo(n));
      admitted.push(n);
      return await future;
    });
    await turn();
    assert.deepEqual(admitted, []);
    open(latch);
    assert.deepEqual(await Promise.all(results), range(50));
    assert.deepEqual(admitted, range(50));
  });
}

poolTest("enqueue() copies its arguments at the call, not once there is room", async (own) => {
  const { pool, latch } = fullPool(own);
  const argument = { n: 1 };
  const waiting = pool.enqueue(jobs.echo(argument));
  argument.n = 2;
  open(latch);
  assert.deepEqual(await (await waiting).future, { n: 1 });
});

poolTest("a signal or a queueTimeout ends one wait for room and no other", async (own) => {
  const { pool, latch } = fullPool(own);
  const controller = new AbortController();
  const aborted = pool.enqueue(jobs.echo(1), { signal: controller.signal });
  const late = pool.enqueue(jobs.echo(2), { queueTimeout: 20 });
  const patient = pool.enqueue(jobs.echo(3));
  controller.abort("enough");
  await Promise.all([
    assert.rejects(aborted, { name: "CancellationError", cause: "enough" }),
    assert.rejects(late, { name: "TimeoutError", phase: "queue" }),
    assert.rejects(pool.enqueue(jobs.echo(4), { signal: controller.signal }), CancellationError),
  ]);
  open(latch);
  assert.equal(await (await patient).future, 3);
});

for (const method of ["shutdown", "shutdownNow"]) {
  poolTest(`${method}() refuses those who wait for room`, async (own) => {
    const { pool, latch } = fullPool(own);
    const waiting = range(3).map((n) => pool.enqueue(jobs.echo(n)));
    pool[method]();
    waiting.push(pool.enqueue(jobs.echo("after")));
    await Promise.all(waiting.map((wait) => assert.rejects(wait, RejectedExecutionError)));
    assert.equal(pool.stats().rejected, 4);
    open(latch);
  });
}

poolTest("raising the queue's capacity lets in those who wait", async (own) => {
  const { pool, latch } = fullPool(own);
  const waiting = pool.enqueue(jobs.echo(1));
  pool.reconfigure({ queueCapacity: 2 });
  const { future } = await waiting;
  assert.equal(pool.queue.size, 2);
  open(latch);
  assert.equal(await future, 1);
});
