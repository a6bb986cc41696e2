import assert from "node:assert/strict";
import { InterruptedError, ThreadDeathError, ThreadPoolExecutor } from "../../mod.ts";
import { test } from "../support/test.js";
import { MONTH, Rig } from "./rig.js";

test("a pool passes through all five states, and terminates only after its threads", async () => {
  let endTidying;
  class Pool extends ThreadPoolExecutor {
    terminated = () => new Promise((resolve) => endTidying = resolve);
  }
  const rig = new Rig({}, Pool);
  const { pool, clock } = rig;
  rig.submit();
  await rig.settle();
  const states = [];
  for (
    const step of [
      () => {},
      () => pool.shutdown(),
      () => pool.shutdownNow(),
      () => pool.shutdown(),
      () => rig.run(0).finish(),
      () => rig.threads[0].leave(),
      () => rig.threads[0].exit(),
      () => endTidying(),
      () => pool.shutdownNow(),
    ]
  ) {
    step();
    await clock.turn();
    states.push(pool.state);
  }
  assert.equal(
    states.join(" "),
    "RUNNING SHUTDOWN STOP STOP STOP STOP TIDYING TERMINATED TERMINATED",
  );
});

test("a pool that never had a thread terminates at once", () => {
  const { pool } = new Rig();
  pool.shutdown();
  assert.equal(pool.isTerminated, true);
});

test("shutdown lets queued tasks run, even on a thread that has yet to load", async () => {
  const rig = new Rig();
  rig.submitMany(3);
  await rig.end();
  assert.equal(rig.states, "SSS");
});

test("shutdownNow returns the tasks that never started, and not one that a thread has claimed", async () => {
  const rig = new Rig();
  rig.submitMany(4);
  await rig.settle();
  rig.run(0).finish();
  const ahead = rig.threads[0].claim();
  const drained = rig.pool.shutdownNow();
  assert.deepEqual(drained.map((future) => future.callable.args), [[2], [3]]);
  assert.equal(ahead.isInterrupted, true);
  await rig.end();
  assert.deepEqual([rig.states, rig.started], ["SSCC", [0, 1]]);
});

test("after shutdownNow a task's Future gets what it returns or throws, or else the grace ends it", async () => {
  const rig = new Rig({ corePoolSize: 3, interruptGrace: 100 });
  const [returns, throws, ignores] = rig.submitMany(3);
  await rig.settle();
  rig.pool.shutdownNow();
  rig.run(0).finish("partial");
  rig.run(1).fail(new InterruptedError());
  await rig.advance(99);
  assert.equal(rig.states, "SFP");
  await rig.advance(1);
  assert.equal(returns.resultNow(), "partial");
  assert(throws.exceptionNow() instanceof InterruptedError);
  assert(ignores.exceptionNow() instanceof ThreadDeathError);
  assert.equal(rig.threads.length, 3);
  await rig.end();
});

test("a task that is assigned and unclaimed at shutdownNow starts interrupted", async () => {
  const rig = new Rig();
  rig.pool.prestartCoreThread();
  await rig.settle();
  rig.submit();
  assert.deepEqual(rig.pool.shutdownNow(), []);
  await rig.settle();
  assert.equal(rig.run(0).isInterrupted, true);
  await rig.end();
});

test("shutdownNow ends a pool whose thread never loads", async () => {
  const rig = new Rig();
  const future = rig.submit();
  rig.pool.shutdownNow();
  await rig.clock.advance(10_000);
  assert.deepEqual([future.state, rig.threads[0].wasTerminated], ["CANCELLED", true]);
  assert.equal(rig.pool.isTerminated, true);
});

test("a teardown may take a month after shutdown, and not after shutdownNow", async () => {
  const rig = new Rig({ threadTeardown: () => {}, interruptGrace: MONTH / 10 });
  rig.pool.prestartCoreThread();
  await rig.settle();
  rig.pool.shutdown();
  rig.threads[0].leave();
  await rig.clock.advance(MONTH);
  assert.equal(rig.threads[0].wasTerminated, false);
  rig.pool.shutdownNow();
  await rig.clock.advance(MONTH / 5);
  assert.equal(rig.threads[0].wasTerminated, true);
});

test("a retired thread that never notices is stopped, and that is reported", async () => {
  const rig = new Rig();
  rig.pool.prestartCoreThread();
  await rig.settle();
  rig.pool.shutdown();
  await rig.clock.advance(MONTH, async () => {
    if (rig.factory.alive[0]?.wasTerminated) rig.threads[0].exit();
    await rig.clock.turn();
  });
  assert.match(rig.takeReports().join(), /did not end in time/);
  await rig.end();
});

test("awaitTermination gives false at its time, be it a month, and true at termination", async () => {
  const rig = new Rig();
  rig.submit();
  const answers = [];
  for (const ms of [MONTH, 2 * MONTH]) {
    rig.pool.awaitTermination(ms).then((answer) => answers.push(answer));
  }
  await rig.advance(MONTH - 1);
  assert.deepEqual(answers, []);
  await rig.advance(1);
  await rig.end();
  assert.deepEqual(answers, [false, true]);
});

test("close calls shutdownNow at its timeout, and still waits for the end", async () => {
  const rig = new Rig();
  rig.submitMany(2);
  const closed = rig.pool.close({ timeout: 100 }).then(() => rig.pool.state);
  await rig.advance(99);
  assert.equal(rig.pool.state, "SHUTDOWN");
  await rig.advance(1);
  assert.deepEqual([rig.pool.state, rig.states], ["STOP", "PC"]);
  await rig.finish(0);
  assert.equal(await closed, "TERMINATED");
});
