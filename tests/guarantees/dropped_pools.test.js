import assert from "node:assert/strict";
import { runScript } from "../support/process.js";
import { runtime, test } from "../support/test.js";

const PROGRAM = new URL("./fixtures/dropped_pools.js", import.meta.url);
const flags = runtime === "deno" ? ["--allow-env", "--v8-flags=--expose-gc"] : ["--expose-gc"];

async function assertPasses(program) {
  const outcome = await runScript(PROGRAM, [program], { flags });
  assert.deepEqual(outcome, { code: 0, stdout: "passed\n", stderr: "" });
}

test("an idle pool that nobody can reach tears its threads down, whatever it did before", () =>
  assertPasses("idle"));

test("a pool that nobody can reach finishes its queued, running and scheduled work first", () =>
  assertPasses("busy"));

test("a Future does not keep its closed pool, however it ended", () => assertPasses("futures"));

test("pool after pool, each used and closed, does not pile up memory", () =>
  assertPasses("succession"));
