// A program that has the package in both forms, whichever of them `require` gives.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import * as imported from "@threadpool/executor";

console.log("started");
const require = createRequire(import.meta.url);
const folder = require.resolve("@threadpool/executor/package.json").replace(/package\.json$/, "");
const required = require(`${folder}dist/cjs/mod.js`);
assert.deepEqual(Object.keys(required).sort(), Object.keys(imported));
assert.notEqual(required.Executors, imported.Executors);

for (const name of Object.keys(imported).filter((name) => name.endsWith("Error"))) {
  assert.equal(required[name], imported[name]);
}

const jobs = imported.taskModule(require.resolve("./jobs.cjs"));
const pool = required.Executors.newFixedThreadPool(1, { name: "app" });
assert.equal(await pool.submit(jobs.threadName()), "app-thread-1");
await pool.close();

globalThis.currentTasks = [imported.currentTask, required.currentTask];
const isOne = () => globalThis.currentTasks[0]() === globalThis.currentTasks[1]();
assert.equal(await imported.Executors.newDirectExecutor().submit(isOne), true);
console.log("done");
