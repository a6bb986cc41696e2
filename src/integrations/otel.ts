/**
 * Reports a pool to OpenTelemetry. The caller brings the meter and the tracer, so this module
 * depends on no package.
 *
 * @module
 */

import { AsyncResource } from "node:async_hooks";
import { engineOf } from "../service/abstract_executor_service.ts";
import type { PoolEngine } from "../pool/pool_engine.ts";
import type { PoolStats } from "../pool/pool_options.ts";
import { ThreadPoolExecutor } from "../service/thread_pool_executor.ts";
import { clockOrigin } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import { ACCEPTED, CANCELLED, FAILED, type Job, SUCCESS } from "../future/job.ts";
import { checkOptionNames, wrongType } from "../base/validate.ts";

/** The labels of a measurement or a span. */
export type Attributes = Record<string, string | number>;

/** What an instrument is made with. */
export interface InstrumentDescription {
  /** What it measures. */
  description: string;
  /** Its unit, in UCUM. */
  unit: string;
  /** The buckets that suit a histogram. */
  advice?: { explicitBucketBoundaries: number[] };
}

/** Reads a gauge when metrics are collected. */
export type GaugeCallback = (
  result: { observe(value: number, attributes: Attributes): void },
) => void;

/** The part of OpenTelemetry's `Meter` that is used. */
export interface MeterLike {
  /** Makes a counter. */
  createCounter(
    name: string,
    options: InstrumentDescription,
  ): { add(value: number, attributes: Attributes): void };
  /** Makes a histogram. */
  createHistogram(
    name: string,
    options: InstrumentDescription,
  ): { record(value: number, attributes: Attributes): void };
  /** Makes a gauge that is read on demand. */
  createObservableGauge(
    name: string,
    options: InstrumentDescription,
  ): { addCallback(callback: GaugeCallback): void };
}

/** The part of OpenTelemetry's `Span` that is used. */
export interface SpanLike {
  /** Adds labels. */
  setAttributes(attributes: Attributes): unknown;
  /** Says how the work ended. */
  setStatus(status: { code: number; message?: string }): unknown;
  /** Adds an exception event. */
  recordException(exception: Error | string): void;
  /** Ends the span, now or at that many milliseconds since the epoch. */
  end(endTime?: number): void;
}

/** The part of OpenTelemetry's `Tracer` that is used. */
export interface TracerLike {
  /** Starts a span under the active one. */
  startSpan(name: string, options: { attributes: Attributes; startTime?: number }): SpanLike;
}

/** Options of {@linkcode instrument}. */
export interface InstrumentOptions {
  /** Receives the pool's gauges, counts and histograms. */
  meter?: MeterLike;
  /** Receives a span for each task. */
  tracer?: TracerLike;
}

const POOL = "threadpool.name";
const TASK = "threadpool.task.name";
const OUTCOME = "threadpool.task.outcome";

const OUTCOMES = ["succeeded", "failed", "cancelled", "rejected"] as const;
type Outcome = typeof OUTCOMES[number];

const GAUGES: readonly [name: string, stat: keyof PoolStats, unit: string, description: string][] =
  [
    ["threadpool.threads", "poolSize", "{thread}", "Threads in the pool"],
    ["threadpool.tasks.active", "activeCount", "{task}", "Tasks that hold a thread"],
    ["threadpool.tasks.queued", "queued", "{task}", "Tasks in the queue"],
  ];

/** The SDK's own buckets suit milliseconds. These run from 10 µs to 500 s. */
const BUCKETS = [-5, -4, -3, -2, -1, 0, 1, 2].flatMap((power) =>
  [1, 2.5, 5].map((step) => Number(`${step}e${power}`))
);

/** Names can be made at run time, and each is a time series. Later ones share `OTHER_TASKS`. */
const MOST_TASK_NAMES = 100;
const OTHER_TASKS = "_OTHER";

/** `SpanStatusCode.ERROR`. Instrumentation leaves the status of a success unset. */
const STATUS_ERROR = 2;

/**
 * Reports a pool's gauges, counts, and waiting and running times to `meter`, and gives `tracer` a
 * span for each task, under the span that was active at its submit.
 *
 * @returns A function that stops the reporting, after which the pool adds 0 to the gauges. A pool
 * that has terminated needs no such call.
 * @throws {TypeError} If `pool` is no thread pool, or an option is wrong.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { metrics, trace } from "@opentelemetry/api";
 * import { Executors } from "@threadpool/executor";
 * import { instrument } from "@threadpool/executor/otel";
 *
 * const pool = Executors.newFixedThreadPool(2, { name: "images" });
 * instrument(pool, { meter: metrics.getMeter("app"), tracer: trace.getTracer("app") });
 * assert.equal(await pool.submit(() => 6 * 7), 42);
 * await pool.close();
 * ```
 */
