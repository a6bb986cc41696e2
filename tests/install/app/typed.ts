import assert from "node:assert/strict";
import { Executors, taskModule } from "@threadpool/executor";
import * as bullmq from "@threadpool/executor/bullmq";
import * as otel from "@threadpool/executor/otel";

console.log("started");
const jobs = taskModule<typeof import("./typed_jobs.ts")>(import.meta.resolve("./typed_jobs.ts"));
const pool = Executors.newFixedThreadPool(1);
const doubled: number = await pool.submit(jobs.double(21));
assert.equal(doubled, 42);
// @ts-expect-error: the declarations must carry a task's argument types.
jobs.double("21");

// tsx wraps a named inner function in a helper of its own.
const nested = await pool.submit(() => {
  const inner = () => 42;
  return inner();
});
assert.equal(nested, 42);
assert.deepEqual([typeof bullmq.BullMQExecutor, typeof otel.instrument], ["function", "function"]);
await pool.close();
console.log("done");
