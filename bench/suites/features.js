// What only this library has. `versus` names the row whose cost this row's is divided by, and then
// the limit is on that quotient.
import process from "node:process";
import { check, holdThreads, openPool, sleep } from "../rounds.js";

export const defaults = { heats: 1, ms: 300, oursAlone: true, hangSeconds: 180, exposeGc: true };

/** The bytes in this thread's heap and array buffers that are still reachable. */
async function liveBytes() {
  // Array buffers are freed, and finalizers run, some time after a collection.
  for (let i = 0; i < 3; i++) {
    globalThis.gc();
    await sleep(20);
  }
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

const importJobs = async () => (await import("../contestants/executor.js")).jobs;

async function waitingTasks({ size }, { contestant }) {
  const pool = await openPool(contestant);
  const submit = contestant.bind(pool, "increment");
  const futures = new Array(size).fill(null);
  const release = await holdThreads(contestant, pool);
  const before = await liveBytes();
  for (let i = 0; i < size; i++) futures[i] = submit(i);
  const waiting = await liveBytes();
  await release();
  for (let i = 0; i < size; i++) check(await futures[i], i + 1);
  futures.fill(null);
  const after = await liveBytes();
  // Both stay reachable to here, so that what is given back is the tasks' own.
  check(pool.queue.size, 0);
  check(futures.length, size);
  return {
    value: (waiting - before) / size,
    notes: { "MB kept afterwards": (after - before) / 1e6 },
  };
}

async function mapItems({ size }, { contestant }) {
  const [pool, jobs] = [await openPool(contestant), await importJobs()];
  function* items() {
    for (let i = 0; i < size; i++) yield i;
  }
  const live = [];
  let count = 0;
  let start = performance.now();
  for await (const result of pool.map(items(), (n) => jobs.increment(n))) {
    check(result, ++count);
    if (count === size / 10 || count === size - size / 10) {
      const pausedAt = performance.now();
      live.push(await liveBytes() / 1e6);
      start += performance.now() - pausedAt;
    }
  }
  const value = (performance.now() - start) * 1000 / size;
  check(count, size);
  return { value, notes: { "MB at the first tenth": live[0], "at the last": live[1] } };
}

async function streamValues({ size }, { contestant }) {
  const [pool, jobs] = [await openPool(contestant), await importJobs()];
  let count = 0;
  const start = performance.now();
  for await (const value of pool.stream(jobs.countTo(size))) check(value, count++);
  const value = (performance.now() - start) * 1000 / size;
  check(count, size);
  return { value, notes: { "million values a second": 1 / value } };
}

const atTwoSizes = (id, title, variant) => [
  { id: `${id}-1k`, title: `${title}, 1,000 tasks`, variant, size: 1e3 },
  { id: `${id}-1m`, title: `${title}, 1,000,000 tasks`, variant, size: 1e6, versus: `${id}-1k` },
];

const price = (id) => ({
  id,
  title: `A burst with ${id}`,
  variant: id,
  size: 5000,
  versus: "burst",
});

export const rows = [
  { id: "burst", title: "A burst of 5,000 tiny tasks", size: 5000 },
  ...atTwoSizes("submit", "submit", "plain"),
  ...atTwoSizes("priority", "Priority queue", "priority"),
  ...atTwoSizes("schedule", "Scheduler", "schedule"),
  ...atTwoSizes("invoke-all", "invokeAll", "invokeAll"),
  {
    id: "waiting",
    title: "2 million waiting tasks, each",
    unit: "B",
    size: 2e6,
    measure: waitingTasks,
    limit: 400,
  },
  {
    id: "map",
    title: "map over 10 million items",
    size: 1e7,
    measure: mapItems,
    versus: "burst",
    limit: 2,
  },
  { id: "stream", title: "stream of 3 million values", size: 3e6, measure: streamValues, limit: 1 },
  price("timing"),
  price("context"),
  price("instrument"),
];
