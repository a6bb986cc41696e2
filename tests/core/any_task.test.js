// Any free thread takes any task, in order, whatever its size, options or attachments.

import assert from "node:assert/strict";
import { PriorityBlockingQueue, ThreadPoolExecutor } from "../../mod.ts";
import { COPIED, forEachKind, KINDS, SELF_CONTAINED } from "../support/task_kinds.js";
import { test } from "../support/test.js";
import { range, Rig, runAhead } from "./rig.js";
import { Stack } from "./stack.js";

class Hooked extends ThreadPoolExecutor {
  beforeExecute() {}
  afterExecute() {}
}

const POOLS = {
  "a plain pool": (options) => new Rig(options),
  "a pool with hooks": (options) => new Rig(options, Hooked),
  "a priority queue": (options) => new Rig({ ...options, workQueue: new PriorityBlockingQueue() }),
  "shared threads": (options) => new Rig({ concurrencyPerThread: 3, ...options }),
};

function submit(rig, make) {
  const { value, options } = make();
  return rig.submit(options, value);
}

async function warm(rig) {
  rig.pool.prestartAllCoreThreads();
  await rig.settle();
  return rig;
}

test("threads run ahead of a busy caller, past any task that shared memory holds", async () => {
  await forEachKind(SELF_CONTAINED, async (make) => {
    const rig = await warm(new Rig());
    for (const id of range(0, 200)) id % 50 === 4 ? submit(rig, make) : rig.submit();
    runAhead(rig.threads[0]);
    assert.deepEqual(rig.started, range(0, 200));
    await rig.end();
  });
});

test("threads run ahead to tasks whose shared memory they have had a few times", async () => {
  const rig = await warm(new Rig());
  const memory = new SharedArrayBuffer(8);
  for (const _ of range(0, 3)) rig.submit(undefined, memory);
  await rig.finishAll();
  for (const _ of range(0, 200)) rig.submit(undefined, memory);
  assert.equal(runAhead(rig.threads[0]), 200);
  await rig.end();
});

test("a queued task that waits for a busy caller holds up one thread, and no other", async () => {
  await forEachKind(KINDS, async (make) => {
    const rig = await warm(new Rig({ corePoolSize: 2 }));
    for (const id of range(0, 20)) id === 4 ? submit(rig, make) : rig.submit();
    do for (const run of rig.factory.runs) run.finish(); while (rig.factory.stepAll());
    assert.deepEqual(rig.started.filter((id) => id !== 4), range(0, 20).toSpliced(4, 1));
    await rig.end();
  });
});

for (const [name, newRig] of Object.entries(POOLS)) {
  test(`with ${name}, tasks of all kinds start in the order that they came`, async () => {
    const rig = newRig();
    const makers = Object.values(KINDS);
    for (const make of [...makers, ...makers.toReversed()]) submit(rig, make);
    await rig.end();
    assert.deepEqual(rig.started.toSorted((a, b) => a - b), range(0, 2 * makers.length));
    // A thread with room starts a later task while an earlier one waits for its attachments.
    if (name !== "shared threads") assert.deepEqual(rig.started, range(0, 2 * makers.length));
    assert.match(rig.states, /^S+$/);
  });

  test(`with ${name}, a task that finds a free thread starts with no turn for the pool`, async () => {
    await forEachKind(KINDS, async (make) => {
      const rig = await warm(newRig({ corePoolSize: 2 }));
      submit(rig, make);
      submit(rig, make);
      rig.factory.stepAll();
      assert.deepEqual(rig.running, [0, 1]);
      await rig.end();
    });
  });

  test(`with ${name}, a new thread's first task starts with no turn for the pool`, async () => {
    await forEachKind(COPIED, async (make) => {
      const rig = newRig({ corePoolSize: 3 });
      for (const _ of range(0, 3)) submit(rig, make);
      rig.factory.stepAll();
      assert.deepEqual(rig.running, [0, 1, 2]);
      await rig.end();
    });
  });

  test(`with ${name}, a queued task goes to whichever thread comes free`, async () => {
    for (const freed of [0, 1]) {
      await forEachKind(KINDS, async (make) => {
        const rig = newRig({ corePoolSize: 2, concurrencyPerThread: 1 });
        rig.submitMany(2);
        submit(rig, make);
        await rig.finish(freed);
        assert.deepEqual(rig.running, [1 - freed, 2]);
        await rig.end();
      });
    }
  });

  test(`with ${name}, a thread that looks idle but is kept by other code holds up no task`, async () => {
    // A port cannot be copied, so it stays with the thread that it was sent to.
    const { "a port": _, ...kinds } = KINDS;
    await forEachKind(kinds, async (make) => {
      const rig = await warm(newRig({ corePoolSize: 2, concurrencyPerThread: 1 }));
      rig.submit();
      await rig.settle();
      const kept = rig.threads.find((thread) => thread.runs.length === 0);
      kept.step = () => false;
      submit(rig, make);
      await rig.finish(0);
      await rig.advance(100);
      assert.deepEqual(rig.running, [1]);
      delete kept.step;
      await rig.end();
    });
  });

  test(`with ${name}, a worn thread that still holds a task makes room for another`, async () => {
    await forEachKind(KINDS, async (make) => {
      const rig = newRig({ maximumPoolSize: 4, concurrencyPerThread: 8, maxTasksPerThread: 3 });
      rig.submitMany(3);
      await rig.finish(1);
      await rig.finish(2);
      submit(rig, make);
      await rig.settle();
      assert.deepEqual(rig.running, [0, 3]);
      assert.notEqual(rig.run(3).thread, rig.run(0).thread);
      await rig.end();
    });
  });

  test(`with ${name}, a task that is cancelled or drained unstarted never runs`, async () => {
    await forEachKind(KINDS, async (make) => {
      const rig = await warm(newRig({ concurrencyPerThread: 1 }));
      submit(rig, make).cancel();
      submit(rig, make);
      submit(rig, make).cancel();
      const last = submit(rig, make);
      await rig.settle();
      assert.deepEqual(rig.pool.shutdownNow(), [last]);
      assert.equal(last.callable.args.length, 2);
      await rig.end();
      assert.deepEqual([rig.started, rig.states], [[1], "CSCC"]);
    });
  });
}

test("a worn thread makes room for tasks that were queued before it wore out", async () => {
  for (const workQueue of [undefined, new PriorityBlockingQueue(), new Stack()]) {
    const sizes = { maximumPoolSize: 2, concurrencyPerThread: 2, maxTasksPerThread: 2 };
    const rig = new Rig({ ...sizes, workQueue, growth: "queue-first" });
    rig.submitMany(3);
    await rig.finish(1);
    assert.deepEqual(rig.running, [0, 2]);
    await rig.end();
  }
});

test("a worn thread is not joined by one beyond the maximum", async () => {
  const rig = new Rig({ concurrencyPerThread: 8, maxTasksPerThread: 2 });
  rig.submitMany(3);
  await rig.finish(1);
  assert.deepEqual([rig.running, rig.pool.poolSize], [[0], 1]);
  await rig.finish(0);
  assert.deepEqual(rig.running, [2]);
  await rig.end();
});

test("tasks that need the pool to start are spread over idle threads before they share one", async () => {
  const rig = await warm(new Rig({ corePoolSize: 4, concurrencyPerThread: 8 }));
  for (const _ of range(0, 4)) rig.submit(undefined, new SharedArrayBuffer(8));
  await rig.settle();
  assert.deepEqual(rig.threads.map((thread) => thread.runs.length), [1, 1, 1, 1]);
  await rig.end();
});
