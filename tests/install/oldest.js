// Runs a slice of the suite against the packed package, on the oldest runtimes that it supports
// and on those that need a workaround, and sees that the versions before them are refused.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { root, runtimes } from "../../scripts/toolchain.js";
import { assertFails, assertWorks, installPackage, installRuntime, succeed } from "./projects.js";

const SUPPORTED = [
  ["node", "20.16.0"],
  ["node", "22.3.0"],
  // It aborts the process when a thread with a large young generation runs out of memory.
  ["node", "24"],
  ["deno", "2.5.0"],
  // The first whose `Atomics.waitAsync` wakes a thread, and the last that cannot read a closed port.
  ["deno", "2.7.6"],
  ["deno", "2.9.5"],
  ["bun", "1.4.0"],
];

const TOO_OLD_FOR_PROCESSES = ["2.5.0", "2.7.6"];

const REFUSED = [
  ["node", "20.15.1"],
  ["node", "22.2.0"],
  ["deno", "2.4.4"],
  ["bun", "1.3.14"],
];

const TEST = { node: ["--test"], deno: ["test", "-A", "--no-check"], bun: ["test"] };

// These reach the library only by its name, and use no JavaScript that Node 20 lacks.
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