export function instrument(pool: ThreadPoolExecutor, options: InstrumentOptions): () => void {
  if (!(pool instanceof ThreadPoolExecutor)) {
    throw wrongType("the pool of instrument()", pool, "a ThreadPoolExecutor");
  }
  checkOptionNames(options, ["meter", "tracer"], "instrument()");
  const { meter, tracer } = options;
  if (meter !== undefined && typeof meter?.createHistogram !== "function") {
    throw wrongType("meter", meter, 'a Meter, such as metrics.getMeter("app")');
  }
  if (tracer !== undefined && typeof tracer?.startSpan !== "function") {
    throw wrongType("tracer", tracer, 'a Tracer, such as trace.getTracer("app")');
  }
  if (meter === undefined && tracer === undefined) return () => {};

  const engine = engineOf(pool) as PoolEngine;
  const { observe, stop } = new Telemetry(pool, meter, tracer);
  const unwatch = meter && Gauges.of(meter).watch(pool);
  engine.observers = [...engine.observers, observe];
  return () => {
    engine.observers = engine.observers.filter((observer) => observer !== observe);
    stop();
    unwatch?.();
  };
}

/** The pools that a gauge reads, by name. The meter holds the gauge, so they are held weakly. */
type PoolsByName = Map<string, Set<WeakRef<ThreadPoolExecutor>>>;

/** The gauges of one meter. Pools of one name make one series, so it shows their sum. */
class Gauges {
  /** Only a meter's callbacks hold its gauges, so pools do not pile up in a meter that is a no-op. */
  static readonly #byMeter = new WeakMap<MeterLike, WeakRef<Gauges>>();
  readonly #watched: PoolsByName[] = GAUGES.map(() => new Map());

  static of(meter: MeterLike): Gauges {
    const gauges = Gauges.#byMeter.get(meter)?.deref() ?? new Gauges(meter);
    Gauges.#byMeter.set(meter, new WeakRef(gauges));
    return gauges;
  }

  constructor(meter: MeterLike) {
    GAUGES.forEach(([name, stat, unit, description], index) => {
      meter.createObservableGauge(name, { unit, description })
        .addCallback((result) => readGauge(this.#watched[index], stat, result));
    });
  }

  /** Adds `pool` to each gauge, and returns a function that takes it out. */
  watch(pool: ThreadPoolExecutor): () => void {
    const weakPool = new WeakRef(pool);
    const sets = this.#watched.map((byName) => {
      const pools = byName.get(pool.name) ?? new Set();
      byName.set(pool.name, pools);
      return pools.add(weakPool);
    });
    return () => sets.forEach((pools) => pools.delete(weakPool));
  }
}

/** The SDK repeats a series' last value for ever, so a name whose pools have gone ends with a 0. */
function readGauge(
  byName: PoolsByName,
  stat: keyof PoolStats,
  result: Parameters<GaugeCallback>[0],
): void {
  for (const [name, weakPools] of byName) {
    const live = new Set<ThreadPoolExecutor>();
    for (const weakPool of weakPools) {
      const pool = weakPool.deref();
      if (pool === undefined || pool.isTerminated) weakPools.delete(weakPool);
      else live.add(pool);
    }
    result.observe([...live].reduce((sum, pool) => sum + pool.stats()[stat], 0), { [POOL]: name });
    if (live.size === 0) byName.delete(name);
  }
}

/** Follows each job of one pool to its end. */
class Telemetry {
  readonly #pool: ThreadPoolExecutor;
  readonly #metrics: TaskMetrics | undefined;
  readonly #tracer: TracerLike | undefined;
  #isStopped = false;

  constructor(
    pool: ThreadPoolExecutor,
    meter: MeterLike | undefined,
    tracer: TracerLike | undefined,
  ) {
    this.#pool = pool;
    this.#metrics = meter && new TaskMetrics(pool, meter);
    this.#tracer = tracer;
  }

  readonly observe = (job: Job): void =>
    this.#guard(() => job.extras!.repeat === undefined ? this.#follow(job) : this.#followRuns(job));

  /** Spans that are open still end. */
  readonly stop = (): void => {
    if (!this.#isStopped) this.#metrics?.count();
    this.#isStopped = true;
  };

  #follow(job: Job): void {
    // A rejection handler may have run the task already.
    const origin = job.extras!.startedAt === undefined ? undefined : clockOrigin();
    const span = this.#startSpan(job, origin);
    job.watch({ jobSettled: () => this.#guard(() => this.#endAsSettled(job, span, origin)) });
  }

  /** A series may never end, so each of its runs is reported as a task. */
  #followRuns(job: Job): void {
    const extras = job.extras!;
    const repeat = extras.repeat!;
    const submitter = new AsyncResource("PeriodicTask");
    const report = (outcome: Outcome, error: unknown): void =>
      this.#guard(() => {
        if (this.#isStopped) return;
        const origin = clockOrigin();
        const span = submitter.runInAsyncScope(() => this.#startSpan(job, origin));
        this.#end(job, outcome, error, span, origin);
      });
    let isReported = false;
    extras.repeat = (succeeded, value) => {
      report(succeeded ? "succeeded" : "failed", value);
      isReported = true;
      const goesOn = repeat(succeeded, value);
      isReported = !goesOn;
      return goesOn;
    };
    job.watch({
      jobSettled: () => {
        const outcome = outcomeOf(job);
        const isBetweenRuns = outcome === "cancelled" && extras.startedAt === undefined;
        if (!isReported && !isBetweenRuns) report(outcome, errorOf(job, outcome));
        if (!this.#isStopped) this.#guard(() => this.#metrics?.count());
      },
    });
  }

  /** With `origin`, the wall time of the pool clock's zero, the span is dated back. */
  #startSpan(job: Job, origin: number | undefined): SpanLike | undefined {
    return this.#tracer?.startSpan(job.name, {
      attributes: { [POOL]: this.#pool.name, [TASK]: job.name },
      startTime: origin && origin + Math.min(job.extras!.dueAt!, job.clock.now()),
    });
  }

