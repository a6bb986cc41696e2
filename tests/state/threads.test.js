// Broadcasts, recycling, keys and classes, on real threads. tests/core has their races.
import assert from "node:assert/strict";
import {
  callback,
  Executors,
  registerClass,
  ThreadPoolExecutor,
  TimeoutError,
} from "@threadpool/executor";
import { arrived, newLatch, open } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { test } from "../support/test.js";
import { Point } from "./fixtures/jobs.js";
import { failureOf, jobs, range } from "./support.js";

poolTest(
  "every task that follows a broadcast sees it, on threads that share tasks too",
  async (own) => {
    for (const concurrencyPerThread of [1, 4]) {
      const pool = own(Executors.newFixedThreadPool(2, { concurrencyPerThread }));
      const rounds = range(20).map((round) => {
        const broadcast = pool.broadcast(round % 2 ? jobs.noteSlowly(round) : jobs.note(round));
        return Promise.all([broadcast, ...range(20).map(() => pool.submit(jobs.readLog()))]);
      });
      for (const [round, [answers, ...logs]] of (await Promise.all(rounds)).entries()) {
        assert.equal(answers.length, 2);
        for (const log of logs) assert.deepEqual(log.slice(0, round + 1), range(round + 1));
      }
    }
  },
);

poolTest("later threads replay what is kept, in order, after their setup", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor({
    threadSetup: jobs.note("setup"),
    context: () => "context",
  }));
  const large = new Uint8Array(3_000_000).fill(7);
  await pool.broadcast(jobs.note("old a"), { keep: "a" });
  await pool.broadcast(jobs.noteSlowly(large), { keep: "b", timeout: 60_000 });
  await pool.broadcast(jobs.note("not kept"));
  await pool.broadcast(jobs.note("new a"), { keep: "a" });
  await assert.rejects(pool.broadcast(jobs.call("no function"), { keep: "a" }), TypeError);
  const before = await pool.submit(jobs.load());
  await pool.recycle();
  assert.notEqual(await pool.submit(jobs.load()), before);
  assert.deepEqual(await pool.submit(jobs.readLog()), ["setup", large, "new a"]);
  assert.deepEqual(await pool.broadcast(jobs.where()), [[`${pool.name}-thread-2`, "context"]]);
  assert.deepEqual(await pool.broadcast(jobs.call(callback(() => 5))), [5]);
});

poolTest("a broadcast times out behind a long task, which goes on", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  const latch = newLatch();
  const long = pool.submit(jobs.pass(latch, "long"));
  await arrived(latch);
  await assert.rejects(pool.broadcast(jobs.note(1), { timeout: 5 }), TimeoutError);
  open(latch);
  assert.deepEqual([await long, await pool.submit(jobs.readLog())], ["long", []]);
});

poolTest(
  "a thread whose heap or buffers pass maxThreadMemory is replaced before its next task",
  async (own) => {
    const pool = own(Executors.newSingleThreadExecutor({ maxThreadMemory: 60e6 }));
    for (const kind of ["buffer", "array"]) {
      const loads = await Promise.all(
        [1, 1, 80, 1].map((size) => pool.submit(jobs.grow(size, kind))),
      );
      assert.deepEqual(loads.map((load) => load === loads[0]), [true, true, true, false], kind);
    }
    assert.throws(() => new ThreadPoolExecutor({ maxThreadMemory: 512 }), /512 as maxThreadMemory/);
  },
);

poolTest("each way to submit keeps a key on its thread, in order", async (own) => {
  const pool = own(Executors.newKeyedThreadPool(2, { name: "keyed" }));
  await pool.ready();
  const threadOf = async (key) => (await pool.submit(jobs.where(), { key }))[0];
  const names = ["keyed-thread-1", "keyed-thread-2"];
  assert.deepEqual(await Promise.all([0, 1, 2, 2 ** 53 - 1].map(threadOf)), [...names, ...names]);
  const users = await Promise.all(range(200).map((n) => threadOf(`user ${n}`)));
  assert.deepEqual(await Promise.all(range(200).map((n) => threadOf(`user ${n}`))), users);
  assert(Math.abs(users.filter((name) => name === names[0]).length - 100) < 25);

  pool.execute(jobs.noteSlowly("execute"), { key: 1 });
  await pool.enqueue(jobs.note("enqueue"), { key: 3, timeout: 60_000 });
  const broadcast = pool.broadcast(jobs.note("broadcast"), { keep: "kept" });
  await pool.map(range(6), (n) => jobs.note(n), { key: (n) => n }).toArray();
  await broadcast;
  assert.deepEqual(await pool.broadcast(jobs.readLog()), [
    ["broadcast", 0, 2, 4],
    ["execute", "enqueue", "broadcast", 1, 3, 5],
  ]);
  assert.deepEqual(await pool.stream(jobs.count(1), { key: 1 }).toArray(), [names[1]]);
  await pool.recycle();
  assert.deepEqual(await pool.broadcast(jobs.readLog()), [["broadcast"], ["broadcast"]]);
});

poolTest(
  "a registered class arrives as itself, or fails its task with the way out",
  async (own) => {
    const pool = own(Executors.newSingleThreadExecutor());
    assert.deepEqual(await pool.submit(jobs.double(new Point(3, 4))), new Point(6, 5));
    class OnlyInCaller {
      field = 1;
    }
    registerClass(OnlyInCaller);
    const errors = await Promise.all([
      pool.submit(jobs.echo(new OnlyInCaller())),
      pool.submit(jobs.call(callback(() => new OnlyInCaller()))),
      pool.submit(jobs.returnOwnClass()),
    ].map(failureOf));
    for (const { message } of errors) {
      assert.match(
        message,
        /"Only(InCaller|Here)", which this side has not registered; call registerClass/,
      );
    }
  },
);

test("the direct executor broadcasts to its one thread, and has none to recycle", async () => {
  const executor = Executors.newDirectExecutor();
  assert.deepEqual(await executor.broadcast(jobs.where(), { keep: "a" }), [["main", undefined]]);
  await executor.recycle();
  await assert.rejects(executor.broadcast(jobs.call(0)), TypeError);
  await executor.close();
  await assert.rejects(executor.broadcast(jobs.where()), /the direct executor is shut down/);
});
