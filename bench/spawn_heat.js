import { spawn } from "node:child_process";
import { availableParallelism } from "node:os";
import process from "node:process";
import { runtimes } from "../scripts/toolchain.js";
import { launch } from "./launch.js";

const EXPOSE_GC = { node: "--expose-gc", deno: "--v8-flags=--expose-gc", bun: "--expose-gc" };

/** How many busy processes each core has beside the heat, on the machines that have any. */
const SPINNERS = { busy: 1, crowded: 8 };

/** Keeps every core busy, for `ms` at most. */
function startSpinners(each, ms) {
  const spin = `for (const end = Date.now() + ${ms}; Date.now() < end;);`;
  const start = () => spawn(process.execPath, ["-e", spin], { stdio: "ignore" });
  return Array.from({ length: each * availableParallelism() }, start);
}

/**
 * Runs heat.js in a new process. Resolves to `{ value, notes, plain }`, `{ skipped }` or, if the
 * process fails, crashes or hangs, `{ error }`.
 */
export async function spawnHeat(
  stage,
  runtime,
  request,
  { machine, exposeGc, hasChildren, hangSeconds = 5 } = {},
) {
  // Only Linux has a way to give a process one core.
  if (machine === "one core" && process.platform !== "linux") return { skipped: true };
  const command = [
    ...(machine === "one core" ? ["taskset", "--cpu-list", "0"] : []),
    runtimes[runtime].binary,
    ...runtimes[runtime].run,
    ...(exposeGc ? [EXPOSE_GC[runtime]] : []),
    "bench/heat.js",
  ];
  const hangMs = hangSeconds * 1000 + (request.ms ?? 0) * 10;
  const spinners = startSpinners(SPINNERS[machine] ?? 0, hangMs);
  let outcome;
  const { error } = await launch(stage, command, request, hangMs, {
    OUTCOME(found, stop) {
      outcome = found;
      stop();
    },
  }, hasChildren);
  for (const spinner of spinners) spinner.kill("SIGKILL");
  return outcome ?? { error };
}
