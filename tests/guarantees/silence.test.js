import assert from "node:assert/strict";
import { arrived, newLatch } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { test } from "../support/test.js";
import { runProgram, tasks, watchedPool } from "./fixtures/setting.js";

test("an unread failure is reported once, when its Future is collected", async () => {
  const { stdout } = await runProgram("collectFailure");
  assert.match(stdout, /^Reported: Unread$/m);
});

test("so are those of tasks that waited for room", async () => {
  const { stdout } = await runProgram("collectEnqueuedFailures");
  assert.match(stdout, /^Reported$/m);
});

test("unread failures, and no others, are reported once by the time the process exits", async () => {
  for (const ending of ["idle", "exit"]) {
    const { stderr } = await runProgram("leaveFailures", ending);
    assert.equal(stderr.match(/Uncaught error of task "raise"/g).length, 3, stderr);
    const messages = new Set(stderr.match(/(?<=rror: <).*(?=>$)/gm));
    assert.deepEqual([...messages].sort(), ["executed", "unread", "waited for in vain"]);
  }
});

test("console output outlives a shutdown, a forced stop and the end of the process", async () => {
  for (const ending of ["close", "force", "idle"]) {
    const { stdout, stderr } = await runProgram("print", ending);
    const lines = stdout.match(/(?<=^out )\d+(?= -{100}$)/gm).map(Number);
    assert.deepEqual(lines, [...new Array(2000).keys()], ending);
    assert.match(stderr, /^err$/m);
  }
});

poolTest(
  "timers and I/O that a task leaves behind run, and do not hold a shutdown",
  async (own) => {
    const { pool, seen } = watchedPool(1);
    const latch = newLatch();
    await own(pool).submit(tasks.leaveWork(latch));
    await arrived(latch, 2);
    await pool.close();
    assert.deepEqual(seen.reports, []);
  },
);

test("the process waits for results, and not for time limits or leftover timers", async () => {
  for (const ending of ["shutdown", "idle"]) {
    const { stdout, stderr } = await runProgram("leaveLimitsAndTimers", ending);
    assert.deepEqual([stdout, stderr], ["The end\nResult\n", ""]);
  }
});

test("the process waits for a first task that cannot be sent until its thread has started", async () => {
  await runProgram("startWithTransfer");
});
