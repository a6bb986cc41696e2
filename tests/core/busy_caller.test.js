import assert from "node:assert/strict";
import { ScheduledThreadPoolExecutor } from "../../mod.ts";
import { test } from "../support/test.js";
import { Rig, task } from "./rig.js";

const waits = {
  get: (pool) => pool.submit(task(0)).get(50),
  invokeAll: async (pool) => (await pool.invokeAll([task(0)], 50))[0],
  invokeAny: (pool) => pool.invokeAny([task(0)], 50),
};

for (const [name, wait] of Object.entries(waits)) {
  test(`${name} gives a timely result even if its timer comes before the news`, async () => {
    const rig = new Rig();
    const result = wait(rig.pool);
    const run = rig.threads[0].boot().claim();
    await rig.clock.turn();
    run.finish("in time");
    // Timers fire, but the thread's ring is not heard.
    await rig.clock.advance(100, () => {});
    assert.equal(await result, "in time");
  });
}

test("a scheduled task that finds a thread idle has not waited for one", async () => {
  const rig = new Rig({}, ScheduledThreadPoolExecutor);
  const future = rig.pool.schedule(task(0), 20, { queueTimeout: 0 });
  rig.threads[0].boot();
  rig.clock.block(25);
  await rig.clock.advance(0);
  rig.threads[0].claim().finish("ran");
  await rig.clock.turn();
  assert.equal(future.resultNow(), "ran");
});
