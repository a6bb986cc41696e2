import assert from "node:assert/strict";
import { CallerRunsPolicy, Executors, LinkedBlockingQueue } from "../../mod.ts";
import { test } from "../support/test.js";
import { KeyedPool, range, Rig, task } from "./rig.js";

const keyedRig = (options) => new Rig({ corePoolSize: 2, ...options }, KeyedPool);

test("a task waits for its key's thread, and one with no key goes to the least busy", async () => {
  const rig = keyedRig();
  for (const key of [0, 2, 4]) rig.submit({ key });
  rig.submitMany(2);
  await rig.settle();
  assert.deepEqual(rig.running, [0, 3]);
  rig.assertStats({ poolSize: 2, maximumPoolSize: 2, running: 2, queued: 3 });
  await rig.end();
  assert.deepEqual([rig.startedOn(0), rig.startedOn(1)], [[0, 1, 2], [3, 4]]);
});

test("a key's later tasks follow its thread's death, in order", async () => {
  const rig = keyedRig();
  for (const _ of range(0, 4)) rig.submit({ key: "a" }).catch(() => {});
  await rig.settle();
  rig.threads[0].exit();
  await rig.end();
  assert.deepEqual([rig.states, rig.startedOn(1)], ["FSSS", [1, 2, 3]]);
});

test("a broadcast keeps its turn, and takes no room from a full queue", async () => {
  const rig = keyedRig({ corePoolSize: 1, queueCapacity: 2 });
  for (const _ of range(0, 2)) rig.submit({ key: 0 });
  rig.broadcast("a");
  rig.submit({ key: 0 });
  rig.broadcast("b");
  assert.throws(() => rig.pool.submit(task("more"), { key: 0 }), /is full/);
  await rig.end();
  assert.deepEqual(rig.started, [0, 1, "a", 2, "b"]);
});

test("a thread that is replaced after its share of a kept broadcast has it, though others have yet to", async () => {
  const rig = keyedRig();
  rig.submit({ key: 0 });
  const broadcast = rig.broadcast("kept", { keep: "a" });
  for (const _ of range(0, 2)) rig.submit({ key: 1 }).catch(() => {});
  await rig.settle();
  rig.run("kept").finish();
  rig.threads[1].claim().thread.exit();
  await rig.finishAll();
  assert.deepEqual([rig.threads[2].replayed, broadcast.state], [["kept"], "fulfilled"]);
  await rig.end();
});

test("callbacks that wait for each other's threads have the second submit rejected", async () => {
  const rig = keyedRig();
  const ids = [0, 1].map((key) =>
    rig.submitCaller(`on ${key}`, () => rig.submit({ key: 1 - key }), { key })
  );
  const calls = [await rig.callBack(ids[0]), await rig.callBack(ids[1])];
  assert.deepEqual(calls.map(({ state }) => state), ["pending", "rejected"]);
  await rig.end();
  assert.equal(rig.states, "SF");
});

test("shutdownNow drains every thread's queue, and the pool ends with its last thread", async () => {
  const rig = keyedRig();
  const futures = range(0, 4).map((key) => rig.submit({ key }));
  await rig.settle();
  assert.deepEqual(rig.pool.shutdownNow(), futures.slice(2));
  await rig.finish(0);
  assert.equal(rig.pool.state, "STOP");
  assert.throws(() => rig.pool.submit(task("late"), { key: 0 }), /pool "rig" is shut down/);
  await rig.end();
});

test("a bad key, or an option that would break the order, is a TypeError", async () => {
  const { pool } = keyedRig();
  const refuses = (act, message) => assert.throws(act, { name: "TypeError", message });
  for (const key of [undefined, null, -1, 1.5, NaN, Infinity, {}]) {
    refuses(() => pool.submit(task(0), { key }), /as key: it must be a string, or a whole number/);
  }
  refuses(() => pool.map([1], task, { key: "a" }), /a function of the item/);
  await assert.rejects(pool.map([{}], task, { key: ({ id }) => id }).toArray(), /undefined as key/);
  const wrong = [
    { rejectedExecutionHandler: new CallerRunsPolicy() },
    { concurrencyPerThread: 2 },
    { workQueue: new LinkedBlockingQueue() },
    { corePoolSize: 1 },
  ];
  for (const options of wrong) {
    refuses(() => Executors.newKeyedThreadPool(2, options), /keyed pool/);
  }
  for (const other of [new Rig().pool, Executors.newDirectExecutor()]) {
    refuses(() => other.submit(task(0), { key: 1 }), /Executors\.newKeyedThreadPool/);
    refuses(() => other.map([1], task, { key: String }), /Executors\.newKeyedThreadPool/);
  }
});
