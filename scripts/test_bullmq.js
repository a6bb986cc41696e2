// npm run test:bullmq [-- RUNTIME...]: runs the tests that need a Redis or Valkey, on every runtime.
// Each test starts a server of its own, on a private socket, and stops it.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { findServer } from "../tests/bullmq/server.js";
import { install, root, run, runtimes, sourceEnv } from "./toolchain.js";

const HANG_MS = 600_000;
const RUNNERS = { deno: ["test", "-A"], bun: ["test"], node: ["--test"] };

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(RUNNERS);
for (const name of names) {
  if (!Object.hasOwn(RUNNERS, name)) {
    throw new Error(`Cannot test on "${name}": choose from ${Object.keys(RUNNERS).join(", ")}`);
  }
}

install();
console.log(`Server: ${findServer()}`);
const files = readdirSync(join(root, "tests", "bullmq"))
  .filter((file) => file.endsWith(".server.js"))
  .map((file) => `./tests/bullmq/${file}`);
const compiler = join(root, "node_modules", "typescript", "bin", "tsc");
const steps = [
  ["types", runtimes.node.binary, [compiler, "-p", "tests/bullmq/types"]],
  ...names.map((name) => [name, runtimes[name].binary, [...RUNNERS[name], ...files]]),
];

const results = steps.map(([name, binary, args]) => {
  const start = performance.now();
  const isOk = run(binary, args, { cwd: root, env: sourceEnv, timeout: HANG_MS }) === 0;
  const seconds = ((performance.now() - start) / 1000).toFixed(1);
  return { isOk, line: `${name}: ${isOk ? "ok" : "not ok"} (${seconds} s)` };
});
for (const { line } of results) console.log(line);
process.exitCode = results.every(({ isOk }) => isOk) ? 0 : 1;
