import { SCHEDULE_OPTIONS, SCHEDULED_POOL_OPTIONS } from "../base/option_names.ts";
import type { TimeUnit } from "../base/time_unit.ts";
import { checkNoMore, checkOptional, checkOptionNames, toWait } from "../base/validate.ts";
import type { Task } from "../call/callable.ts";
import { type Future, FutureTask, jobOf } from "../future/future_task.ts";
import type { Job } from "../future/job.ts";
import { checkSubmitOptions, type SubmitOptions } from "../future/submit_options.ts";
import { SERIES_ENDED } from "../pool/engine.ts";
import type { PoolEngine } from "../pool/pool_engine.ts";
import { DelayedWorkQueue } from "../queue/queues.ts";
import { engineOf } from "./abstract_executor_service.ts";
import type { ExecutorService } from "./executor_service.ts";
import { ThreadPoolExecutor, type ThreadPoolOptions } from "./thread_pool_executor.ts";

/** The Future of a task that runs later, or again and again. */
export interface ScheduledFuture<T = unknown> extends Future<T> {
  /** The time until the next run, in `unit` or in milliseconds. It is negative once that is past. */
  getDelay(unit?: TimeUnit): number;
}

/** Options of a scheduled task. With these, times are in milliseconds. */
export interface ScheduleOptions extends SubmitOptions {
  /** Whether a series goes on after a run fails. The failure is reported either way. */
  continueOnError?: boolean;
  /** Whether a fixed-rate series drops the runs that it is too late for, and does not catch up. */
  skipMissed?: boolean;
}

/** An {@linkcode ExecutorService} that can run tasks later, or again and again. */
export interface ScheduledExecutorService extends ExecutorService {
  /** Runs a task once, after `delay`. */
  schedule<T>(task: Task<T>, delay: number, how?: TimeUnit | ScheduleOptions): ScheduledFuture<T>;
  /**
   * Runs a task after `initialDelay`, and then every `period`, counted from start to start. Runs
   * never overlap. The Future settles only when a run fails or the series is cancelled.
   */
  scheduleAtFixedRate(
    task: Task,
    initialDelay: number,
    period: number,
    how?: TimeUnit | ScheduleOptions,
  ): ScheduledFuture<never>;
  /** As `scheduleAtFixedRate`, but each run starts `delay` after the end of the last. */
  scheduleWithFixedDelay(
    task: Task,
    initialDelay: number,
    delay: number,
    how?: TimeUnit | ScheduleOptions,
  ): ScheduledFuture<never>;
}

/** Options of a {@linkcode ScheduledThreadPoolExecutor}: a pool's, without those of its queue. */
export interface ScheduledThreadPoolOptions
  extends Omit<ThreadPoolOptions, "workQueue" | "queueCapacity" | "growth"> {
  /** Whether delayed tasks that are not yet due still run after `shutdown`. The default is true. */
  executeExistingDelayedTasksAfterShutdown?: boolean;
  /** Whether periodic tasks go on after `shutdown`, until `shutdownNow`. The default is false. */
  continueExistingPeriodicTasksAfterShutdown?: boolean;
}

const NOT_DUE = "its pool was shut down before it was due";
const UNIT_OR_OPTIONS = "pass a unit or options, and with options give times in milliseconds";

class ScheduledFutureTask<T> extends FutureTask<T> implements ScheduledFuture<T> {
  getDelay(unit?: TimeUnit): number {
    const { dueAt, clock } = jobOf(this).time();
    return (dueAt - clock.now()) / toWait(1, unit, "unit");
  }
}

/**
 * A pool that runs tasks after a delay, or periodically. As in Java it has `corePoolSize` threads,
 * a failure ends a series, and by default `shutdown` cancels periodic tasks but lets delayed ones run.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { ScheduledThreadPoolExecutor, TimeUnit } from "@threadpool/executor";
 *
 * const pool = new ScheduledThreadPoolExecutor({ corePoolSize: 1 });
 * assert.equal(await pool.schedule(() => "later", 20, TimeUnit.MILLISECONDS), "later");
 * await pool.close();
 * ```
 */
