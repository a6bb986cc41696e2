import assert from "node:assert/strict";
import { test } from "../support/test.js";
import { Rig } from "./rig.js";

/** Lets time pass while the caller is busy, and then fires its timers before it hears any news. */
async function beBusy(rig, ms) {
  rig.clock.block(ms);
  await rig.clock.advance(0, () => {});
}

test("a retired thread that ended while the caller was busy is not reported", async () => {
  const rig = new Rig();
  rig.submit();
  await rig.finishAll();
  rig.pool.shutdown();
  rig.factory.stepAll();
  for (let times = 0; times < 3; times++) await beBusy(rig, 5000);
  assert.equal(rig.threads[0].wasTerminated, false);
  await rig.end();
});

test("nor is a stopped thread that ended then called abandoned", async () => {
  const rig = new Rig();
  const future = rig.submit();
  await rig.settle();
  future.cancel(true);
  await beBusy(rig, 1000);
  assert.equal(rig.threads[0].wasTerminated, true);
  rig.threads[0].exit();
  await beBusy(rig, 5000);
  await rig.end();
});

test("a thread that is slow to end is reported only after ten seconds", async () => {
  const rig = new Rig();
  rig.submit();
  await rig.finishAll();
  rig.pool.shutdown();
  rig.threads[0].leave();
  await rig.clock.advance(10_000);
  assert.deepEqual(rig.takeReports(), []);
  await rig.clock.advance(1000);
  assert.match(rig.takeReports().join(), /did not end in time/);
  await rig.end();
});
