import assert from "node:assert/strict";
import { stopEarly } from "../soak/early_stop.js";
import { runScript } from "../support/process.js";
import { test } from "../support/test.js";

test("in chaos, every task ends once, runs at most once and gives the right result", async () => {
  const chaos = new URL("../soak/chaos.js", import.meta.url);
  const { code, stdout, stderr } = await runScript(chaos, ["--seed", "1", "--rounds", "6"]);
  assert.equal(code, 0, stderr);
  const tally = JSON.parse(stdout);
  for (const outcome of ["succeeded", "threw", "cancelled", "timed out", "died", "streamed"]) {
    assert(tally[outcome] > 0, `No task ${outcome}: ${stdout}`);
  }
});

test("a pool that is stopped while its threads start and load terminates", async () => {
  await stopEarly(0, false);
  await stopEarly(30, true);
});
