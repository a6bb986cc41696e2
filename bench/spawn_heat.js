import { spawn } from "node:child_process";
import { availableParallelism } from "node:os";
import process from "node:process";
import { runtimes } from "../scripts/toolchain.js";

const EXPOSE_GC = { node: "--expose-gc", deno: "--v8-flags=--expose-gc", bun: "--expose-gc" };

/** Keeps every core busy, for `ms` at most. */
function startSpinners(ms) {
  const spin = `for (const end = Date.now() + ${ms}; Date.now() < end;);`;
  const start = () => spawn(process.execPath, ["-e", spin], { stdio: "ignore" });
  return Array.from({ length: availableParallelism() }, start);
}

/**
 * Runs heat.js in a new process. Resolves to `{ value, notes, plain }`, `{ skipped }` or, if the
 * process fails, crashes or hangs, `{ error }`.
 */
export function spawnHeat(stage, runtime, request, { machine, exposeGc, hangSeconds = 5 } = {}) {
  // Only Linux has a way to give a process one core.
  if (machine === "one core" && process.platform !== "linux") return { skipped: true };
  const [binary, ...args] = [
    ...(machine === "one core" ? ["taskset", "--cpu-list", "0"] : []),
    runtimes[runtime].binary,
    ...runtimes[runtime].run,
    ...(exposeGc ? [EXPOSE_GC[runtime]] : []),
    "bench/heat.js",
    JSON.stringify(request),
  ];
  const hangMs = hangSeconds * 1000 + (request.ms ?? 0) * 10;
  const spinners = machine === "busy" ? startSpinners(hangMs) : [];
  const child = spawn(binary, args, {
    cwd: stage.folder,
    env: { ...stage.env, NO_COLOR: "1" },
    stdio: ["ignore", "pipe", "pipe"],
  });

  let outcome;
  let output = "";
  let errors = "";
  function finish(found) {
    outcome ??= found;
    child.kill("SIGKILL");
  }
  const timer = setTimeout(finish, hangMs, { error: `Hung for ${Math.round(hangMs / 1000)} s` });
  child.on("error", (error) => finish({ error: error.message }));
  child.stderr.on("data", (chunk) => errors += chunk);
  child.stdout.setEncoding("utf8").on("data", (chunk) => {
    const line = /^OUTCOME (.*)\n/m.exec(output += chunk);
    if (line) finish(JSON.parse(line[1]));
  });
  return new Promise((resolve) => {
    child.on("close", (code, signal) => {
      clearTimeout(timer);
      for (const spinner of spinners) spinner.kill("SIGKILL");
      const reason = /^.*\berror\b.*|^\w*Error.*/im.exec(errors)?.[0] ?? errors.slice(0, 200);
      resolve(outcome ?? { error: `Exited with ${signal ?? code}: ${reason.trim()}` });
    });
  });
}
