import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { Buffer } from "node:buffer";
import {
  callback,
  CallerRunsPolicy,
  Executors,
  RejectedExecutionError,
  ThreadDeathError,
  ThreadPoolExecutor,
} from "@threadpool/executor";
import { REPLY_CELLS } from "../../src/transport/layout.ts";
import { arrived, newLatch, open, until } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { onlyThreads, test } from "../support/test.js";
import { Point } from "./fixtures/jobs.js";
import { failureOf, jobs, range } from "./support.js";

const never = () => new Promise(() => {});
const idle = { corePoolSize: 0, keepAliveTime: 500 };
const thread = new ThreadPoolExecutor(idle);

for (const [name, pool] of [["a thread", thread], ["the caller", Executors.newDirectExecutor()]]) {
  test(`on ${name}, a callback is found at any depth, and is one function`, async () => {
    const fn = callback((isSame) => ({ isSame }));
    const holder = { list: [new Map([["fn", fn]])] };
    assert.deepEqual(await pool.submit(jobs.callDeep(holder, fn)), { isSame: true });
  });

  test(`on ${name}, values of each size and kind are copied both ways`, async () => {
    const values = [
      undefined,
      "é".repeat(400),
      "x".repeat(3_000_000),
      Buffer.alloc(600_000, 1),
      new Point(3, 4),
    ];
    for (const value of values) {
      let received;
      const result = await pool.submit(jobs.call(callback((copy) => received = copy), value));
      assert.deepEqual([received, result], [value, value]);
      if (typeof value === "object") assert(received !== value && result !== received);
    }
  });

  test(`on ${name}, a reply may hold shared memory`, async () => {
    const shared = new Int32Array(new SharedArrayBuffer(4));
    (await pool.submit(jobs.call(callback(() => Promise.resolve(shared)))))[0] = 7;
    assert.equal(shared[0], 7);
  }, onlyThreads("it shares memory"));

  test(`on ${name}, a call rejects with what the callback threw, or could not send`, async () => {
    const error = Object.assign(new RangeError("No row"), { code: "E_ROW" });
    const outcomeOf = (fn) => pool.submit(jobs.callAndCatch(callback(fn)));
    const thrower = () => {
      throw error;
    };
    assert.deepEqual(await outcomeOf(thrower), error);
    assert.deepEqual(await outcomeOf(() => Promise.reject(error)), error);
    assert.match(
      (await outcomeOf(() => () => {})).message,
      /result of "callback": it is a function/,
    );
    assert.match(
      await pool.submit(jobs.callWithFunction(callback(assert.fail))),
      /argument 1 of "callback": it is a function/,
    );
  });

  test(`on ${name}, calls start in order, and may end in any`, async () => {
    const count = 5 * REPLY_CELLS;
    const ends = [];
    const fn = callback((n) => {
      const result = new Promise((resolve) => ends.push([n, () => resolve(-n)]));
      if (n === count - 1) { for (const [, end] of ends.toReversed()) end(); }
      return result;
    });
    assert.deepEqual(await pool.submit(jobs.callAll(fn, count)), range(count).map((n) => -n));
    assert.deepEqual(ends.map(([n]) => n), range(count));
  });

  test(`on ${name}, calls that are not awaited run before the task's result is seen`, async () => {
    const seen = [];
    await pool.submit(jobs.callAndLeave(callback((n) => seen.push(n)), 10_000));
    assert.deepEqual(seen, range(10_000));
  });

  test(`on ${name}, a callback runs in the async context of each submit`, async () => {
    const storage = new AsyncLocalStorage();
    const call = jobs.call(callback(() => storage.getStore()));
    const futures = ["a", "b"].map((store) => storage.run(store, () => pool.submit(call)));
    assert.deepEqual(await Promise.all(futures), ["a", "b"]);
  });

  test(`on ${name}, a call rejects once its task has ended, and ends no thread`, async () => {
    let calls = 0;
    await pool.submit(jobs.leaveCalls(callback(() => never(calls++))));
    const message =
      'Cannot call back: task "leaveCalls" has ended; await each call before it returns';
    assert.deepEqual(await pool.submit(jobs.readLeftCalls()), [message, message]);
    assert.equal(calls, 1);
  });

  test(`on ${name}, an interrupt rejects the open call, and later ones`, async () => {
    let calls = 0;
    const future = pool.submit(jobs.noteInterruptedCalls(callback(() => never(calls++))));
    await until(() => calls > 0);
    future.cancel(true);
    await until(async () => (await pool.submit(jobs.readLog())).length === 2);
    assert.deepEqual(await pool.submit(jobs.readLog()), ["InterruptedError", "InterruptedError"]);
    assert.equal(calls, 1);
  });

  test(`on ${name}, a task's timers run while it waits for a callback`, async () => {
    const latch = newLatch();
    const fn = callback(() => arrived(latch).then(() => "late"));
    assert.equal(await pool.submit(jobs.callThenSleep(fn, latch)), "late");
  });

  test(`on ${name}, a task can pass its callback on`, async () => {
    assert.equal(await pool.submit(jobs.passOn(callback((n) => n * n))), 16);
  });
}

