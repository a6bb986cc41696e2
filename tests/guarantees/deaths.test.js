import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { taskModule, ThreadDeathError } from "@threadpool/executor";
import { arrivals, arrived, newLatch, until } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { runtime, test } from "../support/test.js";
import { failureOf, runProgram, tasks, watchedPool } from "./fixtures/setting.js";

/** Gives `body` a function that makes a task module of some source. */
async function withModules(body) {
  const folder = mkdtempSync(join(tmpdir(), "executor-modules-"));
  try {
    await body((name, source) => {
      const path = join(folder, `${name}.mjs`);
      if (source !== undefined) writeFileSync(path, source);
      return taskModule(path);
    });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

test("an exit, an uncaught error or an unhandled rejection fails only the running task", async () => {
  await runProgram("die", "0", "1", "timer", "rejection", ...runtime === "deno" ? ["close"] : []);
});

test("running out of memory fails only the running task", async () => {
  await runProgram("die", "memory");
}, { skip: runtime !== "node" && "Deno and Bun have no limit on one thread's memory" });

test("a thread that dies with no task is reported once, and replaced", async () => {
  await runProgram("dieWhileIdle");
});

poolTest(
  "a module that cannot load fails its tasks with the reason, and no thread",
  (own) =>
    withModules(async (module) => {
      const { pool, seen } = watchedPool(1);
      own(pool);
      for (
        const [jobs, reason] of [
          [module("missing"), /missing\.mjs/],
          [module("unparsable", "export const run = ) => 1;"), /\)/],
          [
            module("throwing", "throw new Error('No config'); export function run() {}"),
            /No config/,
          ],
        ]
      ) {
        const errors = await Promise.all([0, 1, 2].map(() => failureOf(pool.submit(jobs.run()))));
        for (const error of errors) assert.match(error.message, reason);
      }
      assert.equal(await pool.submit(tasks.echo(1)), 1);
      await pool.close();
      assert.deepEqual(seen, { reports: [], starts: 1 });
    }),
);

poolTest(
  "tasks that wait for a module's top-level await each run once",
  (own) =>
    withModules(async (module) => {
      const jobs = module(
        "awaiting",
        `await new Promise((done) => setTimeout(done, 300));
      export const run = (runs, n) => (Atomics.add(runs, n, 1), n);`,
      );
      const pool = own(watchedPool(2, { concurrencyPerThread: 2 }).pool);
      const runs = new Int32Array(new SharedArrayBuffer(80));
      const all = [...runs.keys()];
      assert.deepEqual(await Promise.all(all.map((n) => pool.submit(jobs.run(runs, n)))), all);
      await pool.close();
      assert.deepEqual([...runs], all.map(() => 1));
    }),
);

poolTest(
  "an interrupt frees the place of a task whose module never loads, and keeps its thread",
  (own) =>
    withModules(async (module) => {
      const jobs = module(
        "hanging",
        `Atomics.add(globalThis.latch, 0, 1);
      await new Promise(() => {});
      export function run() {}`,
      );
      const pool = own(watchedPool(1, { interruptGrace: 0 }).pool);
      const latch = newLatch();
      await pool.submit(tasks.setGlobal("latch", latch));
      const stuck = pool.submit(jobs.run());
      const waiting = pool.submit(tasks.threadName());
      await arrived(latch);
      stuck.cancel(true);
      assert.equal(await waiting, "thread-1");
      assert.equal(arrivals(latch), 1);
    }),
);

for (const how of ["exit", "throw"]) {
  poolTest(
    `threads that ${how} as they start are not restarted in a loop, or given up`,
    async (own) => {
      const healthy = newLatch();
      const { pool, seen } = watchedPool(1, { threadSetup: tasks.startIf(healthy, how) });
      own(pool);
      const errors = await Promise.all([0, 1, 2].map((n) => failureOf(pool.submit(tasks.echo(n)))));
      for (const error of errors) {
        assert(error instanceof ThreadDeathError, error);
        if (how === "exit") assert.equal(error.exitCode, 3);
        else assert.equal(error.cause.message, "No database");
      }
      assert.deepEqual([seen.starts, pool.poolSize], [3, 0]);

      Atomics.store(healthy, 0, 1);
      assert.equal(await pool.submit(tasks.threadName()), "thread-4");
      // One thread that starts well has cleared the count, so the next to die is replaced unasked.
      await failureOf(pool.submit(tasks.die(newLatch(), 0)));
      await until(() => pool.poolSize === 1);
      await pool.close();
      assert.deepEqual(seen, { reports: [], starts: 5 });
    },
  );
}

poolTest("a task with transferred arguments outlives a thread that fails to start", async (own) => {
  const healthy = newLatch();
  let starts = 0;
  const name = () => {
    if (++starts === 2) Atomics.store(healthy, 0, 1);
    return `thread-${starts}`;
  };
  const threadSetup = tasks.startIf(healthy, "exit");
  const pool = own(watchedPool(1, { threadSetup, threadOptions: { name } }).pool);
  const bytes = new Uint8Array([1, 2, 3]);
  const echoed = await pool.submit(tasks.echo(bytes), { transfer: [bytes.buffer] });
  assert.deepEqual([[...echoed], starts], [[1, 2, 3], 2]);
});
