import assert from "node:assert/strict";
import * as fc from "fast-check";
import {
  ArrayBlockingQueue,
  DelayedWorkQueue,
  FutureTask,
  LinkedBlockingQueue,
  PriorityBlockingQueue,
  SynchronousQueue,
} from "../../mod.ts";
import { jobOf } from "../../src/future/future_task.ts";
import { FakeClock } from "../support/fake_clock.js";
import { test } from "../support/test.js";

const SETTINGS = { seed: 20270104, numRuns: 100 };
const nothing = () => {};
const newTask = (priority) => new FutureTask(nothing, { priority });

const operations = fc.array(
  fc.record({
    op: fc.constantFrom("offer", "offer", "offer", "poll", "remove", "wait"),
    priority: fc.integer({ min: -2, max: 2 }),
    amount: fc.nat(40),
  }),
  { maxLength: 120, size: "max" },
);

const tie = () => 0;
const highestFirst = (a, b) => b.priority - a.priority;
const lowestFirst = (a, b) => a.priority - b.priority;
const dueAt = (task) => jobOf(task).timing.dueAt;

/** The model of each queue is an array under a stable sort. */
const KINDS = {
  "an ArrayBlockingQueue": { make: (capacity) => new ArrayBlockingQueue(capacity), order: tie },
  "a LinkedBlockingQueue": { make: (capacity) => new LinkedBlockingQueue(capacity), order: tie },
  "a SynchronousQueue": { make: () => new SynchronousQueue(), order: tie, fixedCapacity: 0 },
  "a PriorityBlockingQueue": {
    make: (capacity) => new PriorityBlockingQueue({ capacity }),
    order: highestFirst,
  },
  "a PriorityBlockingQueue with a comparator": {
    make: (capacity) => new PriorityBlockingQueue({ capacity, comparator: lowestFirst }),
    order: lowestFirst,
  },
  "a DelayedWorkQueue": {
    make: () => new DelayedWorkQueue(),
    order: (a, b) => dueAt(a) - dueAt(b) || highestFirst(a, b),
    fixedCapacity: Infinity,
    delays: true,
  },
};

for (const [kind, { make, order, fixedCapacity, delays }] of Object.entries(KINDS)) {
  test(`${kind} behaves as a sorted array does`, () => {
    const capacities = fc.constantFrom(1, 3, 20, Infinity);
    const property = fc.property(capacities, operations, (wanted, operations) => {
      const capacity = fixedCapacity ?? wanted;
      const queue = make(capacity);
      const clock = new FakeClock();
      const made = [newTask(0)];
      let model = [];
      const idsOf = (tasks) => [...tasks].map((task) => made.indexOf(task));
      for (const { op, priority, amount } of operations) {
        if (op === "offer") {
          const task = newTask(priority);
          made.push(task);
          jobOf(task).giveTo({ clock });
          if (delays) jobOf(task).delayUntil(clock, clock.now() + amount);
          const fits = model.length < capacity;
          assert.equal(queue.offer(task), fits);
          if (fits) model = [...model, task].sort(order);
        } else if (op === "poll") {
          const isHeldBack = delays && model.length > 0 && dueAt(model[0]) > clock.now();
          assert.equal(queue.poll(), isHeldBack ? undefined : model.shift());
        } else if (op === "remove") {
          const task = made[amount % made.length];
          assert.equal(queue.remove(task), model.includes(task));
          model = model.filter((other) => other !== task);
        } else clock.block(amount);
        assert.deepEqual(idsOf(queue), idsOf(model));
        assert.deepEqual([queue.size, queue.remainingCapacity], [
          model.length,
          capacity - model.length,
        ]);
      }
    });
    fc.assert(property, SETTINGS);
  });
}

test("a comparator that throws during an offer leaves the queue as it was", () => {
  const property = fc.property(operations, (operations) => {
    let callsLeft;
    const comparator = (a, b) => callsLeft-- > 0 ? lowestFirst(a, b) : assert.fail("broken");
    const queue = new PriorityBlockingQueue({ comparator });
    const model = [];
    for (const { priority, amount } of operations) {
      callsLeft = amount % 4;
      const task = newTask(priority);
      try {
        queue.offer(task);
        model.push(task);
      } catch (error) {
        assert.equal(error.message, "broken");
      }
    }
    callsLeft = Infinity;
    for (const task of [...model.sort(lowestFirst), undefined]) assert.equal(queue.poll(), task);
  });
  fc.assert(property, SETTINGS);
});

test("a priority queue compares a logarithmic number of tasks per operation", () => {
  const SIZE = 4096;
  let comparisons = 0;
  const comparator = (a, b) => (comparisons++, highestFirst(a, b));
  const queue = new PriorityBlockingQueue({ comparator });
  const tasks = Array.from({ length: SIZE }, (_, index) => newTask(index * 7919 % SIZE));
  const assertCheap = (operation) => {
    comparisons = 0;
    assert(operation());
    assert(comparisons <= 2 * Math.log2(SIZE) + 1, `${comparisons} comparisons`);
  };
  for (const task of tasks) assertCheap(() => queue.offer(task));
  for (const task of tasks.slice(0, SIZE / 2)) assertCheap(() => queue.remove(task));
  while (queue.size > 0) assertCheap(() => queue.poll());
});

for (const make of [() => new LinkedBlockingQueue(), () => new PriorityBlockingQueue()]) {
  test(`a ${make().constructor.name} can be emptied while it is iterated`, () => {
    const queue = make();
    for (const priority of [3, 2, 1]) queue.offer(newTask(priority));
    const seen = [];
    for (const task of queue) seen.push([task.priority, queue.remove(task)]);
    assert.deepEqual(seen, [[3, true], [2, true], [1, true]]);
  });
}
