// A keyed pool is pools of one thread, its *lanes*, behind one front. The front turns a key into a
// lane and passes the task on without it.

import type { Clock } from "../base/clock.ts";
import { KEYED_POOL_OPTIONS } from "../base/option_names.ts";
import { checkCount, checkOptionNames, wrongType } from "../base/validate.ts";
import type { Task } from "../call/callable.ts";
import type { Future, FutureTask } from "../future/future_task.ts";
import type { Job } from "../future/job.ts";
import type { SubmitOptions } from "../future/submit_options.ts";
import type { Engine } from "../pool/engine.ts";
import { Lifecycle, SHUTDOWN, STOP, TIDYING } from "../pool/lifecycle.ts";
import type { PoolEngine } from "../pool/pool_engine.ts";
import type { PoolStats } from "../pool/pool_options.ts";
import { MACHINE, machineOf, nextPoolName } from "../pool/pool_settings.ts";
import { defaultThreadFactory } from "../thread/default_thread_factory.ts";
import type { ThreadFactory } from "../thread/thread.ts";
import { AbstractExecutorService, engineOf } from "./abstract_executor_service.ts";
import { Broadcast } from "./broadcast.ts";
import type {
  BroadcastOptions,
  MapOptions,
  MapOutcome,
  StatefulExecutorService,
  StreamOptions,
  TaskIterator,
  Yielded,
} from "./executor_service.ts";
import { CallerRunsPolicy } from "./rejection_policies.ts";
import { TaskMap } from "./task_map.ts";
import { ThreadPoolExecutor, type ThreadPoolOptions } from "./thread_pool_executor.ts";

/** Picks a thread: a string, or a whole number of 0 or more. */
export type Key = string | number;

/** `Options`, with the `key` that picks a task's thread. */
export type Keyed<Options, By = Key> = Options & { key?: By };

/** Options of a {@linkcode KeyedThreadPool}. Its `queueCapacity` is that of each thread. */
export type KeyedThreadPoolOptions = Omit<
  ThreadPoolOptions,
  "corePoolSize" | "maximumPoolSize" | "workQueue" | "growth"
>;

/** Sends a job that has no key to the least busy lane. */
class KeyedEngine implements Engine {
  readonly clock: Clock;
  readonly lifecycle: Lifecycle;
  readonly lanes: PoolEngine[] = [];

  constructor(clock: Clock) {
    this.clock = clock;
    this.lifecycle = new Lifecycle(clock);
  }

  get parallelism(): number {
    return this.lanes.length;
  }

  get #leastBusy(): PoolEngine {
    const load = ({ core: { ledger } }: PoolEngine): number =>
      ledger.active + ledger.queue.size + ledger.waiting.size;
    return this.lanes.reduce((least, lane) => load(lane) < load(least) ? lane : least);
  }

  prepare(job: Job): void {
    this.lanes[0].prepare(job);
  }

  submit(job: Job): void {
    this.#leastBusy.submit(job);
  }

  enqueue(job: Job, onAdmitted: () => void): boolean {
    return this.#leastBusy.enqueue(job, onAdmitted);
  }

  catchUp(): void {
    for (const lane of this.lanes) lane.catchUp();
  }

  report(error: unknown): void {
    this.lanes[0].report(error);
  }

  shutdown(): void {
    this.#advance(SHUTDOWN);
    for (const lane of this.lanes) lane.shutdown();
  }

  shutdownNow(): Job[] {
    this.#advance(STOP);
    return this.lanes.flatMap((lane) => lane.shutdownNow());
  }

  /** Every lane refuses tasks before any runs a listener, which could submit one. */
  #advance(state: number): void {
    for (const { lifecycle } of [this, ...this.lanes]) lifecycle.advance(state);
  }

  laneEnded(): void {
    if (this.lanes.every(({ lifecycle }) => lifecycle.state >= TIDYING)) this.lifecycle.terminate();
  }
}

/** Gives the lanes of a keyed pool, to the library's own code. */
export let lanesOf: (pool: KeyedThreadPool) => readonly ThreadPoolExecutor[];

