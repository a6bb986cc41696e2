import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { fileURLToPath } from "node:url";
import {
  callable,
  callback,
  CancellationError,
  Executors,
  FutureTask,
  registerErrorClass,
  RejectedExecutionError,
  taskModule,
  ThreadPoolExecutor,
  TimeoutError,
} from "@threadpool/executor";
import { BullMQExecutor } from "@threadpool/executor/bullmq";
import { newLatch, open, until } from "../support/latch.js";
import { run } from "../support/process.js";
import { Span } from "./fixtures/jobs.js";
import { holds, jobCount, jobs, modules, RUN_WITH_NETWORK, serverTest } from "./rig.js";

serverTest("a worker on each runtime understands a caller on this one", async (rig) => {
  const { remote } = await rig.caller();
  // Within one process, these would cross in forms that only that runtime can read.
  const paths = Array.from({ length: 300 }, (_, index) => `src/módulo/${index}.ts`);
  const sizes = Object.fromEntries(paths.map((path) => [path, path.length]));
  const call = jobs.echo(paths, sizes, "x".repeat(100_000), Buffer.alloc(100_000, 7));
  for (const runtime of ["node", "deno", "bun"]) {
    const { kill } = await rig.workerProcess({}, runtime);
    assert.deepEqual(await remote.submit(call), call.args, runtime);
    await kill();
  }
});

serverTest("values and errors arrive as they do from a local pool", async (rig) => {
  class RemoteQuotaError extends RangeError {}
  registerErrorClass(RemoteQuotaError);
  const { remote } = await rig.caller();
  const { executor } = await rig.worker();
  const cycle = { when: new Date(5), big: 2n ** 70n, bytes: Buffer.alloc(300_000, 7) };
  cycle.self = cycle;
  const call = jobs.echo(cycle, undefined, NaN, -0, new Set(["\ud800"]), "é".repeat(300_000));
  assert.deepEqual(await remote.submit(call), call.args);

  const local = await executor.submit(jobs.exceedQuota()).catch((error) => error);
  const error = await remote.submit(jobs.exceedQuota()).catch((error) => error);
  assert(error instanceof RemoteQuotaError);
  assert.deepEqual([error.message, error.limit, error.cause], ["Over quota", 3, local.cause]);
  assert.match(error.stack, /exceedQuota.*jobs\.js/);
  // BullMQ would take the last two for orders, and never finish their jobs.
  const named = Object.assign(new Error("Late"), { name: "DelayedError" });
  for (const thrown of [undefined, { code: 7 }, named, new Error("bullmq:rateLimitExceeded")]) {
    const [{ reason }] = await Promise.allSettled([remote.submit(jobs.raise(thrown))]);
    assert.deepEqual(reason, thrown);
  }
  await assert.rejects(remote.submit(jobs.share()), /result of "share" at \.memory.*SharedArray/);
});

serverTest(
  "a registered class crosses to another process, and a callback or a key is refused",
  async (rig) => {
    const { remote } = await rig.caller();
    const { kill } = await rig.workerProcess({}, "bun");
    assert.deepEqual(await remote.submit(jobs.stretch(new Span(1, 3))), new Span(1, 5));
    await kill();
    assert.throws(
      () => remote.submit(jobs.echo(callback(String))),
      /a callback, which cannot leave this process/,
    );
    assert.throws(() => remote.submit(jobs.echo(), { key: 1 }), /Executors\.newKeyedThreadPool/);
  },
);

serverTest("invokeAll, invokeAny, map, enqueue and execute work as on a pool", async (rig) => {
  const reported = [];
  const { remote, queue } = await rig.caller({
    uncaughtExceptionHandler: (error, { task }) => reported.push([task.name, error]),
  });
  await rig.worker();
  const futures = await remote.invokeAll([jobs.square(2), jobs.square(3)]);
  assert.deepEqual(futures.map((future) => future.resultNow()), [4, 9]);
  const never = jobs.hold(rig.gate().path);
  assert.equal(await remote.invokeAny([never, jobs.raise(1), jobs.square(4)]), 16);
  const items = Array.from({ length: 200 }, (_, index) => index);
  assert.deepEqual(await Array.fromAsync(remote.map(items, jobs.square)), items.map((n) => n * n));
  assert.equal(await (await remote.enqueue(jobs.square(5), { delay: 1 })).future, 25);
  remote.execute(jobs.raise("now"));
  remote.execute(jobs.raise("later"), { delay: 1 });
  await remote.close();
  assert.deepEqual(reported.sort(), [["raise", "later"], ["raise", "now"]]);
  assert.equal(await jobCount(queue), 0);
});

