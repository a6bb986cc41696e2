// What a pool must be able to do after any build. Each check has a new pool of one thread.
import assert from "node:assert/strict";
import { callback, Executors, taskModule, type ThreadPoolExecutor } from "@threadpool/executor";
import { ChildProcessFactory } from "@threadpool/executor/process";
import { Money } from "./money.ts";
import { QuotaError } from "./quota_error.ts";
import { self } from "./self.ts";

export const jobs = taskModule<typeof import("./jobs.ts")>(import.meta.resolve("./jobs.ts"));
const setup = taskModule<typeof import("./setup.ts")>(new URL("./setup.ts", import.meta.url));

const CHECKS: Record<string, (pool: ThreadPoolExecutor) => Promise<void>> = {
  async "a task module has its imports"(pool) {
    assert.equal(await pool.submit(jobs.shoutTwice("größe")), "größe!größe!");
  },

  async "a module that names itself loads on a thread that was running before"(pool) {
    await pool.ready();
    assert.equal(await pool.submit(self.threadName()), "app-thread-1");
  },

  // The checks after this one have a caller that has loaded the task module too.
  async "the caller can run a task"() {
    assert.equal(await Executors.newDirectExecutor().submit(jobs.shoutTwice("a")), "a!a!");
  },

  async "both copies of the library have the task's context"(pool) {
    assert.deepEqual(await pool.submit(jobs.context()), { id: 7 });
  },

  async "both copies have the registered errors, and a stack is short"(pool) {
    const error = await pool.submit(jobs.throwBack(new QuotaError())).catch((error) => error);
    assert.ok(error instanceof QuotaError, error);
    assert.ok(error.stack!.length < 3000, error.stack!.slice(0, 3000));
  },

  async "both copies have the registered classes, and a callback"(pool) {
    const call = jobs.addUp(new Money(100), callback(({ cents }) => new Money(cents / 5)));
    for (const executor of [pool, Executors.newDirectExecutor()]) {
      assert.deepEqual(await executor.submit(call), new Money(120));
    }
  },

  async "another thread takes a fork"(pool) {
    pool.maximumPoolSize = 2;
    assert.equal(await pool.submit(jobs.forkAndWait()), "app-thread-2");
  },

  async "a recycled thread of a keyed pool replays a broadcast"() {
    const pool = Executors.newKeyedThreadPool(1);
    await pool.broadcast(jobs.setMotto("kept"), { keep: "motto" });
    await pool.recycle();
    assert.equal(await pool.submit(jobs.getMotto(), { key: "a" }), "kept");
    await pool.close();
  },

  async "a child process has the task modules"() {
    // There these programs may only read.
    if ("Deno" in globalThis) return;
    const pool = Executors.newFixedThreadPool(1, { threadFactory: new ChildProcessFactory() });
    const call = jobs.addUp(new Money(100), callback(({ cents }) => new Money(cents / 5)));
    assert.deepEqual(await pool.submit(call), new Money(120));
    await pool.close();
  },

  async "both copies have the library's errors"(pool) {
    const onProgress = () => void pool.shutdownNow();
    assert.equal(await pool.submit(jobs.sleepUntilInterrupted(), { onProgress }), true);
  },

  async "a task can give a pool of its own another task module"(pool) {
    assert.equal(await pool.submit(jobs.nameOfNestedThread()), "nested-thread-1");
  },
};

async function withPool<T>(use: (pool: ThreadPoolExecutor) => Promise<T>): Promise<T> {
  const pool = Executors.newFixedThreadPool(1, {
    name: "app",
    context: () => ({ id: 7 }),
    interruptGrace: 60_000,
  });
  try {
    return await use(pool);
  } finally {
    await pool.close();
  }
}

/** Runs every check. Gives "done", and whether two task modules shared a module that both import. */
export async function check(): Promise<string> {
  for (const [title, run] of Object.entries(CHECKS)) {
    await withPool(run).catch((cause) => {
      throw new Error(`Not so: ${title}: ${cause?.message}`, { cause });
    });
  }
  return await withPool(async (pool) => {
    await pool.submit(setup.setUp());
    const imports = await pool.submit(jobs.isSetUp()) ? "shared" : "apart";
    return `${await pool.submit(jobs.lastWord())}, ${imports}`;
  });
}
