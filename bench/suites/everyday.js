// What programs really send, and what a short or quiet program pays. A target is the floor: the
// aim is 2 for each of the values.
import process from "node:process";
import * as inputs from "../inputs.js";
import { sampleBytes } from "../jobs.js";
import { check, openPool, sameJson, sleep } from "../rounds.js";
import { bytes, cpuTime, steps } from "./core.js";

export const defaults = { heats: 3, ms: 700 };

const floor = (ratio) => ({ node: ratio, deno: ratio, bun: ratio });

function echo(id, title, size, input, least) {
  return { id, title, job: "echo", size, input, same: sameJson, target: floor(least) };
}

const values = [
  echo("paths", "500 file paths", 50, inputs.paths, 1.5),
  {
    ...echo("words", "A dictionary of 300 new words", 50, undefined, 1.2),
    input: (i, _heat, round) => inputs.wordCounts(round * 50 + i),
    fresh: true,
  },
  echo("table", "200 rows of 5 strings", 50, inputs.table, 1.5),
  echo("page", "An API page of 50 records", 100, inputs.apiPage, 1.5),
  echo("syntax", "A syntax tree of 650 nodes", 20, inputs.syntaxTree, 1.2),
  {
    ...echo("source", "35 KB of source in an object", 100, inputs.sourceFile, 1.5),
    same: (a, b) => a.code === b.code && a.filename === b.filename,
  },
  {
    id: "bytes-out",
    title: "A result of 200 KB of bytes",
    job: "makeBytes",
    size: 20,
    same: (a, b) => sampleBytes(a) === sampleBytes(b),
    target: floor(1.2),
  },
  {
    id: "transfer",
    title: "16 KB transferred in",
    variant: "transfer",
    job: "sampleBytes",
    size: 100,
    input: (i) => bytes(16_384, i),
    fresh: true,
    target: floor(1.5),
  },
  {
    id: "some-transfer",
    title: "Tiny tasks, one in 20 transfers",
    variant: "transfer",
    usesVariant: ArrayBuffer.isView,
    job: "sizeOf",
    size: 200,
    input: (i) => i % 20 === 0 ? bytes(1024, i) : i,
    fresh: true,
    target: floor(5),
  },
  {
    id: "errors",
    title: "A thrown error",
    job: "fail",
    size: 200,
    rejects: true,
    expect: (n) => `Bad input ${n}`,
    target: floor(1.2),
  },
];

async function firstTasks(_row, { contestant, importedAt }) {
  const call = contestant.bind(await contestant.create(2), "increment");
  check(await call(0), 1);
  const results = await Promise.all(inputs.list(1999, call));
  const value = performance.now() - importedAt;
  results.forEach((result, i) => check(result, i + 1));
  return { value };
}

/** Two tasks each millisecond, since no timer is finer than that. */
async function cpuPerSteadyTask(_row, heat) {
  const call = heat.contestant.bind(await openPool(heat.contestant), "work");
  const input = steps(15)(0, heat);
  const expected = await call(input);
  async function pace(ms) {
    const before = cpuTime();
    for (let tick = 0; tick < ms; tick++) {
      await sleep(1);
      for (const result of await Promise.all([call(input), call(input)])) check(result, expected);
    }
    return (cpuTime() - before) / (ms * 2);
  }
  await pace(heat.ms * 2);
  return { value: await pace(heat.ms) };
}

async function residentMemory(_row, { contestant }) {
  await openPool(contestant);
  await sleep(100);
  return { value: process.memoryUsage.rss() / 1e6 };
}

const costs = [
  { id: "first-tasks", title: "The first 2,000 tasks", unit: "ms", measure: firstTasks },
  { id: "steady", title: "CPU per 15 µs task, 2,000 a second", measure: cpuPerSteadyTask },
  { id: "resident", title: "Resident with two threads", unit: "MB", measure: residentMemory },
].map((row) => ({ ...row, target: floor(1) }));

export const rows = Object.entries({ values, costs })
  .flatMap(([group, members]) => members.map((row) => ({ ...row, group })));
