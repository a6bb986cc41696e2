import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import {
  callable,
  currentTask,
  Executors,
  registerErrorClass,
  TimeUnit,
} from "@threadpool/executor";
import { arrived, newLatch } from "../support/latch.js";
import { onlyThreads, test } from "../support/test.js";
import { failureOf, jobs, sharedPool } from "./support.js";

// A task run by its caller must behave as it does on a thread.
const EXECUTORS = { "on a thread": sharedPool, "on the caller": Executors.newDirectExecutor() };

function testEverywhere(name, body, options) {
  for (const [where, executor] of Object.entries(EXECUTORS)) {
    test(`${name}, ${where}`, async () => {
      await body(executor);
      assert.equal(await executor.submit(jobs.square(3)), 9);
    }, options);
  }
}

/** Compiles source as written, where a runtime's transpiler could rename or inline its variables. */
const compile = (source) => new Function(`return ${source}`)();

test("a Callable has a name and arguments, and runs nothing", () => {
  const call = jobs.fail("never");
  assert.deepEqual([call.name, call.args], ["fail", ["never"]]);
  assert.equal(callable(function named() {}).name, "named");
  assert.equal(callable(() => {}).name, "anonymous");
});

test("awaiting a Callable throws, and says to submit it", async () => {
  for (const call of [jobs.square(2), callable(() => 1)]) {
    await assert.rejects(async () => await call, { name: "TypeError", message: /submit\(\)/ });
  }
});

test("a function with no source to send is refused at once", () => {
  for (const fn of [Math.max, (() => {}).bind(null), class {}]) {
    assert.throws(() => callable(fn), { name: "TypeError", message: /wrap it in a function/ });
  }
  assert.throws(() => callable(5), { name: "TypeError", message: /pass a function/ });
});

testEverywhere("a Callable can be submitted many times", async (executor) => {
  const call = callable((list) => list.push(0), []);
  assert.deepEqual(await Promise.all([executor.submit(call), executor.submit(call)]), [1, 1]);
  assert.deepEqual(call.args, [[]]);
});

testEverywhere("what is no task is refused with the way out", (executor) => {
  assert.throws(() => executor.submit(jobs.square), /TypeError.*submit\(jobs\.square\(\)\)/);
  assert.throws(() => executor.execute(jobs.square), /TypeError.*uncalled/);
  assert.throws(() => callable(jobs.square, 2), /TypeError.*uncalled/);
  for (const wrong of [undefined, null, 49, "square", {}, Promise.resolve(1)]) {
    assert.throws(() => executor.submit(wrong), /TypeError.*as a task: pass a call/);
  }
});

testEverywhere("every way to write a function can be sent as source", async (executor) => {
  const sources = [
    "n => n + 1",
    "async (n) => await n + 1",
    "function (n) { return n + 1; }",
    "async function named(n) { return await n + 1; }",
    "function count(n) { return n === 0 ? 1 : count(n - 1) + 1; }",
    "(n, { by = 1 } = {}) => /* ) */ n + by",
    "({ add(n) { return n + 1; } }).add",
    "({ async add(n) { return await n + 1; } }).add",
    "({ 'add one'(n) { return n + 1; } })['add one']",
    "({ function(n) { return n + 1; } }).function",
    "({ class(n) { return n + 1; } }).class",
    "({ async(n) { return n + 1; } }).async",
    "(class { add(n) { return n + 1; } }).prototype.add",
    "(class { static async add(n) { return n + 1; } }).add",
    "(größe) => größe + '🙂'.length - 1",
    "(name) => { const { location } = { location: 1 }; return name + location; }",
    "async (n) => n + (await import('node:path')).sep.length",
  ];
  for (const source of sources) {
    assert.equal(await executor.submit(callable(compile(source), 6)), 7, source);
  }
});

testEverywhere("a captured variable fails with an error that explains why", async (executor) => {
  for (
    const variable of [
      "limit",
      "self",
      "name",
      "location",
      "close",
      "event",
      "status",
      "größe",
      "$",
    ]
  ) {
    const capturing = compile(`((${variable}) => () => ${variable})(1)`);
    const error = await failureOf(executor.submit(capturing));
    assert(error instanceof ReferenceError, variable);
    assert(error.message.includes(`${variable} is not defined`), error.message);
    assert.match(error.message, /captured variables.*callable\(fn, \.\.\.args\)/);
  }
});

testEverywhere(
  "a captured variable is explained after an await, and if assigned",
  async (executor) => {
    for (const source of ["async () => { await 0; return total; }", "() => { total = 1; }"]) {
      const capturing = compile(`((total) => ${source})(0)`);
      await assert.rejects(executor.submit(capturing), /total.*captured variables/);
    }
  },
);

testEverywhere(
  "an argument that cannot be copied makes submit throw, and says where",
  (executor) => {
    const call = jobs.echo({ list: [1, { onDone() {} }] });
    assert.throws(() => executor.submit(call), /list\[1\]\.onDone/);
  },
);

