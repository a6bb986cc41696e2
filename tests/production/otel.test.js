import assert from "node:assert/strict";
import { context, SpanStatusCode } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import {
  AggregationTemporality,
  InMemoryMetricExporter,
  MeterProvider,
  PeriodicExportingMetricReader,
} from "@opentelemetry/sdk-metrics";
import {
  InMemorySpanExporter,
  SimpleSpanProcessor,
  TracerProvider,
} from "@opentelemetry/sdk-trace";
import {
  callable,
  callback,
  CallerRunsPolicy,
  Executors,
  RejectedExecutionError,
} from "../../mod.ts";
import { instrument } from "../../src/integrations/otel.ts";
import { arrived, newLatch, open, until } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { runScript } from "../support/process.js";
import { runtime, test } from "../support/test.js";
import { collect, jobs, range } from "./support.js";

const OUTCOME = "threadpool.task.outcome";
const POOL = "threadpool.name";
const TASK = "threadpool.task.name";

/** A `poolTest` whose body also gets the real SDK, with exporters that keep all in memory. */
function sdkTest(name, body) {
  poolTest(name, async (own) => {
    const spans = new InMemorySpanExporter();
    const traces = new TracerProvider({
      spanProcessors: [new SimpleSpanProcessor({ exporter: spans })],
    });
    const exporter = new InMemoryMetricExporter(AggregationTemporality.CUMULATIVE);
    const meters = new MeterProvider({
      readers: [new PeriodicExportingMetricReader({ exporter })],
    });
    context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
    try {
      await body(own, {
        meter: meters.getMeter("test"),
        tracer: traces.getTracer("test"),
        spans: (name) => spans.getFinishedSpans().filter((span) => !name || span.name === name),
        async points(name) {
          exporter.reset();
          await meters.forceFlush();
          const metrics = exporter.getMetrics().at(-1)?.scopeMetrics[0].metrics;
          return metrics?.find(({ descriptor }) => descriptor.name === name)?.dataPoints ?? [];
        },
      });
    } finally {
      context.disable();
      await Promise.all([meters.shutdown(), traces.shutdown()]);
    }
  });
}

const valuesBy = (key, points) =>
  Object.fromEntries(points.map(({ attributes, value }) => [attributes[key], value]));

sdkTest("gauges, counts and times follow the pool", async (own, { meter, points }) => {
  const pool = own(Executors.newFixedThreadPool(1, { name: "images", queueCapacity: 2 }));
  await pool.submit(jobs.echo("before it is instrumented"));
  instrument(pool, { meter });
  const gauges = async () =>
    [
      ...await points("threadpool.threads"),
      ...await points("threadpool.tasks.active"),
      ...await points("threadpool.tasks.queued"),
    ].map(({ attributes, value }) => `${attributes["threadpool.name"]} ${value}`);
  const [latch, start] = [newLatch(), performance.now()];
  const futures = [jobs.pass(latch), jobs.fail("no"), jobs.echo()].map((task) => pool.submit(task));
  assert.throws(() => pool.submit(jobs.echo()), RejectedExecutionError);
  await arrived(latch);
  const heldAt = performance.now();
  assert.deepEqual(await gauges(), ["images 1", "images 1", "images 2"]);
  await until(() => performance.now() > heldAt + 30);
  futures[2].cancel();
  open(latch);
  await Promise.allSettled(futures);
  await pool.close();

  assert.deepEqual(await gauges(), ["images 0", "images 0", "images 0"]);
  assert.deepEqual(
    valuesBy(OUTCOME, await points("threadpool.tasks.ended")),
    { succeeded: 1, failed: 1, cancelled: 1, rejected: 1 },
  );
  const ran = valuesBy(TASK, await points("threadpool.task.run.duration"));
  const waited = valuesBy(TASK, await points("threadpool.task.wait.duration"));
  assert.deepEqual([Object.keys(ran), Object.keys(waited)], [["pass", "fail"], ["pass", "fail"]]);
  for (const { count, sum, buckets } of [ran.pass, waited.fail]) {
    assert.equal(count, 1);
    assert.ok(sum >= 0.025 && sum <= (performance.now() - start) / 1000, `${sum} s`);
    assert.equal(buckets.boundaries[0], 1e-5);
  }
  assert.equal(futures[0].runTime, undefined);
});

sdkTest(
  "a keyed pool reports as one, and callbacks and broadcasts are under their submitter's span",
  async (own, { meter, tracer, spans, points }) => {
    const pools = [
      Executors.newKeyedThreadPool(2, { name: "keyed" }),
      Executors.newFixedThreadPool(2),
    ];
    for (const pool of pools) instrument(own(pool), { meter, tracer });
    const lookUp = callback(() => tracer.startSpan("lookUp").end());
    const id = await tracer.startActiveSpan("request", async (span) => {
      await pools[0].submit(callable((fn) => fn(), lookUp), { key: 1 });
      for (const pool of pools) await pool.broadcast(jobs.echo(1));
      return span.spanContext().spanId;
    });
    const children = spans().filter((span) => span.parentSpanContext?.spanId === id);
    assert.deepEqual(children.map(({ name }) => name), [
      "lookUp",
      "anonymous",
      ...range(4).fill("echo"),
    ]);
    assert.equal(valuesBy(POOL, await points("threadpool.threads")).keyed, 2);
  },
);

