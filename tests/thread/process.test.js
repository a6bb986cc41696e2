import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { runtime, test } from "../support/test.js";
import { RUN, run } from "../support/process.js";
import { fixture } from "./fixtures/start.js";

const program = (...args) => run([...RUN, fileURLToPath(fixture("program.js")), ...args]);

test("no thread holds the process or sets its exit code, even one that cannot be stopped", async () => {
  assert.equal((await program("abandon")).stdout, "done\n");
});

for (const then of ["idle", "block", "exit", "terminate"]) {
  test(`no console output is lost when the process ends after a thread's ${then}`, async () => {
    const { stdout, stderr } = await program("print", then);
    const lines = Array.from({ length: 3000 }, (_, i) => `${i} ${"é".repeat(100)}\n`);
    assert.ok(stdout === `${lines.join("")}written\n`, `It ends: ${stdout.slice(-300)}`);
    assert.match(stderr, /^warned$/m);
  });
}

test("threads work the same on a Deno whose Worker has no ref method", async () => {
  assert.equal((await program("withoutWorkerRef")).stdout, "7\ntimer\ndone\n");
}, { skip: runtime !== "deno" && `${runtime} has a public unref` });
