import assert from "node:assert/strict";
import { ATTACH_BYTES, LARGEST_BLOCK_BYTES } from "../../src/codec/format.ts";
import { MOST_BYTES, MOST_ENTRIES, UNUSED_MS } from "../../src/transport/shared_table.ts";
import { test } from "../support/test.js";
import { range, Rig, runAhead } from "./rig.js";

/** A buffer that is known by its length. */
const bufferOf = (length) => new SharedArrayBuffer(length);

/** Runs tasks with these arguments, one at a time, until the pool has seen them often enough. */
async function repeat(rig, ...args) {
  for (let count = 0; count <= rig.pool.poolSize; count++) {
    rig.submit(undefined, ...args);
    await rig.finishAll();
  }
}

/** Whether a thread can run three tasks with these arguments with no turn for the pool. */
async function goesByRing(rig, ...args) {
  for (let count = 0; count < 3; count++) rig.submit(undefined, ...args);
  const count = runAhead(rig.factory.alive[0]);
  await rig.finishAll();
  return count === 3;
}

async function openRig(corePoolSize) {
  const rig = new Rig({ corePoolSize });
  rig.pool.prestartAllCoreThreads();
  await rig.settle();
  return rig;
}

test("tasks that repeat a shared buffer go on while the pool's thread is busy", async () => {
  const rig = await openRig(1);
  const words = new Int32Array(bufferOf(8));
  assert.equal(await goesByRing(rig, words), false);
  assert.equal(await goesByRing(rig, words), true);
  Atomics.store(words, 1, 42);
  assert.equal(rig.factory.started.at(-1).args[1][1], 42);
  await rig.end();
});

test("each task gets its own buffers, in its own order, among other attachments", async () => {
  const rig = await openRig(2);
  const [a, b] = [bufferOf(4), bufferOf(8)];
  const lists = [[a], [b], [a, b], [b, a], [a, a], [a, new ArrayBuffer(ATTACH_BYTES)], []];
  for (let lap = 0; lap < 6; lap++) for (const list of lists) rig.submit(undefined, ...list);
  await rig.end();
  assert.equal(rig.states, "S".repeat(6 * lists.length));
  const sizes = (buffers) => buffers.map((buffer) => buffer.byteLength);
  for (const { args: [id, ...buffers] } of rig.factory.started) {
    assert.deepEqual(sizes(buffers), sizes(lists[id % lists.length]));
  }
});

test("a thread that starts later has the buffers of tasks that are already in the ring", async () => {
  const rig = await openRig(1);
  const buffer = bufferOf(12);
  await repeat(rig, buffer);
  const future = rig.submit(undefined, buffer);
  rig.threads[0].exit();
  await rig.finishAll();
  assert.equal(future.state, "SUCCESS");
  const { thread, args } = rig.factory.started.at(-1);
  assert.deepEqual([thread.name, args[1].byteLength], ["rig-thread-2", 12]);
});

test("an unused buffer is withdrawn, and its id serves another", async () => {
  const rig = await openRig(1);
  const [first, second] = [bufferOf(4), bufferOf(8)];
  await repeat(rig, first);
  await rig.advance(2 * UNUSED_MS);
  await repeat(rig, second);
  assert.equal(await goesByRing(rig, second), true);
  assert.equal(rig.factory.started.at(-1).args[1].byteLength, 8);
  assert.equal(await goesByRing(rig, first), false);
  assert.equal(rig.factory.started.at(-1).args[1].byteLength, 4);
  await rig.end();
});

test("a buffer stays for as long as a task that holds it waits in the ring", async () => {
  const rig = await openRig(1);
  const buffer = bufferOf(12);
  await repeat(rig, buffer);
  rig.submit();
  rig.submit(undefined, buffer);
  await rig.advance(5 * UNUSED_MS);
  await rig.end();
  assert.equal(rig.factory.started.at(-1).args[1].byteLength, 12);
});

test("it stays too when a later task that holds it does not fit the ring", async () => {
  const rig = await openRig(1);
  const buffer = bufferOf(12);
  await repeat(rig, buffer);
  rig.submit();
  rig.submit(undefined, buffer);
  rig.submit(undefined, buffer, new Array(LARGEST_BLOCK_BYTES / 8).fill(0.5));
  await rig.advance(5 * UNUSED_MS);
  await rig.end();
  assert.deepEqual(rig.factory.started.slice(-2).map(({ args }) => args[1].byteLength), [12, 12]);
});

test("a buffer whose last task was cancelled is withdrawn from an idle pool", async () => {
  const rig = await openRig(1);
  const buffer = bufferOf(12);
  await repeat(rig, buffer);
  rig.submit(undefined, buffer).cancel();
  await rig.advance(2 * UNUSED_MS);
  assert.equal(await goesByRing(rig, buffer), false);
  await rig.end();
});

test("a thread in a long task is not sent ever more buffers", async () => {
  const rig = await openRig(2);
  rig.submit();
  await rig.settle();
  const { thread } = rig.run(0);
  const post = thread.post.bind(thread);
  const changes = [];
  thread.post = (message) => (changes.push(message.change), post(message));
  for (let lap = 0; lap < 5; lap++) {
    const buffer = bufferOf(MOST_BYTES);
    for (let count = 0; count < 3; count++) {
      rig.submit(undefined, buffer);
      await rig.finish(rig.futures.length - 1);
    }
    await rig.advance(2 * UNUSED_MS);
  }
  assert.equal(changes.flatMap((change) => change.added).length, 1);
  assert.equal(changes.flatMap((change) => change.withdrawn).length, 1);
  await rig.end();
});

test("buffers beyond the table's limits still arrive, by mail", async () => {
  const rig = await openRig(1);
  const huge = bufferOf(MOST_BYTES + 8);
  await repeat(rig, huge);
  assert.equal(await goesByRing(rig, huge), false);
  const buffers = range(0, MOST_ENTRIES + 1).map(() => bufferOf(4));
  for (const buffer of buffers) await repeat(rig, buffer);
  assert.equal(await goesByRing(rig, buffers.at(-2)), true);
  assert.equal(await goesByRing(rig, buffers.at(-1)), false);
  await rig.end();
  assert.doesNotMatch(rig.states, /[^S]/);
});

test("a buffer that one thread's channel refuses goes on being mailed", async () => {
  const rig = await openRig(2);
  rig.threads[1].post = () => assert.fail("Refused");
  const buffer = bufferOf(4);
  await repeat(rig, buffer);
  delete rig.threads[1].post;
  assert.equal(await goesByRing(rig, buffer), false);
  await rig.end();
  assert.doesNotMatch(rig.states, /[^S]/);
});
