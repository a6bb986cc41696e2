import assert from "node:assert/strict";
import { MessageChannel, receiveMessageOnPort } from "node:worker_threads";
import { runtime, test } from "../support/test.js";
import { blockUntil, publish, sharedWords } from "../support/latch.js";
import { start } from "./fixtures/start.js";

test("a thread gets its name, its data and what was posted before it started", async () => {
  const { thread, left, ended } = start("describe", { value: new Map([[1, 2n]]) });
  thread.post({ early: true });
  await ended();
  assert.deepEqual(left, [{
    name: "pool-1-thread-1",
    value: new Map([[1, 2n]]),
    first: { early: true },
    canLimit: runtime === "deno",
  }]);
});

test("a message is there, in order, once a later store is seen, while the pool's thread blocks", async () => {
  const words = sharedWords();
  const rounds = 3000;
  const { thread, ended } = start("echo", { words, rounds });
  for (let round = 1; round <= rounds; round++) {
    const count = 1 + round % 3;
    for (let i = 0; i < count; i++) thread.post({ round, i });
    publish(words, 0, round);
    blockUntil(words, 1, round);
    for (let i = 0; i < count; i++) assert.deepEqual(thread.receive(), { round, i });
    assert.equal(thread.receive(), undefined);
  }
  await ended();
});

test("buffers and ports move, and shared memory stays shared, in both directions", async () => {
  const words = sharedWords();
  const rounds = 200;
  const { thread, ended } = start("echo", { words, rounds });
  for (let round = 1; round <= rounds; round++) {
    const { buffer } = Int32Array.of(round);
    const shared = sharedWords();
    const { port1, port2 } = new MessageChannel();
    thread.post({ shared: shared.buffer, moved: [buffer, port2] }, [buffer, port2]);
    assert.equal(buffer.byteLength, 0);
    publish(words, 0, round);
    blockUntil(words, 1, round);

    const back = thread.receive();
    assert.deepEqual(new Int32Array(back.moved[0]), Int32Array.of(round));
    shared[0] = round;
    assert.equal(new Int32Array(back.shared)[0], round);
    port1.postMessage(round);
    assert.equal(receiveMessageOnPort(back.moved[1]).message, round);
    port1.close();
    back.moved[1].close();
  }
  await ended();
});

test("every ring reaches the pool", async () => {
  const { rung, stop, exits } = start("ring", { times: 5000 });
  await rung(5000);
  assert.deepEqual(exits, []);
  await stop();
});

test("a thread with only a pending waitAsync lives on and wakes", async () => {
  const words = sharedWords();
  const { rung, ended, left } = start("parked", { words });
  await rung();
  // A whole thread's life gives the parked one time to run out of work.
  await start("describe").ended();
  publish(words, 0, 1);
  await ended();
  assert.deepEqual(left, [{ woken: "ok" }]);
});

test("a task's own use of its worker's messages does not reach the pool", async () => {
  const { thread, rung, stop, left, rings } = start("chatter");
  thread.post({ for: "the pool's code" });
  await rung();
  const exit = await stop();
  assert.deepEqual(left, []);
  assert.equal(rings(), 1);
  assert.notEqual(exit.exitCode, 3);
});