sdkTest("each task's span is under its submitter's", async (own, { tracer, spans }) => {
  const pool = own(Executors.newFixedThreadPool(1, { queueCapacity: 1 }));
  instrument(pool, { tracer });
  const request = (name, toTask) =>
    tracer.startActiveSpan(name, async (span) => {
      await (await pool.enqueue(toTask(0))).future;
      await collect(pool.map(range(30), toTask));
      span.end();
      return span.spanContext().spanId;
    });
  const [a, b] = await Promise.all([request("a", jobs.echo), request("b", jobs.double)]);
  const stream = tracer.startActiveSpan("c", (span) => (span.end(), pool.stream(jobs.count(3))));
  await collect(stream);
  await pool.submit(jobs.threadName());
  const parents = (name) => spans(name).map((span) => span.parentSpanContext?.spanId);
  assert.deepEqual(parents("echo"), range(31).map(() => a));
  assert.deepEqual(parents("double"), range(31).map(() => b));
  assert.deepEqual(parents("count"), [spans("c")[0].spanContext().spanId]);
  assert.deepEqual(parents("threadName"), [undefined]);
});

sdkTest("a span says how its task ended", async (own, { tracer, spans }) => {
  const pool = own(Executors.newFixedThreadPool(1, { name: "p", queueCapacity: 3 }));
  instrument(pool, { tracer });
  const latch = newLatch();
  const futures = [
    pool.submit(jobs.pass(latch)),
    pool.submit(jobs.fail("bad input")),
    pool.submit(jobs.awaitInterrupt(newLatch()), { timeout: 5 }),
    pool.submit(jobs.double(1)),
  ];
  assert.throws(() => pool.submit(jobs.echo()), RejectedExecutionError);
  futures[3].cancel();
  open(latch);
  await Promise.allSettled(futures);
  const { ERROR, UNSET } = SpanStatusCode;
  assert.deepEqual(
    spans().map(({ name, attributes, status, events }) => [
      name,
      attributes[OUTCOME],
      status.code,
      events[0]?.attributes["exception.type"],
    ]),
    [
      ["echo", "rejected", ERROR, "RejectedExecutionError"],
      ["double", "cancelled", UNSET, undefined],
      ["pass", "succeeded", UNSET, undefined],
      ["fail", "failed", ERROR, "RangeError"],
      ["awaitInterrupt", "failed", ERROR, "TimeoutError"],
    ],
  );
  const [{ status, attributes, events }] = spans("fail");
  assert.equal(status.message, "bad input");
  assert.deepEqual([attributes["thread.name"], attributes["error.type"]], [
    "p-thread-1",
    "RangeError",
  ]);
  assert.match(events[0].attributes["exception.stacktrace"], /jobs\.js/);
});

sdkTest("the span of a task that its caller ran covers the run", (own, { tracer, spans }) => {
  const options = { queueCapacity: 1, rejectedExecutionHandler: new CallerRunsPolicy() };
  const pool = own(Executors.newFixedThreadPool(1, options));
  instrument(pool, { tracer });
  range(2).forEach(() => pool.submit(jobs.awaitInterrupt(newLatch())).catch(() => {}));
  pool.submit(function busy() {
    for (const start = performance.now(); performance.now() < start + 20;);
  });
  const [{ duration: [seconds, nanoseconds], startTime }] = spans("busy");
  assert.ok(seconds * 1e3 + nanoseconds / 1e6 >= 19.9);
  assert.ok(Math.abs(startTime[0] - Date.now() / 1000) < 60);
});

sdkTest(
  "each run of a periodic task is reported",
  async (own, { meter, tracer, spans, points }) => {
    const pool = own(Executors.newScheduledThreadPool(1, { uncaughtExceptionHandler() {} }));
    instrument(pool, { meter, tracer });
    const series = tracer.startActiveSpan("parent", (span) => {
      span.end();
      return pool.scheduleWithFixedDelay(jobs.failAtFirst(newLatch(), 1), 0, 1, {
        continueOnError: true,
      });
    });
    await until(() => spans("failAtFirst").length >= 3);
    series.cancel();
    await assert.rejects(pool.scheduleAtFixedRate(jobs.fail("once"), 0, 1), RangeError);
    const runs = spans("failAtFirst");
    const outcomes = runs.slice(0, 3).map(({ attributes }) => attributes[OUTCOME]);
    assert.deepEqual(outcomes, ["failed", "succeeded", "succeeded"]);
    assert.equal(runs[2].parentSpanContext.spanId, spans("parent")[0].spanContext().spanId);
    assert.equal(spans("fail").length, 1);
    const waited = valuesBy(TASK, await points("threadpool.task.wait.duration"));
    assert.equal(waited.failAtFirst.count, runs.length);
  },
);

