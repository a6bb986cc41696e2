import assert from "node:assert/strict";
import { ATTACH_BYTES } from "../../src/codec/format.ts";
import {
  KEEP_MS,
  MOST_KEPT,
  MOST_KEPT_BYTES,
  REPOST_MS,
} from "../../src/transport/shared_buffers.ts";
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

/** Whether a thread can run a queued task with these arguments with no turn for the pool. */
async function runsUnaided(rig, ...args) {
  rig.submitMany(rig.pool.poolSize);
  rig.submit(undefined, ...args);
  const count = runAhead(rig.factory.alive.at(-1));
  await rig.finishAll();
  return count === rig.pool.poolSize + 1;
}

async function openRig(corePoolSize) {
  const rig = new Rig({ corePoolSize });
  rig.pool.prestartAllCoreThreads();
  await rig.settle();
  return rig;
}

/** The buffers that a thread is sent to keep from now on. */
function watchPosts(thread) {
  const post = thread.post.bind(thread);
  const posted = [];
  thread.post = (message, transfer) => {
    posted.push(...message.buffers ?? []);
    post(message, transfer);
  };
  return posted;
}

const lastSize = (rig) => rig.factory.started.at(-1).args[1].byteLength;

test("tasks that repeat a shared buffer go on while the pool's thread is busy", async () => {
  const rig = await openRig(1);
  const words = new Int32Array(bufferOf(8));
  assert.equal(await runsUnaided(rig, words), false);
  assert.equal(await runsUnaided(rig, words), true);
  Atomics.store(words, 1, 42);
  assert.equal(rig.factory.started.at(-1).args[1][1], 42);
  await rig.end();
});

test("they do so on a thread that has never run one of them", async () => {
  const rig = await openRig(2);
  const buffer = bufferOf(12);
  await repeat(rig, buffer);
  assert(rig.factory.started.every((run) => run.thread === rig.threads[0]));
  assert.equal(await runsUnaided(rig, buffer), true);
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

test("a thread that starts later gets the buffers of tasks that are already in the ring", async () => {
  const rig = await openRig(1);
  const buffer = bufferOf(12);
  await repeat(rig, buffer);
  const future = rig.submit(undefined, buffer);
  rig.threads[0].exit();
  await rig.finishAll();
  assert.equal(future.state, "SUCCESS");
  assert.deepEqual([rig.factory.started.at(-1).thread.name, lastSize(rig)], ["rig-thread-2", 12]);
});

test("a buffer is posted once while it is in use, and again once a thread may have dropped it", async () => {
  const rig = await openRig(1);
  const posted = watchPosts(rig.threads[0]);
  const buffer = bufferOf(4);
  for (const _ of range(0, 3)) await repeat(rig, buffer);
  assert.equal(posted.length, 1);
  await rig.advance(KEEP_MS + REPOST_MS);
  assert.equal(await runsUnaided(rig, buffer), true);
  assert.equal(posted.length, 2);
  await rig.end();
});

test("a buffer stays for as long as a task that holds it waits in the ring", async () => {
  const rig = await openRig(1);
  const buffer = bufferOf(12);
  await repeat(rig, buffer);
  rig.submit();
  rig.submit(undefined, buffer);
  await rig.advance(5 * KEEP_MS);
  rig.factory.runs[0].finish();
  assert.equal(runAhead(rig.threads[0]), 1);
  assert.equal(lastSize(rig), 12);
  await rig.end();
});

test("a thread that is sent a buffer and never needed lets go of it", async () => {
  const rig = await openRig(2);
  const buffer = bufferOf(12);
  for (const _ of range(0, 3)) await repeat(rig, buffer);
  assert.deepEqual(rig.factory.started.filter((run) => run.thread === rig.threads[1]), []);
  await rig.advance(5 * KEEP_MS);
  // A thread has a timer for as long as it keeps any buffer.
  assert.equal(rig.clock.timers, 0);
  await rig.end();
});

test("a thread in a long task is not sent ever more buffers", async () => {
  const rig = await openRig(2);
  rig.submit();
  await rig.settle();
  const posted = watchPosts(rig.run(0).thread);
  for (let count = 0; count < 300; count++) {
    if (count % 3 === 0) rig.buffer = bufferOf(4);
    rig.submit(undefined, rig.buffer);
    await rig.finish(rig.futures.length - 1);
  }
  assert(posted.length > 0 && posted.length < 20, `${posted.length} were posted`);
  await rig.end();
});

for (
  const [limit, others] of [
    ["number", () => range(0, MOST_KEPT).map(() => bufferOf(4))],
    ["size", () => [bufferOf(MOST_KEPT_BYTES), bufferOf(4)]],
  ]
) {
  test(`a buffer that a thread has dropped at its limit on their ${limit} still arrives`, async () => {
    const rig = await openRig(1);
    const first = bufferOf(12);
    for (const buffer of [first, ...others()]) await repeat(rig, buffer);
    assert.equal(await runsUnaided(rig, first), false);
    assert.equal(lastSize(rig), 12);
    await rig.end();
    assert.doesNotMatch(rig.states, /[^S]/);
  });
}

test("a buffer that one thread's channel refuses still reaches the others", async () => {
  const rig = await openRig(2);
  rig.threads[1].post = () => assert.fail("Refused");
  await repeat(rig, bufferOf(4));
  await rig.end();
  assert.equal(rig.states, "SSS");
});