test("a callback is refused where nothing could answer it, and a bare function names it", async () => {
  const fn = callback(() => 1);
  assert.equal(await fn(), 1);
  assert.throws(() => callback("name"), /Cannot use "name" as a callback/);
  assert.throws(() => thread.submit(jobs.call(() => 1)), /function; wrap it in callback\(\)/);
  assert.throws(() => new ThreadPoolExecutor({ threadSetup: jobs.call(fn) }), /it is a callback/);
  assert.throws(
    () => thread.broadcast(jobs.call(fn), { keep: "a" }),
    /a callback ends with its task/,
  );
  assert.match((await failureOf(thread.submit(jobs.echo(fn)))).message, /it is a callback/);
});

poolTest("tasks that share a thread each get their own answers and context", async (own) => {
  let context = 0;
  const options = { concurrencyPerThread: 8, context: () => context };
  const pool = own(Executors.newSingleThreadExecutor(options));
  const futures = range(20).map((id) => {
    context = id;
    return pool.submit(jobs.callInTurn(callback(async (n) => await (n * id)), 50));
  });
  assert.deepEqual(await Promise.all(futures), range(20).map((id) => [1225 * id, id]));
});

poolTest("the task after one that called back does not inherit its context", async (own) => {
  let context = "first";
  const pool = own(Executors.newSingleThreadExecutor({ context: () => context }));
  const futures = [pool.submit(jobs.callAndLeave(callback(() => {}), 1))];
  context = undefined;
  futures.push(pool.submit(jobs.callInTurn(callback(() => 1), 1)));
  assert.deepEqual(await Promise.all(futures), [undefined, [1, undefined]]);
});

poolTest(
  "a periodic task, a drained task and one that the caller runs keep their callbacks",
  async (own) => {
    let calls = 0;
    const call = jobs.call(callback(() => ++calls));
    const scheduler = own(Executors.newSingleThreadScheduledExecutor());
    const series = scheduler.scheduleWithFixedDelay(call, 0, 1);
    await until(() => calls >= 3);
    series.cancel();
    scheduler.schedule(call, 60_000);
    const [drained] = scheduler.shutdownNow();
    await scheduler.awaitTermination();

    const rejectedExecutionHandler = new CallerRunsPolicy();
    const pool = own(
      Executors.newSingleThreadExecutor({ queueCapacity: 1, rejectedExecutionHandler }),
    );
    const latch = newLatch();
    for (const _ of range(2)) pool.execute(jobs.pass(latch));
    calls = 0;
    const future = pool.submit(drained.callable);
    open(latch);
    assert.deepEqual([await future, future.threadName], [1, "main"]);
  },
);

poolTest("callbacks that submit to their own full pool all return", async (own) => {
  const pool = own(Executors.newFixedThreadPool(2));
  const fn = callback((n) => pool.submit(jobs.echo(n)));
  assert.deepEqual(
    await Promise.all(range(300).map((n) => pool.submit(jobs.call(fn, n)))),
    range(300),
  );
  assert.equal(pool.largestPoolSize, 3);
});

test("with no spare thread, a callback's submit to its own full pool is rejected", async () => {
  const pool = new ThreadPoolExecutor({ ...idle, maximumPoolSize: 1 });
  const fn = callback(async () => await pool.submit(jobs.echo(await 1)));
  const errors = await Promise.all(range(50).map(() => failureOf(pool.submit(jobs.call(fn)))));
  for (const error of errors) assert(error instanceof RejectedExecutionError, error);
  assert.match(errors[0].message, /^Cannot run "echo": a callback of "call" submitted it/);
  await pool.close();
});

poolTest(
  "a thread's death fails the task that waits for a callback, and drops the reply",
  async (own) => {
    const pool = own(Executors.newSingleThreadExecutor({ concurrencyPerThread: 2 }));
    let reply;
    const waiting = failureOf(
      pool.submit(jobs.call(callback(() => new Promise((r) => reply = r)))),
    );
    await until(() => reply !== undefined);
    await failureOf(pool.submit(jobs.exit()));
    assert(await waiting instanceof ThreadDeathError);
    const next = pool.submit(jobs.call(callback(() => (reply("stale"), "own"))));
    assert.equal(await next, "own");
  },
);
