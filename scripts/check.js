// npm run check: format, lint, types, doc comments and JSR's rules.
import process from "node:process";
import { entries, install, root, run, runtimes, tsc } from "./toolchain.js";

install();
const { deno, node } = runtimes;
const checks = [
  [deno.binary, ["fmt", "--check"]],
  [deno.binary, ["lint"]],
  [node.binary, [tsc, "--project", "tsconfig.json"]],
  [deno.binary, ["doc", "--lint", ...entries]],
  [deno.binary, ["publish", "--dry-run", "--allow-dirty", "--quiet"]],
];
for (const [binary, args] of checks) {
  if (run(binary, args, { cwd: root }) === 0) continue;
  console.error(`Failed: ${args.join(" ")}`);
  process.exitCode = 1;
}
