// Makes projects outside the checkout, each a copy of app/, and runs programs in them.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { parseArgs } from "node:util";
import { npm, readJson, root, runtimes } from "../../scripts/toolchain.js";

export const HANG_MS = 120_000;

export const { values: flags } = parseArgs({
  options: { "quick": { type: "boolean" }, "deno-compile": { type: "boolean" } },
});

/** The options of a test that `.ci/run` leaves out. */
export const SLOW = { skip: flags.quick && "left out by --quick" };

/** The command that runs a file on each runtime, with no more permission than the library needs. */
export const RUNNERS = {
  Node: [runtimes.node.binary],
  Bun: [runtimes.bun.binary],
  Deno: [runtimes.deno.binary, "run", "--no-prompt", "--allow-read"],
};

/** What Deno needs besides, for child processes. */
export const MAY_SPAWN = ["--allow-run", "--allow-env"];

export const scratch = realpathSync(mkdtempSync(join(tmpdir(), "executor-install-")));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

export const env = {
  ...process.env,
  NO_COLOR: "1",
  DENO_DIR: join(scratch, "deno-cache"),
  DENO_NO_UPDATE_CHECK: "1",
  NEXT_TELEMETRY_DISABLED: "1",
};

/** Makes a project with this package.json, installs its dependencies and gives its folder. */
export function makeProject(name, manifest = {}) {
  const folder = join(scratch, name);
  mkdirSync(folder);
  cpSync(join(root, "tests", "install", "app"), folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), JSON.stringify({ type: "module", ...manifest }));
  if (manifest.dependencies) {
    npm(["install", "--silent", "--prefer-offline", "--no-audit", "--no-fund"], folder);
  }
  return folder;
}

/**
 * Packs the package and installs it in a project, along with `others`. Gives `{ tarball, app }`,
 * which are paths.
 */
export function installPackage(others = {}, folder = "app") {
  const { name, version } = readJson(join(root, "package.json"));
  npm(["pack", "--silent", "--pack-destination", scratch]);
  const tarball = join(scratch, `threadpool-executor-${version}.tgz`);
  const dependencies = { [name]: `file:${tarball}`, ...others };
  return { tarball, app: makeProject(folder, { dependencies }) };
}

/** Installs a version of "node", "deno" or "bun", and gives its binary. */
export function installRuntime(name, version) {
  const manifest = { dependencies: { [name]: version }, allowScripts: { [name]: true } };
  return runtimes[name].binary.replace(root, `${makeProject(`${name}-${version}`, manifest)}/`);
}

/** Runs a command to its end, and gives `{ code, stdout, stderr }`. */
export function attempt(cwd, binary, ...args) {
  return new Promise((resolve) => {
    execFile(binary, args, { cwd, env, timeout: HANG_MS }, (error, stdout, stderr) => {
      resolve({ code: error ? error.code ?? error.signal : 0, stdout, stderr });
    });
  });
}

/** Runs a command that must succeed, and gives its output. */
export async function succeed(cwd, ...command) {
  const { code, stdout, stderr } = await attempt(cwd, ...command);
  assert.equal(code, 0, `${command.join(" ")} ended with ${code}:\n${stdout}${stderr}`);
  return stdout;
}

/** Runs one of the app's programs, which must start once and finish its work. */
export async function assertWorks(cwd, ...command) {
  assert.equal(await succeed(cwd, ...command), "started\ndone\n");
}

/** Runs one of the app's programs, which must start once and fail with this message. */
export async function assertFails(message, cwd, ...command) {
  const { code, stdout, stderr } = await attempt(cwd, ...command);
  assert.match(stderr, message);
  assert.deepEqual({ code, stdout }, { code: 1, stdout: "started\n" });
}
