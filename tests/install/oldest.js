// Runs a slice of the suite against the packed package, on the oldest runtimes that it supports
// and on those that need a workaround, and sees that the versions before them are refused.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { root, runtimes } from "../../scripts/toolchain.js";
import { assertFails, assertWorks, installPackage, installRuntime, succeed } from "./projects.js";

const SUPPORTED = [
  ["node", "26.0.0"],
  ["deno", "2.5.0"],
  // The first whose `Atomics.waitAsync` wakes a thread, and the last that cannot read a closed port.
  ["deno", "2.7.6"],
  ["deno", "2.9.5"],
  // The newest. It is not the pinned one, since its `deno publish` has to download another program.
  ["deno", "2.9.10"],
  ["bun", "1.4.0"],
];

const TOO_OLD_FOR_PROCESSES = ["2.5.0", "2.7.6"];

const REFUSED = [
  ["node", "24.24.1"],
  ["deno", "2.4.4"],
  ["bun", "1.3.14"],
];

const TEST = { node: ["--test"], deno: ["test", "-A", "--no-check"], bun: ["test"] };

// These reach the library only by its name.
const SLICE = [
  "contract/interplay",
  "contract/interrupts",
  "contract/lifecycle",
  "contract/parallelism",
  "contract/process",
  "contract/scheduling",
  "contract/sizing",
  "guarantees/deaths",
  "thread/last_writes",
  "thread/limits",
  "thread/nesting",
  "thread/output",
  "thread/waking",
].map((name) => `./tests/${name}.test.js`);

const { app } = installPackage();
cpSync(join(root, "tests"), join(app, "tests"), { recursive: true });

for (const [name, version] of SUPPORTED) {
  test(`a slice of the suite passes on ${name} ${version}, and so does CommonJS`, async () => {
    const binary = installRuntime(name, version);
    await succeed(app, binary, ...TEST[name], ...SLICE);
    for (const file of ["main.cjs", "both.js"]) {
      await assertWorks(app, binary, ...runtimes[name].run, file);
    }
    const onProcesses = [app, binary, ...runtimes[name].run, "processes.js"];
    if (TOO_OLD_FOR_PROCESSES.includes(version)) await assertFails(/upgrade Deno/, ...onProcesses);
    else await assertWorks(...onProcesses);
  });
}

for (const [name, version] of REFUSED) {
  test(`${name} ${version} is refused by name`, () => {
    const message = new RegExp(`${name} ${version} is not supported; use ${name} \\d`, "i");
    const binary = installRuntime(name, version);
    return assertFails(message, app, binary, ...runtimes[name].run, "main.js");
  });
}