serverTest("what cannot leave the process is refused at submit, by name", async (rig) => {
  const { remote, queue } = await rig.caller();
  const { port1 } = new MessageChannel();
  const buffer = new ArrayBuffer(8);
  const stranger = taskModule("node:path");
  const refusals = [
    [/"echo" at \.a.*SharedArrayBuffer/, jobs.echo({ a: new SharedArrayBuffer(8) })],
    [/argument 2.*Int32Array of a SharedArrayBuffer/, jobs.echo(1, newLatch()), { timeout: 9 }],
    [/MessagePort/, jobs.echo(port1)],
    [/ArrayBuffer is listed in transfer/, jobs.echo(buffer), { transfer: [buffer] }],
    [/sent as source/, () => 1],
    [/sent as source/, callable((n) => n, 1)],
    [/node:path, is not in modules/, stranger.join("a")],
    [/1\.5 as priority/, jobs.square(1), { priority: 1.5 }],
    [/1048576 as priority/, jobs.square(1), { priority: 2 ** 20 }],
    [/-1 as delay/, jobs.square(1), { delay: -1 }],
    [/option "dealy".*delay/, jobs.square(1), { dealy: 1 }],
  ];
  for (const [message, task, options] of refusals) {
    assert.throws(() => remote.submit(task, options), message);
  }
  assert.throws(() => remote.stream(jobs.square(1)), /Cannot stream "square"/);
  port1.close();
  assert.equal(buffer.byteLength, 8);
  await remote.close();
  assert.equal(await jobCount(queue), 0);
});

serverTest("wrong options are refused", async (rig) => {
  const { queue, events } = await rig.caller();
  const other = await rig.caller({
    queueOptions: { prefix: "other" },
    eventsOptions: { prefix: "other" },
  });
  const refusals = [
    [/as queue/, { queue: events }],
    [/as events/, { events: queue }],
    [/events of "other:jobs" with queue "bull:jobs"/, { events: other.events }],
    [/as modules:/, { modules: jobs }],
    [/as modules\.jobs/, { modules: { jobs: { square() {} } } }],
    [/0 as retention/, { retention: 0 }],
  ];
  for (const [message, options] of refusals) {
    assert.throws(() => new BullMQExecutor({ queue, events, modules, ...options }), message);
  }
});

serverTest("higher priorities run first, and equal ones in order", async (rig) => {
  const { remote, queue } = await rig.caller();
  const gate = rig.gate();
  const most = 2 ** 20 - 1;
  const priorities = { a: -most, b: undefined, c: 5, d: 0, e: most, f: 5, g: -1, h: -most };
  const futures = Object.entries(priorities)
    .map(([name, priority]) => remote.submit(jobs.note(gate.path, name), { priority }));
  await holds(queue, futures.length);
  await rig.worker({ concurrency: 1 });
  await Promise.all(futures);
  assert.equal(gate.lines().join(""), "ecfbdgah");
});

serverTest("a delayed task waits in BullMQ, and never starts early", async (rig) => {
  const { remote, queue } = await rig.caller();
  await rig.worker();
  const distant = remote.submit(jobs.square(1), { delay: 3_600_000, queueTimeout: 0 });
  await holds(queue, 1, "delayed");
  const start = Date.now();
  assert.equal(await remote.submit(jobs.square(2), { delay: 300 }), 4);
  assert(Date.now() - start >= 299);
  assert(distant.cancel());
  await holds(queue, 0);
});

serverTest("progress arrives in order, before the result", async (rig) => {
  const { remote } = await rig.caller();
  await rig.worker();
  const values = Array.from({ length: 50 }, (_, index) => new Map([[index, BigInt(index)]]));
  const seen = [];
  await remote.submit(jobs.report(values), { onProgress: (value) => seen.push(value) });
  assert.deepEqual(seen, values);
});

serverTest("timeout counts only running time, and queueTimeout only waiting", async (rig) => {
  const { remote, queue } = await rig.caller();
  const gate = rig.gate();
  const timed = remote.submit(jobs.hold(gate.path), { timeout: 100 });
  const expired = remote.submit(jobs.note(gate.path, "expired"), { queueTimeout: 300 });
  await assert.rejects(expired, { name: "TimeoutError", phase: "queue" });
  assert.equal(timed.isDone, false);
  await holds(queue, 1);
  await rig.worker();
  await assert.rejects(timed, (error) => error instanceof TimeoutError && error.phase === "run");
  await holds(queue, 0);
  assert(!gate.lines().includes("expired") && !gate.lines().includes("passed"));

  const slow = rig.gate();
  const taken = remote.submit(jobs.hold(slow.path, 1), { queueTimeout: 2000 });
  await assert.rejects(taken.get(2100), { phase: "get" });
  slow.open();
  assert.equal(await taken, 1);
});

