import assert from "node:assert/strict";
import { Executors, taskModule } from "@threadpool/executor";
import { poolTest } from "../support/pools.js";
import { runScript } from "../support/process.js";
import { test } from "../support/test.js";

const fixture = (name) => new URL(`./fixtures/${name}`, import.meta.url);
const tasks = taskModule(fixture("nested.js"));

test("a program that runs again in its own threads fails, and names the guard", async () => {
  const { code, stdout, stderr } = await runScript(fixture("unguarded.js"));
  assert.match(stderr, /unguarded\.js is both the program and a task module.*import\.meta\.main/);
  assert.deepEqual({ code, stdout }, { code: 1, stdout: "" });
});

poolTest("a task may use its module's pool, but not recursively", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  assert.equal(await pool.submit(tasks.throughModulePool(2)), 2);
  await assert.rejects(
    pool.submit(tasks.throughModulePool(10)),
    /nested\.js makes a pool as it loads.*call a subtask directly/,
  );
});

poolTest("pools that tasks make nest four deep, and no deeper", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  await assert.rejects(pool.submit(tasks.throughOwnPool(10)), /already nested 4 deep/);
});
