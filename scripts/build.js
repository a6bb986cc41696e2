// Builds `dist`. npm runs this before it packs, and when it installs from a git URL.
//
// TypeScript compiles each module and writes the declarations. Loading them one by one would
// be most of the time to a first result, so Rolldown then joins them. Unlike esbuild, it keeps class
// names and `const`.
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import process from "node:process";
import { build } from "rolldown";
import { entries, root, run, tsc } from "./toolchain.js";

const dist = join(root, "dist");
const compiled = join(dist, "compiled");

// Every module is in exactly one file, so a task module that imports the package shares the
// classes and state of the thread that it runs in. A group takes its members' imports with it.
const GROUPS = [
  // All that a thread loads. The check against bundles, in start_thread.ts, knows this name.
  {
    name: "shared/worker/entry",
    priority: 1,
    test: (id) => inSource(id) === "src/worker/entry.js",
  },
  { name: "shared/pool", test: (id) => /^src\/(?!integrations\/)/.test(inSource(id)) },
];

function inSource(id) {
  return relative(compiled, id).replaceAll("\\", "/");
}

/** Hands Rolldown TypeScript's source maps, so that its own lead back to the source. */
const withSourceMaps = {
  name: "with-source-maps",
  load: (id) => ({ code: readFileSync(id, "utf8"), map: readFileSync(`${id}.map`, "utf8") }),
};

/** One character beyond Latin-1 makes an engine keep, and scan, a whole file at two bytes each. */
const asAscii = {
  name: "as-ascii",
  generateBundle(_, files) {
    const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
    for (const file of Object.values(files)) {
      if (file.type === "chunk") file.code = file.code.replace(/[\x80-\uffff]/g, escape);
    }
  },
};

/** Deletes the declarations that no public one leads to. */
function pruneDeclarations(publicFiles) {
  const needed = new Set(publicFiles);
  for (const file of needed) {
    for (
      const [, path] of readFileSync(file, "utf8").matchAll(/(?:from |import\()"(\..*?)\.ts"/g)
    ) {
      const found = join(dirname(file), `${path}.d.ts`);
      // An example in a comment may import a file that does not exist.
      if (existsSync(found)) needed.add(found);
    }
  }
  for (const path of readdirSync(dist, { recursive: true })) {
    if (path.endsWith(".d.ts") && !needed.has(join(dist, path))) rmSync(join(dist, path));
  }
}

rmSync(dist, { recursive: true, force: true });
const status = run(process.execPath, [tsc, "--project", "tsconfig.build.json"], { cwd: root });
if (status !== 0) process.exit(status);

const names = entries.map((path) => path.slice("./".length, -".ts".length));
await build({
  input: Object.fromEntries(names.map((name) => [name, join(compiled, `${name}.js`)])),
  platform: "node",
  external: /^node:/,
  tsconfig: false,
  plugins: [withSourceMaps, asAscii],
  experimental: { attachDebugInfo: "none" },
  output: {
    dir: dist,
    chunkFileNames: "[name].js",
    codeSplitting: { groups: GROUPS },
    comments: { jsdoc: false },
    minifyInternalExports: false,
    sourcemap: true,
    // Deno reads each map as it loads the file, and the sources would double that cost.
    sourcemapExcludeSources: true,
  },
});
rmSync(compiled, { recursive: true });
pruneDeclarations(names.map((name) => join(dist, `${name}.d.ts`)));
