// Every contestant has a queue and a worker process to itself. Rounds take turns, so that a change
// in the machine's pace falls on all alike, and each result is checked.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { availableParallelism, cpus } from "node:os";
import process from "node:process";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { Queue, QueueEvents } from "bullmq";
import { startServer } from "../../tests/bullmq/server.js";
import * as jobs from "../jobs.js";
import { CONTESTANTS } from "./contestants.js";

const { smoke } = parseArgs({ options: { smoke: { type: "boolean" } } }).values;
const ROUNDS = smoke ? 1 : 7;
const SCALE = smoke ? 0.05 : 1;
const threads = availableParallelism();

const OURS = "BullMQExecutor";
const PLAIN = [
  "plain, add, waitUntilFinished and remove",
  "plain, add and waitUntilFinished",
  "plain, addBulk and one listener",
];
const SANDBOXED = ["sandboxed processes", "sandboxed threads"];

function cpuBound(steps, count) {
  const title = `CPU-bound, ${steps.toLocaleString("en")} steps`;
  return { title, job: "work", input: (index) => steps + index % 8, count, rivals: SANDBOXED };
}

// A sandbox has a process or thread for each unit of concurrency. It is tried with one for each
// core, and with twice that, which hides its waits for the server.
const RACES = [
  { title: "Tiny", job: "increment", input: (index) => index, count: 10_000, rivals: PLAIN },
  cpuBound(500_000, 1000),
  cpuBound(5_000_000, 200),
];
const concurrenciesOf = (name, race) =>
  race.rivals === PLAIN ? [100] : name === OURS ? [2 * threads] : [threads, 2 * threads];

let queues = 0;

async function enter(name, concurrency, connection) {
  const queueName = `race-${++queues}`;
  const script = fileURLToPath(new URL("./worker.js", import.meta.url));
  const settings = JSON.stringify({ name, queueName, connection, threads, concurrency });
  const child = spawn(process.execPath, [script, settings], { stdio: ["pipe", 1, 2] });
  const queue = new Queue(queueName, { connection });
  const events = new QueueEvents(queueName, { connection, lastEventId: "0" });
  const exited = once(child, "exit");
  await events.waitUntilReady();
  async function leave() {
    child.stdin.end();
    await Promise.all([exited, queue.close(), events.close()]);
  }
  return { name, concurrency, queue, events, exited, leave, rates: [] };
}

async function measure(entrant, job, inputs, expected) {
  const start = performance.now();
  const results = await Promise.race([
    CONTESTANTS[entrant.name].run(entrant, job, inputs),
    entrant.exited.then(() => assert.fail(`The worker of "${entrant.name}" exited`)),
  ]);
  const seconds = (performance.now() - start) / 1000;
  assert.deepEqual(results, expected);
  await entrant.queue.clean(0, 0);
  return inputs.length / seconds;
}

function print({ title }, count, entrants) {
  const median = ({ rates }) => rates.toSorted((a, b) => a - b)[rates.length >> 1];
  console.log(`\n${title}: ${count} tasks, median of ${ROUNDS}\n`);
  console.log(`| Contestant | Concurrency | Tasks/s | Range | ${OURS} ÷ this |`);
  console.log("| --- | --- | --- | --- | --- |");
  for (const entrant of entrants) {
    const { name, concurrency, rates } = entrant;
    const range = [Math.min(...rates), Math.max(...rates)].map(Math.round).join(" to ");
    const ratio = (median(entrants[0]) / median(entrant)).toFixed(2);
    console.log(
      `| ${[name, concurrency, Math.round(median(entrant)), range, ratio].join(" | ")} |`,
    );
  }
}

async function runRace(race, connection) {
  const inputs = Array.from({ length: race.count * SCALE }, (_, index) => race.input(index));
  const answers = new Map([...new Set(inputs)].map((input) => [input, jobs[race.job](input)]));
  const expected = inputs.map((input) => answers.get(input));
  const entrants = await Promise.all(
    [OURS, ...race.rivals].flatMap((name) =>
      concurrenciesOf(name, race).map((concurrency) => enter(name, concurrency, connection))
    ),
  );
  try {
    // Round 0 starts the threads and warms the code, and does not count.
    for (let round = 0; round <= ROUNDS; round++) {
      for (const entrant of round % 2 === 0 ? entrants : entrants.toReversed()) {
        const rate = await measure(entrant, race.job, inputs, expected);
        if (round > 0) entrant.rates.push(rate);
      }
    }
  } finally {
    await Promise.all(entrants.map((entrant) => entrant.leave()));
  }
  print(race, inputs.length, entrants);
}

const server = await startServer();
try {
  console.log(`Node ${process.version}, ${threads} cores of ${cpus()[0].model}`);
  if (smoke) console.log("A smoke run: its figures mean nothing");
  for (const race of RACES) await runRace(race, server.connection);
} finally {
  await server.stop();
}
