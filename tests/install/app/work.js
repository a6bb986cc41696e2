// What every way of loading the package must be able to do.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { callable, Executors, taskModule } from "@threadpool/executor";

export async function work(jobsUrl, workerUrl) {
  const jobs = taskModule(jobsUrl);
  const threadFactory = Executors.defaultThreadFactory({ workerUrl });
  const pool = Executors.newFixedThreadPool(1, {
    name: "app",
    threadFactory,
    interruptGrace: 60_000,
  });
  try {
    const digest = createHash("sha256").update("text").digest("hex");
    assert.deepEqual(await pool.submit(jobs.hash("text")), [digest, "app-thread-1"]);
    assert.equal(await pool.submit(callable((a, b) => a * b, 6, 7)), 42);

    const quotaError = Object.assign(new Error("Over quota"), { name: "QuotaError" });
    assert.equal(await pool.submit(jobs.isQuotaError(quotaError)), true);

    const onProgress = () => pool.shutdownNow();
    const sawItsClass = await pool.submit(jobs.sleepUntilInterrupted(), { onProgress });
    assert.ok(sawItsClass, "the task's InterruptedError is not the thread's");
  } finally {
    await pool.close();
  }
}