  #endAsSettled(job: Job, span: SpanLike | undefined, origin: number | undefined): void {
    const outcome = outcomeOf(job);
    this.#end(job, outcome, errorOf(job, outcome), span, origin);
  }

  #end(
    job: Job,
    outcome: Outcome,
    error: unknown,
    span: SpanLike | undefined,
    origin: number | undefined,
  ): void {
    const { dueAt, startedAt, endedAt } = job.extras!;
    const attributes: Attributes = { [OUTCOME]: outcome };
    if (job.threadName !== undefined) attributes["thread.name"] = job.threadName;
    if (startedAt !== undefined) {
      const waited = secondsBetween(dueAt!, startedAt);
      // A task that is cancelled or times out is still running when its Future settles.
      const ran = secondsBetween(startedAt, endedAt ?? job.clock.now());
      attributes["threadpool.task.wait.duration"] = waited;
      attributes["threadpool.task.run.duration"] = ran;
      if (!this.#isStopped) this.#metrics?.time(job.name, outcome, waited, ran);
    }
    if (!this.#isStopped) this.#metrics?.count();
    if (span === undefined) return;
    if (outcome === "failed" || outcome === "rejected") {
      attributes["error.type"] = error instanceof Error ? error.name : "_OTHER";
      span.recordException(error instanceof Error ? error : messageOf(error));
      span.setStatus({ code: STATUS_ERROR, message: messageOf(error) });
    }
    span.setAttributes(attributes);
    span.end(origin && origin + job.clock.now());
  }

  /** This runs in the middle of the pool's own work, which a faulty exporter must not break. */
  #guard(body: () => void): void {
    try {
      body();
    } catch (error) {
      engineOf(this.#pool).report(error, undefined);
    }
  }
}

/** A pool's counter and histograms. */
class TaskMetrics {
  readonly #pool: ThreadPoolExecutor;
  readonly #ended: ReturnType<MeterLike["createCounter"]>;
  readonly #waited: ReturnType<MeterLike["createHistogram"]>;
  readonly #ran: ReturnType<MeterLike["createHistogram"]>;
  readonly #taskNames = new Set<string>();
  #counted: PoolStats;

  constructor(pool: ThreadPoolExecutor, meter: MeterLike) {
    const advice = { explicitBucketBoundaries: BUCKETS };
    this.#pool = pool;
    this.#counted = pool.stats();
    this.#ended = meter.createCounter("threadpool.tasks.ended", {
      unit: "{task}",
      description: "Tasks that have ended or been refused",
    });
    this.#waited = meter.createHistogram("threadpool.task.wait.duration", {
      unit: "s",
      description: "How long tasks waited before they started",
      advice,
    });
    this.#ran = meter.createHistogram("threadpool.task.run.duration", {
      unit: "s",
      description: "How long tasks ran",
      advice,
    });
  }

  /** Adds what the pool's own counts have gained, so that the two always agree. */
  count(): void {
    const before = this.#counted;
    const now = this.#counted = this.#pool.stats();
    for (const outcome of OUTCOMES) {
      const gain = now[outcome] - before[outcome];
      if (gain > 0) this.#ended.add(gain, { [POOL]: this.#pool.name, [OUTCOME]: outcome });
    }
  }

  time(taskName: string, outcome: Outcome, waited: number, ran: number): void {
    if (this.#taskNames.size < MOST_TASK_NAMES) this.#taskNames.add(taskName);
    const task = this.#taskNames.has(taskName) ? taskName : OTHER_TASKS;
    this.#waited.record(waited, { [POOL]: this.#pool.name, [TASK]: task });
    this.#ran.record(ran, { [POOL]: this.#pool.name, [TASK]: task, [OUTCOME]: outcome });
  }
}

function outcomeOf(job: Job): Outcome {
  if (job.state === SUCCESS) return "succeeded";
  if (job.state === FAILED) return "failed";
  return job.extras!.refusals > 0 && (job.flags & ACCEPTED) === 0 ? "rejected" : "cancelled";
}

/** Looks at the error without reading it, so one that the program ignores is still reported. */
function errorOf(job: Job, outcome: Outcome): unknown {
  if (outcome === "succeeded" || outcome === "cancelled") return undefined;
  const error = job.error();
  // A refused task is cancelled, with what the rejection handler threw as the cause.
  return job.state === CANCELLED ? (error as Error).cause ?? error : error;
}

/** Two threads' clocks can differ by a little. */
function secondsBetween(from: number, to: number): number {
  return Math.max(0, to - from) / 1000;
}
