// Times a program from outside, and holds what it produces to what it produces on one thread.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { runtimes } from "../../scripts/toolchain.js";
import { ONE_THREAD } from "../contestants/mod.js";
import { launch } from "../launch.js";
import { temporaryFolder } from "../stage.js";

const HANG_MS = 15_000;

let folder;

function checksum(output, pages) {
  const hash = createHash("sha256");
  for (const file of readdirSync(output).sort()) {
    hash.update(file).update(readFileSync(join(output, file)));
  }
  for (const page of pages) hash.update(page);
  return hash.digest("hex").slice(0, 16);
}

async function runProgram({ id, client }, stage, runtime, name, input) {
  const output = join(folder, "output");
  rmSync(output, { recursive: true, force: true });
  mkdirSync(output);

  const { binary, run } = runtimes[runtime];
  const command = [binary, ...run, "bench/programs/main.js"];
  const request = { id, name, input, output };
  let usage, pages;
  const { ms, succeeded, error } = await launch(stage, command, request, HANG_MS, {
    PORT: (port, stop) => pages = client(port).catch((error) => stop(String(error))),
    USAGE: (found) => usage = found,
  });
  if (!succeeded) return { error };
  return { value: ms, ...usage, checksum: checksum(output, await pages ?? []) };
}

/** Writes a row's input, and returns the function that runs one contestant's heat. */
export async function prepareProgram(row, stage, runtime) {
  folder ??= temporaryFolder();
  const input = join(folder, row.id);
  if (!existsSync(input)) row.writeInput(input);

  // This run also fills the runtime's caches, and warms up the client.
  const expected = await runProgram(row, stage, runtime, ONE_THREAD, input);
  if (expected.error) return () => ({ error: `Cannot run on one thread: ${expected.error}` });
  return async (name) => {
    const heat = await runProgram(row, stage, runtime, name, input);
    if (heat.error || heat.checksum === expected.checksum) return heat;
    return { error: `Wrong output: checksum ${heat.checksum}, not ${expected.checksum}` };
  };
}
