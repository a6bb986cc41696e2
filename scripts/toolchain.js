// The pinned runtimes: installing them, finding them and running them.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));

const modules = join(root, "node_modules");
const windows = process.platform === "win32";
const exe = windows ? ".exe" : "";

/** Each runtime's binary, and the arguments that go before a script. */
export const runtimes = {
  node: { binary: join(modules, "node", "bin", `node${exe}`), run: [] },
  deno: { binary: join(modules, "deno", `deno${exe}`), run: ["run", "-A"] },
  bun: { binary: join(modules, "bun", "bin", "bun.exe"), run: [] },
};

/** The TypeScript compiler, a script for Node. */
export const tsc = join(modules, "typescript", "bin", "tsc");

/** The source of each module that JSR's package exports, as in "./mod.ts". */
export const entries = Object.values(readJson(join(root, "jsr.json")).exports);

/** The same for npm, which alone has the plugin: on JSR, every user would depend on unplugin. */
export const npmEntries = Object.values(readJson(join(root, "package.json")).exports)
  .flatMap((targets) => targets["threadpool-source"] ?? []);

/**
 * The environment in which Node, and any Node it starts, resolves the package's name to the source
 * instead of `dist`. Deno learns the same from deno.json, and Bun from tsconfig.json.
 */
export const sourceEnv = {
  // Without it, each thread strips the types from the source again.
  NODE_COMPILE_CACHE: join(modules, ".cache", "node"),
  ...process.env,
  NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ""} --conditions=threadpool-source`.trim(),
};

/** Runs a command on this terminal and returns its exit code. */
export function run(binary, args, options = {}) {
  const { error, status } = spawnSync(binary, args, { stdio: "inherit", ...options });
  if (error) throw error;
  return status ?? 1;
}

/** Runs the npm that started this script, with its output on stderr. Throws if it fails. */
export function npm(args, cwd = root) {
  const { npm_node_execpath: node, npm_execpath: cli } = process.env;
  const options = { cwd, stdio: ["ignore", 2, 2] };
  const status = cli === undefined
    ? run("npm", args, { ...options, shell: windows })
    : run(node, [cli, ...args], options);
  if (status !== 0) throw new Error(`Cannot run "npm ${args.join(" ")}": it exited with ${status}`);
}

/** Reads a JSON file. */
export function readJson(path) {
  return JSON.parse(readFileSync(path, "utf8"));
}

function isInstalled() {
  const { packages } = readJson(join(root, "package-lock.json"));
  return Object.values(runtimes).every(({ binary }) => existsSync(binary)) &&
    Object.entries(packages).every(([folder, { version, optional }]) => {
      const manifest = join(root, folder, "package.json");
      return existsSync(manifest)
        ? folder === "" || readJson(manifest).version === version
        : optional;
    });
}

/** Installs the development dependencies, unless they already match the lock file. */
export function install() {
  if (isInstalled()) return;
  console.error("Installing the development dependencies, with Node, Deno and Bun");
  // `npm ci` empties node_modules, and Windows cannot delete the pinned Node while it runs this.
  const inUse = windows && process.execPath.startsWith(modules);
  npm([...(inUse ? ["install", "--no-save"] : ["ci"]), "--include=dev", "--no-audit", "--no-fund"]);
}
