import assert from "node:assert/strict";
import { posix } from "node:path";
import { npmEntries } from "../../scripts/toolchain.js";
import { test } from "../support/test.js";
import { codeOf, sources } from "./files.js";

/** The folders of src/ that each one may import, besides itself. */
const BELOW = {
  base: [],
  codec: ["base"],
  call: ["codec", "base"],
  future: ["call", "codec", "base"],
  queue: ["future", "base"],
  thread: ["codec", "base"],
  transport: ["call", "codec", "base"],
  worker: ["transport", "thread", "call", "codec", "base"],
  pool: ["queue", "transport", "thread", "future", "call", "codec", "base"],
  service: ["pool", "queue", "thread", "future", "call", "codec", "base"],
  process: ["worker", "transport", "thread", "call", "codec", "base"],
  integrations: ["service", "pool", "future", "call", "codec", "base"],
  plugin: ["base"],
};

const ENTRY = "src/worker/entry.ts";
// A pool needs the entry's URL, and the transport is given a thread's interfaces. Finding and loading
// a module, and setting the exit code differ between runtimes.
const CROSSINGS = {
  pool: [ENTRY],
  transport: ["src/thread/thread.ts"],
  call: ["require_module", "text_modules", "files", "nesting", "program_scope"].map((name) =>
    `src/thread/${name}.ts`
  ),
  future: ["src/thread/exit_code.ts"],
};

const IMPORT = /^(?:import|export) (type )?(?:[^;"=]*? from )?"([^"]+)";/gm;

const imports = sources.flatMap((from) =>
  [...codeOf(from).matchAll(IMPORT)].map(([, type, name]) => ({
    from,
    to: name.startsWith(".") ? posix.join(posix.dirname(from), name) : name,
    isValue: type === undefined,
  }))
);

const layerOf = (path) => path.split("/")[1];
const loadedBy = (path) =>
  imports.filter(({ from, isValue }) => from === path && isValue).map(({ to }) => to);

const namedBy = (path) => imports.filter(({ from }) => from === path).map(({ to }) => to);

function reachedFrom(paths, follow) {
  const reached = new Set(paths);
  for (const path of reached) for (const next of follow(path)) reached.add(next);
  return reached;
}

test("imports point one way", () => {
  const inner = imports.filter(({ from, to }) => from !== "mod.ts" && sources.includes(to));
  assert.ok(inner.length > sources.length, "the imports were not found");
  const wrong = inner.filter(({ from, to }) => {
    const layer = layerOf(from);
    return ![layer, ...BELOW[layer]].includes(layerOf(to)) && !CROSSINGS[layer]?.includes(to);
  });
  assert.deepEqual(wrong, []);
});

test("no module is on a cycle of imports, of types either", () => {
  assert.deepEqual(sources.filter((path) => reachedFrom(namedBy(path), namedBy).has(path)), []);
});

test("only the ledger writes where a job is", () => {
  const writers = sources.filter((path) => /\.entry [|&]?= /.test(codeOf(path)));
  assert.deepEqual(writers, ["src/pool/ledger.ts"]);
});

test("every module is imported, or is an entry", () => {
  const used = new Set([...npmEntries.map(posix.normalize), ...imports.map(({ to }) => to)]);
  assert.deepEqual(sources.filter((path) => !used.has(path)), []);
});

test("a thread loads no thread factory", () => {
  assert.deepEqual(
    [...reachedFrom([ENTRY], loadedBy)].filter((path) => path.includes("factory")),
    [],
  );
});

test("the main export loads nothing of child processes", () => {
  const isOfProcesses = (path) => /^src\/process\/|child_process/.test(path);
  assert.deepEqual([...reachedFrom(["mod.ts"], loadedBy)].filter(isOfProcesses), []);
});

test("the library imports only itself and the runtime's modules, and the plugin unplugin too", () => {
  const foreign = imports.filter(({ to }) => !sources.includes(to) && !to.startsWith("node:"));
  assert.deepEqual(foreign.filter(({ from }) => layerOf(from) !== "plugin"), []);
  const loaded = foreign.filter(({ isValue }) => isValue).map(({ to }) => to);
  assert.deepEqual([...new Set(loaded)], ["unplugin"]);
});

test("nothing imports node:process, which adds 3 ms to a start on Node and 12 ms on Deno", () => {
  assert.deepEqual(sources.filter((path) => loadedBy(path).includes("node:process")), []);
});

test("only src/thread and src/process ask which runtime they are on", () => {
  const asks = (path) =>
    /\bRUNTIME\b|\b(Deno|Bun)(\.\w|" in )|process\.versions/.test(codeOf(path));
  assert.deepEqual([...new Set(sources.filter(asks).map(layerOf))].sort(), ["process", "thread"]);
});