testEverywhere(
  "a result that cannot be copied fails its Future, and says where",
  async (executor) => {
    await assert.rejects(executor.submit(() => ({ list: [() => {}] })), /list\[0\]/);
  },
);

testEverywhere("arguments are copied during submit", async (executor) => {
  const value = { nested: { count: 0 } };
  const futures = [0, 1, 2].map((count) => {
    value.nested.count = count;
    return executor.submit(jobs.echo(value));
  });
  assert.deepEqual((await Promise.all(futures)).map(({ nested }) => nested.count), [0, 1, 2]);
});

testEverywhere("values arrive as a structured clone, and a Buffer stays one", async (executor) => {
  const value = {
    instance: new (class Point {
      x = 1;
    })(),
    buffer: Buffer.from("abc"),
    part: new Uint8Array(1000).subarray(10, 14),
    shared: new Int32Array(new SharedArrayBuffer(4)),
  };
  value.cycle = value;
  const copy = await executor.submit(jobs.echo(value));
  assert.equal(copy.cycle, copy);
  assert.deepEqual(copy.instance, { x: 1 });
  assert(Buffer.isBuffer(copy.buffer));
  assert.equal(copy.buffer.toString(), "abc");
  assert.equal(copy.part.buffer.byteLength, 4);
  copy.shared[0] = 5;
  assert.equal(value.shared[0], 5);
}, onlyThreads("it shares memory"));

testEverywhere("an error keeps its class, message, stack, cause and fields", async (executor) => {
  const error = await failureOf(executor.submit(function thrower() {
    const cause = new AggregateError([new URIError("inner")], "several");
    throw Object.assign(new RangeError("outer", { cause }), { code: 7, retry() {} });
  }));
  assert(error instanceof RangeError);
  assert.deepEqual([error.message, error.code, error.retry], ["outer", 7, undefined]);
  assert.match(error.stack, /thrower/);
  assert(error.cause instanceof AggregateError && error.cause.errors[0] instanceof URIError);
});

testEverywhere("an error of a registered class arrives as an instance", async (executor) => {
  registerErrorClass(QuotaError);
  const error = await failureOf(executor.submit(() => {
    throw Object.assign(new Error("over"), { name: "QuotaError" });
  }));
  assert(error instanceof QuotaError);
});

class QuotaError extends Error {
  name = "QuotaError";
}

testEverywhere("a thrown value that is no error arrives as it is", async (executor) => {
  for (const thrown of [undefined, null, "text", { code: 1 }]) {
    const future = executor.submit(callable((value) => Promise.reject(value), thrown));
    assert.deepEqual(await failureOf(future), thrown);
    assert.equal(future.state, "FAILED");
  }
});

testEverywhere("`this` and currentTask() are the task's context", async (executor) => {
  const seen = await executor.submit(callable(async function (unit) {
    const { sleep, throwIfInterrupted } = this;
    await sleep(1000, unit);
    throwIfInterrupted();
    return [this.threadName, this.interrupted, this.signal.aborted, this.context];
  }, TimeUnit.MICROSECONDS));
  assert.deepEqual(seen, [await executor.submit(jobs.threadName()), false, false, undefined]);
});

testEverywhere("progress arrives in order before the Future settles", async (executor) => {
  const seen = [];
  await executor.submit(function () {
    for (const step of [1, 2, 3]) this.progress(step);
  }, { onProgress: (step) => seen.push(step) });
  assert.deepEqual(seen, [1, 2, 3]);
});

testEverywhere("transfer moves an argument in and a result out", async (executor) => {
  const { buffer } = Uint8Array.of(1, 2, 3);
  const call = callable(function (buffer) {
    this.transfer(globalThis.sentBack = buffer);
    return buffer;
  }, buffer);
  const future = executor.submit(call, { transfer: [buffer] });
  assert.equal(buffer.byteLength, 0);
  assert.deepEqual([...new Uint8Array(await future)], [1, 2, 3]);
  assert.equal(await executor.submit(() => globalThis.sentBack.byteLength), 0);
});

testEverywhere("sleep rejects with an InterruptedError on an interrupt", async (executor) => {
  const seen = Promise.withResolvers();
  const outcome = newLatch();
  const future = executor.submit(jobs.noteHowSleepEnds(outcome), { onProgress: seen.resolve });
  await seen.promise;
  future.cancel(true);
  await arrived(outcome);
});

test("outside a task, currentTask() is never interrupted and its methods work", async () => {
  const task = currentTask();
  assert.deepEqual([task.threadName, task.interrupted, task.signal.aborted], [
    "main",
    false,
    false,
  ]);
  task.throwIfInterrupted();
  task.progress(1);
  task.transfer(new ArrayBuffer(1));
  await task.sleep(1);
});
