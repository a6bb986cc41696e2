import { basename, extname, resolve } from "node:path";
import process from "node:process";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { runtimes } from "../scripts/toolchain.js";
import { ONE_THREAD, OURS, PEERS, SPECIALISTS } from "./contestants/mod.js";

const SUITES = ["core", "wide", "features", "everyday", "programs", "state", "forks", "processes"];

const CONTESTANTS = [OURS, ...Object.keys(PEERS), ...SPECIALISTS, ONE_THREAD];

export const USAGE = `npm run bench -- [options]      Lists are separated by commas.

  --suite NAME        ${SUITES.join(", ")}; core is the default
  --runtimes LIST     node, deno, bun
  --workloads LIST    rows, or groups of rows; --list names them
  --contestants LIST  ${CONTESTANTS.join(", ")}
  --extra MODULE      one more contestant, from anywhere (see contestants/mod.js); may be repeated
  --heats N           processes per row and contestant; the median is reported
  --ms N              how long each heat warms up, and then how long it is timed
  --source            run the checkout as it is, without packing and installing it
  --json              write the results to stdout as JSON (use "npm run -s"), and the table to stderr
  --chart             draw docs/performance.svg from the core suite`;

function choose(what, list, known) {
  const chosen = list?.split(",") ?? known;
  const unknown = chosen.find((name) => !known.includes(name));
  if (unknown === undefined) return chosen;
  throw new Error(`Cannot run the ${what} "${unknown}": choose from ${known.join(", ")}`);
}

function count(flag, value) {
  if (value === undefined) return {};
  if (/^[1-9]\d*$/.test(value)) return { [flag]: Number(value) };
  throw new Error(`Cannot use --${flag} ${value}: give a whole number above 0`);
}

/** Reads the command line. Each row comes back with the suite's defaults and the flags applied. */
export async function readOptions(args) {
  const typed = (type, names) => names.map((name) => [name, { type }]);
  const { values } = parseArgs({
    args,
    options: Object.fromEntries([
      ...typed("string", ["suite", "runtimes", "workloads", "contestants", "heats", "ms"]),
      ...typed("boolean", ["source", "json", "chart", "list", "help"]),
      ["extra", { type: "string", multiple: true }],
    ]),
  });
  const [suite] = choose("suite", values.suite ?? "core", SUITES);
  if (values.chart && suite !== "core") {
    throw new Error(`Cannot chart the suite "${suite}": leave out --suite or --chart`);
  }

  const { rows, defaults } = await import(`./suites/${suite}.js`);
  const names = new Set(rows.flatMap(({ id, group }) => [group ?? id, id]));
  const workloads = choose("workload", values.workloads, [...names]);
  const chosen = rows.filter(({ id, group }) =>
    workloads.includes(id) || workloads.includes(group)
  );
  const flags = { ...count("heats", values.heats), ...count("ms", values.ms) };
  return {
    ...values,
    suite,
    rows: rows
      .filter((row) => chosen.includes(row) || chosen.some(({ versus }) => versus === row.id))
      .map((row) => ({ unit: "µs", ...defaults, ...row, ...flags })),
    runtimes: choose("runtime", values.runtimes, Object.keys(runtimes)),
    contestants: choose("contestant", values.contestants, CONTESTANTS),
    extras: Object.fromEntries((values.extra ?? []).map((path) => [
      basename(path, extname(path)),
      pathToFileURL(resolve(process.env.INIT_CWD ?? "", path)).href,
    ])),
  };
}
