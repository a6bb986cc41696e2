import assert from "node:assert/strict";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";
import { ThreadDeathError, TimeoutError } from "@threadpool/executor";
import { MOST_WRITTEN_OFF } from "../../src/pool/thread_roster.ts";
import { arrivals, arrived, newLatch, open, until } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { runtime, test } from "../support/test.js";
import { failureOf, occupy, runProgram, tasks, watchedPool } from "./fixtures/setting.js";

const denoOnly = { skip: runtime !== "deno" && "Node and Bun stop such a thread" };

test("endless loops that time out stop, and the pool keeps its strength", async () => {
  await runProgram("stopLoops", "timeout");
});

test("endless loops that are interrupted stop, and the pool keeps its strength", async () => {
  await runProgram("stopLoops", "interrupt");
}, { skip: runtime === "deno" && "Deno cannot stop a loop that has no timeout" });

test("a loop that cannot be stopped is reported, and holds neither pool nor process", async () => {
  await runProgram("abandonLoop");
}, denoOnly);

poolTest("abandoned threads are capped only for as long as they run", async (own) => {
  const size = 4;
  const { pool, seen } = watchedPool(size, { interruptGrace: 0 });
  own(pool);
  const latch = newLatch();
  // The last threads were started just before the cap was reached.
  for (let stuck = size; stuck <= MOST_WRITTEN_OFF + size; stuck += size) {
    const futures = Array.from({ length: size }, () => pool.submit(tasks.pass(latch)));
    await arrived(latch, stuck);
    for (const future of futures) future.cancel(true);
    await until(() => seen.reports.length === stuck);
  }
  await assert.rejects(pool.submit(tasks.echo(1)), {
    name: "ThreadDeathError",
    message: /ignored an interrupt and cannot be stopped.*Threads or processes/,
  });
  assert.equal(seen.starts, MOST_WRITTEN_OFF + size);
  open(latch);
  await until(() => pool.runningTasks.length === 0);
  assert.equal(await pool.submit(tasks.echo(2)), 2);
}, denoOnly);

poolTest("a forced stop spares other threads' tasks and waiting ones", async (own) => {
  const pool = own(watchedPool(2, { interruptGrace: 0 }).pool);
  const [held, stuck] = [newLatch(), newLatch()];
  const bystander = pool.submit(tasks.pass(held, "spared"));
  const victim = pool.submit(tasks.hang(stuck));
  await Promise.all([arrived(held), arrived(stuck)]);
  const waiting = pool.submit(tasks.threadName());
  victim.cancel(true);
  assert.equal(await waiting, "thread-3");
  open(held);
  assert.equal(await bystander, "spared");
});

poolTest(
  "a forced stop fails the tasks that share the thread, and runs none again",
  async (own) => {
    const pool = own(watchedPool(1, { interruptGrace: 0, concurrencyPerThread: 3 }).pool);
    const latch = newLatch();
    const [victim, ...others] = [0, 1, 2].map(() => pool.submit(tasks.hang(latch)));
    const waiting = pool.submit(tasks.threadName());
    await arrived(latch, 3);
    victim.cancel(true);
    for (const other of others) {
      await assert.rejects(other, {
        name: "ThreadDeathError",
        message: /"hang" was still running/,
      });
    }
    assert.equal(await waiting, "thread-2");
    assert.equal(arrivals(latch), 3);
  },
);

poolTest("timeout counts only running, and queueTimeout only waiting", async (own) => {
  const pool = own(watchedPool(1).pool);
  const release = await occupy(pool);
  const latch = newLatch();
  const patient = pool.submit(tasks.echo("ran"), { timeout: 500 });
  // This one ends after the other's limit would have, had waiting counted.
  const error = await failureOf(pool.submit(tasks.meet(latch, 1), { queueTimeout: 600 }));
  assert(error instanceof TimeoutError && error.phase === "queue");
  release();
  assert.equal(await patient, "ran");
  await pool.close();
  assert.equal(arrivals(latch), 0);
});

poolTest(
  "a task in a native call is named, and awaitTermination answers without it",
  async (own) => {
    const pool = own(watchedPool(1, { interruptGrace: 0 }).pool);
    const folder = mkdtempSync(join(tmpdir(), "executor-native-"));
    const script = fileURLToPath(new URL("./fixtures/wait_for_removal.js", import.meta.url));
    const args = [...runtime === "deno" ? ["run", "-A"] : [], script, join(folder, "running")];
    try {
      const future = pool.submit(tasks.runProgram(process.execPath, args));
      await until(() => existsSync(join(folder, "running")));
      pool.shutdownNow();
      assert.equal(await pool.awaitTermination(50), false);
      assert(await failureOf(future) instanceof ThreadDeathError);
      const stuck = pool.runningTasks.map(({ name, threadName }) => [name, threadName]);
      assert.deepEqual(stuck, [["runProgram", "thread-1"]]);
    } finally {
      rmSync(folder, { recursive: true });
    }
    await until(() => pool.isTerminated && pool.runningTasks.length === 0);
  },
);
