import assert from "node:assert/strict";
import { Executors } from "@threadpool/executor";
import { arrived, blockUntilArrived, newLatch, open } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { onlyThreads, test } from "../support/test.js";
import { jobs, range, sharedPool } from "./support.js";

poolTest("four tasks meet at a barrier, so they really run at once", async (own) => {
  const pool = own(Executors.newFixedThreadPool(4, { name: "meet" }));
  const latch = newLatch();
  const names = await Promise.all(range(4).map(() => pool.submit(jobs.meetAndName(latch, 4))));
  assert.deepEqual(names.sort(), range(4).map((n) => `meet-thread-${n + 1}`));
});

poolTest("queued tasks go on running while the main thread is blocked", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  // Shared memory is no plain argument, so the thread gets the latch ahead of the tasks.
  const [gate, done] = [newLatch(), newLatch()];
  await pool.submit(jobs.keep(done));
  pool.execute(jobs.pass(gate));
  await arrived(gate);
  const futures = range(2000).map((n) => pool.submit(jobs.arriveAtKept(n)));
  open(gate);
  blockUntilArrived(done, 2000);
  assert.deepEqual(await Promise.all(futures), range(2000));
}, onlyThreads("a child gets its next task from its parent's event loop"));

poolTest("short tasks never wait behind a long one while another thread is free", async (own) => {
  const pool = own(Executors.newFixedThreadPool(2));
  for (const before of [0, 1, 100, 3000]) {
    const latch = newLatch();
    const short = range(before).map((n) => pool.submit(jobs.echo(n)));
    const long = pool.submit(jobs.pass(latch, "long"));
    for (const n of range(3000)) short.push(pool.submit(jobs.echo(before + n)));
    assert.deepEqual(await Promise.all(short), range(before + 3000));
    assert.equal(long.isDone, false);
    open(latch);
    assert.equal(await long, "long");
  }
});

poolTest("a million tasks each run exactly once and give their own result", async (own) => {
  const count = 1_000_000;
  const runs = new Uint8Array(new SharedArrayBuffer(count));
  const pool = own(Executors.newFixedThreadPool(2, { threadSetup: jobs.keep(runs) }));
  const futures = range(count).map((n) => pool.submit(jobs.tallyInKept(n)));
  await pool.close();
  assert.equal(futures.findIndex((future, n) => future.resultNow() !== n * 3), -1);
  assert.equal(runs.findIndex((times) => times !== 1), -1);
  assert.equal(pool.completedTaskCount, count);
}, onlyThreads("it shares memory"));

test("a task can make a pool of its own", async () => {
  const { sum, inner, outer } = await sharedPool.submit(jobs.sumOfSquaresInOwnPool([1, 2, 3]));
  assert.equal(sum, 14);
  assert.equal(inner, "inner-thread-1");
  assert.match(outer, /^shared-thread-/);
});
