// What holds while threads are ahead of the pool's counts, or the ring has come round many times.

import assert from "node:assert/strict";
import { ThreadPoolExecutor } from "../../mod.ts";
import { Region } from "../../src/codec/region.ts";
import { POOL_BYTES, RING_SLOTS } from "../../src/transport/layout.ts";
import { Ring } from "../../src/transport/ring.ts";
import { ID_MASK } from "../../src/transport/slot.ts";
import { test } from "../support/test.js";
import { range, Rig, runAhead } from "./rig.js";

async function warmRig(options, Pool) {
  const rig = new Rig(options, Pool);
  rig.pool.prestartAllCoreThreads();
  await rig.settle();
  return rig;
}

test("a task that keeps its slot until its ticket comes round again is not offered twice", () => {
  const ring = new Ring(new Region(new SharedArrayBuffer(POOL_BYTES)));
  const slot = Object.assign(ring.vacancy(), { task: "long", isHeld: true });
  ring.offer(slot);
  ring.head = ring.tail = ID_MASK + 1;
  assert.equal(ring.tail % RING_SLOTS, slot.number);
  assert.notEqual(ring.vacancy(), slot);
  assert.deepEqual([...ring], []);
});

const GIVING_UP = {
  "cancel()": (rig) => rig.futures[10].cancel(),
  "shutdownNow()": (rig) => rig.pool.shutdownNow(),
};

for (const [name, giveUp] of Object.entries(GIVING_UP)) {
  test(`${name} after a thread has run ahead starts no thread`, async () => {
    const rig = await warmRig({ maximumPoolSize: 12, queueCapacity: 100, growth: "queue-first" });
    rig.submitMany(20);
    assert.equal(runAhead(rig.threads[0]), 20);
    giveUp(rig);
    await rig.end();
    assert.equal(rig.threads.length, 1);
  });
}

test("a task that ended in time succeeds, however many before it have progress to be heard", async () => {
  const rig = await warmRig({ corePoolSize: 5 });
  for (const _ of range(0, 4)) rig.submit({ onProgress() {} });
  rig.submit({ timeout: 300 });
  await rig.settle();
  // The pool hears nothing but its timer.
  for (const thread of rig.threads) thread.request.onWake = () => {};
  for (const run of rig.factory.runs) {
    run.progress(1);
    run.finish();
  }
  await rig.clock.advance(300);
  assert.equal(rig.states, "SSSSS");
});

test("what beforeExecute submits does not overtake the task that it was called for", async () => {
  const rig = await warmRig(
    {},
    class extends ThreadPoolExecutor {
      beforeExecute() {
        if (rig.futures.length > 0) return;
        rig.futures.push(undefined);
        rig.submit();
        rig.threads[0].step();
      }
    },
  );
  rig.submit();
  await rig.finishAll();
  assert.deepEqual(rig.started, [0, 1]);
});

test("a task whose thread fails to start has beforeExecute and afterExecute once each", async () => {
  const calls = [];
  const rig = new Rig(
    {},
    class extends ThreadPoolExecutor {
      beforeExecute = () => void calls.push("before");
      afterExecute = () => void calls.push("after");
    },
  );
  rig.submit();
  rig.threads[0].exit();
  await rig.finishAll();
  assert.deepEqual([rig.states, calls], ["S", ["before", "after"]]);
});

test("a task whose thread dies as it asks to start goes to another", async () => {
  const rig = await warmRig();
  rig.submit();
  rig.submit(undefined, new SharedArrayBuffer(8));
  assert.equal(runAhead(rig.threads[0]), 1);
  rig.threads[0].exit();
  await rig.finishAll();
  assert.equal(rig.states, "SS");
});

test("an argument may hold tens of thousands of shared buffers", async () => {
  const rig = await warmRig();
  rig.submit(undefined, range(0, 20_000).map(() => new SharedArrayBuffer(1)));
  await rig.settle();
  assert.equal(rig.run(0).args[1].length, 20_000);
  await rig.end();
});
