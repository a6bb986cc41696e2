// Child processes, beside the peers that have them. Each peer keeps its default serialization, which
// is JSON for two of them, but where a row has bytes.
import { rows as race } from "./core.js";
import { rows as everyday } from "./everyday.js";

export const defaults = { heats: 3, ms: 1000 };

const PEERS = ["tinypool", "workerpool", "jest-worker"];

/** Those rows of another suite, on processes. */
function take(rows, ids, ratio, variant = "process") {
  return ids.map((id) => ({
    ...rows.find((row) => row.id === id),
    variant,
    hasChildren: true,
    entrants: ["executor", ...PEERS],
    against: PEERS,
    // There its children never answer.
    absent: { bun: "workerpool" },
    target: { node: ratio, deno: ratio, bun: ratio },
  }));
}

export const rows = [
  ...take(race, ["burst"], 2),
  ...take(race, ["round-trip"], 1),
  ...take(race, ["start"], 1).map((row) => ({ ...row, heats: 9 })),
  ...take(everyday, ["paths", "words", "table", "page", "syntax", "source", "errors"], 2),
  ...take(everyday, ["bytes-out"], 2, "process-bytes"),
];
