// soak.js [--tasks N] [--deaths N] [--rounds N] [--seed N]
//
// One pool with the default queue lives through all the tasks and deaths, in ten parts. Between the
// parts come rounds of chaos, and as many pools that are stopped while they start. Memory is
// measured at rest after each part.
import assert from "node:assert/strict";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { stopEarly } from "./early_stop.js";
import { collectGarbage } from "./garbage.js";
import { Random } from "./random.js";
import { DEFAULT_PLAN, LARGEST_STEP } from "./storm.js";
import { LARGEST_ROUND, readArguments, Trial } from "./trial.js";

const PARTS = 10;
const MB = 2 ** 20;
// At full size, the first notices one byte left by each task, and the second 200 KB by each thread.
const MOST_HEAP_GROWTH = 8 * MB;
const MOST_RESIDENT_GROWTH = 150 * MB;

const { seed, tasks, deaths, rounds } = readArguments({ tasks: 1e7, deaths: 1000, rounds: 100 });
const stretches = Math.max(Math.ceil(deaths / PARTS), 1);
const trial = new Trial(
  seed,
  tasks + PARTS * stretches * (LARGEST_STEP + 2) + rounds * LARGEST_ROUND,
);
const { audit } = trial;
const random = new Random(seed);
const storm = trial.storm(DEFAULT_PLAN, random);
const done = { tasks: 0, deaths: 0, rounds: 0 };
const began = performance.now();

async function weather(share) {
  const diedBefore = audit.tally.died ?? 0;
  const killedBefore = done.deaths;
  for (let left = stretches; left > 0; left--) {
    const first = audit.issued;
    if (done.deaths < Math.round(deaths * share)) {
      storm.kill();
      done.deaths++;
    }
    if (random.oneIn(10)) storm.resize();
    if (random.oneIn(20)) storm.jam();
    await storm.blow((tasks * share - done.tasks) / left);
    done.tasks += audit.issued - first;
  }
  await storm.calm();
  assert.equal((audit.tally.died ?? 0) - diedBefore, done.deaths - killedBefore);
}

async function measure() {
  // Some memory is given back only by finalizers, which need a turn and another collection.
  for (let pass = 0; pass < 3; pass++) {
    collectGarbage();
    await sleep(10);
  }
  const { heapUsed, external, rss } = process.memoryUsage();
  // Bun's heap counts buffers, and so 35 MB for each ended pool that it has yet to collect.
  return { heapUsed: "Bun" in globalThis ? heapUsed - external : heapUsed, rss };
}

const megabytes = (bytes) => `${(bytes / MB).toFixed(1)} MB`;

console.log(`Seed ${seed}`);
const usage = [];
for (let part = 1; part <= PARTS; part++) {
  await weather(part / PARTS);
  while (done.rounds < Math.round(rounds * part / PARTS)) {
    await trial.round(seed + ++done.rounds);
    await stopEarly(random.below(31), random.oneIn(2));
  }
  const { heapUsed, rss } = usage[part - 1] = await measure();
  console.log(
    `${done.tasks} tasks, ${done.deaths} deaths, ${done.rounds} rounds of chaos: ` +
      `heap ${megabytes(heapUsed)}, resident ${megabytes(rss)}, ` +
      `${((performance.now() - began) / 1000).toFixed(0)} s`,
  );
}
await storm.close();

for (const [key, most] of [["heapUsed", MOST_HEAP_GROWTH], ["rss", MOST_RESIDENT_GROWTH]]) {
  const growth = usage.at(-1)[key] - usage[0][key];
  assert(growth <= most, `${key} grew by ${megabytes(growth)} from the first tenth to the last`);
}
trial.finish();
console.log(`None lost, none run twice, no wrong result: ${JSON.stringify(audit.tally)}`);
