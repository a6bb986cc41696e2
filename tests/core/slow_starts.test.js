// What happens to a task between its claim and its call, while its module or its thread loads.

import assert from "node:assert/strict";
import { ThreadPoolExecutor } from "../../mod.ts";
import { BLOCKING_LOAD_MS } from "../../src/pool/interrupter.ts";
import { forEachKind, KINDS } from "../support/task_kinds.js";
import { test } from "../support/test.js";
import { Rig } from "./rig.js";

/** Gives a rig whose one thread is loading the module of task 0. */
async function loadingRig(submitOptions, value) {
  const rig = new Rig();
  rig.pool.prestartAllCoreThreads();
  await rig.settle();
  const [thread] = rig.threads;
  thread.loads = true;
  const future = rig.submit(submitOptions, value);
  future.catch(() => {});
  await rig.settle();
  assert.equal(thread.loading.length, 1);
  return { rig, thread, future };
}

/** Each starts a load, and has its task given up. */
const ENDINGS = {
  async "cancel"({ options, value }) {
    const loading = await loadingRig(options, value);
    loading.future.cancel(true);
    return loading;
  },
  async "a signal"({ options, value }) {
    const controller = new AbortController();
    const loading = await loadingRig({ ...options, signal: controller.signal }, value);
    controller.abort();
    return loading;
  },
  async "a queueTimeout"({ options, value }) {
    const loading = await loadingRig({ ...options, queueTimeout: 100 }, value);
    await loading.rig.clock.advance(100);
    assert.equal(loading.future.exceptionNow().phase, "queue");
    return loading;
  },
};

for (const [name, giveUp] of Object.entries(ENDINGS)) {
  test(`${name} during a load frees the task's place at once, and the load goes on`, async () => {
    await forEachKind(KINDS, async (make) => {
      const { rig, thread } = await giveUp(make());
      rig.assertStats({ activeCount: 0, running: 0 });
      rig.submit();
      await rig.advance(3 * BLOCKING_LOAD_MS);
      thread.endLoads();
      await rig.end();
      assert.deepEqual([rig.started, rig.threads.length, thread.wasTerminated], [[1], 1, false]);
    });
  });

  test(`after ${name}, a load that blocks its thread for 30 s costs that thread`, async () => {
    const { rig, thread } = await giveUp({});
    rig.submit();
    // Time passes with no step for the thread.
    await rig.clock.advance(BLOCKING_LOAD_MS - 1);
    assert.equal(thread.wasTerminated, false);
    await rig.clock.advance(1);
    assert.equal(thread.wasTerminated, true);
    assert.match(rig.takeReports().join(), /loading the module of "echo" blocked it for 30000 ms/);
    await rig.end();
    assert.deepEqual(rig.started, [1]);
  });
}

test("a load that begins to block only after its task has gone costs its thread too", async () => {
  const { rig, thread, future } = await loadingRig();
  future.cancel(true);
  await rig.settle();
  rig.submit();
  await rig.clock.advance(2 * BLOCKING_LOAD_MS);
  assert.equal(thread.wasTerminated, true);
  assert.equal(rig.takeReports().length, 1);
  await rig.end();
  assert.deepEqual(rig.started, [1]);
});

test("a load that blocks is left alone while its task is wanted", async () => {
  const { rig, thread } = await loadingRig({ timeout: 10 });
  await rig.clock.advance(3 * BLOCKING_LOAD_MS);
  thread.endLoads();
  await rig.end();
  assert.deepEqual([rig.states, thread.wasTerminated], ["S", false]);
});

test("shutdownNow does not wait 30 s for a load that blocks", async () => {
  const { rig, thread } = await loadingRig();
  rig.pool.shutdownNow();
  await rig.clock.advance(3000);
  assert.deepEqual([rig.states, thread.wasTerminated], ["C", true]);
  await rig.settle();
  assert.equal(rig.pool.state, "TERMINATED");
});

test("queueTimeout covers a thread that never gets through its setup", async () => {
  await forEachKind(KINDS, async (make) => {
    const rig = new Rig();
    for (const { options, value } of [make(), make()]) {
      rig.submit({ ...options, timeout: 50, queueTimeout: 200 }, value);
    }
    await rig.clock.advance(199);
    assert.equal(rig.states, "PP");
    await rig.clock.advance(1);
    assert.deepEqual(rig.futures.map((future) => future.exceptionNow().phase), ["queue", "queue"]);
    await rig.end();
    assert.deepEqual(rig.started, []);
  });
});

test("queueTimeout covers a beforeExecute that never settles", async () => {
  class Stuck extends ThreadPoolExecutor {
    beforeExecute = () => new Promise(() => {});
  }
  const rig = new Rig({}, Stuck);
  const future = rig.submit({ queueTimeout: 200 });
  await rig.advance(200);
  assert.equal(future.exceptionNow().phase, "queue");
  await rig.end();
});

test("a load that ends after the queueTimeout starts nothing, even if the caller is busy", async () => {
  const { rig, thread, future } = await loadingRig({ queueTimeout: 100 });
  rig.clock.block(101);
  thread.endLoads();
  await rig.end();
  assert.deepEqual([rig.started, future.exceptionNow().phase], [[], "queue"]);
});

test("timeout counts from the call, and queueTimeout only up to it", async () => {
  const { rig, thread, future } = await loadingRig({ timeout: 50, queueTimeout: 100 });
  await rig.advance(99);
  thread.endLoads();
  await rig.advance(49);
  assert.equal(future.state, "PENDING");
  await rig.advance(1);
  assert.equal(future.exceptionNow().phase, "run");
  await rig.end();
});
