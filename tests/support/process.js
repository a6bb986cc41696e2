import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import process from "node:process";
import { fileURLToPath } from "node:url";
import { runtime } from "./test.js";

const HANG_MS = 60_000;

/** The arguments that run a file with no more permission than the library needs. */
export const RUN = {
  deno: ["run", "--no-prompt", "--allow-read"],
  bun: [],
  node: process.execArgv.filter((flag) => flag.startsWith("--conditions=")),
}[runtime];

/**
 * Runs this runtime, or `command`, with `args`, and gives `{ code, stdout, stderr }`. A process that
 * hangs is killed, and its code is not 0.
 */
export async function spawn(args, { command = process.execPath, cwd, env } = {}) {
  const options = { cwd, env: { ...process.env, NO_COLOR: "1", ...env } };
  if (runtime !== "deno") {
    const limits = { timeout: HANG_MS, killSignal: "SIGKILL", maxBuffer: 2 ** 24 };
    return await new Promise((resolve) => {
      execFile(command, args, { ...options, ...limits }, (error, stdout, stderr) => {
        resolve({ code: error ? error.code ?? error.signal : 0, stdout, stderr });
      });
    });
  }
  // Deno's node:child_process would give the child every permission.
  const signal = AbortSignal.timeout(HANG_MS);
  const output = await new Deno.Command(command, { ...options, args, signal }).output();
  const [stdout, stderr] = [output.stdout, output.stderr].map((b) => new TextDecoder().decode(b));
  return { code: output.code, stdout, stderr };
}

/** Like `spawn`, but rejects unless the process exits by itself with 0. */
export async function run(args, options) {
  const { code, stdout, stderr } = await spawn(args, options);
  assert.equal(code, 0, `The process ended with ${code}:\n${stdout}${stderr}`);
  return { stdout, stderr };
}

/**
 * Runs the script at a URL or path in a process of its own, and gives `{ code, stdout, stderr }`.
 * `flags` go to the runtime and `args` to the script.
 */
export function runScript(script, args = [], { flags = [], ...options } = {}) {
  const path = script instanceof URL ? fileURLToPath(script) : script;
  return spawn([...RUN, ...flags, path, ...args], options);
}
