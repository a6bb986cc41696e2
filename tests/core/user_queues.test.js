import assert from "node:assert/strict";
import { LinkedBlockingQueue, PriorityBlockingQueue, RejectedExecutionError } from "../../mod.ts";
import { test } from "../support/test.js";
import { Rig } from "./rig.js";
import { Stack } from "./stack.js";

/** Makes the next call of a method throw. */
function breakOnce(queue, method) {
  queue[method] = () => {
    delete queue[method];
    throw new Error(`${method} broke`);
  };
}

test("a user's queue decides the order and the capacity", async () => {
  const rig = new Rig({ workQueue: new Stack(3) });
  rig.submitMany(4);
  assert.throws(() => rig.submit(), RejectedExecutionError);
  assert.deepEqual(rig.queued, [3, 2, 1]);
  await rig.end();
  assert.deepEqual(rig.started, [0, 3, 2, 1]);
});

test("a cancelled task is removed from a user's queue, and shutdownNow empties it in order", async () => {
  const workQueue = new Stack();
  const rig = new Rig({ workQueue });
  rig.submitMany(4)[2].cancel();
  assert.equal(workQueue.size, 2);
  assert.deepEqual(rig.pool.shutdownNow().map((future) => rig.futures.indexOf(future)), [3, 1]);
  await rig.end();
});

test("a subclass of a built-in queue sees every task that waits", async () => {
  const log = [];
  class Logged extends LinkedBlockingQueue {
    offer(task) {
      log.push(`offer ${task.callable.args}`);
      return super.offer(task);
    }
    poll() {
      const task = super.poll();
      log.push(`poll ${task.callable.args}`);
      return task;
    }
  }
  const rig = new Rig({ workQueue: new Logged() });
  rig.submitMany(3);
  await rig.end();
  assert.deepEqual(log, ["offer 1", "offer 2", "poll 1", "poll 2"]);
});

test("a queue that refuses while the pool can grow makes it grow first", async () => {
  class Eager extends LinkedBlockingQueue {
    offer(task) {
      return rig.pool.poolSize === rig.pool.maximumPoolSize && super.offer(task);
    }
  }
  const rig = new Rig({ maximumPoolSize: 3, workQueue: new Eager() });
  rig.submitMany(4);
  await rig.settle();
  assert.deepEqual([rig.running, rig.queued], [[0, 1, 2], [3]]);
});

test("an offer that throws makes submit throw, and the pool goes on", async () => {
  const workQueue = new Stack();
  const rig = new Rig({ workQueue });
  rig.submit();
  breakOnce(workQueue, "offer");
  assert.throws(() => rig.submit(), /offer broke/);
  rig.submit();
  await rig.end();
  assert.equal(rig.states, "SS");
});

test("a poll that throws fails the queue's head, and the rest run", async () => {
  const workQueue = new Stack();
  const rig = new Rig({ workQueue });
  rig.submitMany(3);
  breakOnce(workQueue, "poll");
  await rig.end();
  assert.equal(rig.futures[2].exceptionNow().message, "poll broke");
  assert.equal(rig.states, "SSF");
});

test("a remove that throws is reported, and the cancelled task still never runs", async () => {
  const workQueue = new Stack();
  const rig = new Rig({ workQueue });
  rig.submitMany(3);
  breakOnce(workQueue, "remove");
  assert.equal(rig.futures[2].cancel(), true);
  assert.deepEqual(rig.takeReports(), ["remove broke"]);
  await rig.end();
  assert.deepEqual(rig.started, [0, 1]);
});

test("a comparator that throws on one task refuses it, and keeps the order of the rest", async () => {
  const comparator = (a, b) => {
    if (a.priority === 13 || b.priority === 13) throw new Error("unlucky");
    return a.priority - b.priority;
  };
  const rig = new Rig({ workQueue: new PriorityBlockingQueue({ comparator }) });
  for (const priority of [0, 3, 1]) rig.submit({ priority });
  assert.throws(() => rig.submit({ priority: 13 }), /unlucky/);
  rig.submit({ priority: 2 });
  await rig.end();
  assert.deepEqual(rig.started, [0, 2, 3, 1]);
});

test("a comparator that starts to throw loses no task and hangs nothing", async () => {
  let isBroken = false;
  const comparator = () => isBroken ? assert.fail("comparator broke") : 0;
  const rig = new Rig({ workQueue: new PriorityBlockingQueue({ comparator }) });
  for (const future of rig.submitMany(6)) future.catch(() => {});
  isBroken = true;
  await rig.finishAll();
  await rig.advance(1000);
  await rig.finishAll();
  assert.doesNotMatch(rig.states, /P/);
});

class Pausable extends Stack {
  isPaused = true;

  poll() {
    return this.isPaused ? undefined : super.poll();
  }
}

test("tasks that a queue holds back keep the process and the pool alive, and run when let go", async () => {
  const workQueue = new Pausable();
  const rig = new Rig({ workQueue, corePoolSize: 0, keepAliveTime: 20 });
  rig.submitMany(2);
  rig.pool.shutdown();
  await rig.advance(200);
  assert.deepEqual([rig.started, rig.pool.state, rig.clock.holdsProcess], [[], "SHUTDOWN", true]);
  workQueue.isPaused = false;
  await rig.advance(10);
  await rig.end();
  assert.deepEqual(rig.started, [1, 0]);
});

test("shutdownNow drains tasks that a queue holds back", async () => {
  const rig = new Rig({ workQueue: new Pausable(), corePoolSize: 0 });
  rig.submitMany(2);
  assert.equal(rig.pool.shutdownNow().length, 2);
  await rig.end();
});

test("an offer that cancels an older task to make room keeps the counts right", async () => {
  class Evicting extends Stack {
    offer(task) {
      if (this.remainingCapacity === 0) this.tasks[0].cancel();
      return super.offer(task);
    }
  }
  const rig = new Rig({ workQueue: new Evicting(2) });
  rig.submitMany(5);
  await rig.end();
  assert.equal(rig.states, "SCCSS");
});

test("an offer that cancels the task that it is given keeps the counts right", async () => {
  class Shedding extends Stack {
    offer(task) {
      task.cancel();
      return true;
    }
  }
  const rig = new Rig({ workQueue: new Shedding() });
  rig.submitMany(2);
  await rig.end();
  assert.equal(rig.states, "SC");
});

test("a poll that cancels stale tasks and skips them keeps the counts right", async () => {
  class Skipping extends Stack {
    poll() {
      while (this.size > 1) super.poll().cancel();
      return super.poll();
    }
  }
  const rig = new Rig({ workQueue: new Skipping() });
  rig.submitMany(4);
  await rig.end();
  assert.equal(rig.states, "SSCC");
});
