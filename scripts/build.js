// Builds `dist`. npm runs this before it packs, and when it installs from a git URL.
//
// TypeScript compiles each module and writes the declarations. Loading them one by one would
// be most of the time to a first result, so Rolldown then joins them. Unlike esbuild, it keeps class
// names and `const`.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import process from "node:process";
import { decode, encode } from "@jridgewell/sourcemap-codec";
import { build } from "rolldown";
import { minifySync } from "rolldown/utils";
import { finishDeclarations } from "./declarations.js";
import { npmEntries, root, run, tsc } from "./toolchain.js";

const dist = join(root, "dist");
const compiled = join(dist, "compiled");
const WORKER = "src/worker/entry";
const CHILD = "src/process/entry";
const PLUGIN = "src/plugin/mod";

/** jsdom lacks these globals, and Jest runs the CommonJS build in its scope. */
const FOR_JSDOM = "const { structuredClone, MessagePort } = globalThis.structuredClone " +
  '? globalThis : process.getBuiltinModule("node:vm").runInThisContext("globalThis");';

const FORMATS = [
  { format: "esm", dir: dist },
  { format: "cjs", dir: join(dist, "cjs"), exports: "named", strict: true, intro: FOR_JSDOM },
];

function inSource(id) {
  return relative(compiled, id).replaceAll("\\", "/");
}

/** TypeScript wraps what `import()` is given, which hides the comments there from bundlers. */
function readCompiled(id) {
  return readFileSync(id, "utf8")
    .replace(/(?<=import\()__rewriteRelativeImportExtension\(([^()]*)\)/g, "$1");
}

/** Hands Rolldown TypeScript's source maps, so that its own lead back to the source. */
const withSourceMaps = {
  name: "with-source-maps",
  load: (id) => ({ code: readCompiled(id), map: readFileSync(`${id}.map`, "utf8") }),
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

/** Deno reads each map as it loads the file. One position a line is a fifth of the size. */
const withLineMaps = {
  name: "with-line-maps",
  generateBundle(_, files) {
    for (const file of Object.values(files).filter(({ fileName }) => fileName.endsWith(".map"))) {
      const map = JSON.parse(file.source);
      const lines = decode(map.mappings).map(([first]) => first ? [first.slice(0, 4)] : []);
      file.source = JSON.stringify({ ...map, names: [], mappings: encode(lines) });
    }
  },
};

/** Joins the entries of these names with all that they import. */
function link(names, { plugins = [], output, ...options }) {
  return build({
    input: Object.fromEntries(names.map((name) => [name, join(compiled, `${name}.js`)])),
    platform: "node",
    external: (id) => /^[\w@]/.test(id) && !/^\w:/.test(id),
    tsconfig: false,
    // Bundlers warn of it, or replace it with a path of the build machine. Only the source needs it.
    transform: { define: names.includes(PLUGIN) ? {} : { "import.meta.url": '""' } },
    plugins: [...plugins, withSourceMaps, asAscii, withLineMaps],
    experimental: { attachDebugInfo: "none" },
    ...options,
    output: {
      chunkFileNames: "[name].js",
      comments: { jsdoc: false },
      minifyInternalExports: false,
      sourcemap: true,
      sourcemapExcludeSources: true,
      ...output,
    },
  });
}

/** An import of a built-in module, as a statement of a script. */
function asRequire(_, bindings, name) {
  return `const ${bindings.replace("* as ", "").replaceAll(" as ", ": ")} = require(${name});`;
}

/** Has the entry of that name export its own text as `constant`. See src/thread/entry_script.ts. */
async function withEntryScript(name, constant) {
  // Rolldown's own CommonJS would reach each import through a getter, at every use.
  const { output: [chunk] } = await link([name], { write: false, output: { sourcemap: false } });
  const body = chunk.code
    .replace(/^import ([\w$]+), (\{.*\}) from (".*");$/gm, "import $1 from $3;\nimport $2 from $3;")
    .replace(/^import (.*) from (".*");$/gm, asRequire)
    .replace(/^export .*/m, "");
  const options = { mangle: { keepNames: true }, compress: false };
  const { code, errors } = minifySync(
    "entry.js",
    `(function (require) { "use strict"; ${body} })`,
    options,
  );
  if (errors.length > 0) throw new Error(`Cannot make the entry a script: ${errors[0].message}`);
  const script = `/* ${chunk.imports.join(" ")} */ ${code}`;
  const module = { code: `export const ${constant} = ${JSON.stringify(script)};`, map: null };
  return {
    name: "with-entry-script",
    load: (id) => inSource(id) === `${name}.js` ? module : null,
  };
}

rmSync(dist, { recursive: true, force: true });
const status = run(process.execPath, [tsc, "--project", "tsconfig.build.json"], { cwd: root });
if (status !== 0) process.exit(status);

const names = npmEntries.map((path) => path.slice("./".length, -".ts".length));
const plugins = [
  await withEntryScript(WORKER, "ENTRY_URL"),
  await withEntryScript(CHILD, "CHILD_ENTRY"),
];
// The exports share one copy of every module. What the main one does not import stays out of it.
const ofMain = new Set();
await link(["mod"], {
  write: false,
  plugins: [...plugins, { name: "list", moduleParsed: ({ id }) => void ofMain.add(id) }],
});
const shared = {
  name: "shared/pool",
  test: (id) => ofMain.has(id) && inSource(id) !== "mod.js",
};
for (const output of FORMATS) {
  await link([WORKER], { output });
  await link([PLUGIN], { output });
  await link(names.filter((name) => name !== WORKER && name !== PLUGIN), {
    plugins,
    output: { ...output, codeSplitting: { groups: [shared] } },
  });
}
rmSync(compiled, { recursive: true });
writeFileSync(join(dist, "cjs", "package.json"), '{ "type": "commonjs" }\n');
finishDeclarations(dist, names);
