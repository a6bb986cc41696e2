// Callbacks that wait for their own pool.
import assert from "node:assert/strict";
import { callback } from "../../mod.ts";
import { STALL_MS } from "../../src/pool/spare_thread.ts";
import { test } from "../support/test.js";
import { range, Rig, task } from "./rig.js";

const REJECTED = /a callback of "echo" submitted it/;

test("one spare thread serves the callbacks of any number of tasks, and takes none of those", async () => {
  const rig = new Rig({ corePoolSize: 2 });
  const ids = range(0, 50).map((n) => rig.submitCaller(`caller ${n}`, () => rig.submit()));
  const calls = [await rig.callBack(ids[0]), await rig.callBack(ids[1])];
  await rig.advance(STALL_MS);
  for (const [index, id] of ids.entries()) {
    await rig.finish(index);
    assert.equal(calls[index].value, index);
    await rig.finish(id);
    if (index + 2 < ids.length) calls.push(await rig.callBack(ids[index + 2]));
  }
  assert.deepEqual([rig.startedOn(2), rig.threads.length], [range(0, 50), 3]);
  await rig.end();
});

test("a task that no spare thread takes is rejected only when every thread waits for the pool", async () => {
  const rig = new Rig({ corePoolSize: 2 });
  const nested = () => rig.pool.submit(task("nested", callback(() => {})));
  rig.submitCaller("a", () => Promise.resolve().then(nested));
  rig.submitCaller("b", nested);
  const first = await rig.callBack("a");
  await rig.advance(5 * STALL_MS);
  assert.equal(first.state, "pending");
  const second = await rig.callBack("b");
  assert.match(second.value.message, REJECTED);
  for (const id of ["b", "nested"]) await rig.finish(id);
  assert.equal(first.value, "nested");
  await rig.end();
});

test("with no spare thread, a submit that a callback does not wait for is kept", async () => {
  const rig = new Rig({ maximumPoolSize: 1 });
  await rig.callBack(rig.submitCaller("a", () => void rig.submit()));
  await rig.end();
  assert.equal(rig.states, "S");
});

test("a callback's broadcast, or a broadcast's submit, that could never run is rejected", async () => {
  const rig = new Rig({ allowSpareThread: true });
  const call = await rig.callBack(rig.submitCaller("a", () => rig.pool.broadcast(task("all"))));
  assert.match(call.value.message, REJECTED);
  await rig.finish("a");
  rig.pool.broadcast(task("b", callback(() => rig.submit())));
  assert.match((await rig.callBack("b")).value.message, REJECTED);
  await rig.end();
});

test("callbacks of a task and of a broadcast that both submit do not hang the pool", async () => {
  const rig = new Rig({ corePoolSize: 2 });
  rig.submitCaller("a", () => rig.submit());
  await rig.settle();
  rig.pool.broadcast(task("all", callback(() => rig.submit()))).catch(() => {});
  const calls = [await rig.callBack("all"), await rig.callBack("a")];
  assert.deepEqual(calls.map(({ state }) => state), ["pending", "rejected"]);
  await rig.end();
});

test("a callback that recycles its own pool does not wait for its own thread", async () => {
  const rig = new Rig();
  const call = await rig.callBack(rig.submitCaller("a", () => rig.pool.recycle()));
  assert.equal(call.state, "fulfilled");
  await rig.finish("a");
  assert.deepEqual(rig.factory.alive, [rig.threads[1]]);
  await rig.end();
});

test("with no spare thread, a stall that the pool cannot trace is reported once", async () => {
  const rig = new Rig({ maximumPoolSize: 1 });
  const id = rig.submitCaller("a", () => queued);
  const queued = rig.submit();
  await rig.callBack(id);
  await rig.advance(100 * STALL_MS);
  const reports = rig.takeReports();
  assert.equal(reports.length, 1);
  assert.match(reports[0], /^Cannot run "echo": .* callback has not returned .* allowSpareThread$/);
  await rig.end();
});
