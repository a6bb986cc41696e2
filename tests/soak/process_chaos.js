// process_chaos.js [--seed N] [--rounds N]: runs that many pools of child processes, each with random
// settings and tasks, and kills children at random. Round i uses the seed N + i.
import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { callback, Executors, taskModule } from "@threadpool/executor";
import { ChildProcessFactory } from "@threadpool/executor/process";
import { FORMS, isPayload, makePayload } from "./payloads.js";
import { STREAMED, useLedger } from "./process_tasks.js";
import { Random } from "./random.js";
import { readArguments } from "./trial.js";

const GUSTS = 5;
const TASKS_PER_GUST = 120;
const FLOOD = 2000;
const SIZES = [1, 30, 2000, 70_000];
const LARGE_SIZE = 2_500_000;

const tasks = taskModule(new URL("./process_tasks.js", import.meta.url));
const forms = FORMS.filter((form) => form !== "shared");
const echo = callback((value) => value);
const tally = {};

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function noted(ledger, what) {
  const lines = readFileSync(ledger, "utf8").matchAll(new RegExp(`^${what} (\\d+)$`, "gm"));
  return [...lines].map(([, number]) => Number(number));
}

function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

async function stream(pool, id, form, size) {
  let index = 0;
  for await (const value of pool.stream(tasks.series(id, form, size))) {
    assert(isPayload(value, id + index++, form, size), `Task ${id} streamed a wrong value`);
  }
  assert.equal(index, STREAMED);
  return "streamed";
}

async function submit(pool, random, id, form, size) {
  const act = random.oneIn(150)
    ? random.pick(["spin", "kill"])
    : random.pick(["return", "return", "return", "throw", "sleep", "ask", "obey"]);
  const payload = makePayload(id, form, size);
  const future = pool.submit(tasks.work(id, act, form, size, payload, act === "ask" && echo), {
    transfer: form === "moved" ? [payload.buffer] : undefined,
    timeout: act === "spin" || act === "obey" ? 2 : undefined,
  });
  if (random.oneIn(15)) {
    const interrupts = random.oneIn(2);
    sleep(random.below(10)).then(() => future.cancel(interrupts));
  }
  assert(isPayload(await future, ~id, form, size), `Task ${id} gave a wrong result`);
  return "succeeded";
}

/** Floods the pool with short tasks, which are sent ahead, and runs here some that are about to start. */
function flood(pool, random, firstId) {
  const futures = Array.from(
    { length: FLOOD },
    (_, index) => pool.submit(tasks.note(firstId + index)),
  );
  return futures.map(async (future, index) => {
    try {
      assert.equal(await future, firstId + index);
    } catch (error) {
      return outcomeOf(error);
    }
    if (random.oneIn(200)) futures[index + random.between(1, 40)]?.run();
    return "succeeded";
  });
}

function outcomeOf(error, id) {
  if (error instanceof RangeError && error.id === id) return "threw";
  if (error.name === "CancellationError") return "cancelled";
  if (error.name === "TimeoutError") return "timed out";
  const wasKilled = error.signal === "SIGKILL" || /was stopped/.test(error.message);
  if (error.name === "ThreadDeathError" && wasKilled) return "died";
  throw error;
}

async function round(random, ledger) {
  const concurrencyPerThread = random.pick([1, 1, 3]);
  const maxTasksPerThread = random.pick([Infinity, Infinity, 200]);
  let started = 0;
  useLedger(ledger);
  const pool = Executors.newFixedThreadPool(random.between(1, 3), {
    threadFactory: new ChildProcessFactory({ name: () => `child ${++started}` }),
    threadSetup: tasks.openLedger(ledger),
    concurrencyPerThread,
    maxTasksPerThread,
    interruptGrace: 200,
    uncaughtExceptionHandler: (error) => outcomeOf(error),
  });
  await pool.ready();
  const pending = [];
  for (let gust = 0; gust < GUSTS; gust++) {
    for (let count = 0; count < TASKS_PER_GUST; count++) {
      const [id, form] = [pending.length, random.pick(forms)];
      const size = random.oneIn(100) ? LARGE_SIZE : random.pick(SIZES);
      const outcome = size < LARGE_SIZE && random.oneIn(20)
        ? stream(pool, id, form, size)
        : submit(pool, random, id, form, size);
      pending.push(outcome.catch((error) => outcomeOf(error, id)));
    }
    const floods = maxTasksPerThread === Infinity && random.oneIn(2);
    if (floods) pending.push(...flood(pool, random, pending.length));
    await pending.at(-random.between(1, floods ? FLOOD : TASKS_PER_GUST));
    const victim = random.pick(noted(ledger, "child").filter(isAlive));
    if (victim !== undefined) process.kill(victim, "SIGKILL");
  }
  const outcomes = await Promise.all(pending);
  await pool.close();

  const starts = noted(ledger, "task");
  assert.equal(new Set(starts).size, starts.length, "A task ran twice");
  assert.deepEqual(noted(ledger, "child").filter(isAlive), [], "A child has outlived its pool");
  const deaths = outcomes.filter((outcome) => outcome === "died").length;
  assert(deaths <= started * concurrencyPerThread, `${deaths} tasks died with ${started} children`);
  for (const outcome of outcomes) tally[outcome] = (tally[outcome] ?? 0) + 1;
}

const { seed, rounds } = readArguments({ rounds: 30 });
const folder = mkdtempSync(join(tmpdir(), "executor-chaos-"));
for (let index = 0; index < rounds; index++) {
  console.error(`Round with --seed ${seed + index}`);
  await round(new Random(seed + index), join(folder, String(index)));
}
rmSync(folder, { recursive: true });
console.log(JSON.stringify(tally));