export class ScheduledThreadPoolExecutor extends ThreadPoolExecutor
  implements ScheduledExecutorService {
  readonly #engine = engineOf(this) as PoolEngine;
  readonly #periodic = new Set<Job>();
  #keepsDelayed = true;
  #keepsPeriodic = false;

  /** Makes a pool. Its queue is never full, so `maximumPoolSize` has no effect but as a ceiling. */
  constructor(options: ScheduledThreadPoolOptions = {}) {
    checkOptionNames(options, SCHEDULED_POOL_OPTIONS, "a scheduled pool");
    const {
      executeExistingDelayedTasksAfterShutdown = true,
      continueExistingPeriodicTasksAfterShutdown = false,
      ...poolOptions
    } = options;
    super({
      ...poolOptions,
      maximumPoolSize: options.maximumPoolSize ?? Infinity,
      workQueue: new DelayedWorkQueue(),
    });
    this.executeExistingDelayedTasksAfterShutdown = executeExistingDelayedTasksAfterShutdown;
    this.continueExistingPeriodicTasksAfterShutdown = continueExistingPeriodicTasksAfterShutdown;
  }

  /** Whether delayed tasks still run after `shutdown`. Turned off after it, it cancels them. */
  get executeExistingDelayedTasksAfterShutdown(): boolean {
    return this.#keepsDelayed;
  }

  set executeExistingDelayedTasksAfterShutdown(keeps: boolean) {
    checkOptional(keeps ?? null, "executeExistingDelayedTasksAfterShutdown", "boolean");
    this.#keepsDelayed = keeps;
    this.#applyShutdownPolicies();
  }

  /** Whether periodic tasks go on after `shutdown`. Turned off after it, it cancels them. */
  get continueExistingPeriodicTasksAfterShutdown(): boolean {
    return this.#keepsPeriodic;
  }

  set continueExistingPeriodicTasksAfterShutdown(keeps: boolean) {
    checkOptional(keeps ?? null, "continueExistingPeriodicTasksAfterShutdown", "boolean");
    this.#keepsPeriodic = keeps;
    this.#applyShutdownPolicies();
  }

  /** See {@linkcode ScheduledExecutorService.schedule}. */
  schedule<T>(task: Task<T>, delay: number, how?: TimeUnit | ScheduleOptions): ScheduledFuture<T> {
    checkNoMore(arguments, 3, "schedule()", UNIT_OR_OPTIONS);
    const future = this.#plan(task, delay, how);
    this.#engine.submit(jobOf(future));
    return future;
  }

  /** See {@linkcode ScheduledExecutorService.scheduleAtFixedRate}. */
  scheduleAtFixedRate(
    task: Task,
    initialDelay: number,
    period: number,
    how?: TimeUnit | ScheduleOptions,
  ): ScheduledFuture<never> {
    checkNoMore(arguments, 4, "scheduleAtFixedRate()", UNIT_OR_OPTIONS);
    const ms = toPeriod(period, how, "period");
    const skips = optionsOf(how).skipMissed;
    return this.#repeat(
      task,
      initialDelay,
      how,
      (due, now) => due + ms * (skips ? Math.max(1, Math.ceil((now - due) / ms)) : 1),
    );
  }

  /** See {@linkcode ScheduledExecutorService.scheduleWithFixedDelay}. */
  scheduleWithFixedDelay(
    task: Task,
    initialDelay: number,
    delay: number,
    how?: TimeUnit | ScheduleOptions,
  ): ScheduledFuture<never> {
    checkNoMore(arguments, 4, "scheduleWithFixedDelay()", UNIT_OR_OPTIONS);
    const ms = toPeriod(delay, how, "delay");
    return this.#repeat(task, initialDelay, how, (_, now) => now + ms);
  }

  /** Accepts no more tasks. By default it cancels the periodic ones, and lets the delayed ones run. */
  override shutdown(): void {
    super.shutdown();
    this.#applyShutdownPolicies();
  }

  #applyShutdownPolicies(): void {
    if (!this.isShutdown) return;
    if (!this.#keepsPeriodic) { for (const job of this.#periodic) job.cancel(SERIES_ENDED); }
    if (this.#keepsDelayed) return;
    const now = this.#engine.clock.now();
    for (const job of [...this.queue].map(jobOf)) {
      if (!this.#periodic.has(job) && job.time().dueAt > now) job.cancel(NOT_DUE);
    }
  }

  #plan<T>(
    task: Task<T>,
    delay: number,
    how: TimeUnit | ScheduleOptions | undefined,
  ): ScheduledFuture<T> {
    const ms = toWait(delay, unitOf(how), "delay");
    const options = optionsOf(how);
    checkSubmitOptions(options, "a scheduled task", SCHEDULE_OPTIONS);
    checkOptional(options.continueOnError, "continueOnError", "boolean");
    checkOptional(options.skipMissed, "skipMissed", "boolean");
    const future = new ScheduledFutureTask(task);
    const job = jobOf(future);
    job.configure(options);
    const { clock } = this.#engine;
    job.delayUntil(clock, clock.now() + ms);
    return future;
  }

  #repeat(
    task: Task,
    initialDelay: number,
    how: TimeUnit | ScheduleOptions | undefined,
    nextDue: (due: number, now: number) => number,
  ): ScheduledFuture<never> {
    const future = this.#plan(task, initialDelay, how);
    const job = jobOf(future);
    const { continueOnError, transfer } = optionsOf(how);
    if (transfer !== undefined) {
      throw new TypeError(
        "Cannot use transfer with a periodic task: each run needs its own copy of the arguments",
      );
    }
    const goesOn = (): boolean => !this.isShutdown || this.#keepsPeriodic;
    job.configure({}, undefined, { continuesOnError: continueOnError === true, goesOn, nextDue });
    job.leaveUnattended();
    this.#engine.submit(job);
    this.#periodic.add(job);
    job.watch({ jobSettled: () => this.#periodic.delete(job) });
    return future as ScheduledFuture<never>;
  }
}

function unitOf(how: TimeUnit | ScheduleOptions | undefined): unknown {
  return typeof how === "object" ? undefined : how;
}

function optionsOf(how: TimeUnit | ScheduleOptions | undefined): ScheduleOptions {
  return typeof how === "object" ? how ?? {} : {};
}

function toPeriod(
  amount: number,
  how: TimeUnit | ScheduleOptions | undefined,
  name: string,
): number {
  const ms = toWait(amount, unitOf(how), name);
  if (ms === 0) throw new RangeError(`Cannot use ${amount} as ${name}: it must be more than 0`);
  return ms;
}
