// Loads the pool and its transport on the machine of machine.js. The code is the library's own, with
// three mechanical changes: it imports the machine's stand-ins for some globals; #private names and
// weak collections become ordinary ones, so that the walk can tell when two objects are in the same
// state; and some constants shrink, so that a few tasks reach every limit.

import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";

const SOURCE = new URL("../../src/", import.meta.url);
const MACHINE = JSON.stringify(new URL("machine.js", import.meta.url).href);

const filesIn = (folder) => readdirSync(new URL(folder, SOURCE)).map((name) => `${folder}/${name}`);

/** The modules that hold a pool's or a thread's state. They import all others as they are. */
const ADAPTED = [...["transport", "pool", "future", "queue"].flatMap(filesIn), "call/payload.ts"];
const EXPORTED = [
  ...filesIn("transport"),
  "pool/feeder.ts",
  "pool/pool_engine.ts",
  "pool/pool_settings.ts",
  "future/job.ts",
];

/** Each is a file, the text that comes before a value, and the value to put there. */
const ALWAYS = [
  ["transport/layout.ts", "const SLOT_WORDS = ", "12"],
  ["transport/layout.ts", "const REPLY_CELLS = ", "1"],
  ["transport/layout.ts", "const PAGES = ", "2"],
  ["queue/fifo_line.ts", "const SMALLEST = ", "4"],
  // Memory that was used again would join one replay to the next.
  ["transport/memory.ts", "const MOST_SPARE = ", "0"],
  // These only repeat a look, and the walk tries each look at every moment anyway.
  ["transport/collector.ts", "const HOPS = ", "0"],
  ["transport/collector.ts", "this.#hops = ", "0"],
  ["transport/pool_side.ts", "const CLAIM_LOOKS = ", "0"],
  ["pool/feeder.ts", "const LATEST_CLAIM_MS = ", "1"],
];
const ringBits = (bits) => ["transport/layout.ts", "const RING_BITS = ", bits];
const SIZES = {
  /** The ring is too long to come round, and the outbox to fill. */
  roomy: [ringBits("3")],
  /** The ring has two slots, the outbox holds two or three records, and a task may be one ahead. */
  tight: [
    ringBits("1"),
    ["transport/layout.ts", "const OUTBOX_BYTES = ", "128"],
    ["transport/thread_side.ts", "const MOST_UNREAD_RECORDS = ", "1"],
  ],
  /** Whatever has text takes the channel, since the machine's memory has no views of bytes. */
  posted: [
    ringBits("3"),
    ["transport/layout.ts", "const OUTBOX_BYTES = ", "64"],
    ["transport/layout.ts", "const REPLY_WORDS = ", "6"],
    ["transport/sender.ts", "const offset = ", "-1"],
  ],
  /** Two unclaimed tasks are a backlog, for which the pool sets the batch bell. */
  batched: [ringBits("3"), ["transport/collector.ts", "return ring.backlog >= ", "2"]],
};

function shrink(text, [file, before, value]) {
  const start = text.indexOf(before);
  if (start < 0) throw new Error(`Cannot shrink a constant: ${file} has no "${before}"`);
  return text.slice(0, start) + before + value + text.slice(text.indexOf(";", start));
}

function adapt(file, text) {
  const isTransport = file.startsWith("transport/");
  const globals = isTransport
    ? "Atomics, Promise, SharedArrayBuffer"
    : "FinalizationRegistry, WeakRef";
  return `import { ${globals} } from ${MACHINE};` + text
    .replace(/#(?=[a-zA-Z])/g, "_")
    .replace(/^( .*new )Weak(?=Map|Set)/gm, "$1")
    .replace(/(?<=from )"(\.[^"]+)"/g, (specifier, path) => {
      const { href } = new URL(path, new URL(file, SOURCE));
      if (ADAPTED.includes(href.slice(SOURCE.href.length))) return specifier;
      return isTransport && path.endsWith("/region.ts") ? MACHINE : JSON.stringify(href);
    });
}

/** Gives all that the modules export, with the constants of one of the `SIZES`. */
export async function loadProtocol(size) {
  const folder = mkdtempSync(join(tmpdir(), "protocol-"));
  try {
    writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
    for (const file of ADAPTED) {
      const changes = [...ALWAYS, ...SIZES[size]].filter(([changed]) => changed === file);
      const text = changes.reduce(shrink, readFileSync(new URL(file, SOURCE), "utf8"));
      mkdirSync(dirname(join(folder, file)), { recursive: true });
      writeFileSync(join(folder, file), adapt(file, text));
    }
    const modules = EXPORTED.map((file) => import(pathToFileURL(join(folder, file)).href));
    return Object.assign({}, ...await Promise.all(modules));
  } finally {
    rmSync(folder, { recursive: true });
  }
}
