// Installs the build tools, and gives each test a copy of built/ to use them on.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { readJson, root, runtimes } from "../../scripts/toolchain.js";
import { env, flags, HANG_MS, installPackage, scratch, succeed } from "./projects.js";

const { devDependencies: pinned } = readJson(join(root, "package.json"));

const QUICK_TOOLS = {
  "@rspack/core": "2.4.1",
  "@types/node": pinned["@types/node"],
  esbuild: pinned.esbuild,
  jest: "30.5.2",
  rolldown: pinned.rolldown,
  typescript: "5.9.3",
  unplugin: pinned.unplugin,
  vite: "8.4.6",
};

const SLOW_TOOLS = {
  "@rollup/plugin-commonjs": "29.1.2",
  "@rollup/plugin-node-resolve": "16.1.0",
  "@rollup/plugin-typescript": "12.4.0",
  "@types/react": "19.3.5",
  "jest-environment-jsdom": "30.5.2",
  next: "16.5.3",
  nitro: "3.0.26123000",
  nitropack: "2.14.0",
  react: "19.3.1",
  "react-dom": "19.3.1",
  rollup: "5.2.1",
  "oldest-typescript": "npm:typescript@5.2.2",
  "ts-jest": "29.4.16",
  // The last that takes TypeScript 5, which these tests are for.
  "ts-loader": "9.6.2",
  tslib: "2.9.1",
  vitest: pinned.vitest,
  webpack: "5.114.6",
};

const FIXTURE = join(root, "tests", "install", "built");
const node = runtimes.node.binary;

/** The folder that holds the tools, the package and every project. */
export const workshop =
  installPackage({ ...QUICK_TOOLS, ...!flags.quick && SLOW_TOOLS }, "tools").app;
export const installed = (path) => join(workshop, "node_modules", path);
cpSync(join(FIXTURE, "packages", "shout"), installed("shout"), { recursive: true });

/** Makes a copy of built/, or of a folder in it. */
export function newProject(part = ".", manifest = { type: "module" }) {
  const folder = mkdtempSync(join(workshop, "größe app-"));
  cpSync(join(FIXTURE, part), folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), JSON.stringify(manifest));
  return folder;
}

/** The command that runs built/build.js. */
export function buildCommand(tool, ...args) {
  return [tool === "bun" ? runtimes.bun.binary : node, "build.js", tool, ...args];
}

/** Builds a new project, and gives its folder. */
export async function build(tool, ...args) {
  const project = newProject();
  await succeed(project, ...buildCommand(tool, ...args));
  return project;
}

/**
 * Calls `use` with a copy of `output` that has only these packages beside it, while neither the
 * sources nor the tools' node_modules are where they were.
 */
export async function deployed(output, packages, use) {
  const folder = mkdtempSync(join(scratch, "deployed #ü-"));
  cpSync(output, folder, { recursive: true });
  for (const name of packages) {
    cpSync(installed(name), join(folder, "node_modules", name), { recursive: true });
  }
  const dependencies = Object.fromEntries(packages.map((name) => [name, "*"]));
  writeFileSync(join(folder, "package.json"), JSON.stringify({ type: "module", dependencies }));
  renameSync(workshop, `${workshop}-gone`);
  try {
    await use(folder);
  } finally {
    renameSync(`${workshop}-gone`, workshop);
    rmSync(folder, { recursive: true });
  }
}

/** Runs a command while `use` runs, which is given a function that waits for a line of its output. */
export async function whileRunning(cwd, [binary, ...args], variables, use) {
  const stdio = ["ignore", "pipe", "inherit"];
  const child = spawn(binary, args, {
    cwd,
    env: { ...env, ...variables },
    stdio,
    timeout: HANG_MS,
  });
  const exited = once(child, "exit");
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  async function waitFor(pattern) {
    for (let line; !(line = await lines.next()).done;) if (pattern.test(line.value)) return;
    assert.fail(`${args.join(" ")} ended before it printed ${pattern}`);
  }
  try {
    await use(waitFor);
  } finally {
    child.kill();
    await exited;
  }
}

/** Runs a server of built/ while `use` runs, which is given a function that has it run the checks. */
export async function whileServing(cwd, args, use) {
  const host = "127.0.0.1";
  const probe = createServer().listen(0, host);
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  const variables = { PORT: String(port), HOST: host, HOSTNAME: host };
  await whileRunning(cwd, [node, ...args], variables, async (waitFor) => {
    await waitFor(/Ready in|Listening on/);
    await use(async () => (await fetch(`http://${host}:${port}/run`)).text());
  });
}
