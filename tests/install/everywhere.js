// Runs a real job from the packed package, in each way that people load it.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  cpSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { readJson, root, runtimes, tsc } from "../../scripts/toolchain.js";
import {
  assertFails,
  assertWorks,
  env,
  flags,
  installPackage,
  makeProject,
  MAY_SPAWN,
  RUNNERS,
  scratch,
  SLOW,
  succeed,
} from "./projects.js";

const { name: NAME, version } = readJson(join(root, "package.json"));
const [node, deno, bun] = ["node", "deno", "bun"].map((name) => runtimes[name].binary);
const tool = (path) => join(root, "node_modules", path);
const TSX = tool("tsx/dist/cli.mjs");
const NEEDS_WORKER_URL = /the library is bundled into .* pass it as workerUrl/;

const { tarball, app } = installPackage();
const installed = join(app, "node_modules", NAME);

function link(target, path) {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path, "junction");
}

/** Declares a test on each runtime, of the project that `prepare` makes once. */
function onEachRuntime(title, prepare, { file = "main.js", ...options } = {}) {
  test(title, options, async (t) => {
    const folder = await prepare();
    for (const [name, command] of Object.entries(RUNNERS)) {
      await t.test(name, () => assertWorks(folder, ...command, file));
    }
  });
}

test("the package holds only what users need", () => {
  const files = readdirSync(installed, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile());
  const needed = /^(package\.json|README\.md|LICENSE)$|\.(js|js\.map|d\.ts)$/;
  assert.deepEqual(files.filter(({ name }) => !needed.test(name)), []);
  assert.deepEqual(readdirSync(installed).filter((name) => !needed.test(name)), ["dist"]);
});

test("publint has no complaint", () =>
  succeed(app, node, tool("publint/src/cli.js"), "run", tarball, "--strict"));

test("Are The Types Wrong has no complaint", () => {
  const attw = tool("@arethetypeswrong/cli/dist/index.js");
  return succeed(app, node, attw, tarball);
});

test("the declarations check", () => {
  const types = ["--types", "node", "--typeRoots", tool("@types")];
  const options = ["--strict", "--noEmit", "--module", "nodenext", "--allowImportingTsExtensions"];
  return succeed(app, node, tsc, ...options, ...types, "typed.ts");
});

test("a stack trace leads to the TypeScript source", async () => {
  const program = `import { taskModule } from "${NAME}";
    try { taskModule("./relative.js"); } catch (error) { console.log(error.stack); }`;
  const stack = await succeed(app, node, "--enable-source-maps", "-e", program);
  const line = Number(/module_url\.ts:(\d+)/.exec(stack)?.[1]);
  const source = readFileSync(join(root, "src", "base", "module_url.ts"), "utf8").split("\n");
  assert.match(source[line - 1], /throw /);
});

onEachRuntime("from the tarball", () => app);
onEachRuntime("from CommonJS", () => app, { file: "main.cjs" });
onEachRuntime("as an ES module and as CommonJS at once", () => app, { file: "both.js" });

for (const [name, command] of Object.entries(RUNNERS)) {
  const permissions = name === "Deno" ? MAY_SPAWN : [];
  test(`on child processes of ${name}`, () =>
    assertWorks(app, ...command, ...permissions, "processes.js"));
}

test("with require of ES modules turned off", async () => {
  for (const file of ["main.cjs", "both.js"]) {
    await assertWorks(app, node, "--no-experimental-require-module", file);
  }
});

onEachRuntime(
  "a task that is sent as source has a short stack, and the program's packages",
  () => app,
  { file: "source.js" },
);
onEachRuntime("from inside another worker", () => app, { file: "in_worker.js" });

onEachRuntime("from a folder with spaces, # and other letters in its name", () => {
  const folder = makeProject("a b#ü日本");
  cpSync(installed, join(folder, "node_modules", NAME), { recursive: true });
  return folder;
});

onEachRuntime("through a symlink, as pnpm installs", () => {
  const folder = makeProject("linked");
  const store = join(folder, "node_modules", ".pnpm", `executor@${version}`, "node_modules", NAME);
  cpSync(installed, store, { recursive: true });
  link(store, join(folder, "node_modules", NAME));
  return folder;
});

// This one installs what is committed.
onEachRuntime("from a git URL", () => {
  return makeProject("git", { dependencies: { [NAME]: `git+${pathToFileURL(root)}` } });
}, SLOW);

test("on Deno, a missing permission is named", () =>
  assertFails(/--allow-read/, app, deno, "run", "--no-prompt", "main.js"));

