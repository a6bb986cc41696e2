// Where two features meet: limits and cancels, loops and timers, callers and termination.

import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import {
  callable,
  CallerRunsPolicy,
  Executors,
  InterruptedError,
  taskModule,
} from "@threadpool/executor";
import { until } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { onlyThreads } from "../support/test.js";

function reportAndSleep() {
  this.progress("started");
  return this.sleep(Infinity);
}

/** Gives a check that turns true once a timer has had its turn. */
function timerFlag() {
  let hasFired = false;
  setTimeout(() => hasFired = true, 20);
  return () => hasFired;
}

poolTest(
  "a task that is cancelled without an interrupt still stops at its timeout",
  async (own) => {
    const pool = own(Executors.newSingleThreadExecutor());
    const stuck = pool.submit(reportAndSleep, { timeout: 200, onProgress: () => stuck.cancel() });
    assert.equal(await pool.submit(() => "next"), "next");
  },
);

poolTest("close() ends a periodic task's stuck run at its timeout", async (own) => {
  const pool = own(Executors.newScheduledThreadPool(1));
  const onProgress = () => pool.shutdown();
  pool.scheduleAtFixedRate(reportAndSleep, 0, 1000, { timeout: 200, onProgress });
  await pool.awaitTermination();
  assert(pool.isTerminated);
});

poolTest("a signal still ends the run of a series that shutdown() has cancelled", async (own) => {
  const pool = own(Executors.newScheduledThreadPool(1));
  const controller = new AbortController();
  const onProgress = () => {
    pool.shutdown();
    controller.abort();
  };
  pool.scheduleAtFixedRate(reportAndSleep, 0, 1000, { signal: controller.signal, onProgress });
  assert(await pool.awaitTermination());
});

poolTest("run() on a periodic task leaves the series its arguments", async (own) => {
  const pool = own(Executors.newScheduledThreadPool(1));
  const heard = [];
  const report = callable(function (word) {
    this.progress([word, this.threadName === "main"]);
  }, "word");
  await new Promise((resolve) => {
    const onProgress = (value) => heard.push(value) === 2 && resolve();
    pool.scheduleWithFixedDelay(report, 60_000, 1, { onProgress }).run();
  });
  assert.deepEqual(heard.slice(0, 2), [["word", true], ["word", false]]);
});

// A starved timer would leave each of these loops to run into its bound.
const MOST_STEPS = 2_000_000;

poolTest("a loop over enqueue() that always finds room lets timers fire", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  const hasFired = timerFlag();
  for (let step = 0; step < MOST_STEPS && !hasFired(); step++) await pool.enqueue(() => {});
  assert(hasFired());
});

poolTest("a loop over map() whose results are always ready lets timers fire", async (own) => {
  const executor = own(Executors.newDirectExecutor());
  const hasFired = timerFlag();
  for await (const _ of executor.map(new Array(MOST_STEPS), () => () => {})) {
    if (hasFired()) break;
  }
  assert(hasFired());
});

poolTest("a task that floods its caller with progress is held back", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  const sent = new Int32Array(new SharedArrayBuffer(4));
  let heard = 0;
  let lead = 0;
  const flood = callable(function (sent) {
    while (Atomics.add(sent, 0, 1) < 50_000) this.progress(1);
  }, sent);
  await pool.submit(flood, {
    onProgress() {
      // Gives the task ample time to run ahead, if it can.
      if (heard++ === 0) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
      lead = Math.max(lead, Atomics.load(sent, 0) - heard);
    },
  });
  assert.equal(heard, 50_000);
  assert(lead <= 8194, `the task was ${lead} values ahead`);
}, onlyThreads("it shares memory"));

poolTest("an async onProgress that rejects is reported", async (own) => {
  const failure = new Error("Cannot save");
  const reported = await new Promise((uncaughtExceptionHandler) => {
    const pool = own(Executors.newSingleThreadExecutor({ uncaughtExceptionHandler }));
    pool.submit(reportAndSleep, { onProgress: () => Promise.reject(failure) }).catch(() => {});
  });
  assert.equal(reported, failure);
});

poolTest("onProgress runs in the async context of its own submit", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  const storage = new AsyncLocalStorage();
  const seen = [];
  const onProgress = () => seen.push(storage.getStore());
  const submit = () =>
    pool.submit(function () {
      this.progress(1);
    }, { onProgress });
  await Promise.all(["A", "B", "C"].map((id) => storage.run(id, submit)));
  assert.deepEqual(seen, ["A", "B", "C"]);
});

poolTest(
  "termination waits for a task on the caller, which shutdownNow interrupts",
  async (own) => {
    const rejectedExecutionHandler = new CallerRunsPolicy();
    const pool = own(
      Executors.newSingleThreadExecutor({ queueCapacity: 1, rejectedExecutionHandler }),
    );
    const [, , onCaller] = [() => {}, () => {}, reportAndSleep].map((task) => pool.submit(task));
    pool.shutdown();
    await until(() => pool.poolSize === 0);
    assert.equal(await pool.awaitTermination(200), false);
    pool.shutdownNow();
    await assert.rejects(onCaller, InterruptedError);
    await pool.awaitTermination();
  },
);

poolTest("a task that is cancelled while its module loads is never called", async (own) => {
  const [LOADING, MAY_LOAD, CALLS] = [0, 1, 2];
  const words = new Int32Array(new SharedArrayBuffer(12));
  const threadSetup = callable((words) => void (globalThis.words = words), words);
  const pool = own(Executors.newSingleThreadExecutor({ threadSetup }));
  const slow = taskModule(new URL("./fixtures/held_load.js", import.meta.url));
  const future = pool.submit(slow.count());
  await until(() => Atomics.load(words, LOADING) === 1);
  future.cancel();
  Atomics.store(words, MAY_LOAD, 1);
  Atomics.notify(words, MAY_LOAD);
  await pool.submit(slow.count());
  assert.equal(words[CALLS], 1);
}, onlyThreads("it shares memory"));
