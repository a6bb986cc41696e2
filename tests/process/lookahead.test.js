import assert from "node:assert/strict";
import process from "node:process";
import { failureOf, range } from "../contract/support.js";
import { arrivals, arrived, blockUntilArrived, open, until } from "../support/latch.js";
import { jobs, onlyLinux, processTest, stateOf } from "./support.js";

const BEHIND = 100;

/**
 * Submits a gated task in the midst of short ones, until those behind it are seen to have been sent
 * to its child. Once it has started, and with no turn of the event loop since, gives `act` the scene.
 */
async function withTasksAhead(t, pool, act, kind = "step", allWait = false) {
  for (;;) {
    const [gate, latch] = [t.newLatch(), t.newLatch()];
    const before = range(300).map(() => pool.submit(jobs[kind]()));
    const gated = pool.submit(jobs[kind](gate, true));
    const behind = range(BEHIND).map(() =>
      pool.submit(jobs[kind](allWait ? gate : latch, allWait))
    );
    for (const future of before) {
      await future;
      if (gated.threadName === undefined || behind[0].threadName !== gated.threadName) continue;
      blockUntilArrived(gate, 1);
      return await act({ gate, gated, latch, behind });
    }
    open(gate);
    await Promise.all([gated, ...behind]);
  }
}

for (const kind of ["step", "asyncStep"]) {
  processTest(
    `a call of ${kind} that was sent ahead can be cancelled, and the rest keep their order`,
    (t) => {
      const pool = t.start(1);
      return withTasksAhead(t, pool, async ({ gate, latch, behind }) => {
        assert(behind[1].cancel() && behind[0].cancel());
        open(gate);
        assert.deepEqual(await Promise.all(behind.slice(2)), range(BEHIND - 2));
        assert.equal(arrivals(latch), BEHIND - 2);
      }, kind);
    },
  );
}

processTest(
  "shutdownNow() gives back the tasks that were sent ahead, and they never start",
  (t) => {
    const pool = t.start(1, { interruptGrace: 60_000 });
    return withTasksAhead(t, pool, async ({ gate, gated, latch, behind }) => {
      const returned = pool.shutdownNow();
      open(gate);
      await Promise.all([gated, pool.close()]);
      assert.deepEqual(returned.map((task) => behind.indexOf(task)), range(BEHIND));
      assert.equal(arrivals(latch), 0);
    });
  },
);

processTest("a crash fails the running task, and none that was sent ahead", async (t) => {
  const pool = t.start(1);
  const pid = await pool.submit(jobs.pid());
  await withTasksAhead(t, pool, async ({ gated, behind }) => {
    process.kill(pid, "SIGKILL");
    assert.equal((await failureOf(gated)).signal, "SIGKILL");
    assert.deepEqual(await Promise.all(behind), range(BEHIND));
  });
});

processTest("tasks that were sent behind a long one go to another child", async (t) => {
  const pool = t.start(2);
  await pool.ready();
  await withTasksAhead(t, pool, async ({ gate, gated, latch, behind }) => {
    await Promise.all(behind);
    assert.deepEqual([arrivals(latch), pool.activeCount], [BEHIND, 1]);
    open(gate);
    await gated;
  });
});

processTest(
  "when both children are in long tasks, the rest are all in the queue, in order",
  async (t) => {
    const pool = t.start(2, { interruptGrace: 60_000 });
    await pool.ready();
    await withTasksAhead(
      t,
      pool,
      async ({ gate, gated, behind }) => {
        // The other child takes the first of these that it comes to, whatever was sent to this one.
        await arrived(gate, 2);
        await until(() => behind.filter((future) => future.threadName).length === 1);
        const waiting = behind.filter((future) => !future.threadName);
        assert.deepEqual([pool.activeCount, pool.queue.size], [2, BEHIND - 1]);
        assert.deepEqual(
          pool.shutdownNow().map((task) => waiting.indexOf(task)),
          range(BEHIND - 1),
        );
        open(gate);
        await gated;
      },
      "step",
      true,
    );
  },
);

processTest("a task whose function has yet to load is not overtaken", async (t) => {
  const pool = t.start(1);
  await pool.submit(jobs.count());
  // Each source is a new function, among tasks that are quick enough to be sent ahead.
  const calls = range(2000).map((n) =>
    n % 100 === 99 ? new Function(`return ++globalThis.count; // ${n}`) : jobs.count()
  );
  const counts = await Promise.all(calls.map((call) => pool.submit(call)));
  assert.deepEqual(counts, range(2000).map((n) => n + 2));
});

processTest("an interrupt recalls the tasks that were sent ahead", (t) => {
  const pool = t.start(1, { interruptGrace: 60_000 });
  return withTasksAhead(t, pool, async ({ gate, gated, behind }) => {
    gated.cancel(true);
    assert.equal(behind[0].threadName, undefined);
    open(gate);
    assert.deepEqual(await Promise.all(behind), range(BEHIND));
  });
});

processTest("a child that dies before it reads a batch fails none of it", async (t) => {
  const pool = t.start(1, { uncaughtExceptionHandler() {} });
  await pool.submit(jobs.step());
  const pid = await pool.submit(jobs.pid());
  await pool.submit(jobs.stopSoon(false));
  const futures = [jobs.stopSoon(true), ...range(BEHIND).map(() => jobs.step())]
    .map((call) => pool.submit(call));
  await futures[0];
  await until(() => stateOf(pid) === "T");
  process.kill(pid, "SIGKILL");
  assert.equal((await Promise.all(futures)).length, BEHIND + 1);
}, onlyLinux);
