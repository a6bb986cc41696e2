import { wrongType } from "../base/validate.ts";
import type { Task } from "../call/callable.ts";
import { futureOf, type FutureTask } from "../future/future_task.ts";
import type { PoolCore } from "../pool/pool_core.ts";
import { PoolEngine } from "../pool/pool_engine.ts";
import type { FixedPoolOptions, PoolLimits, PoolStats } from "../pool/pool_options.ts";
import { PoolSettings } from "../pool/pool_settings.ts";
import type { QueueView } from "../queue/blocking_queue.ts";
import { viewOf } from "../queue/queue_view.ts";
import { AbstractExecutorService, engineOf } from "./abstract_executor_service.ts";
import { Broadcast } from "./broadcast.ts";
import type { BroadcastOptions, StatefulExecutorService } from "./executor_service.ts";
import { AbortPolicy, CallerRunsPolicy } from "./rejection_policies.ts";

/**
 * Decides what becomes of a task that a pool cannot accept. If it returns, or its promise settles,
 * without having run the task or handed it to an executor, the task is cancelled.
 */
export interface RejectedExecutionHandler {
  /** Called from `submit` or `execute`, which throws whatever this throws. */
  rejectedExecution(task: FutureTask, executor: ThreadPoolExecutor): unknown;
}

/** A {@linkcode RejectedExecutionHandler}, or its function alone. */
export type RejectionHandlerLike =
  | RejectedExecutionHandler
  | ((task: FutureTask, executor: ThreadPoolExecutor) => unknown);

/** The settings that `reconfigure` can change while a pool runs. */
export interface ReconfigureOptions extends PoolLimits {
  /** What becomes of a task that the pool cannot accept. The default is an `AbortPolicy`. */
  rejectedExecutionHandler?: RejectionHandlerLike;
}

/** Options of a {@linkcode ThreadPoolExecutor}. */
export interface ThreadPoolOptions extends ReconfigureOptions, FixedPoolOptions {}

/**
 * Runs tasks on a pool of threads, with the contract of Java's `ThreadPoolExecutor`.
 *
 * A task gets a new thread while the pool is below its core size, then an idle thread, then a place
 * in the queue, then a new thread up to the maximum size, and then the rejection handler. The
 * process stays alive while a task waits or runs; an idle pool does not hold it.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { ArrayBlockingQueue, callable, ThreadPoolExecutor } from "@threadpool/executor";
 *
 * const pool = new ThreadPoolExecutor({
 *   corePoolSize: 2,
 *   maximumPoolSize: 4,
 *   workQueue: new ArrayBlockingQueue(100),
 * });
 * assert.equal(await pool.submit(callable((n: number) => n ** 2, 12)), 144);
 * await pool.close();
 * ```
 */
export class ThreadPoolExecutor extends AbstractExecutorService implements StatefulExecutorService {
  readonly #core: PoolCore;
  readonly #queue: QueueView;
  #handler: RejectionHandlerLike;

  static {
    Object.defineProperty(this.prototype, Symbol.for("nodejs.util.inspect.custom"), {
      value: inspect,
    });
  }

  /**
   * Makes a pool. It starts no thread until it has a task.
   *
   * @throws {RangeError | TypeError} If an option is unknown, or its value is wrong.
   */
  constructor(options: ThreadPoolOptions = {}) {
    const handler = checkHandler(options?.rejectedExecutionHandler, new AbortPolicy());
    const { prototype } = ThreadPoolExecutor;
    // Hooks are looked up as they are needed, because a subclass may have them as fields.
    const engine: PoolEngine = new PoolEngine(new PoolSettings(options), {
      hasBeforeExecute: () => this.beforeExecute !== prototype.beforeExecute,
      hasAfterExecute: () => this.afterExecute !== prototype.afterExecute,
      beforeExecute: (threadName, job) =>
        engine.core.scope.runInAsyncScope(this.beforeExecute, this, threadName, futureOf(job)),
      afterExecute: (job, error) =>
        engine.core.scope.runInAsyncScope(this.afterExecute, this, futureOf(job), error),
      terminated: () => engine.core.scope.runInAsyncScope(this.terminated, this),
      reject: (job) => this.#reject(futureOf(job)),
      aborts: () => this.#handler instanceof AbortPolicy,
    });
    super(engine);
    this.#core = engine.core;
    this.#queue = viewOf(engine.core.ledger.queue);
    this.#handler = handler;
  }

