import assert from "node:assert/strict";
import { test } from "../support/test.js";
import { Rig } from "./rig.js";

const MIB = 1024 * 1024;
const BUDGET_MIB = 64;

const RESULTS = {
  "bytes": () => new Uint8Array(2 * MIB),
  "shared memory": () => new SharedArrayBuffer(2 * MIB),
  "Blobs": () => new Blob([new Uint8Array(2 * MIB)]),
};

/** Lets the threads finish all that they will claim, with no turn for the pool. */
function runUntilFull(rig, result) {
  do for (const run of rig.factory.runs) run.finish(result()); while (rig.factory.stepAll());
}

for (const [name, result] of Object.entries(RESULTS)) {
  test(`threads stop claiming when results of ${name} pile up, and go on once those are read`, async () => {
    const rig = new Rig({ corePoolSize: 2 });
    rig.submitMany(50);
    runUntilFull(rig, result);
    const mib = 2 * rig.started.length;
    assert.ok(mib >= BUDGET_MIB / 2 && mib <= BUDGET_MIB + 8, `${mib} MiB piled up`);
    await rig.end();
    assert.match(rig.states, /^S+$/);
  });
}

test("large results are settled a few at a time, as the caller uses them", async () => {
  const rig = new Rig();
  let [used, mostAhead] = [0, 0];
  for (const future of rig.submitMany(20)) {
    future.then(() => mostAhead = Math.max(mostAhead, rig.states.lastIndexOf("S") + 1 - used++));
  }
  runUntilFull(rig, RESULTS.bytes);
  await rig.end();
  assert.equal(used, 20);
  assert.ok(mostAhead <= 4, `${mostAhead} results were settled and unused`);
});

test("one result above the whole budget passes, and so does the next task", async () => {
  const rig = new Rig();
  rig.submitMany(2);
  runUntilFull(rig, () => new SharedArrayBuffer(2 * BUDGET_MIB * MIB));
  assert.deepEqual(rig.started, [0]);
  await rig.end();
  assert.equal(rig.states, "SS");
});

test("a thread that has stopped for the results of cancelled tasks goes on", async () => {
  const rig = new Rig();
  const futures = rig.submitMany(50);
  runUntilFull(rig, RESULTS["shared memory"]);
  for (const id of rig.started) futures[id].cancel();
  await rig.end();
  assert.match(rig.states, /^[CS]+S$/);
});

test("results that pile up survive the death of their thread", async () => {
  const rig = new Rig();
  rig.submitMany(50);
  runUntilFull(rig, RESULTS["shared memory"]);
  rig.threads[0].exit();
  await rig.finishAll();
  rig.takeReports();
  await rig.end();
  assert.match(rig.states, /^S+$/);
});
