// On real threads: neither a busy caller nor a busy thread keeps a task from a thread that is free.

import assert from "node:assert/strict";
import { callable, PriorityBlockingQueue, taskModule, ThreadPoolExecutor } from "../../mod.ts";
import { arrived, blockUntilArrived, newLatch, open, sharedWords } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { forEachKind, KINDS, SELF_CONTAINED } from "../support/task_kinds.js";

const jobs = taskModule(new URL("./fixtures/latched.js", import.meta.url));
const range = (length) => Array.from({ length }, (_, index) => index);

class Hooked extends ThreadPoolExecutor {
  beforeExecute() {}
}

const POOLS = {
  "a plain pool": (options) => new ThreadPoolExecutor(options),
  "a pool with hooks": (options) => new Hooked(options),
  "a priority queue": (options) =>
    new ThreadPoolExecutor({ ...options, workQueue: new PriorityBlockingQueue() }),
  "shared threads": (options) => new ThreadPoolExecutor({ ...options, concurrencyPerThread: 4 }),
};

/** Submits a task that brings new shared memory, and blocks until it has run. */
function submitAndBlock(pool, { value, options }) {
  const latch = newLatch();
  const future = pool.submit(jobs.arrive(latch, value), options);
  blockUntilArrived(latch, 1);
  return future;
}

poolTest("threads run the whole queue while the caller is blocked", async (own) => {
  const latch = newLatch();
  const pool = own(new ThreadPoolExecutor({ corePoolSize: 2, threadSetup: jobs.keep(latch) }));
  await pool.ready();
  const kinds = Object.values(SELF_CONTAINED);
  const futures = range(200).map((index) => {
    const { value, options } = index % 10 === 4 ? kinds[(index - 4) / 10 % kinds.length]() : {};
    return pool.submit(jobs.arriveAtKept(value), options);
  });
  blockUntilArrived(latch, 200);
  await Promise.all(futures);
});

for (const [name, newPool] of Object.entries(POOLS)) {
  poolTest(
    `with ${name}, a task for an idle thread starts though the caller blocks`,
    async (own) => {
      for (const corePoolSize of [1, 2]) {
        const pool = own(newPool({ corePoolSize }));
        // The first finds the pool cold, and the others come just after an earlier one's result.
        await forEachKind(KINDS, (make) => submitAndBlock(pool, make()));
      }
    },
  );
}

poolTest(
  "a task starts on a thread that is still starting, though the caller blocks",
  async (own) => {
    const pool = own(new ThreadPoolExecutor({ corePoolSize: 2 }));
    pool.prestartAllCoreThreads();
    const latch = newLatch();
    const futures = range(2).map(() => pool.submit(jobs.meet(latch, 2)));
    blockUntilArrived(latch, 2);
    await Promise.all(futures);
  },
);

poolTest("a thread that a leftover timer keeps holds up no task of any kind", async (own) => {
  for (const newPool of [POOLS["a plain pool"], POOLS["a pool with hooks"]]) {
    const pool = own(newPool({ corePoolSize: 2 }));
    await pool.ready();
    const [trigger, latch] = [sharedWords(), newLatch()];
    const kept = await pool.submit(jobs.passLater(trigger, latch));
    open(trigger);
    await arrived(latch);
    await forEachKind(KINDS, async (make) => {
      const { value, options } = make();
      assert.notEqual(await pool.submit(jobs.threadName(value), options), kept);
    });
    open(latch);
  }
});

poolTest("async tasks go to idle threads before they share one", async (own) => {
  const pool = own(new ThreadPoolExecutor({ corePoolSize: 3, concurrencyPerThread: 8 }));
  await pool.ready();
  const used = [];
  await forEachKind(KINDS, async (make) => {
    const latch = newLatch();
    const names = range(3).map(make).map(({ value, options }) =>
      pool.submit(jobs.meetAsync(latch, 3, value), options)
    );
    used.push(new Set(await Promise.all(names)).size);
  });
  // An idle thread that is slow to wake is passed over, as it may be on a busy machine.
  assert.ok(used.filter((count) => count === 3).length > used.length / 2, `${used} threads used`);
});

poolTest("streams into maps finish on one pool, however many run at once", async (own) => {
  const pool = own(new ThreadPoolExecutor({ corePoolSize: 2, queueCapacity: 4 }));
  async function sumOfDoubles(count) {
    let sum = 0;
    const numbers = pool.stream(jobs.count(count), { highWaterMark: 8 });
    for await (const n of pool.map(numbers, (n) => callable((n) => 2 * n, n))) sum += n;
    return sum;
  }
  assert.deepEqual(await Promise.all(range(5).map(() => sumOfDoubles(200))), Array(5).fill(39_800));
  assert.equal(pool.largestPoolSize, 3);
});
