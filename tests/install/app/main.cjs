const assert = require("node:assert/strict");
const { Executors, taskModule } = require("@threadpool/executor");

console.log("started");
const jobs = taskModule(`${__dirname}/jobs.cjs`);
Executors.newFixedThreadPool(1, { name: "app" }).submit(jobs.threadName()).then((name) => {
  assert.equal(name, "app-thread-1");
  console.log("done");
});