  #reject(task: FutureTask): unknown {
    const handler = this.#handler;
    return typeof handler === "function"
      ? handler(task, this)
      : handler.rejectedExecution(task, this);
  }

  /** The pool's name. */
  get name(): string {
    return this.#core.settings.name;
  }

  /** Threads to keep even when idle. Raising it starts one for each queued task. */
  get corePoolSize(): number {
    return this.#core.settings.core;
  }

  set corePoolSize(size: number) {
    this.#set("corePoolSize", size);
  }

  /** The most threads. When it is lowered, surplus threads end as soon as they are idle. */
  get maximumPoolSize(): number {
    return this.#core.settings.max;
  }

  set maximumPoolSize(size: number) {
    this.#set("maximumPoolSize", size);
  }

  /** Milliseconds that a thread above the core size may be idle before it ends. */
  get keepAliveTime(): number {
    return this.#core.settings.keepAlive;
  }

  set keepAliveTime(ms: number) {
    this.#set("keepAliveTime", ms);
  }

  /** Whether idle core threads end too. */
  get allowCoreThreadTimeOut(): boolean {
    return this.#core.settings.coreTimesOut;
  }

  set allowCoreThreadTimeOut(allow: boolean) {
    this.#set("allowCoreThreadTimeOut", allow);
  }

  /** What becomes of a task that the pool cannot accept. */
  get rejectedExecutionHandler(): RejectionHandlerLike {
    return this.#handler;
  }

  set rejectedExecutionHandler(handler: RejectionHandlerLike) {
    this.#set("rejectedExecutionHandler", handler);
  }

  #set<Key extends keyof ReconfigureOptions>(key: Key, value: ReconfigureOptions[Key]): void {
    // In `reconfigure`, undefined means "leave it", but assigned to a property it is a mistake.
    this.reconfigure({ [key]: value ?? null });
  }

  /**
   * Changes all of these settings in one step, or throws and changes none. A `queueCapacity` below
   * the queue's length drops nothing, and refuses tasks until there is room.
   */
  reconfigure(options: ReconfigureOptions): void {
    const core = this.#core;
    const idleRules = (): string =>
      `${this.corePoolSize} ${this.keepAliveTime} ${this.allowCoreThreadTimeOut}`;
    const before = idleRules();
    const handler = checkHandler(options?.rejectedExecutionHandler, this.#handler);
    if (core.pinned.kept.size + core.pinned.undecided.size > 0) checkRunsOnThreads(handler);
    core.settings.change(options);
    this.#handler = handler;
    core.effects.transition(() => {
      core.roster.recount();
      if (idleRules() !== before) core.staffing.keepAlive.restart();
    });
  }

  /** Starts a core thread ahead of need. False if all have been started, or after `shutdown`. */
  prestartCoreThread(): boolean {
    return this.#core.staffing.prestart();
  }

  /** Starts the core threads that are missing, and returns how many. */
  prestartAllCoreThreads(): number {
    let started = 0;
    while (this.prestartCoreThread()) started++;
    return started;
  }

  /** Starts the core threads and waits for their `threadSetup`, or rejects with its error. */
  ready(): Promise<void> {
    return this.#core.staffing.ready();
  }

  /** See {@linkcode StatefulExecutorService.broadcast}. It overtakes the tasks that wait. */
  broadcast<T>(task: Task<T>, options: BroadcastOptions = {}): Promise<T[]> {
    checkRunsOnThreads(this.#handler);
    const engine = engineOf(this) as PoolEngine;
    return new Broadcast<T>(engine, task, options).overtaking(engine);
  }

  /** See {@linkcode StatefulExecutorService.recycle}. */
  recycle(): Promise<void> {
    return this.#core.staffing.recycle();
  }

  /** How many threads the pool has. */
  get poolSize(): number {
    return this.#core.roster.sizeWithSpare;
  }

  /** How many tasks have a thread, or one to go to. */
  get activeCount(): number {
    return this.#core.ledger.active;
  }

  /** The most threads that the pool has had at once. */
  get largestPoolSize(): number {
    return this.#core.roster.largest;
  }

  /** How many tasks have been completed, are active or are queued. */
  get taskCount(): number {
    const { completed, active, queue } = this.#core.ledger;
    return completed + active + queue.size;
  }

  /** How many tasks have left a thread of the pool, however they ended. */
  get completedTaskCount(): number {
    return this.#core.ledger.completed;
  }

  /** The tasks that wait, in the order that they would run. */
  get queue(): QueueView {
    return this.#queue;
  }

  /**
   * The active tasks, and any whose thread was ended by force and has not stopped yet. Each has its
   * `name`, and its `threadName` once it has started.
   */
  get runningTasks(): FutureTask[] {
    const core = this.#core;
    return [...new Set([...core.assignedJobs(), ...core.roster.stuckJobs])].map(futureOf);
  }

  /** Gives a snapshot of the pool's sizes, and of counts that add up. */
  stats(): PoolStats {
    return {
      poolSize: this.poolSize,
      corePoolSize: this.corePoolSize,
      maximumPoolSize: this.maximumPoolSize,
      largestPoolSize: this.largestPoolSize,
      activeCount: this.activeCount,
      ...this.#core.ledger.counts(),
    };
  }

  /**
   * A hook for subclasses, called on the pool's own thread. The task starts only after it has
   * returned, or its promise has resolved. If it fails, so does the task, which never runs.
   */
  protected beforeExecute(_threadName: string, _task: FutureTask): void | PromiseLike<void> {}

  /**
   * A hook for subclasses, called on the pool's own thread when a task has left its thread. `error`
   * is what it failed or was cancelled with, and otherwise `undefined`.
   */
  protected afterExecute(_task: FutureTask, _error: unknown): void | PromiseLike<void> {}

  /** A hook for subclasses, called once in state `"TIDYING"`. Termination waits for its promise. */
  protected terminated(): void | PromiseLike<void> {}
}

function checkHandler(
  handler: RejectionHandlerLike | undefined,
  otherwise: RejectionHandlerLike,
): RejectionHandlerLike {
  if (handler === undefined) return otherwise;
  const isValid = typeof handler === "function"
    ? handler.prototype?.rejectedExecution === undefined
    : typeof handler?.rejectedExecution === "function";
  if (isValid) return handler;
  throw wrongType(
    "rejectedExecutionHandler",
    handler,
    "a function, or an instance such as new AbortPolicy()",
  );
}

function checkRunsOnThreads(handler: RejectionHandlerLike): void {
  if (!(handler instanceof CallerRunsPolicy)) return;
  throw new TypeError(
    "Cannot use broadcast() with CallerRunsPolicy: a task that the caller runs would miss it; " +
      "wait for room with enqueue() instead",
  );
}

function inspect(
  this: ThreadPoolExecutor,
  _depth: number,
  options: object,
  show: (value: unknown, options: object) => string,
): string {
  return `${this.constructor.name} ${
    show({ name: this.name, state: this.state, ...this.stats() }, options)
  }`;
}
