// Builds the app in built/ with each tool, and runs the output where it would be deployed.
import assert from "node:assert/strict";
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { assertFails, attempt, flags, RUNNERS, scratch, SLOW, succeed } from "./projects.js";
import {
  build,
  buildCommand,
  deployed,
  installed,
  newProject,
  whileRunning,
  whileServing,
} from "./tools.js";

const [node] = RUNNERS.Node;
const LIBRARY = "@threadpool/executor";
const PACKAGES = [LIBRARY, "shout"];
const EXTERNAL = PACKAGES.map((name) => `--external=${name}`);
const TSC = installed("typescript/bin/tsc");
const NEXT = installed("next/dist/bin/next");

// What the app prints: whether task modules share the modules that they import.
const SHARED = "done, shared";
const APART = "done, apart";

/** TypeScript lets the second fault pass, and Rspack the first. */
const BROKEN = "let twice, twice; broken";

const BUNDLERS = {
  esbuild: { isQuick: true, named: /esbuild.* left it behind/ },
  bun: { isQuick: true, named: /bun build.* left it behind/ },
  vite: { isQuick: true, named: /Vite.* left it behind/ },
  rspack: { isQuick: true, named: /Rspack.* copied it/ },
  rolldown: { named: /Rolldown.* left it behind/ },
  rollup: { named: /no such file.* a bundler/ },
  webpack: { named: /webpack.* copied it/ },
};

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name));

const mainIn = (folder) => filesIn(folder).find((path) => /main\.[cm]?js$/.test(path));

function replaceIn(project, name, text, replacement) {
  const path = join(project, name);
  writeFileSync(path, readFileSync(path, "utf8").replace(text, replacement));
}

/** Deploys a project's output and runs it, which must pass every check. */
function assertDeploys(project, outcome, { packages = [], runners = [RUNNERS.Node] } = {}) {
  const output = join(project, "out");
  for (const path of filesIn(output)) {
    const isBaked = readFileSync(path, "utf8").includes(basename(scratch));
    assert.ok(!isBaked, `${path} holds a path of the build machine`);
  }
  const main = mainIn(output).slice(output.length + 1);
  return deployed(output, packages, async (folder) => {
    for (const command of runners) {
      assert.equal(await succeed(folder, ...command, main), `started\n${outcome}\n`);
    }
  });
}

const EVERYWHERE = { runners: Object.values(RUNNERS) };

test("compiled by tsc, with no plugin", async () => {
  const project = newProject();
  await succeed(project, node, TSC);
  await assertDeploys(project, SHARED, { ...EVERYWHERE, packages: PACKAGES });
});

test("compiled by tsc beside sources that Node cannot run", SLOW, async () => {
  const project = newProject();
  await succeed(project, node, TSC);
  cpSync(join(project, "out"), join(project, "src"), { recursive: true });
  const output = await succeed(project, node, "--no-experimental-strip-types", "src/main.js");
  assert.equal(output, `started\n${SHARED}\n`);
});