test("on Deno, over HTTP as JSR serves it", async () => {
  const server = createServer(({ url }, response) => {
    response.setHeader("content-type", "text/typescript");
    response.end(readFileSync(join(root, url)));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  try {
    const host = `127.0.0.1:${server.address().port}`;
    const folder = makeProject("http");
    const imports = {
      [NAME]: `http://${host}/mod.ts`,
      [`${NAME}/process`]: `http://${host}/src/process/mod.ts`,
    };
    writeFileSync(join(folder, "deno.json"), JSON.stringify({ imports }));
    await assertWorks(folder, ...RUNNERS.Deno, `--allow-import=${host}`, "main.js");
    await assertWorks(folder, ...RUNNERS.Deno, ...MAY_SPAWN, "--allow-import", "processes.js");
  } finally {
    server.close();
  }
});

test("under tsx", () => assertWorks(app, node, TSX, "typed.ts"));

test("under Vitest, with fake timers", async () => {
  link(tool("vitest"), join(app, "node_modules", "vitest"));
  for (const pool of ["forks", "threads"]) {
    const output = await succeed(app, node, tool("vitest/vitest.mjs"), "run", `--pool=${pool}`);
    assert.match(output, /Tests +2 passed/);
  }
});

test("under node --inspect", async () => {
  for (const file of ["main.js", "processes.js"]) {
    await assertWorks(app, node, "--inspect=127.0.0.1:0", file);
  }
});

test("under node --watch", async () => {
  const options = { cwd: app, env, stdio: ["ignore", "pipe", "inherit"], timeout: 120_000 };
  const watcher = spawn(node, ["--watch", "main.js"], options);
  const exited = once(watcher, "exit");
  let output = "";
  for await (const chunk of watcher.stdout) {
    if (/(Completed|Failed) running/.test(output += chunk)) break;
  }
  watcher.kill();
  await exited;
  assert.match(output, /^started\ndone\n.*Completed running/);
});

const ENTRIES = ["main.js", "bundled.js", "worker.js", "jobs.js"];

function esbuild(name, options) {
  const outdir = makeProject(name);
  const shared = { absWorkingDir: app, bundle: true, platform: "node", logLevel: "error" };
  return build({ ...shared, entryPoints: ENTRIES, format: "esm", outdir, ...options })
    .then(() => outdir);
}

async function bunBuild(name, ...options) {
  const outdir = makeProject(name);
  await succeed(app, bun, "build", ...ENTRIES, `--outdir=${outdir}`, ...options);
  return outdir;
}

const BUNDLERS = {
  "esbuild": () => esbuild("esbuild"),
  "esbuild, split": () => esbuild("esbuild-split", { splitting: true }),
  "esbuild, minified": () => esbuild("esbuild-minified", { minify: true, keepNames: true }),
  "bun build": () => bunBuild("bun-build", "--target=node"),
};

for (const [bundler, bundle] of Object.entries(BUNDLERS)) {
  test(`bundled by ${bundler}`, async (t) => {
    const folder = await bundle();
    for (const [name, command] of Object.entries(RUNNERS)) {
      await t.test(`${name}, with workerUrl`, () => assertWorks(folder, ...command, "bundled.js"));
      await t.test(`${name}, without`, () => assertWorks(folder, ...command, "main.js"));
    }
  });
}

test("bundled with no plugin, a task module that is an entry point is found by its .ts name", async () => {
  const folder = await esbuild("esbuild-typed", { entryPoints: ["typed.ts", "typed_jobs.ts"] });
  rmSync(join(folder, "typed_jobs.ts"));
  await assertWorks(folder, node, "typed.js");
});

test("bundled as CommonJS", async () => {
  const entryPoints = ["main.cjs", "jobs.cjs"];
  const options = { entryPoints, format: "cjs", outExtension: { ".js": ".cjs" } };
  await assertWorks(await esbuild("esbuild-cjs", options), node, "main.cjs");
});

test("bundled from the source, as JSR has it, it needs workerUrl", async () => {
  const alias = {
    [`${NAME}/worker`]: join(root, "src/worker/entry.ts"),
    [NAME]: join(root, "mod.ts"),
  };
  const folder = await esbuild("esbuild-source", { alias });
  await assertWorks(folder, ...RUNNERS.Deno, "bundled.js");
  await assertFails(NEEDS_WORKER_URL, folder, ...RUNNERS.Deno, "main.js");
});

test("left out of a bundle", async () => {
  const folder = await esbuild("esbuild-external", { external: [NAME] });
  link(installed, join(folder, "node_modules", NAME));
  await assertWorks(folder, node, "main.js");
});

test("compiled by bun build --compile", SLOW, async () => {
  const program = join(scratch, "bun-program.exe");
  const compile = (main) =>
    succeed(app, bun, "build", "--compile", main, "worker.js", "jobs.js", `--outfile=${program}`);
  await compile("bundled.js");
  await assertWorks(scratch, program);
  await compile("main.js");
  await assertWorks(scratch, program);
});

test("compiled by deno compile", {
  skip: !flags["deno-compile"] && "Deno downloads a runtime for this; pass --deno-compile",
}, async () => {
  const program = join(scratch, "deno-program.exe");
  const options = ["--allow-read", "--include=jobs.js", `--output=${program}`];
  await succeed(app, deno, "compile", ...options, "main.js");
  await assertWorks(scratch, program);
});