sdkTest(
  "task names without end make a bounded number of series",
  async (own, { meter, points }) => {
    const pool = own(Executors.newFixedThreadPool(1));
    instrument(pool, { meter });
    const named = (n) => Object.defineProperty(() => {}, "name", { value: `task${n}` });
    await collect(pool.map(range(150), named));
    const ran = valuesBy(TASK, await points("threadpool.task.run.duration"));
    assert.deepEqual([Object.keys(ran).length, ran._OTHER.count], [101, 50]);
  },
);

sdkTest("undoing stops the reports, but ends the spans that are open", async (own, sdk) => {
  const { meter, tracer, spans, points } = sdk;
  const [pool, other] = ["a", "b"].map((name) => own(Executors.newFixedThreadPool(1, { name })));
  const undo = instrument(pool, { meter, tracer });
  instrument(other, { meter });
  const future = pool.submit(jobs.echo());
  undo();
  undo();
  await Promise.all([future, pool.submit(jobs.double(1)), other.submit(jobs.double(1))]);
  assert.deepEqual(spans().map(({ name }) => name), ["echo"]);
  assert.deepEqual(valuesBy(POOL, await points("threadpool.tasks.ended")), { b: 1 });
  assert.deepEqual(valuesBy(POOL, await points("threadpool.threads")), { a: 0, b: 1 });
});

for (const end of ["undone", "closed", "closed and undone"]) {
  sdkTest(`the gauges of a pool that is ${end} read 0`, async (own, { meter, points }) => {
    const pool = own(Executors.newFixedThreadPool(1, { name: "p" }));
    const undo = instrument(pool, { meter });
    const gauges = async () =>
      [
        ...await points("threadpool.threads"),
        ...await points("threadpool.tasks.active"),
        ...await points("threadpool.tasks.queued"),
      ].map(({ value }) => value);
    const latch = newLatch();
    range(3).forEach(() => pool.submit(jobs.pass(latch)));
    assert.deepEqual(await gauges(), [1, 1, 2]);
    open(latch);
    if (end.includes("closed")) await pool.close();
    if (end.includes("undone")) undo();
    assert.deepEqual(await gauges(), [0, 0, 0]);
  });
}

sdkTest("a gauge shows the sum of the live pools of one name", async (own, { meter, points }) => {
  const pools = [1, 2].map((size) => own(Executors.newFixedThreadPool(size, { name: "p" })));
  const threads = async () => valuesBy(POOL, await points("threadpool.threads")).p;
  await Promise.all(pools.map((pool) => pool.ready()));
  const undo = instrument(pools[0], { meter });
  instrument(pools[1], { meter });
  assert.equal(await threads(), 3);
  await pools[1].close();
  assert.equal(await threads(), 1);
  undo();
  assert.equal(await threads(), 0);
  instrument(pools[0], { meter });
  undo();
  assert.equal(await threads(), 1);
});

poolTest("a tracer that throws is reported, and costs no task", async (own) => {
  const reported = [];
  const uncaughtExceptionHandler = (error) => reported.push(error.message);
  const pool = own(Executors.newFixedThreadPool(1, { uncaughtExceptionHandler }));
  const onEnd = () => assert.fail("broken exporter");
  const provider = new TracerProvider({ spanProcessors: [{ onStart() {}, onEnd }] });
  instrument(pool, { tracer: provider.getTracer("test") });
  assert.deepEqual(await collect(pool.map(range(2), jobs.echo)), range(2));
  assert.deepEqual(reported, ["broken exporter", "broken exporter"]);
});

poolTest("instrument() refuses what is no pool, meter or tracer", (own) => {
  const pool = own(Executors.newFixedThreadPool(1));
  assert.throws(() => instrument(Executors.newDirectExecutor(), {}), /a ThreadPoolExecutor/);
  assert.throws(() => instrument(pool, { meter: new MeterProvider() }), /getMeter/);
  assert.throws(() => instrument(pool, { tracer: new TracerProvider() }), /getTracer/);
  assert.throws(() => instrument(pool, { metrics: {} }), /"metrics"/);
});

const fixture = (name) => new URL(`./fixtures/${name}.js`, import.meta.url);

test("a failure that only the tracer has seen is still reported", async () => {
  const flags = runtime === "deno" ? ["--allow-env"] : [];
  const { code, stderr } = await runScript(fixture("unread"), [], { flags });
  assert.equal(code, 1, stderr);
  assert.match(stderr, /Uncaught error of task.*nobody reads this/s);
});

test("a meter does not keep a terminated pool in memory", async () => {
  const flags = runtime === "deno" ? ["--allow-env", "--v8-flags=--expose-gc"] : ["--expose-gc"];
  const { stdout, stderr } = await runScript(fixture("collected"), [], { flags });
  assert.equal(stdout + stderr, "collected\n");
});