serverTest("a task that is cancelled while it waits never starts", async (rig) => {
  const { remote, queue } = await rig.caller();
  const gate = rig.gate();
  const controller = new AbortController();
  const unsent = remote.submit(jobs.note(gate.path, "unsent"));
  const sending = remote.submit(jobs.note(gate.path, "sending"));
  const stored = remote.submit(jobs.note(gate.path, "stored"));
  const aborted = remote.submit(jobs.note(gate.path, "aborted"), { signal: controller.signal });
  const kept = remote.submit(jobs.note(gate.path, "kept"));
  const addBulk = queue.addBulk.bind(queue);
  queue.addBulk = (batch) => (sending.cancel(), addBulk(batch));
  assert(unsent.cancel());
  await holds(queue, 3);
  assert(stored.cancel());
  controller.abort();
  await holds(queue, 1);
  await rig.worker();
  await kept;
  assert.deepEqual(gate.lines(), ["kept"]);
  for (const future of [unsent, sending, stored, aborted]) {
    await assert.rejects(future, CancellationError);
  }
  assert.deepEqual(stored.callable.args, [gate.path, "stored"]);
});

serverTest("cancel(true) interrupts a running task, and cancel() lets it end", async (rig) => {
  const { remote, queue } = await rig.caller({
    queueOptions: { defaultJobOptions: { attempts: 3 } },
  });
  await rig.workerProcess({ concurrency: 2 });
  const [first, second] = [rig.gate(), rig.gate()];
  const interrupted = remote.submit(jobs.hold(first.path));
  const dropped = remote.submit(jobs.hold(second.path));
  await Promise.all([first.shows("started"), second.shows("started")]);
  assert(interrupted.cancel(true) && dropped.cancel());
  await assert.rejects(interrupted, CancellationError);
  await first.shows("interrupted");
  await holds(queue, 0);
  second.open();
  await second.shows("passed");
  assert.equal(await remote.submit(jobs.square(3)), 9);
  assert.deepEqual(first.lines(), ["started", "interrupted"]);
  assert.deepEqual(second.lines(), ["started", "passed"]);
});

serverTest("Worker.cancelJob interrupts the task and fails its Future", async (rig) => {
  const { remote } = await rig.caller();
  const { worker } = await rig.worker();
  const gate = rig.gate();
  const future = remote.submit(jobs.hold(gate.path));
  await gate.shows("started");
  worker.cancelAllJobs();
  await assert.rejects(future, CancellationError);
  await gate.shows("interrupted");
});

serverTest("close waits for tasks, then leaves the queue open and unwatched", async (rig) => {
  const { remote, queue, events } = await rig.caller();
  await rig.worker();
  const gate = rig.gate();
  const future = remote.submit(jobs.hold(gate.path, "done"));
  const closed = remote.close();
  assert.throws(() => remote.submit(jobs.square(1)), RejectedExecutionError);
  await gate.shows("started");
  assert.equal(remote.state, "SHUTDOWN");
  gate.open();
  await closed;
  assert.equal(future.resultNow(), "done");
  assert.equal(await jobCount(queue), 0);
  assert.deepEqual(events.eventNames(), ["error"]);
});

serverTest("shutdownNow returns the waiting tasks and interrupts the running", async (rig) => {
  const { remote, queue } = await rig.caller();
  await rig.worker({ concurrency: 1 });
  const gate = rig.gate();
  // Events come in order, so this result tells that the caller has heard the first task start.
  const running = remote.submit(jobs.hold(gate.path));
  await gate.shows("started");
  const second = await rig.worker();
  await remote.submit(jobs.square(1));
  await second.worker.close();
  const waiting = remote.submit(jobs.square(7));
  await holds(queue, 2);
  assert.deepEqual(remote.shutdownNow().map((future) => future.callable.args), [[7]]);
  assert(running.isCancelled && waiting.isCancelled);
  await gate.shows("interrupted");
  assert(await remote.awaitTermination());
  await holds(queue, 0);
});

