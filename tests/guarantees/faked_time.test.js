import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { run, runScript } from "../support/process.js";
import { runtime, test } from "../support/test.js";

const fixture = (name) => fileURLToPath(new URL(`./fixtures/${name}`, import.meta.url));

for (const how of ["future before", "past before", "stopped before", "stopped after"]) {
  test(`durations hold with time ${how} the import`, async () => {
    const { stdout, stderr } = await runScript(fixture("faked_time.js"), how.split(" "));
    assert.equal(stdout, "The end\n", stderr);
  });
}

test("durations hold under the fake timers and dates of bun test", async () => {
  for (const FAKED of ["before", "after"]) {
    const { stderr } = await run(["test", fixture("faked_time.spec.js")], { env: { FAKED } });
    assert.match(stderr, /^ 2 pass$/m);
  }
}, { skip: runtime !== "bun" && `${runtime} has no bun:test` });
