// A round is a fixed list of tasks, submitted in some shape. Inputs are made before the clock
// starts and results are checked after it stops, so the clock sees only the pool.
//
// A row describes its round with:
//
//   job, size       the export of jobs.js, and how many tasks (default: increment, 1,000)
//   input           gives the argument of task i from (i, heat, round) (default: i)
//   fresh           whether the arguments are made anew for each round
//   callers         how many callers each await one task at a time (default: one burst)
//   expect(input)   the right result (default: what the job returns on this thread)
//   same(a, b)      compares results (default: deep equality)
//   threads, pools  the size and number of the pools (default: 2, 1)
//   variant         how the contestant is used; `rejects` takes the error's message as the result
import { isDeepStrictEqual } from "node:util";
import * as jobs from "./jobs.js";

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Deep equality takes far longer than the round it checks; for plain data, the text says as much. */
export const sameJson = (a, b) => JSON.stringify(a) === JSON.stringify(b);

export function check(result, expected, same = isDeepStrictEqual) {
  if (result === expected || same(result, expected)) return;
  throw new Error(
    `Wrong result: ${String(result).slice(0, 80)}, not ${String(expected).slice(0, 80)}`,
  );
}

/** How many steps of the `work` job take a microsecond on this runtime. */
export function calibrate() {
  const steps = 20_000;
  let best = Infinity;
  for (let i = 0, first = jobs.work(steps); i < 2000; i++) {
    const start = performance.now();
    const hash = jobs.work(steps);
    best = Math.min(best, performance.now() - start);
    check(hash, first);
  }
  return steps / (best * 1000);
}

/** Makes a pool, and waits until each thread has answered, or has had ample time to. */
export async function openPool(contestant, threads = 2) {
  const pool = await contestant.create(threads);
  const identify = contestant.bindPlain(pool, "identify");
  // One task first: tinypool 2.2 on Deno 2.9 often loses part of a burst while its threads start.
  const seen = new Set([await identify(0)]);
  await sleep(Math.min(threads, 8) * 15);
  const end = performance.now() + threads * 150;
  while (seen.size < threads && performance.now() < end) {
    for (const id of await burst(identify, new Array(threads * 2).fill(0))) seen.add(id);
  }
  return pool;
}

/** Blocks both threads of a pool, so that later tasks wait. Returns what releases them. */
export async function holdThreads(contestant, pool) {
  const gate = new Int32Array(new SharedArrayBuffer(8));
  const held = burst(contestant.bind(pool, "hold"), [gate, gate]);
  while (Atomics.load(gate, 0) < 2) await sleep(1);
  return () => {
    Atomics.store(gate, 1, 1);
    Atomics.notify(gate, 1);
    return held;
  };
}

function burst(call, inputs) {
  const promises = new Array(inputs.length);
  for (let i = 0; i < inputs.length; i++) promises[i] = call(inputs[i]);
  return Promise.all(promises);
}

async function takeTurns(call, inputs, callers) {
  const results = new Array(inputs.length);
  async function caller(_, first) {
    for (let i = first; i < inputs.length; i += callers) results[i] = await call(inputs[i]);
  }
  await Promise.all(Array.from({ length: callers }, caller));
  return results;
}

/** Only the inputs that pass `usesVariant` take the row's variant. */
function bindRow({ usesVariant }, contestant, pool, job) {
  const [varied, plain] = [contestant.bind(pool, job), contestant.bindPlain(pool, job)];
  return usesVariant ? (input) => usesVariant(input) ? varied(input) : plain(input) : varied;
}

function shapeOf(row, contestant, pools) {
  const { job = "increment", callers, rejects } = row;
  if (contestant.batch) return contestant.batch(pools[0], job);
  const calls = pools.map((pool) => bindRow(row, contestant, pool, job));
  let turn = 0;
  const submit = calls.length === 1 ? calls[0] : (input) => calls[turn++ % calls.length](input);
  const call = rejects ? (input) => submit(input).then(() => {}, (error) => error.message) : submit;
  return (inputs) => callers ? takeTurns(call, inputs, callers) : burst(call, inputs);
}

/** Opens a row's pools. `play(clock)` runs and checks one round between `start()` and `end()`. */
export async function prepare(row, heat) {
  const { job = "increment", size = 1000, input = (i) => i, expect = jobs[job] } = row;
  const { contestant } = heat;
  const pools = [];
  while (pools.length < (row.pools ?? 1)) pools.push(await openPool(contestant, row.threads));
  const run = shapeOf(row, contestant, pools);

  let inputs, expected;
  let round = 0;
  function makeInputs() {
    inputs = Array.from({ length: size }, (_, i) => input(i, heat, round));
    const answers = new Map([...new Set(inputs)].map((value) => [value, expect(value)]));
    expected = inputs.map((value) => answers.get(value));
    round++;
  }
  makeInputs();

  async function play(clock) {
    clock?.start();
    const results = await run(inputs);
    clock?.end();
    check(results.length, size);
    for (let i = 0; i < size; i++) check(results[i], expected[i], row.same);
    if (row.fresh) makeInputs();
  }
  return { size, play, close: () => Promise.all(pools.map((pool) => contestant.close(pool))) };
}

/** Plays rounds for `ms`, and at least one. Returns the microseconds per task. */
export async function playFor({ play, size }, ms) {
  let elapsed = 0;
  let tasks = 0;
  const clock = {
    start: () => elapsed -= performance.now(),
    end: () => elapsed += performance.now(),
  };
  const end = performance.now() + ms;
  do {
    await play(clock);
    tasks += size;
  } while (performance.now() < end);
  return elapsed * 1000 / tasks;
}

/** Prepares a row's round, and plays it untimed for as long as a heat. */
export async function warmUp(row, heat) {
  const round = await prepare(row, heat);
  await playFor(round, heat.ms);
  return round;
}

/** The measure of every row that names no other: microseconds per task. */
export async function timePerTask(row, heat) {
  return { value: await playFor(await warmUp(row, heat), heat.ms) };
}
