import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Executors, taskModule } from "@threadpool/executor";
import { sharedWords } from "../support/latch.js";
import { test } from "../support/test.js";

const tasks = taskModule(new URL("./fixtures/surroundings.js", import.meta.url));
const WRITES = 20;

/** Closes a pool whose teardown is `begin`, and gives what it wrote and what was reported. */
async function tearDownWith(begin) {
  const folder = mkdtempSync(join(tmpdir(), "executor-writes-"));
  const path = join(folder, "log");
  const reports = [];
  try {
    const pool = Executors.newSingleThreadExecutor({
      threadTeardown: begin(path, WRITES),
      uncaughtExceptionHandler: (error) => reports.push(error.message),
    });
    await pool.ready();
    await pool.close();
    return { written: readFileSync(path).length, reports };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

for (const name of ["beginWrites", "beginStream", "beginAppends"]) {
  test(`a thread that ends gracefully finishes the writes of ${name}`, async () => {
    assert.deepEqual(await tearDownWith(tasks[name]), { written: WRITES, reports: [] });
  });
}

test("so does one whose teardown fails", async () => {
  const outcome = await tearDownWith(tasks.beginWritesAndThrow);
  assert.deepEqual(outcome, { written: WRITES, reports: ["Cannot tear down"] });
});

test("writes that never end hold a shutdown only for a while", async () => {
  assert.deepEqual((await tearDownWith(tasks.beginEndlessWrites)).reports, []);
});

test("a thread does not wait for the timers that it has left", async () => {
  const calls = sharedWords();
  const pool = Executors.newSingleThreadExecutor({ threadTeardown: tasks.leaveTimers(calls) });
  await pool.ready();
  await pool.close();
  assert.equal(calls[0], 0);
});
