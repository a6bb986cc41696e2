import assert from "node:assert/strict";
import { tmpdir } from "node:os";
import process from "node:process";
import { Executors, taskModule } from "@threadpool/executor";
import { poolTest } from "../support/pools.js";
import { runScript } from "../support/process.js";
import { runtime, test } from "../support/test.js";

const fixture = (name) => new URL(`./fixtures/${name}`, import.meta.url);
const tasks = taskModule(fixture("surroundings.js"));

/** Each fact in which a pool's thread differs from a plain worker. guarantees.md lists them too. */
const DIFFERENCES = {
  postMessage: { on: ["node", "bun", "deno"], why: "Nothing would hear it, so it throws" },
  workerData: { on: ["node", "bun"], why: "It carried the pool's start data" },
  monitors: { on: ["node"], why: "The pool learns from one which error ends the thread" },
  longTimer: { on: ["node", "bun"], why: "It is unref'd, so as not to delay the thread's end" },
  interval: { on: ["node", "bun"], why: "It is unref'd, so as not to delay the thread's end" },
  chdir: { on: ["bun"], why: "It would move the whole process, so it throws, as on Node" },
};

test("a thread looks like a plain worker, but for the listed differences", async () => {
  const flags = { node: ["--enable-source-maps"], deno: ["--allow-env", "--allow-sys"] }[runtime];
  const { stdout, stderr } = await runScript(fixture("compare.js"), ["for", "main"], { flags });
  assert.equal(stderr, "");
  const { plain, pooled } = JSON.parse(stdout);
  for (const [fact, { on }] of Object.entries(DIFFERENCES)) {
    if (!on.includes(runtime)) continue;
    assert.notEqual(pooled[fact], plain[fact], `${fact} no longer differs`);
    delete plain[fact];
    delete pooled[fact];
  }
  assert.deepEqual(pooled, plain);
});

poolTest("the env and argv options reach the thread, and only it", async (own) => {
  const threadFactory = Executors.defaultThreadFactory({ env: { GIVEN: "1" }, argv: ["x", "y"] });
  const pool = own(Executors.newSingleThreadExecutor({ threadFactory }));
  assert.deepEqual(await pool.submit(tasks.options()), {
    env: { GIVEN: "1", SET_IN_THREAD: "yes" },
    imported: "1",
    argv: ["x", "y"],
  });
  assert.deepEqual([process.env.GIVEN, process.env.SET_IN_THREAD], [undefined, undefined]);
});

test("an env or an argv of the wrong type is named", () => {
  assert.throws(() => Executors.defaultThreadFactory({ env: "A=1" }), /"A=1" as .* env/);
  assert.throws(() => Executors.defaultThreadFactory({ argv: "-v" }), /"-v" as .* argv/);
});

poolTest("a task cannot move the process to another directory", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  const before = process.cwd();
  for (const chdir of runtime === "deno" ? [tasks.chdir, tasks.denoChdir] : [tasks.chdir]) {
    const refusal = { code: "ERR_WORKER_UNSUPPORTED_OPERATION", message: /chdir/ };
    await assert.rejects(pool.submit(chdir(tmpdir())), refusal);
  }
  assert.equal(process.cwd(), before);
});

poolTest("a task's message to its parent is refused, with the way out", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  await assert.rejects(pool.submit(tasks.post()), /postMessage .* parentPort; .*progress/);
});

// In a process of its own, because under `bun test` an uncaught error always ends its thread.
test("a module's own listener decides what a stray error does, as in a plain worker", async () => {
  const { stdout, stderr } = await runScript(fixture("strays.js"));
  assert.equal(stderr, "");
  assert.deepEqual(JSON.parse(stdout), {
    "throws uncaughtException": "heard",
    "throws unhandledRejection": "died",
    "throws uncaughtExceptionMonitor": "died",
    "rejects unhandledRejection": "heard",
    "rejects uncaughtException": runtime === "bun" ? "died" : "heard",
    ...runtime === "deno" && { "throws error": "heard", "rejects unhandledrejection": "heard" },
  });
});
