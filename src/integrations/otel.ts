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
import { KeyedThreadPool, lanesOf } from "../service/keyed_thread_pool.ts";
import { ThreadPoolExecutor } from "../service/thread_pool_executor.ts";
import { clockOrigin } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import { CANCELLED, type Job, SUCCESS } from "../future/job.ts";
import type { Timing } from "../future/timing.ts";
import type { EndedRun, Observer } from "../pool/hooks.ts";
import { isRefused } from "../pool/ledger.ts";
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
export function instrument(
  pool: ThreadPoolExecutor | KeyedThreadPool,
  options: InstrumentOptions,
): () => void {
  if (pool instanceof KeyedThreadPool) {
    // Its lanes have its name, so they add up.
    const stops = lanesOf(pool).map((lane) => instrument(lane, options));
    return () => stops.forEach((stop) => stop());
  }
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

  const { observers } = (engineOf(pool) as PoolEngine).core;
  const telemetry = new Telemetry(pool, meter, tracer);
  const unwatch = meter && Gauges.of(meter).watch(pool);
  observers.add(telemetry);
  return () => {
    observers.delete(telemetry);
    telemetry.stop();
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

/** Follows each job of one pool to its end. A series may never end, so each run is reported as a task. */
class Telemetry implements Observer {
  readonly #pool: ThreadPoolExecutor;
  readonly #metrics: TaskMetrics | undefined;
  readonly #tracer: TracerLike | undefined;
  /** The async context in which each periodic job was submitted. */
  readonly #submitters = new WeakMap<Job, AsyncResource>();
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

  submitted(job: Job): void {
    this.#guard(() =>
      job.options.series === undefined ? this.#follow(job) : this.#followSeries(job)
    );
  }

  repeated(job: Job, { succeeded, value, timing, threadName }: EndedRun): void {
    this.#reportRun(job, {
      outcome: succeeded ? "succeeded" : "failed",
      error: value,
      timing,
      threadName,
    });
  }

  /** Spans that are open still end. */
  stop(): void {
    if (!this.#isStopped) this.#metrics?.count();
    this.#isStopped = true;
  }

  #follow(job: Job): void {
    // A rejection handler may have run the task already.
    const origin = job.time().startedAt === undefined ? undefined : clockOrigin();
    const span = this.#startSpan(job, job.time(), origin);
    job.watch({ jobSettled: () => this.#guard(() => this.#end(job, endingOf(job), span, origin)) });
  }

  #followSeries(job: Job): void {
    this.#submitters.set(job, new AsyncResource("PeriodicTask"));
    job.watch({
      jobSettled: () => {
        const ending = endingOf(job);
        const isBetweenRuns = ending.outcome === "cancelled" &&
          ending.timing.startedAt === undefined;
        if (!isBetweenRuns) this.#reportRun(job, ending);
        if (!this.#isStopped) this.#guard(() => this.#metrics?.count());
      },
    });
  }

  #reportRun(job: Job, ending: Ending): void {
    const submitter = this.#submitters.get(job);
    if (this.#isStopped || submitter === undefined) return;
    this.#guard(() => {
      const origin = clockOrigin();
      const span = submitter.runInAsyncScope(() => this.#startSpan(job, ending.timing, origin));
      this.#end(job, ending, span, origin);
    });
  }

  /** With `origin`, the wall time of the pool clock's zero, the span is dated back. */
  #startSpan(job: Job, { dueAt, clock }: Timing, origin: number | undefined): SpanLike | undefined {
    return this.#tracer?.startSpan(job.name, {
      attributes: { [POOL]: this.#pool.name, [TASK]: job.name },
      startTime: origin && origin + Math.min(dueAt, clock.now()),
    });
  }

  #end(job: Job, ending: Ending, span: SpanLike | undefined, origin: number | undefined): void {
    const { outcome, error, threadName, timing: { dueAt, startedAt, endedAt, clock } } = ending;
    const attributes: Attributes = { [OUTCOME]: outcome };
    if (threadName !== undefined) attributes["thread.name"] = threadName;
    if (startedAt !== undefined) {
      const waited = secondsBetween(dueAt, startedAt);
      // A task that is cancelled or times out is still running when its Future settles.
      const ran = secondsBetween(startedAt, endedAt ?? clock.now());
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
    span.end(origin && origin + clock.now());
  }

  /** A faulty exporter must break neither a submit nor the other listeners of a job. */
  #guard(body: () => void): void {
    try {
      body();
    } catch (error) {
      engineOf(this.#pool).report(error);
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

/** How a job, or one run of it, ended. */
interface Ending {
  readonly outcome: Outcome;
  readonly error: unknown;
  readonly timing: Timing;
  readonly threadName: string | undefined;
}

/** Looks at the error without reading it, so one that the program ignores is still reported. */
function endingOf(job: Job): Ending {
  const { state, value, threadName } = job;
  const timing = job.time();
  if (state !== CANCELLED) {
    return {
      outcome: state === SUCCESS ? "succeeded" : "failed",
      error: value,
      timing,
      threadName,
    };
  }
  // A refused task is cancelled, with what the rejection handler threw as the cause.
  const error = (value as Error).cause ?? value;
  return { outcome: isRefused(job) ? "rejected" : "cancelled", error, timing, threadName };
}

/** Two threads' clocks can differ by a little. */
function secondsBetween(from: number, to: number): number {
  return Math.max(0, to - from) / 1000;
}
