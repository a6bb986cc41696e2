// No throw from user code leaves a pool between states. Each test runs one program again and again,
// with the first call of some user code throwing, then the second, and so on to the last.

import assert from "node:assert/strict";
import { PriorityBlockingQueue, RejectedExecutionError, ThreadPoolExecutor } from "../../mod.ts";
import { test } from "../support/test.js";
import { Rig, task } from "./rig.js";
import { Stack } from "./stack.js";

/** Gives a user's queue that calls `trip` before `member`. */
function queueWith(member, trip) {
  const stack = new Stack(4);
  const workQueue = new Proxy({}, {
    get(_, key) {
      if (typeof stack[key] !== "function") return key === member && trip(), stack[key];
      return (...args) => (key === member && trip(), stack[key](...args));
    },
  });
  return { options: { workQueue } };
}

function hookWith(name, trip) {
  class Pool extends ThreadPoolExecutor {}
  Pool.prototype[name] = trip;
  return { Pool };
}

const SOURCES = {
  "a queue's offer": (trip) => queueWith("offer", trip),
  "a queue's poll": (trip) => queueWith("poll", trip),
  "a queue's remove": (trip) => queueWith("remove", trip),
  "a queue's size": (trip) => queueWith("size", trip),
  "a queue's remainingCapacity": (trip) => queueWith("remainingCapacity", trip),
  "a queue's iterator": (trip) => queueWith(Symbol.iterator, trip),
  "a comparator": (trip) => ({
    options: { workQueue: new PriorityBlockingQueue({ comparator: () => (trip(), 0) }) },
  }),
  "a thread factory": (trip) => ({ onNewThread: trip }),
  "context": (trip) => ({ options: { context: trip } }),
  "a rejection handler": (trip) => ({ options: { rejectedExecutionHandler: trip } }),
  "beforeExecute": (trip) => hookWith("beforeExecute", trip),
  "afterExecute": (trip) => hookWith("afterExecute", trip),
  "terminated": (trip) => hookWith("terminated", trip),
  "onProgress": (trip) => ({ onProgress: trip }),
};

/** Uses all of a pool's ways in and out, and gives every error that came back or was reported. */
async function usePool(source, trip, stop) {
  let isArmed = false;
  const { options, Pool, onNewThread, onProgress } = source(() => isArmed && trip());
  const capacity = options?.workQueue === undefined ? { queueCapacity: 4 } : {};
  const sizes = { maximumPoolSize: 2, keepAliveTime: 50, growth: "queue-first" };
  const rig = new Rig({ ...sizes, ...capacity, ...options }, Pool);
  const { pool, factory } = rig;
  isArmed = true;
  const { newThread } = factory;
  factory.newThread = (request) => (onNewThread?.(), newThread.call(factory, request));
  const errors = [];
  const attempt = (action) => {
    try {
      return action();
    } catch (error) {
      if (!(error instanceof RejectedExecutionError)) errors.push(error);
    }
  };
  const submit = (options) => attempt(() => rig.submit({ onProgress, ...options }));

  submit();
  submit({ queueTimeout: 5 });
  submit()?.cancel();
  for (let count = 0; count < 5; count++) submit();
  const waiting = pool.enqueue(task("enqueued")).then(
    ({ future }) => void rig.futures.push(future),
    (error) => error instanceof RejectedExecutionError || errors.push(error),
  );
  attempt(() => [...pool.queue]);
  await rig.advance(10);
  for (const run of factory.runs) run.progress(1);
  factory.runs[0]?.thread.exit();
  await rig.advance(10);
  await rig.finishAll();
  for (let count = 0; count < 4; count++) submit();
  await rig.settle();
  pool[stop]();
  for (let round = 0; round < 3 && pool.state !== "TERMINATED"; round++) {
    await rig.finishAll();
    await rig.advance(2000);
  }
  isArmed = false;
  errors.push(...rig.reports.splice(0));
  await rig.end();
  await waiting;
  assert.doesNotMatch(rig.states, /P/);
  assert.equal(new Set(rig.factory.started.map((run) => run.args[0])).size, rig.started.length);
  for (const future of rig.futures) await future.catch((error) => errors.push(error));
  return errors;
}

for (const [name, source] of Object.entries(SOURCES)) {
  test(`a throw from ${name}, at any call, is seen and costs no other task`, async () => {
    for (const stop of ["shutdown", "shutdownNow"]) {
      for (let fatalCall = 1;; fatalCall++) {
        const thrown = new Error(`Call ${fatalCall} threw, before ${stop}`);
        let calls = 0;
        const trip = () => {
          if (++calls === fatalCall) throw thrown;
        };
        const errors = await usePool(source, trip, stop).catch((cause) => {
          throw new Error(`${thrown.message}: ${cause.message}`, { cause });
        });
        if (calls < fatalCall) {
          assert.ok(fatalCall > 1, "it was never called");
          break;
        }
        // A thread that fails to start is no failure if the next one starts.
        if (name === "a thread factory") continue;
        assert.ok(
          errors.some((error) => error === thrown || error.cause === thrown),
          thrown.message,
        );
      }
    }
  });
}

test("an uncaughtExceptionHandler that throws stops neither the pool nor later reports", async () => {
  const printed = [];
  const print = console.error;
  console.error = (...parts) => printed.push(parts.at(-1).message);
  try {
    const rig = new Rig({ uncaughtExceptionHandler: () => assert.fail("handler") });
    for (const id of ["first", "second"]) rig.pool.execute(task(id));
    rig.submit();
    for (const id of ["first", "second"]) {
      await rig.settle();
      rig.run(id).fail(new Error(id));
    }
    await rig.end();
    assert.deepEqual([rig.states, printed], ["S", ["first", "handler", "second", "handler"]]);
  } finally {
    console.error = print;
  }
});
