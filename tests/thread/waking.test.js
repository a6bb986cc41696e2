import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Executors, taskModule } from "@threadpool/executor";
import { arrived, blockUntilArrived, newLatch } from "../support/latch.js";
import { poolTest } from "../support/pools.js";

const tasks = taskModule(new URL("./fixtures/waiting.js", import.meta.url));

// Each test passes without the rest, which lets the thread's event loop run dry. Some runtimes
// then need more than `Atomics.notify` to wake it.
const rest = () => sleep(50);

poolTest("a thread that has rested starts a task, even if the caller then blocks", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  const latch = newLatch();
  for (let round = 1; round <= 4; round++) {
    const future = pool.submit(tasks.arrive(latch));
    if (round > 1) blockUntilArrived(latch, round);
    assert.equal(await future, round - 1);
    await rest();
  }
  await pool.close();
});

poolTest("a task that has rested hears its interrupt", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor({ interruptGrace: 60_000 }));
  const latch = newLatch();
  const future = pool.submit(tasks.awaitAbort(latch));
  await arrived(latch);
  await rest();
  future.cancel(true);
  await arrived(latch, 2);
});

poolTest("a stream that its reader has held up goes on", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  let count = 0;
  for await (const value of pool.stream(tasks.countTo(5000))) {
    assert.equal(value, count++);
    if (value % 2500 === 0) await rest();
  }
  assert.equal(count, 5000);
});
