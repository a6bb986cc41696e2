import assert from "node:assert/strict";
import { runScript } from "../support/process.js";
import { test } from "../support/test.js";

const PROGRAM = new URL("./fixtures/exit_code.js", import.meta.url);

async function assertEnds(name, code, reports = 1) {
  const { stderr, ...ended } = await runScript(PROGRAM, [name]);
  assert.equal(ended.code, code, `${name}: ${stderr}`);
  assert.equal(stderr.match(/^Uncaught error/gm).length, reports, `${name}: ${stderr}`);
}

test("a task's unread failure makes the process exit with 1", async () => {
  for (const name of ["unread", "executed", "series"]) await assertEnds(name, 1);
});

test("an exit code that the program has set stands", async () => {
  await assertEnds("chosen", 3);
  await assertEnds("chosenZero", 0);
});

test("failures that are read, handled or survived leave the exit code alone", async () => {
  await assertEnds("harmless", 0, 3);
});
