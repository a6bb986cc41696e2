// Loads src/transport on the machine of machine.js. The code is the library's own, with two
// mechanical changes: each module imports the machine's stand-ins for the globals, and #private
// names become ordinary ones, so that the walk can tell when two objects are in the same state.

import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const SOURCE = new URL("../../src/transport/", import.meta.url);
const MACHINE = new URL("machine.js", import.meta.url).href;
const PRELUDE = `import { Atomics, Promise, queueMicrotask, SharedArrayBuffer } from ${
  JSON.stringify(MACHINE)
};`;
const RING_SIZE = /(?<=export const RING_BITS = )\d+/;

function adapt(text) {
  return PRELUDE + text
    .replace(/#(?=[a-zA-Z])/g, "_")
    .replace(
      /(?<=from )"(\.\.\/[^"]+)"/g,
      (_, path) =>
        JSON.stringify(path.endsWith("/region.ts") ? MACHINE : new URL(path, SOURCE).href),
    );
}

function resizeRing(layout, bits) {
  if (!RING_SIZE.test(layout)) {
    throw new Error("Cannot shrink the ring: layout.ts has no RING_BITS");
  }
  return layout.replace(RING_SIZE, String(bits));
}

/** Gives all that the transport exports, with a ring of `2 ** ringBits` slots. */
export async function loadProtocol(ringBits) {
  const folder = mkdtempSync(join(tmpdir(), "protocol-"));
  try {
    const names = readdirSync(SOURCE).filter((name) => name.endsWith(".ts"));
    writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
    for (const name of names) {
      const text = adapt(readFileSync(new URL(name, SOURCE), "utf8"));
      writeFileSync(join(folder, name), name === "layout.ts" ? resizeRing(text, ringBits) : text);
    }
    const modules = names.map((name) => import(pathToFileURL(join(folder, name)).href));
    return Object.assign({}, ...await Promise.all(modules));
  } finally {
    rmSync(folder, { recursive: true });
  }
}