serverTest("a full pool makes jobs wait", async (rig) => {
  const { remote, queue } = await rig.caller();
  const executor = new ThreadPoolExecutor({ maximumPoolSize: 1, queueCapacity: 1 });
  await rig.worker({ executor, concurrency: 6 });
  const gate = rig.gate();
  const futures = [0, 1, 2, 3, 4, 5].map((n) => remote.submit(jobs.hold(gate.path, n)));
  await holds(queue, 6, "active");
  await until(() => executor.queue.size === 1);
  gate.open();
  assert.deepEqual(await Promise.all(futures), [0, 1, 2, 3, 4, 5]);
});

serverTest("a worker whose pool shuts down gives its jobs back", async (rig) => {
  const { remote, queue } = await rig.caller();
  const executor = Executors.newSingleThreadExecutor();
  const { worker } = await rig.worker({ executor });
  const gate = rig.gate();
  const futures = [0, 1, 2].map((n) => remote.submit(jobs.hold(gate.path, n)));
  await gate.shows("started");
  await until(() => executor.queue.size === 1);
  executor.shutdownNow();
  await holds(queue, 3, "delayed");
  await worker.close();
  gate.open();
  await rig.worker();
  assert.deepEqual(await Promise.all(futures), [0, 1, 2]);
});

serverTest("a local pool can hand its overflow to BullMQ", async (rig) => {
  const { remote } = await rig.caller();
  await rig.worker();
  const pool = new ThreadPoolExecutor({
    maximumPoolSize: 1,
    queueCapacity: 1,
    context: () => "local",
    rejectedExecutionHandler: (task) => remote.execute(task),
  });
  const latch = newLatch();
  const latched = taskModule(new URL("../support/latch.js", import.meta.url));
  try {
    pool.execute(latched.pass(latch));
    pool.execute(latched.pass(latch));
    const large = new Uint8Array(300_000).fill(1);
    assert.deepEqual(await pool.submit(jobs.echo(large, 2)), [large, 2]);
    assert.equal(await remote.submit(new FutureTask(jobs.square(6))), 36);
  } finally {
    open(latch);
    await pool.close();
  }
});

serverTest("BullMQ's attempts retry a task, and the Future sees only the last", async (rig) => {
  const { remote } = await rig.caller({ queueOptions: { defaultJobOptions: { attempts: 2 } } });
  const { worker } = await rig.worker();
  let failures = 0;
  worker.on("failed", () => failures++);
  assert.equal(await remote.submit(jobs.failUntilOpen(rig.gate().path)), "passed");
  await assert.rejects(remote.submit(jobs.raise(new URIError("Always"))), URIError);
  const final = Object.assign(new Error("Never"), { name: "UnrecoverableError" });
  await assert.rejects(remote.submit(jobs.raise(final)), final);
  await worker.close();
  assert.equal(failures, 1 + 2 + 1);
});

serverTest("a job that cannot be run or added fails alone", async (rig) => {
  const stranger = taskModule("node:path");
  const { remote, queue } = await rig.caller({
    modules: { jobs, stranger },
    queueOptions: { defaultJobOptions: { sizeLimit: 1000 } },
  });
  const damages = [
    [/format version is 2.*only 1/, (data) => ({ ...data, version: 2 })],
    [/no format version/, () => ({ to: "someone" })],
    [/bytes are damaged/, (data) => ({ ...data, args: data.args.slice(4) })],
  ];
  const damaged = damages.map(() => remote.submit(jobs.square(1)));
  await holds(queue, damages.length);
  for (const [index, job] of (await queue.getJobs("prioritized", 0, -1, true)).entries()) {
    await job.updateData(damages[index][1](job.data));
  }
  const before = remote.submit(jobs.square(2));
  const large = remote.submit(jobs.echo("x".repeat(1000)));
  const unknown = remote.submit(stranger.join("a"));
  const missing = remote.submit(jobs.notAFunction());
  const after = remote.submit(jobs.square(3));
  await rig.worker();
  for (const [index, [message]] of damages.entries()) await assert.rejects(damaged[index], message);
  await assert.rejects(large, { name: "RejectedExecutionError", message: /exceeds the limit/ });
  await assert.rejects(unknown, /no module named "stranger"/);
  await assert.rejects(missing, /exports no function of that name/);
  assert.deepEqual(await Promise.all([before, after]), [4, 9]);
});

serverTest("the example runs", async (rig) => {
  const example = fileURLToPath(new URL("../../examples/bullmq/main.ts", import.meta.url));
  const env = { REDIS_URL: rig.connection.url };
  const { stdout } = await run([...RUN_WITH_NETWORK, example], { env });
  assert.match(stdout, /fib\(30\) = 832040\n[^]*78498 primes/);
});
