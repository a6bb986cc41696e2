// Whole programs, each timed as a process from its start to its natural exit.
import { OURS } from "../contestants/mod.js";
import { browse } from "../programs/client.js";
import { writeCatalog, writeSales, writeSources } from "../programs/inputs.js";
import { prepareProgram } from "../programs/measure.js";

export const defaults = {
  heats: 5,
  unit: "ms",
  entrants: [OURS, "piscina", "tinypool"],
  target: { node: 1, deno: 1, bun: 1 },
  prepare: prepareProgram,
  figures: {
    cpu: { title: "  CPU time", unit: "ms" },
    memory: { title: "  Peak resident memory", unit: "MiB" },
  },
};

// An id names the program in ../programs.
export const rows = [
  { id: "build", title: "Compile 300 files", writeInput: writeSources },
  { id: "server", title: "Serve 3,000 pages", writeInput: writeCatalog, client: browse },
  { id: "totals", title: "Total 40 MB of CSV", writeInput: writeSales },
];
