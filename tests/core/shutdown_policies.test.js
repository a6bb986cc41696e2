import assert from "node:assert/strict";
import { ScheduledThreadPoolExecutor } from "../../mod.ts";
import { test } from "../support/test.js";
import { Rig, task } from "./rig.js";

const DELAYED = "executeExistingDelayedTasksAfterShutdown";
const PERIODIC = "continueExistingPeriodicTasksAfterShutdown";

const newRig = (options) => new Rig(options, ScheduledThreadPoolExecutor);

for (const keepsDelayed of [true, false]) {
  for (const keepsPeriodic of [true, false]) {
    test(`shutdown() keeps delayed tasks: ${keepsDelayed}, periodic: ${keepsPeriodic}`, async () => {
      const rig = newRig({ [DELAYED]: keepsDelayed, [PERIODIC]: keepsPeriodic });
      const { pool } = rig;
      rig.submitMany(2);
      const due = pool.schedule(task(2), 10);
      const later = pool.schedule(task(3), 100);
      const series = pool.scheduleAtFixedRate(task(4), 50, 100);
      await rig.advance(10);
      pool.shutdown();
      assert.deepEqual([later.isCancelled, series.isCancelled], [!keepsDelayed, !keepsPeriodic]);
      for (let step = 0; step < 5; step++) {
        await rig.finishAll();
        await rig.advance(50);
      }
      await rig.finishAll();
      assert.equal(due.resultNow(), 2);
      const runsOf = (id) => rig.started.filter((started) => started === id).length;
      assert.deepEqual([1, 3, 4].map(runsOf), [1, keepsDelayed ? 1 : 0, keepsPeriodic ? 3 : 0]);
      assert.equal(pool.isTerminated, !keepsPeriodic);
      series.cancel();
      await rig.end();
    });
  }
}

test("shutdownNow() ends a series that outlives shutdown(), even in a run", async () => {
  const rig = newRig({ [PERIODIC]: true });
  const series = rig.pool.scheduleWithFixedDelay(task(0), 0, 10);
  await rig.settle();
  rig.pool.shutdown();
  rig.pool.shutdownNow();
  await rig.finish(0);
  assert.ok(series.isCancelled);
  await rig.end();
});

test("a policy that is turned off after shutdown() cancels at once", async () => {
  const rig = newRig({ [PERIODIC]: true });
  const { pool } = rig;
  const futures = [pool.schedule(task(0), 10), pool.scheduleAtFixedRate(task(1), 10, 10)];
  const cancelled = () => futures.map((future) => future.isCancelled);
  pool.shutdown();
  pool[DELAYED] = false;
  assert.deepEqual(cancelled(), [true, false]);
  pool[PERIODIC] = false;
  assert.deepEqual(cancelled(), [true, true]);
  assert.throws(() => pool[DELAYED] = "no", TypeError);
  assert.throws(() => newRig({ [PERIODIC]: 1 }), TypeError);
  await rig.end();
});
