import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Executors, taskModule } from "@threadpool/executor";

const THREADS = 8;

/** Stops a pool `ms` after its threads were started on a slow module, and sees it terminate. */
export async function stopEarly(ms, awaits) {
  const slow = taskModule(new URL(`./slow_module.js${awaits ? "?await" : ""}`, import.meta.url));
  const pool = Executors.newFixedThreadPool(THREADS, {
    // On a crowded machine, a thread may be slower to start than the pool is patient.
    uncaughtExceptionHandler: (error) => assert.equal(error.name, "ThreadDeathError"),
  });
  const futures = Array.from({ length: THREADS }, (_, n) => pool.submit(slow.double(n)));
  await sleep(ms);
  pool.shutdownNow();
  assert.equal(await pool.awaitTermination(), true);
  futures.forEach((future, n) => {
    if (future.state === "SUCCESS") assert.equal(future.resultNow(), n * 2);
    else if (!future.isCancelled) assert.equal(future.exceptionNow().name, "ThreadDeathError");
  });
}