for (const [tool, { isQuick, named }] of Object.entries(BUNDLERS)) {
  const speed = isQuick ? {} : SLOW;

  test(
    `${tool}: bundled and minified`,
    speed,
    async () => assertDeploys(await build(tool, "--minify"), SHARED, EVERYWHERE),
  );

  test(
    `${tool}: with external packages`,
    SLOW,
    async () => assertDeploys(await build(tool, ...EXTERNAL), SHARED, { packages: PACKAGES }),
  );

  test(
    `${tool}: as CommonJS`,
    SLOW,
    async () => assertDeploys(await build(tool, "--cjs"), tool === "bun" ? APART : SHARED),
  );

  test(
    `${tool}: a library that embeds its tasks is bundled again, with no plugin`,
    speed,
    async () => {
      const library = await build(tool, "--inline", "--entry=src/checks.ts", ...EXTERNAL);
      const project = newProject();
      const home = join(project, "node_modules", "library");
      cpSync(mainIn(join(library, "out")), join(home, "index.mjs"));
      writeFileSync(join(home, "package.json"), '{ "exports": "./index.mjs" }');
      const user = tool === "esbuild" ? "rspack" : "esbuild";
      const options = ["--bare", "--minify", "--entry=src/library_user.js"];
      await succeed(project, ...buildCommand(user, ...options));
      await assertDeploys(project, APART, tool === "esbuild" ? EVERYWHERE : {});
    },
  );

  test(
    `${tool}: with no plugin, the error names the module and the line to add`,
    speed,
    async () => {
      const project = await build(tool, "--bare", "--entry=src/lost.ts");
      const { code, stderr } = await attempt(project, node, mainIn(join(project, "out")));
      const [message] = /^Error: Cannot load the task module file:\S+\.ts: .*/m.exec(stderr) ??
        [stderr];
      assert.match(message, named);
      assert.match(message, new RegExp(`/plugin".*threadpool\\.${tool}\\(\\)`));
      assert.equal(code, 1);
    },
  );

  // Bun has no watch mode for a build with plugins.
  for (const inline of tool === "bun" ? [] : [[], ["--inline"]]) {
    test(
      `${tool}: ${
        ["--watch", ...inline].join(" ")
      } takes up edits to a task's import, a broken one too`,
      SLOW,
      () => {
        const project = newProject();
        return whileRunning(
          project,
          buildCommand(tool, "--watch", ...inline),
          {},
          async (waitFor) => {
            const runNextBuild = async () => {
              await waitFor(/^built$/);
              return (await attempt(project, node, mainIn(join(project, "out")))).stdout;
            };
            await waitFor(/^built$/);
            replaceIn(project, "src/last_word.ts", "export", `${BROKEN} export`);
            await waitFor(/^failed$/);
            replaceIn(project, "src/last_word.ts", new RegExp(`${BROKEN} (.*)done`), "$1edited");
            // A watcher may also build again for the files that were new when it started.
            while (!(await runNextBuild()).includes("edited"));
          },
        );
      },
    );
  }
}

for (const [tool, speed, ...args] of [["rspack", {}], ["webpack", SLOW, "--minify", ...EXTERNAL]]) {
  test(
    `${tool}: with no plugin, a path of the build machine is refused even there`,
    speed,
    async () => {
      const project = await build(tool, "--bare", ...args);
      const { code, stderr } = await attempt(project, node, "out/main.mjs");
      assert.match(
        stderr,
        /^Error: Cannot use \S+self\.ts .* path of the build machine.*\/plugin"/m,
      );
      assert.equal(code, 1);
    },
  );
}

test("output that has lost its file of task modules says so", async () => {
  const project = await build("esbuild");
  rmSync(filesIn(join(project, "out")).find((path) => path.includes("threadpool-tasks")));
  const message = /task module src\/jobs\.ts: the build wrote it to .* \{ inline: true \}/;
  await assertFails(message, project, node, "out/bin/main.mjs");
});

const CANNOT_EMBED = [
  ["rolldown", 'import "absent";', /Cannot embed "absent" in a task module/],
  [
    "rspack",
    'console.log(new URL("./lost.ts", import.meta.url));',
    /Cannot bundle .* would need \w+\.ts/,
  ],
];

for (const [tool, statement, message] of CANNOT_EMBED) {
  test(`${tool}: what cannot be embedded fails the build`, SLOW, async () => {
    const project = newProject();
    replaceIn(project, "src/last_word.ts", "export", `${statement} export`);
    const { code, stderr } = await attempt(project, ...buildCommand(tool, "--inline"));
    assert.match(stderr, message);
    assert.equal(code, 1);
  });
}

test("compiled by Bun into one executable", SLOW, async () => {
  await deployed(join(await build("bun", "--compile"), "out"), [], async (folder) => {
    assert.equal(await succeed(folder, join(folder, "main.exe")), `started\n${APART}\n`);
  });
});

test("in Vite's development server, an edit reaches a pool that is running", async () => {
  const output = await succeed(newProject(), node, "vite_server.js");
  assert.equal(output, `started\n${SHARED}\ndone\nedited\n`);
});

/** Deploys a server, which must pass every check. */
function assertServes(output, server, outcome) {
  return deployed(
    output,
    [],
    (folder) =>
      whileServing(folder, [server], async (check) => assert.equal(await check(), outcome)),
  );
}

