// Runs a suite: on each runtime, for each row, heats in which the contestants take turns.
import { Console } from "node:console";
import { writeFileSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { root } from "../scripts/toolchain.js";
import { drawChart } from "./chart.js";
import { ONE_THREAD, OURS, PEERS, SPECIALISTS } from "./contestants/mod.js";
import { readOptions, USAGE } from "./options.js";
import { formatHeader, formatPayOff, formatResult, formatSummary, judge } from "./report.js";
import { spawnHeat } from "./spawn_heat.js";
import { packedStage, sourceStage } from "./stage.js";

function enters(name, row) {
  if (row.entrants) return row.entrants.includes(name);
  if (SPECIALISTS.includes(name)) return false;
  return name === ONE_THREAD ? row.group === "sweep" : name === OURS || !row.oursAlone;
}

/** The first failure if there is one, else the median heat with every heat's value. */
function summarize(heats) {
  const last = heats.at(-1);
  if (last.value === undefined) return last;
  const sorted = heats.toSorted((a, b) => a.value - b.value);
  const [low, high] = [sorted[(heats.length - 1) >> 1], sorted[heats.length >> 1]];
  return { ...high, value: (low.value + high.value) / 2, heats: heats.map(({ value }) => value) };
}

/** The heats of one of a row's further figures. A failure shows on the row itself. */
function heatsOf(figure, heats) {
  return heats.map((heat) => ({ value: heat[figure] }));
}

const mapValues = (object, map) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value)]));

async function runRow(row, names, runHeat) {
  const heats = Object.fromEntries(names.map((name) => [name, []]));
  for (let heat = 0; heat < row.heats; heat++) {
    // A different contestant goes first each time.
    for (const name of names.map((_, i) => names[(i + heat) % names.length])) {
      if (heats[name].every(({ value }) => value !== undefined)) {
        heats[name].push(await runHeat(name));
      }
    }
  }
  return heats;
}

async function runOn(runtime, stage, { suite, rows, contestants, extras }, out) {
  const calibration = await spawnHeat(stage, runtime, {});
  if (calibration.error) throw new Error(`Cannot start ${runtime}: ${calibration.error}`);
  const runHeat = (name, suite, row) => {
    const request = { suite, id: row.id, name: extras[name] ?? name, ms: row.ms };
    return spawnHeat(stage, runtime, { ...request, stepsPerMicrosecond: calibration.value }, row);
  };
  const entrants = [...contestants, ...Object.keys(extras)]
    .filter((name) => PEERS[name]?.includes(runtime) ?? true)
    .filter((name) => rows.some((row) => enters(name, row)));

  // One task each fills the runtime's caches, and finds who cannot run at all.
  const trials = {};
  for (const name of entrants) {
    trials[name] = SPECIALISTS.includes(name) ? {} : await runHeat(name, "core", { id: "start" });
  }

  out.log(formatHeader(runtime, entrants));
  const results = [];
  function record(row, scores) {
    const { id, title, unit, microseconds } = row;
    const verdict = judge(row, runtime, scores, results);
    results.push({ runtime, id, title, unit, microseconds, scores, ...verdict });
    out.log(formatResult(results.at(-1), entrants, Object.keys(extras)));
  }
  for (const row of rows.filter((row) => row.runtimes?.includes(runtime) ?? true)) {
    const names = entrants.filter((name) => enters(name, row) && row.absent?.[runtime] !== name);
    // A row with `prepare` starts its own processes, in place of heat.js.
    const run = await row.prepare?.(row, stage, runtime) ?? ((name) => runHeat(name, suite, row));
    const heats = await runRow(row, names, (name) => trials[name].error ? trials[name] : run(name));
    record(row, mapValues(heats, summarize));
    for (const [figure, line] of Object.entries(row.figures ?? {})) {
      const scores = mapValues(heats, (heats) => summarize(heatsOf(figure, heats)));
      record({ id: `${row.id}-${figure}`, ...line }, scores);
    }
  }
  for (const line of formatPayOff(results, entrants)) out.log(line);
  return results;
}

/** Runs the race that `args` describe. The exit code is 1 if this library failed to finish a row. */
export async function race(args) {
  const options = await readOptions(args).catch((error) => console.error(error.message));
  if (options === undefined) return 2;
  if (options.help || options.list) {
    const describe = ({ id, group, title }) =>
      `${id.padEnd(16)}${title}${group ? ` (${group})` : ""}`;
    console.log(options.help ? USAGE : options.rows.map(describe).join("\n"));
    return 0;
  }

  // Without this, Ctrl-C would skip the exit hook that removes the stage.
  process.on("SIGINT", () => process.exit(130));
  const out = new Console(options.json ? process.stderr : process.stdout);
  const stage = options.source ? sourceStage() : packedStage();
  const results = [];
  for (const runtime of options.runtimes) {
    results.push(...await runOn(runtime, stage, options, out));
  }
  out.log(formatSummary(results));

  const machine = `${
    cpus()[0]?.model.trim()
  }, ${availableParallelism()} cores, ${process.platform}`;
  if (options.json) {
    console.log(JSON.stringify({ suite: options.suite, machine, results }, null, 2));
  }
  if (options.chart) {
    writeFileSync(join(root, "docs", "performance.svg"), drawChart(results, machine));
  }
  return results.some(({ scores }) => scores[OURS]?.error) ? 1 : 0;
}