/**
 * A pool in which tasks with equal keys run on one thread, one at a time, in the order submitted.
 * `Executors.newKeyedThreadPool` makes one.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { Executors, type TaskContext } from "@threadpool/executor";
 *
 * function whereAmI(this: TaskContext): string {
 *   return this.threadName;
 * }
 *
 * const pool = Executors.newKeyedThreadPool(2);
 * const first = await pool.submit(whereAmI, { key: "ada" });
 * assert.equal(await pool.submit(whereAmI, { key: "ada" }), first);
 * await pool.close();
 * ```
 */
export class KeyedThreadPool extends AbstractExecutorService implements StatefulExecutorService {
  readonly #engine: KeyedEngine;
  readonly #lanes: ThreadPoolExecutor[];

  static {
    lanesOf = (pool) => pool.#lanes;
  }

  /** See {@linkcode Executors.newKeyedThreadPool}. */
  constructor(threads: number, options: KeyedThreadPoolOptions = {}) {
    checkCount(threads, "the number of threads", 1, MOST_LANES);
    checkKeyedOptions(options);
    const { clock, processors } = machineOf(options);
    const engine = new KeyedEngine(clock);
    super(engine);
    const { name = nextPoolName(), threadFactory = defaultThreadFactory() } = options;
    const shared = { ...options, name, threadFactory: numbering(threadFactory, name) };
    class Lane extends ThreadPoolExecutor {
      protected override terminated(): void {
        engine.laneEnded();
      }
    }
    this.#engine = engine;
    this.#lanes = Array.from({ length: threads }, (_, index) => {
      // A thread spins only if it has a processor to itself, and the lanes before it have one each.
      const machine = { clock, processors: Math.max(processors - index, 1) };
      return new Lane({
        ...shared,
        corePoolSize: 1,
        maximumPoolSize: 1,
        ...{ [MACHINE]: machine },
      });
    });
    engine.lanes.push(...this.#lanes.map((lane) => engineOf(lane) as PoolEngine));
  }

  /** The pool's name. */
  get name(): string {
    return this.#lanes[0].name;
  }

  /** As a pool's `submit`, with `key`. A task that has none goes to the least busy thread. */
  override submit<T>(task: Task<T> | FutureTask<T>, options?: Keyed<SubmitOptions>): Future<T> {
    if (!hasKey(options)) return super.submit(task, options);
    return this.#laneOf(options.key).submit(task, withoutKey(options));
  }

  /** As a pool's `execute`, with `key`. */
  override execute(task: Task | FutureTask, options?: Keyed<SubmitOptions>): void {
    if (!hasKey(options)) return super.execute(task, options);
    this.#laneOf(options.key).execute(task, withoutKey(options));
  }

  /** As a pool's `enqueue`, with `key`. */
  override enqueue<T>(
    task: Task<T> | FutureTask<T>,
    options?: Keyed<SubmitOptions>,
  ): Promise<{ future: Future<T> }> {
    if (!hasKey(options)) return super.enqueue(task, options);
    return this.#laneOf(options.key).enqueue(task, withoutKey(options));
  }

  /** As a pool's `stream`, with `key`. The task takes its turn when it is first read. */
  override stream<T>(task: Task<T>, options?: Keyed<StreamOptions>): TaskIterator<Yielded<T>> {
    if (!hasKey(options)) return super.stream(task, options);
    return this.#laneOf(options.key).stream(task, withoutKey(options));
  }

  /** As a pool's `map`, with a function that gives each item's `key`. */
  override map<Item, T>(
    items: Iterable<Item> | AsyncIterable<Item>,
    toTask: (item: Item, index: number) => Task<T>,
    options: Keyed<MapOptions, (item: Item, index: number) => Key> = {},
  ): TaskIterator<T> {
    return this.#map(items, toTask, options, false);
  }

  /** As a pool's `mapSettled`, with a function that gives each item's `key`. */
  override mapSettled<Item, T>(
    items: Iterable<Item> | AsyncIterable<Item>,
    toTask: (item: Item, index: number) => Task<T>,
    options: Keyed<MapOptions, (item: Item, index: number) => Key> = {},
  ): TaskIterator<MapOutcome<Item, T>> {
    return this.#map(items, toTask, options, true);
  }

  #map<Item, Out>(
    items: Iterable<Item> | AsyncIterable<Item>,
    toTask: (item: Item, index: number) => Task,
    options: Keyed<MapOptions, (item: Item, index: number) => Key>,
    yieldsOutcomes: boolean,
  ): TaskIterator<Out> {
    if (!hasKey(options)) return new TaskMap(this.#engine, items, toTask, options, yieldsOutcomes);
    const { key, ...rest } = options;
    if (typeof key !== "function") throw wrongType("key", key, "a function of the item");
    const laneOf = (item: Item, index: number): Engine => engineOf(this.#laneOf(key(item, index)));
    return new TaskMap(this.#engine, items, toTask, rest, yieldsOutcomes, laneOf);
  }

  #laneOf(key: unknown): ThreadPoolExecutor {
    const number = typeof key === "string" ? hash(key) : key as number;
    if (Number.isInteger(number) && number >= 0) return this.#lanes[number % this.#lanes.length];
    throw wrongType("key", key, "a string, or a whole number of 0 or more");
  }

  /** See {@linkcode StatefulExecutorService.broadcast}. It keeps its turn among each thread's tasks. */
  broadcast<T>(task: Task<T>, options: BroadcastOptions = {}): Promise<T[]> {
    const engine = this.#engine;
    return new Broadcast<T>(engine, task, options).inTurn(`pool "${this.name}"`, engine.lanes);
  }

  /** See {@linkcode StatefulExecutorService.recycle}. Every key loses its state. */
  async recycle(): Promise<void> {
    await Promise.all(this.#lanes.map((lane) => lane.recycle()));
  }

  /** Starts the threads and waits for their `threadSetup`, or rejects with its error. */
  async ready(): Promise<void> {
    await Promise.all(this.#lanes.map((lane) => lane.ready()));
  }

  /** Gives a snapshot of the pool's sizes, and of counts that add up. */
  stats(): PoolStats {
    return this.#lanes.map((lane) => lane.stats()).reduce((sum, stats) => {
      for (const name of Object.keys(stats) as (keyof PoolStats)[]) sum[name] += stats[name];
      return sum;
    });
  }
}

/** Each lane reserves memory from the start, whether or not it ever has a thread. */
const MOST_LANES = 1024;

function checkKeyedOptions(options: KeyedThreadPoolOptions): void {
  checkOptionNames(options, KEYED_POOL_OPTIONS, "a keyed pool");
  const refused = options.rejectedExecutionHandler instanceof CallerRunsPolicy
    ? "CallerRunsPolicy"
    : options.concurrencyPerThread! > 1 && "a concurrencyPerThread above 1";
  if (refused === false) return;
  throw new TypeError(
    `Cannot use ${refused} in a keyed pool: tasks with equal keys must run on one thread, ` +
      `one at a time; leave it out`,
  );
}

/** Has the threads of all lanes counted as those of one pool. A lane refuses what is no factory. */
function numbering(factory: ThreadFactory, pool: string): ThreadFactory {
  if (typeof factory?.newThread !== "function") return factory;
  let index = 0;
  return {
    startsProcesses: factory.startsProcesses,
    newThread: (request) =>
      factory.newThread({ ...request, index: ++index, name: `${pool}-thread-${index}` }),
  };
}

function hasKey<Options>(options: Options | undefined): options is Options & { key: unknown } {
  return typeof options === "object" && options !== null && "key" in options;
}

/** A task with no options at all takes a lane's quickest way. */
function withoutKey<Options extends { key?: unknown }>(options: Options): Options | undefined {
  let rest: Options | undefined;
  for (const name in options) if (name !== "key") (rest ??= {} as Options)[name] = options[name];
  return rest;
}

/** FNV-1a. Its low bits depend only on the low bits of the characters, so the high ones are used. */
function hash(text: string): number {
  let sum = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) {
    sum = Math.imul(sum ^ text.charCodeAt(index), 0x01000193);
  }
  return Math.imul(sum ^ sum >>> 16, 0x9e3779b1) >>> 12;
}
