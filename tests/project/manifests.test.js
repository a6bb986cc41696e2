import assert from "node:assert/strict";
import { test } from "../support/test.js";
import { read, sources } from "./files.js";

const [npm, lock, deno, jsr] = ["package", "package-lock", "deno", "jsr"]
  .map((name) => JSON.parse(read(`${name}.json`)));

test("the manifests agree on name, version and license", () => {
  for (const other of [deno, jsr, lock.packages[""]]) {
    for (const key of ["name", "version", "license"]) assert.equal(other[key], npm[key]);
  }
});

test("the manifests export the same modules, npm the plugin too, and each exists", () => {
  assert.deepEqual([deno.exports, deno.publish], [jsr.exports, jsr.publish]);
  const expected = { "./package.json": "./package.json" };
  const oldTypes = {};
  const exported = { ...jsr.exports, "./plugin": "./src/plugin/mod.ts" };
  for (const [name, path] of Object.entries(exported)) {
    assert.ok(sources.includes(path.slice("./".length)), `${path} is missing`);
    const [esm, cjs] = ["./dist/$1", "./dist/cjs/$1"].map((to) =>
      path.replace(/^\.\/(.*)\.ts$/, to)
    );
    expected[name] = {
      "threadpool-source": path,
      types: { require: `${cjs}.d.ts`, default: `${esm}.d.ts` },
      // Bundlers, and a `require` that can load an ES module, then have one copy of the library.
      module: `${esm}.js`,
      "module-sync": `${esm}.js`,
      require: `${cjs}.js`,
      default: `${esm}.js`,
    };
    if (name !== ".") oldTypes[name.slice("./".length)] = [`${cjs}.d.ts`];
  }
  assert.deepEqual([npm.exports, npm.typesVersions["*"]], [expected, oldTypes]);
});

test("the changelog has an entry for this version", () => {
  assert.ok(read("CHANGELOG.md").split("\n").includes(`## ${npm.version}`));
});

test("installing the package installs nothing else", () => {
  assert.deepEqual({ ...npm.dependencies, ...npm.optionalDependencies }, {});
  for (const name of Object.keys(npm.peerDependencies ?? {})) {
    assert.ok(npm.peerDependenciesMeta?.[name]?.optional, `${name} is not optional`);
  }
});