test("built by Nitro 3", SLOW, async () => {
  const project = newProject();
  await succeed(project, node, installed("nitro/dist/cli/index.mjs"), "build");
  await assertServes(join(project, ".output"), "server/index.mjs", SHARED);
});

test("built by Nitro 2", SLOW, async () => {
  const project = newProject();
  replaceIn(project, "nitro.config.js", "rollup()", "rollup({ inline: true })");
  await succeed(project, node, installed("nitropack/dist/cli/index.mjs"), "build");
  await assertServes(join(project, ".output"), "server/index.mjs", APART);
});

async function assertNextServes(project, outcome, ...args) {
  await succeed(project, node, NEXT, "build", ...args);
  const server = join(basename(project), "server.js");
  await assertServes(join(project, ".next", "standalone"), server, outcome);
}

test(
  "built by Next.js with webpack, as standalone output",
  SLOW,
  () => assertNextServes(newProject(), SHARED, "--webpack"),
);

test("built by Next.js with Turbopack, from a module that embeds its tasks", SLOW, async () => {
  const project = await build("esbuild", "--inline", "--entry=src/checks.ts", ...EXTERNAL);
  replaceIn(project, "app/run/route.js", "src/checks.ts", "out/bin/main.mjs");
  await assertNextServes(project, APART, "--turbopack");
});

test("in Next.js's development server, an edit takes effect", SLOW, () => {
  const project = newProject();
  return whileServing(
    project,
    [NEXT, "dev", "--webpack", "--hostname=127.0.0.1"],
    async (check) => {
      assert.equal(await check(), SHARED);
      replaceIn(project, "src/last_word.ts", "done", "edited");
      let outcome;
      // The server tells only a browser that it has seen the edit.
      while ((outcome = await check()) === SHARED);
      assert.equal(outcome, "edited, shared");
    },
  );
});

test("under Vitest, with the plugin", SLOW, async () => {
  const output = await succeed(newProject(), node, installed("vitest/vitest.mjs"), "run");
  assert.match(output, /Tests +1 passed/);
});

const JEST_RUNS = [
  ["by default", {}, 5, "pool.spec"],
  ["with jsdom", SLOW, 5, "pool.spec", "--env=jsdom"],
  ["with ts-jest", SLOW, 1, "typed.spec", "--preset=ts-jest"],
];

for (const [title, speed, count, ...args] of JEST_RUNS) {
  test(`under Jest ${title}`, speed, async () => {
    const jest = [installed("jest/bin/jest.js"), "--json", `--cacheDirectory=${scratch}/jest`];
    const report = JSON.parse(await succeed(newProject("runners", {}), node, ...jest, ...args));
    assert.equal(report.numPassedTests, count);
  });
}

const RESOLUTIONS = [
  ["node10", "commonjs", {}],
  ["node16", "node16", {}],
  ["node16", "node16", { type: "module" }],
  ["bundler", "esnext", {}],
];

for (const [moduleResolution, module, manifest] of RESOLUTIONS) {
  const title = `TypeScript 5 finds the types under ${moduleResolution}`;
  const speed = moduleResolution === "node10" ? {} : SLOW;
  test(`${title}${manifest.type ? ", in an ES module" : ""}`, speed, async () => {
    const project = newProject("runners", manifest);
    const options = { strict: true, noEmit: true, target: "es2020", module, moduleResolution };
    const settings = [
      ["types.ts", { types: ["node"] }],
      ["types.ts", { types: [], lib: ["es2020"] }],
      ...flags.quick ? [] : [["types.ts", { types: [] }, installed("oldest-typescript/bin/tsc")]],
      // unplugin's own declarations import every bundler's.
      ["plugin_types.ts", { skipLibCheck: true }],
    ];
    for (const [file, more, tsc = TSC] of settings) {
      const config = { files: [file], compilerOptions: { ...options, ...more } };
      writeFileSync(join(project, "tsconfig.json"), JSON.stringify(config));
      await succeed(project, node, tsc);
    }
  });
}
