import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import {
  callable,
  CancellationError,
  ExecutorCompletionService,
  Executors,
  FutureTask,
  TimeoutError,
  TimeUnit,
} from "@threadpool/executor";
import { arrivals, sharedWords } from "../support/latch.js";
import { test } from "../support/test.js";
import { jobs, range, sharedPool } from "./support.js";

const direct = Executors.newDirectExecutor();

/** Each of these outlasts a limit of 5 ms, and counts that it ran. */
const SLOW = {
  synchronous(latch) {
    Atomics.add(latch, 0, 1);
    Atomics.wait(latch, 3, 0, 10);
    throw new Error("Too slow");
  },
  async asynchronous(latch, steps) {
    for (let step = 0; step < steps; step++) await undefined;
    this.throwIfInterrupted();
    Atomics.add(latch, 0, 1);
    Atomics.wait(latch, 3, 0, 10);
    throw new Error("Too slow");
  },
};

for (const [kind, slow] of Object.entries(SLOW)) {
  test(`the limit of a batch holds between ${kind} tasks on the caller`, async () => {
    const batch = (latch) => range(10).map((index) => callable(slow, latch, 1 + 10 * index));
    const [ofAll, ofAny] = [sharedWords(), sharedWords()];
    const futures = await direct.invokeAll(batch(ofAll), 5);
    await Promise.allSettled(futures);
    assert.ok(futures.slice(1).every((future) => future.isCancelled));
    await assert.rejects(direct.invokeAny(batch(ofAny), 5), TimeoutError);
    assert.ok(arrivals(ofAll) <= 1 && arrivals(ofAny) <= 1);
  });
}

test("invokeAll() with no time starts no task", async () => {
  const [future] = await direct.invokeAll([() => 1], 0);
  assert.ok(future.isCancelled);
});

test("an async function given to map fails only the loop", async () => {
  // deno-lint-ignore require-await
  const toTask = async (n) => jobs.square(n);
  const refusal = { name: "TypeError", message: /async source/ };
  await assert.rejects(sharedPool.map(range(5), toTask).toArray(), refusal);
  await assert.rejects(sharedPool.mapSettled(range(5), toTask).toArray(), refusal);
  await assert.rejects(sharedPool.mapSettled([1], toTask, { ordered: false }).next(), refusal);
  assert.throws(() => sharedPool.submit(toTask(1)), /a promise as a task/);
  assert.throws(() => sharedPool.invokeAll(range(3).map(toTask)), /a promise as a task/);
  // The runner fails a test for an unhandled rejection, which would come during this wait.
  assert.equal(await sharedPool.submit(jobs.square(3)), 9);
});

test("toArray() gives what is left of a map or a stream, or its failure", async () => {
  const squares = sharedPool.map(range(4), (n) => jobs.square(n));
  await squares.next();
  assert.deepEqual(await squares.toArray(), [1, 4, 9]);
  assert.deepEqual(await squares.toArray(), []);
  assert.deepEqual(await sharedPool.stream(() => new Set("ab")).toArray(), ["a", "b"]);
  const fail = () => jobs.fail("No");
  await assert.rejects(sharedPool.map([1], fail).toArray(), RangeError);
  const [outcome] = await sharedPool.mapSettled([1], fail).toArray();
  assert.equal(outcome.status, "rejected");
});

/** A service whose tasks settle when the test runs them. */
function manualService(count) {
  const service = new ExecutorCompletionService({ execute() {} });
  return { service, tasks: range(count).map(() => service.submit(new FutureTask(() => 1))) };
}

test("poll(timeout) waits for a Future, and one that ends empty takes none", async () => {
  const { service, tasks } = manualService(3);
  const [brief, first, second] = [service.poll(1), service.poll(1, TimeUnit.HOURS), service.take()];
  assert.equal(await brief, undefined);
  for (const task of tasks) task.run();
  assert.equal((await first).future, tasks[0]);
  assert.equal((await second).future, tasks[1]);
  assert.equal((await service.poll(0)).future, tasks[2]);
  assert.equal(await service.poll(0), undefined);
  assert.throws(() => service.poll("5"), TypeError);
});

test("take({ signal }) ends at an abort, and takes nothing", async () => {
  const { service, tasks } = manualService(2);
  const controller = new AbortController();
  const { signal } = controller;
  const served = service.take({ signal });
  tasks[0].run();
  assert.equal((await served).future, tasks[0]);
  assert.deepEqual(getEventListeners(signal, "abort"), []);

  const aborted = service.take({ signal });
  controller.abort("enough");
  tasks[1].run();
  await assert.rejects(aborted, { name: "CancellationError", cause: "enough" });
  await assert.rejects(service.take({ signal }), CancellationError);
  assert.equal(service.poll(), tasks[1]);
  assert.throws(() => service.take(5000), TypeError);
});
