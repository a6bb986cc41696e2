import assert from "node:assert/strict";
import { inspect } from "node:util";
import { Executors, RejectedExecutionError } from "../../mod.ts";
import { arrived, newLatch, open, until } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { runScript } from "../support/process.js";
import { test } from "../support/test.js";
import { jobs, range, turn } from "./support.js";

poolTest("the counts add up at every moment, however tasks end", async (own) => {
  const pool = own(Executors.newFixedThreadPool(2, { queueCapacity: 10 }));
  const futures = [];
  let refused = 0;
  function sample() {
    const { submitted, queued, running, succeeded, failed, cancelled, rejected } = pool.stats();
    const inState = (wanted) => futures.filter(({ state }) => state === wanted).length;
    assert.equal(submitted, queued + running + succeeded + failed + cancelled + rejected);
    assert.deepEqual(
      [queued, queued + running, succeeded, failed, cancelled, rejected],
      [
        [...pool.queue].length,
        ...["PENDING", "SUCCESS", "FAILED", "CANCELLED"].map(inState),
        refused,
      ],
    );
  }
  function submit(task, options) {
    try {
      const future = pool.submit(task, options);
      future.catch(() => {});
      futures.push(future);
      return future;
    } catch (error) {
      assert.ok(error instanceof RejectedExecutionError);
      refused++;
    } finally {
      sample();
    }
  }
  for (let round = 0; round < 6; round++) {
    const latch = newLatch();
    submit(jobs.passAsync(latch));
    const interrupted = submit(jobs.awaitInterrupt(latch));
    await arrived(latch, 2);
    submit(jobs.fail("no"));
    submit(jobs.awaitInterrupt(newLatch()), { timeout: 2 });
    submit(jobs.echo(), { queueTimeout: 0 });
    submit(jobs.echo()).cancel();
    submit(jobs.echo(), { signal: AbortSignal.abort() });
    if (round % 3 === 0) submit(jobs.crash());
    for (const n of range(12)) submit(jobs.echo(n));
    interrupted.cancel(true);
    open(latch);
    await until(() => (sample(), futures.every(({ isDone }) => isDone) && pool.activeCount === 0));
  }
  const { queued, running, succeeded, failed, cancelled, rejected } = pool.stats();
  assert.deepEqual([queued, running, cancelled], [0, 0, 18]);
  assert.ok(succeeded > 0 && failed >= 14 && rejected > 0);
});

poolTest("timing tells the wait for a thread from the run", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1, { timing: true }));
  const latch = newLatch();
  const start = performance.now();
  const [first, second] = [pool.submit(jobs.pass(latch)), pool.submit(jobs.echo())];
  await arrived(latch);
  const heldAt = performance.now();
  await until(() => performance.now() > heldAt + 30);
  assert.deepEqual([first.runTime, second.waitTime], [undefined, undefined]);
  open(latch);
  await Promise.all([first, second]);
  // Threads' clocks are matched to within a few milliseconds.
  assert.ok(first.runTime >= 29 && second.waitTime >= 25, `${first.runTime}, ${second.waitTime}`);
  for (const { waitTime, runTime } of [first, second]) {
    assert.ok(waitTime + runTime <= performance.now() - start + 5);
  }
});

poolTest("without timing a Future has no times, even with a timeout", async (own) => {
  const future = own(Executors.newFixedThreadPool(1)).submit(jobs.echo(), { timeout: 60_000 });
  await future;
  assert.deepEqual([future.waitTime, future.runTime], [undefined, undefined]);
});

poolTest("inspecting a Future shows how it ended", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1));
  const [failed, cancelled] = [pool.submit(jobs.fail("no")), pool.submit(jobs.echo())];
  cancelled.cancel();
  await Promise.allSettled([failed, turn()]);
  assert.match(inspect(failed), /^FutureTask \{.*"?'?FAILED.*RangeError: no/s);
  assert.match(inspect(cancelled), /CANCELLED.*cancel\(\) was called/s);
});

test("console.log shows the state of a pool and a Future, not their insides", async () => {
  const { stdout, stderr } = await runScript(new URL("./fixtures/print.js", import.meta.url));
  assert.equal(
    (stderr + stdout).replace(/[\s'",]+/g, " ").trim(),
    "FutureTask { name: answer state: PENDING } " +
      "{ nested: FutureTask { name: answer state: SUCCESS result: 42 } } " +
      "ThreadPoolExecutor { name: shown state: RUNNING poolSize: 1 corePoolSize: 1 " +
      "maximumPoolSize: 1 largestPoolSize: 1 activeCount: 0 submitted: 1 queued: 0 running: 0 " +
      "succeeded: 1 failed: 0 cancelled: 0 rejected: 0 }",
  );
});
