import assert from "node:assert/strict";
import { runScript } from "../support/process.js";
import { test } from "../support/test.js";
import { range } from "./support.js";

async function linesOf(example, ...args) {
  const url = new URL(`../../examples/java/${example}`, import.meta.url);
  const { code, stdout, stderr } = await runScript(url, args);
  assert.deepEqual({ code, stderr }, { code: 0, stderr: "" });
  return stdout.trimEnd().split("\n");
}

test("the bounded pool example runs 25 tasks on ten named threads and discards 75", async () => {
  const lines = await linesOf("bounded_pool.ts");
  assert.deepEqual(
    lines.slice(0, 75),
    range(75).map((n) => `Task ${n + 26} discarded: 10 running, 15 queued`),
  );
  const ran = lines.slice(75, -1).map((line) => line.match(/^Task (\d+) ran on (\w+)$/));
  assert.deepEqual(ran.map(([, id]) => Number(id)), range(25).map((n) => n + 1));
  assert.deepEqual(
    new Set(ran.map(([, , thread]) => thread)),
    new Set(range(10).map((n) => `${n < 5 ? "core_" : ""}test${n + 1}`)),
  );
  assert.equal(lines.at(-1), "25 ran, 75 discarded");
});

test("the example of three ways to run a task prints each outcome", async () => {
  assert.deepEqual((await linesOf("three_ways_to_run.ts")).sort(), [
    "Callable returned 5050",
    "FutureTask returned 500500",
    "Runnable ran on pool-1-thread-1",
  ]);
});

test("the fixed-rate example prints a thread's name three times", async () => {
  const lines = await linesOf("fixed_rate.ts", "10");
  assert.deepEqual(lines.map((line) => line.replace(/[1-5]$/, "N")).sort(), [
    ...range(3).map(() => "Running on pool-1-thread-N"),
    "Stopped after 3 runs",
  ]);
});

test("the timing example logs each task, and then the average", async () => {
  const lines = (await linesOf("timing_pool.ts")).map((line) =>
    line.replace(/[\d.]+(?= ms)|(?<=thread-)[12]/, "N")
  );
  assert.equal(lines.pop(), "Terminated after 3 tasks, N ms on average");
  assert.deepEqual(lines.sort(), [
    "Finished fib in N ms: 75025",
    "Finished fib in N ms: 832040",
    "Finished fib in N ms: RangeError: No Fibonacci number for -1",
    ...range(3).map(() => "Starting fib on timed-thread-N"),
  ]);
});
