// Other values, interfaces, shapes and neighbours. In no row may the best peer be faster.
import { stat } from "node:fs/promises";
import { PerformanceObserver } from "node:perf_hooks";
import { list } from "../inputs.js";
import { check, holdThreads, openPool, playFor, sameJson, sleep, warmUp } from "../rounds.js";
import { bytes, steps, text } from "./core.js";

export const defaults = { heats: 3, ms: 300, target: { node: 1, deno: 1, bun: 1 } };

const record = (id) => ({ id, name: `user${id}`, score: id / 7, active: id % 3 === 0 });
const tree = (depth, width) => ({
  depth,
  children: list(depth && width, () => tree(depth - 1, width)),
});
function dictionary(i) {
  const counts = {};
  for (let n = 0; n < 1000; n++) counts[`key${n}/${i}`] = n;
  return counts;
}
const shared = (i) => new Int32Array(new SharedArrayBuffer(4096)).fill(i);

const echo = (id, title, size, input, same) => ({ id, title, job: "echo", size, input, same });

const values = [
  echo("unicode", "1,000 non-ASCII characters", 500, (i) => text(1000, `${i} Grüße, мир, 世界 `)),
  echo("big-string", "A 1 MB string", 8, (i) => text(1e6, `line ${i} of some text, `)),
  echo("big-unicode", "1 MB of non-ASCII text", 8, (i) => text(5e5, `${i} Grüße, мир, 世界 `)),
  echo("mid-unicode", "100,000 non-ASCII characters", 32, (i) => text(1e5, `${i} Grüße, мир `)),
  echo(
    "strings",
    "1,000 short strings",
    20,
    () => list(1000, (n) => text(10 + n % 90, `word ${n} `)),
  ),
  echo("numbers", "100,000 numbers", 4, (i) => list(1e5, (n) => n / 3 + i)),
  echo("records", "10,000 records", 4, (i) => list(1e4, (n) => record(n + i)), sameJson),
  echo("map", "A Map of 1,000 entries", 20, (i) => new Map(list(1000, (n) => [`key${n}`, n + i]))),
  echo("dictionary", "An object of 1,000 keys", 20, dictionary),
  echo("tree", "A tree of 2,047 nodes", 10, () => tree(10, 2), sameJson),
  echo("chain", "A tree 300 levels deep", 50, () => tree(300, 1), sameJson),
  {
    id: "mid-bytes",
    title: "256 KiB of bytes in",
    job: "sampleBytes",
    size: 32,
    input: (i) => bytes(262_144, i),
  },
  {
    id: "big-bytes",
    title: "100 MB of bytes in",
    job: "sampleBytes",
    size: 1,
    input: () => bytes(1e8, 7),
  },
  {
    id: "transfer",
    title: "1 MB transferred in",
    variant: "transfer",
    job: "sampleBytes",
    size: 32,
    input: (i) => bytes(1e6, i),
    fresh: true,
  },
  {
    id: "shared",
    title: "Shared memory in, used again",
    job: "readShared",
    size: 200,
    input: shared,
  },
  {
    id: "new-shared",
    title: "Shared memory in, new each time",
    job: "readShared",
    size: 200,
    input: shared,
    fresh: true,
  },
];

async function cancelWaitingTasks(_row, { contestant, ms }) {
  const pool = await openPool(contestant);
  const submit = contestant.cancellable(pool, "increment");
  const size = 500;
  async function play(clock) {
    const release = await holdThreads(contestant, pool);
    clock.start();
    const tasks = list(size, submit);
    const settled = Promise.allSettled(tasks.map((task) => task.promise));
    for (const task of tasks) task.cancel();
    const outcomes = await settled;
    clock.end();
    for (const { status } of outcomes) check(status, "rejected");
    await release();
  }
  await playFor({ play, size }, ms);
  return { value: await playFor({ play, size }, ms) };
}

