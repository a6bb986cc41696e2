import assert from "node:assert/strict";
import {
  ArrayBlockingQueue,
  DelayedWorkQueue,
  Executors,
  FutureTask,
  LinkedBlockingQueue,
  PriorityBlockingQueue,
  RejectedExecutionError,
  SynchronousQueue,
} from "@threadpool/executor";
import { newLatch } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { test } from "../support/test.js";
import { hold, jobs, range, sharedPool } from "./support.js";

const poolOn = (own, workQueue) => own(Executors.newSingleThreadExecutor({ workQueue }));

test("each queue has its documented capacity", () => {
  const capacities = [
    [new ArrayBlockingQueue(3), 3],
    [new ArrayBlockingQueue(Infinity), Infinity],
    [new LinkedBlockingQueue(), 5_000_000],
    [new LinkedBlockingQueue(Infinity), Infinity],
    [new PriorityBlockingQueue({ capacity: 3 }), 3],
    [new SynchronousQueue(), 0],
    [new DelayedWorkQueue(), Infinity],
  ];
  for (const [queue, capacity] of capacities) assert.equal(queue.remainingCapacity, capacity);
});

test("a built-in queue is a BlockingQueue on its own", () => {
  for (const queue of [new ArrayBlockingQueue(2), new PriorityBlockingQueue({ capacity: 2 })]) {
    const [a, b, c] = ["a", "b", "c"].map((name) => new FutureTask(jobs[name]()));
    assert.deepEqual([a, b, c].map((task) => queue.offer(task)), [true, true, false]);
    assert.deepEqual([...queue].map(({ name }) => name), ["a", "b"]);
    assert.deepEqual([queue.remove(c), queue.remove(a), queue.size], [false, true, 1]);
    assert.deepEqual([queue.poll() === b, queue.poll()], [true, undefined]);
  }
});

test("a queue serves one pool", () => {
  const workQueue = new LinkedBlockingQueue();
  Executors.newSingleThreadExecutor({ workQueue });
  assert.throws(() => Executors.newSingleThreadExecutor({ workQueue }), /TypeError.*another pool/);
});

poolTest("a hand-off queue never refuses a caller who awaits each task", async (own) => {
  const pool = poolOn(own, new SynchronousQueue());
  for (const n of range(10_000)) assert.equal(await pool.submit(jobs.echo(n)), n);
  hold(pool);
  assert.throws(() => pool.submit(jobs.echo(0)), RejectedExecutionError);
});

test("tasks from twenty producers start in the order submitted", async () => {
  let submitted = await sharedPool.submit(jobs.countCalls());
  await Promise.all(
    range(20).map(async () => {
      for (const _ of range(500)) {
        const place = ++submitted;
        assert.equal(await sharedPool.submit(jobs.countCalls()), place);
      }
    }),
  );
});

poolTest("tasks start by priority, and ties in the order submitted", async (own) => {
  const pool = poolOn(own, new PriorityBlockingQueue());
  const { release } = hold(pool);
  const options = [{ priority: -1 }, { priority: 1 }, undefined, { priority: 0 }, {}];
  const futures = range(300).map((n) => pool.submit(jobs.countCalls(), options[n % 5]));
  const expected = futures.toSorted((a, b) => b.priority - a.priority);
  assert.deepEqual([...pool.queue].map((task) => expected.indexOf(task)), range(300));
  release();
  assert.deepEqual(await Promise.all(expected), range(300).map((n) => n + 1));
});

poolTest("a comparator orders tasks by anything that their Futures show", async (own) => {
  const comparator = (a, b) => a.callable.args[1] - b.callable.args[1];
  const pool = poolOn(own, new PriorityBlockingQueue({ comparator }));
  const { release } = hold(pool);
  const latch = newLatch();
  const futures = [30, 10, 20].map((deadline) => pool.submit(jobs.arrive(latch, deadline)));
  release();
  assert.deepEqual(await Promise.all(futures), [2, 0, 1]);
});

test("a priority on a first-in, first-out queue is a TypeError", async () => {
  const submit = (priority) => sharedPool.submit(jobs.square(2), { priority });
  assert.throws(() => submit(1), /TypeError.*PriorityBlockingQueue/);
  assert.equal(await submit(0), 4);
});

class Stack {
  #tasks = [];
  get size() {
    return this.#tasks.length;
  }
  get remainingCapacity() {
    return 4 - this.size;
  }
  offer(task) {
    return this.remainingCapacity > 0 && this.#tasks.push(task) > 0;
  }
  poll() {
    return this.#tasks.pop();
  }
  remove(task) {
    return this.#tasks.includes(task) && !!this.#tasks.splice(this.#tasks.indexOf(task), 1);
  }
  *[Symbol.iterator]() {
    yield* this.#tasks.toReversed();
  }
}

poolTest("a user's queue holds every waiting task and decides their order", async (own) => {
  const stack = new Stack();
  const pool = poolOn(own, stack);
  const { release } = hold(pool);
  const [cancelled, ...futures] = range(4).map(() => pool.submit(jobs.countCalls()));
  assert.throws(() => pool.submit(jobs.countCalls()), RejectedExecutionError);
  cancelled.cancel();
  assert.deepEqual([stack.size, pool.queue.size, pool.queue.remainingCapacity], [3, 3, 1]);
  assert.deepEqual([...pool.queue].map((task) => futures.indexOf(task)), [2, 1, 0]);
  assert.equal(pool.queue.poll, undefined);
  release();
  assert.deepEqual(await Promise.all(futures), [3, 2, 1]);
});
