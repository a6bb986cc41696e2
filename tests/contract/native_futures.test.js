import assert from "node:assert/strict";
import { tracingChannel } from "node:diagnostics_channel";
import { types } from "node:util";
import { Executors, FutureTask } from "@threadpool/executor";
import { poolTest } from "../support/pools.js";
import { runScript } from "../support/process.js";
import { runtime, test } from "../support/test.js";
import { failureOf, fixture, jobs, sharedPool as pool } from "./support.js";

const EXPOSE_GC = { deno: ["--v8-flags=--expose-gc"], bun: [], node: ["--expose-gc"] }[runtime];
const { then } = Promise.prototype;

class Tagged extends FutureTask {
  tag = "tagged";
}

poolTest("every kind of Future is a native promise", async (own) => {
  const scheduler = own(Executors.newScheduledThreadPool(1));
  const futures = [
    pool.submit(jobs.square(3)),
    pool.submit(new FutureTask(jobs.square(3))),
    pool.submit(new Tagged(jobs.square(3))),
    (await pool.enqueue(jobs.square(3))).future,
    ...await pool.invokeAll([jobs.square(3)]),
    scheduler.schedule(jobs.square(3), 1),
    Executors.newDirectExecutor().submit(() => 9),
  ];
  for (const future of futures) {
    assert.ok(types.isPromise(future) && future instanceof FutureTask);
    assert.equal(await then.call(future, (value) => value + 1), 10);
  }
});

test("the native then hears of a failure and of a cancellation", async () => {
  const failed = then.call(pool.submit(jobs.fail("no")), undefined, (error) => error.message);
  assert.equal(await failed, "no");
  const task = new FutureTask(() => 1);
  const cancelled = then.call(task, undefined, (error) => error.name);
  task.cancel();
  assert.equal(await cancelled, "CancellationError");
});

test("what is derived from a Future, or from a subclass's, is a plain promise", async () => {
  for (const Kind of [FutureTask, Tagged]) {
    const future = pool.submit(new Kind(jobs.square(2)));
    const derived = [then.call(future), future.then(), future.catch(), future.finally()];
    for (const promise of derived) assert.equal(Object.getPrototypeOf(promise), Promise.prototype);
    assert.deepEqual(await Promise.all(derived), [4, 4, 4, 4]);
    assert.equal(Kind.prototype.constructor, Kind);
  }
});

test("tracePromise follows a Future to its result or its error", async () => {
  const channel = tracingChannel("futures");
  const ends = [];
  const subscriber = { asyncEnd: ({ result, error }) => ends.push(result ?? error.message) };
  channel.subscribe(subscriber);
  assert.equal(await channel.tracePromise(() => pool.submit(jobs.square(2)), {}), 4);
  await failureOf(channel.tracePromise(() => pool.submit(jobs.fail("no")), {}));
  channel.unsubscribe(subscriber);
  assert.deepEqual(ends, [4, "no"]);
});

test("callbackify calls back for a Future in a fresh process", async () => {
  const outcome = await runScript(fixture("callbackify.js"));
  assert.deepEqual(outcome, { code: 0, stdout: "42\n", stderr: "" });
});

test("a failure is reported once unless it is read, and never as an unhandled rejection", async () => {
  const { code, stdout, stderr } = await runScript(fixture("reading.js"), [], { flags: EXPOSE_GC });
  assert.deepEqual({ code, stderr }, { code: 0, stderr: "" });
  const unread = ["ignored", "inspected", "logged", "nested", "polled", "stringified"];
  assert.deepEqual(
    stdout.match(/^(reported|unhandled) .*/gm).sort(),
    ["FutureTask", "Subclass"].flatMap((kind) => unread.map((way) => `reported ${kind} ${way}`)),
  );
});
