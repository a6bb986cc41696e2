import assert from "node:assert/strict";
import { Executors } from "@threadpool/executor";

console.log("started");
const pool = Executors.newFixedThreadPool(1, { name: "app" });
const stack = await pool.submit(() => new Error().stack);
assert.ok(stack.includes("threadpool-worker.js") && !stack.includes("data:"), stack);
const name = async () => (await import("@threadpool/executor")).currentTask().threadName;
assert.equal(await pool.submit(name), "app-thread-1");
await pool.close();
console.log("done");
