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

test("the manifests export the same modules, and each exists", () => {
  assert.deepEqual([deno.exports, deno.publish], [jsr.exports, jsr.publish]);
  const expected = { "./package.json": "./package.json" };
  for (const [name, path] of Object.entries(jsr.exports)) {
    assert.ok(sources.includes(path.slice("./".length)), `${path} is missing`);
    const built = path.replace(/^\.\/(.*)\.ts$/, "./dist/$1");
    expected[name] = { "threadpool-source": path, types: `${built}.d.ts`, default: `${built}.js` };
  }
  assert.deepEqual(npm.exports, expected);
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