const interfaces = [
  { id: "execute", title: "execute", variant: "execute", job: "discard" },
  { id: "invoke-all", title: "invokeAll", variant: "invokeAll" },
  { id: "source", title: "A function sent as source", variant: "source" },
  { id: "signal", title: "With a signal", variant: "signal" },
  { id: "timeout", title: "With a timeout", variant: "timeout" },
  { id: "priority", title: "With a priority", variant: "priority" },
  { id: "hooks", title: "A subclass with hooks", variant: "hooks" },
  { id: "user-queue", title: "A user's queue", variant: "queue" },
  // A cached pool refuses a burst wider than its maximum, and no pool here is told its size.
  { id: "cached", title: "The cached pool, 8 callers", variant: "cached", callers: 8, threads: 1 },
  {
    id: "cancel",
    title: "Cancelling a waiting task",
    variant: "cancel",
    needsVariant: true,
    measure: cancelWaitingTasks,
  },
];

// Each size takes about the same share of the time: many short jobs, and a few long ones.
const mixedMicroseconds = (i) =>
  i === 500 ? 10_000 : i % 100 === 0 ? 1000 : i % 10 === 0 ? 100 : 1 + i % 2 * 9;

const shapes = [
  { id: "threads-1", title: "1 thread", threads: 1 },
  { id: "threads-2", title: "2 threads" },
  { id: "threads-8", title: "8 threads", threads: 8 },
  { id: "threads-64", title: "64 threads", threads: 64, hangSeconds: 20 },
  { id: "one-core", title: "One core, bursts", machine: "one core" },
  {
    id: "one-core-trip",
    title: "One core, round trips",
    machine: "one core",
    callers: 1,
    size: 200,
  },
  { id: "two-pools", title: "Two pools, 64 callers", pools: 2, callers: 64 },
  { id: "busy", title: "A busy machine, bursts", machine: "busy" },
  { id: "busy-trip", title: "A busy machine, round trips", machine: "busy", callers: 1, size: 200 },
  {
    id: "crowded-trip",
    title: "8 busy processes a core, round trips",
    machine: "crowded",
    callers: 1,
    size: 50,
    ms: 1000,
    hangSeconds: 20,
    against: "piscina",
  },
  {
    id: "mixed",
    title: "Jobs of 1 µs to 10 ms, mixed",
    job: "work",
    input: (i, heat) => steps(mixedMicroseconds(i))(i, heat),
  },
];

/** The 99th percentile of the time that `probe` takes while the row's tasks flood the pool. */
const delayOf = (probe) => async (row, heat) => {
  const round = await warmUp(row, heat);
  const delays = [];
  let flooding = true;
  const flood = playFor(round, heat.ms * 4).finally(() => flooding = false);
  async function watch() {
    while (flooding) {
      const start = performance.now();
      await probe();
      delays.push(performance.now() - start);
    }
  }
  await Promise.all([flood, watch()]);
  delays.sort((a, b) => a - b);
  return {
    value: delays[Math.floor(delays.length * 0.99)],
    notes: { "longest, ms": delays.at(-1) },
  };
};

async function longestCollection(row, heat) {
  const round = await warmUp(row, heat);
  const pauses = [];
  new PerformanceObserver((found) => pauses.push(...found.getEntries())).observe({ type: "gc" });
  while (pauses.length === 0) {
    await playFor(round, heat.ms * 4);
    await sleep(10);
  }
  return { value: Math.max(...pauses.map((pause) => pause.duration)) };
}

const flood = { unit: "ms", callers: 64, size: 3200, against: "piscina" };

const neighbours = [
  {
    ...flood,
    id: "timers",
    title: "A 1 ms timer in a flood, p99",
    measure: delayOf(() => sleep(1)),
  },
  { ...flood, id: "io", title: "A file stat in a flood, p99", measure: delayOf(() => stat(".")) },
  // Only Node reports its collections.
  {
    ...flood,
    id: "gc",
    title: "Longest GC pause in a flood",
    measure: longestCollection,
    runtimes: ["node"],
  },
];

const sweep = [0.1, 0.3, 1, 3, 10, 30, 100, 1000, 10_000].map((microseconds) => ({
  id: `job-${microseconds}`,
  title: `Jobs of ${microseconds} µs`,
  job: "work",
  size: Math.min(1000, 40_000 / microseconds),
  input: steps(microseconds),
  microseconds,
}));

export const rows = Object.entries({ values, interfaces, shapes, neighbours, sweep })
  .flatMap(([group, members]) => members.map((row) => ({ ...row, group })));
