// What a worker makes of stored jobs. These tests need no server.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Executors, registerErrorClass, taskModule } from "@threadpool/executor";
import { bullmqProcessor } from "@threadpool/executor/bullmq";
import { jobOf } from "../../src/future/future_task.ts";
import { fromFailedReason, fromText, toText } from "../../src/integrations/bullmq/job_format.ts";
import { toRequest } from "../../src/integrations/bullmq/job_request.ts";
import { poolTest } from "../support/pools.js";
import { test } from "../support/test.js";
import { sampleError, sampleValue } from "./fixtures/version_1_values.js";

const stored = JSON.parse(readFileSync(new URL("./fixtures/version_1.json", import.meta.url)));
const modules = { jobs: taskModule(new URL("./fixtures/jobs.js", import.meta.url)) };

/** Passes job data to a processor on `executor`, as a Worker would. */
function process(data, executor = Executors.newDirectExecutor()) {
  return bullmqProcessor({ executor, modules })({ data });
}

const dataOf = (name, ...args) => ({
  version: 1,
  module: "jobs",
  name,
  args: toText(args, "the arguments", name),
});

/** Asserts that a job fails for good, and that its caller would get an error like `expected`. */
async function assertRefused(data, expected) {
  await assert.rejects(process(data), (failure) => {
    assert.equal(failure.name, "UnrecoverableError");
    assert.match(fromFailedReason(failure.message, "").message, expected);
    return true;
  });
}

function assertIsSample(value) {
  const expected = sampleValue();
  assert.deepEqual(Object.keys(value), Object.keys(expected));
  const { cycle, domException, ...rest } = value;
  for (const key in rest) assert.deepEqual(value[key], expected[key], key);
  assert.equal(cycle, value);
  assert.equal(value.shapes[0], value.shapes[2]);
  assert.equal(value.views.at(-1).buffer.maxByteLength, 4);
  assert(domException instanceof DOMException);
  assert.deepEqual([domException.name, domException.message], ["AbortError", "Stopped"]);
}

poolTest("a job that a pool has passed on is stored as if it had come directly", (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  const names = Array.from({ length: 70 }, (_, index) => `name ${index}`);
  const args = [names, Object.fromEntries(names.map((name) => [name, 1])), 7n];
  const moduleNames = new Map([[import.meta.resolve("./fixtures/jobs.js"), "jobs"]]);
  pool.submit(modules.jobs.echo()).catch(() => {});
  pool.submit(modules.jobs.echo(...args));
  const [waiting] = pool.shutdownNow();
  const text = toRequest(jobOf(waiting), moduleNames).data.args;
  assert.deepEqual(fromText(text, "the arguments"), args);
  assert.equal(text, dataOf("echo", ...args).args);
});

test("a stored job of version 1 still runs", async () => {
  const [value, second] = fromText(await process(stored.data), "the result");
  assertIsSample(value);
  assert.equal(second, "second");
});

test("a stored outcome of version 1 is still read", () => {
  assert.deepEqual(fromText(stored.returnvalue, "the result"), new Map([["answer", 42n]]));
  assert.equal(fromText(stored.progress, "the progress"), 0.5);
  const error = fromFailedReason(stored.failedReason, "raise");
  assert.deepEqual(error, sampleError());
  assert.deepEqual([error.stack, error.cause], ["at sample", 7n]);
});

test("a stored cancellation of version 1 keeps a job from running", async () => {
  await assertRefused(stored.cancelled, /cancelled by its caller/);
});

test("a worker refuses a version that it does not know", async () => {
  await assertRefused({ ...stored.data, version: 2 }, /version is 2, and this worker knows only 1/);
  await assertRefused({ ...stored.data, version: "1" }, /version is "1"/);
  for (const data of [null, "text", {}]) await assertRefused(data, /no format version/);
});

test("only the exports of the named modules run", async () => {
  for (const module of ["node:path", "__proto__", "constructor", ""]) {
    await assertRefused({ ...dataOf("join"), module }, /has no module named/);
  }
  await assertRefused({ version: 1, name: "f", source: "() => 1" }, /data is damaged/);
  for (const name of ["constructor", "__proto__", "then", "notAFunction"]) {
    await assert.rejects(process(dataOf(name)), /exports no function of that name/);
  }
});

test("a change to any character of the arguments is noticed", async () => {
  const data = dataOf("echo", 123456, "text");
  for (let at = 0; at < data.args.length; at++) {
    const other = data.args[at] === "A" ? "B" : "A";
    const args = data.args.slice(0, at) + other + data.args.slice(at + 1);
    await assertRefused({ ...data, args }, /arguments of "echo": the stored bytes are damaged/);
  }
  await assertRefused({ ...data, args: toText(1, "", "") }, /must be an array/);
  await assertRefused({ ...data, timeout: "soon" }, /data is damaged/);
});

poolTest("an error keeps a class that only the caller has registered", async (own) => {
  const executor = own(Executors.newSingleThreadExecutor());
  const failure = await process(dataOf("exceedQuota"), executor).catch((failure) => failure);
  class RemoteQuotaError extends RangeError {}
  registerErrorClass(RemoteQuotaError);
  assert(fromFailedReason(failure.message, "exceedQuota") instanceof RemoteQuotaError);
});

test("bullmqProcessor refuses wrong options", () => {
  const executor = Executors.newDirectExecutor();
  assert.throws(() => bullmqProcessor({ modules }), /undefined as executor/);
  assert.throws(() => bullmqProcessor({ executor, modules: {} }), /as modules/);
  assert.throws(() => bullmqProcessor({ executor, modules, concurrency: 2 }), /"concurrency"/);
});
