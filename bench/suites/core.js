// The race. A target is the least that the best peer's cost, divided by ours, may be; a limit is
// the most that our own figure may be.
import { Buffer } from "node:buffer";
import process from "node:process";
import { check, openPool, prepare, sleep } from "../rounds.js";

export const defaults = { heats: 3, ms: 400 };

const target = (v8, bun) => ({ node: v8, deno: v8, bun });

export const bytes = (length, seed) =>
  new Uint8Array(length).fill(seed + 1).fill(seed, length >> 1);

/** A string of `length` characters, decoded so that it is flat, like one read from a socket. */
export const text = (length, pattern) => Buffer.from("".padEnd(length, pattern)).toString();

/** Inputs for the `work` job that make it take `microseconds`. */
export const steps = (microseconds) => (i, heat) =>
  Math.round(microseconds * heat.stepsPerMicrosecond) + i % 2;

function order(id) {
  return {
    id,
    discount: 0.125,
    express: id % 2 === 0,
    customer: { name: `Customer ${id}`, vip: false, address: { city: "Lisbon", zip: "1100-148" } },
    items: [
      { sku: "A-1001", price: 19.99, quantity: 1 + id % 3 },
      { sku: "B-2002", price: 5.5, quantity: 4 },
    ],
    tags: ["gift", "fragile"],
  };
}

/** The processor time of the whole process, threads included, in microseconds. */
export function cpuTime() {
  const { user, system } = process.cpuUsage();
  return user + system;
}

async function firstResult(_row, { contestant, importedAt }) {
  const pool = await contestant.create(2);
  check(await contestant.bind(pool, "increment")(41), 42);
  return { value: performance.now() - importedAt };
}

async function cpuPerPacedTask(_row, heat) {
  const { contestant, ms } = heat;
  const call = contestant.bind(await openPool(contestant), "increment");
  // A count, not a time: every contestant's compiler has then seen as many tasks.
  for (let i = 0; i < 2000; i++) check(await call(i), i + 1);
  async function pace(tasks) {
    const before = cpuTime();
    for (let i = 0; i < tasks; i++) {
      await sleep(2);
      check(await call(i), i + 1);
    }
    return (cpuTime() - before) / tasks;
  }
  await pace(25);
  return { value: await pace(Math.ceil(ms * 2 / 3)) };
}

async function cpuWhenIdle(row, heat) {
  await (await prepare(row, heat)).play();
  // The compiler and the collector go on for a while after the last task.
  await sleep(heat.ms * 2);
  const before = cpuTime();
  const start = performance.now();
  await sleep(heat.ms * 5);
  return { value: (cpuTime() - before) / ((performance.now() - start) * 1000) * 100 };
}

export const rows = [
  { id: "burst", title: "A burst of 5,000 tiny tasks", size: 5000, target: target(30, 10) },
  { id: "callers", title: "64 callers", callers: 64, size: 3200, target: target(25, 10) },
  { id: "round-trip", title: "One round trip at a time", callers: 1, target: target(18, 15) },
  {
    id: "object",
    title: "A nested object in",
    job: "priceOrder",
    input: order,
    same: (a, b) => a.id === b.id && a.city === b.city && a.total === b.total,
    target: target(6, 2),
  },
  {
    id: "string",
    title: "A 1 KiB string, echoed",
    job: "echo",
    input: (i) => text(1024, `line ${i} of some text, `),
    target: target(8, 4),
  },
  {
    id: "bytes",
    title: "64 KiB of bytes in",
    job: "sampleBytes",
    size: 200,
    input: (i) => bytes(65_536, i),
    target: target(2, 2),
  },
  {
    id: "work",
    title: "15 µs of real work",
    job: "work",
    input: steps(15),
    target: target(1.6, 1.3),
  },
  {
    id: "start",
    title: "Import to first result",
    unit: "ms",
    measure: firstResult,
    target: target(0.9, 0.9),
  },
  {
    id: "paced",
    title: "CPU per task, one every 2 ms",
    measure: cpuPerPacedTask,
    target: target(0.8, 0.8),
  },
  { id: "idle", title: "CPU when idle", unit: "%", measure: cpuWhenIdle, heats: 1, limit: 1 },
];
