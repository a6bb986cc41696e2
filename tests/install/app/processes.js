import assert from "node:assert/strict";
import process from "node:process";
import { Executors, taskModule } from "@threadpool/executor";
import { ChildProcessFactory } from "@threadpool/executor/process";

console.log("started");
const jobs = taskModule(new URL("./jobs.js", import.meta.url));
const threadFactory = new ChildProcessFactory({ cwd: ".." });
const pool = Executors.newFixedThreadPool(1, {
  name: "app",
  threadFactory,
  interruptGrace: 60_000,
});
assert.equal((await pool.submit(jobs.hash("text")))[1], "app-thread-1");
assert.notEqual(await pool.submit(() => process.pid), process.pid);
await assert.rejects(pool.submit(() => process.exit(3)), { exitCode: 3 });

const findsPackages = async () => typeof (await import("@threadpool/executor")).fork;
assert.equal(await pool.submit(findsPackages), "function");

const onProgress = () => pool.shutdownNow();
assert.ok(await pool.submit(jobs.sleepUntilInterrupted(), { onProgress }));
await pool.close();
console.log("done");
