import { DelayedWorkQueue } from "../queue/queues.ts";
import type { Task } from "../call/callable.ts";
import { type Future, FutureTask, jobOf } from "../future/future_task.ts";
import { type Job, REPEATS, UNATTENDED } from "../future/job.ts";
import {
  checkSubmitOptions,
  SUBMIT_OPTIONS,
  type SubmitOptions,
} from "../future/submit_options.ts";
import type { TimeUnit } from "../base/time_unit.ts";
import { checkOptional, checkOptionNames, toWait } from "../base/validate.ts";
import { engineOf } from "./abstract_executor_service.ts";
import type { ExecutorService } from "./executor_service.ts";
import type { PoolEngine } from "../pool/pool_engine.ts";
import type { ThreadPoolOptions } from "../pool/pool_options.ts";
import { POOL_OPTIONS } from "../pool/pool_settings.ts";
import { ThreadPoolExecutor } from "./thread_pool_executor.ts";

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
export type ScheduledThreadPoolOptions = Omit<
  ThreadPoolOptions,
  "workQueue" | "queueCapacity" | "growth"
>;

const SCHEDULED_POOL_OPTIONS = POOL_OPTIONS.filter((name) =>
  !["workQueue", "queueCapacity", "growth"].includes(name)
);
const SCHEDULE_OPTIONS = [...SUBMIT_OPTIONS, "continueOnError", "skipMissed"];
const SHUT_DOWN = "its pool was shut down, which ends periodic tasks";

class ScheduledFutureTask<T> extends FutureTask<T> implements ScheduledFuture<T> {
  getDelay(unit?: TimeUnit): number {
    const job = jobOf(this);
    return (job.extras!.dueAt! - job.clock.now()) / toWait(1, unit, "unit");
  }
}

/**
 * A pool that runs tasks after a delay, or periodically. As in Java it has `corePoolSize` threads,
 * a failure ends a series, and `shutdown` cancels periodic tasks but lets delayed ones run.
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

  /** Makes a pool. Its queue is never full, so `maximumPoolSize` has no effect but as a ceiling. */
  constructor(options: ScheduledThreadPoolOptions = {}) {
    checkOptionNames(options, SCHEDULED_POOL_OPTIONS, "a scheduled pool");
    super({
      ...options,
      maximumPoolSize: options.maximumPoolSize ?? Infinity,
      workQueue: new DelayedWorkQueue(),
    });
  }

  /** See {@linkcode ScheduledExecutorService.schedule}. */
  schedule<T>(task: Task<T>, delay: number, how?: TimeUnit | ScheduleOptions): ScheduledFuture<T> {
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
    const ms = toPeriod(delay, how, "delay");
    return this.#repeat(task, initialDelay, how, (_, now) => now + ms);
  }

  /** Accepts no more tasks, cancels the periodic ones, and lets the delayed ones run. */
  override shutdown(): void {
    super.shutdown();
    for (const job of this.#periodic) job.cancel(SHUT_DOWN);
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
    job.extras!.dueAt = this.#engine.clock.now() + ms;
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
    const extras = job.extras!;
    const { continueOnError, transfer } = optionsOf(how);
    if (transfer !== undefined) {
      throw new TypeError(
        "Cannot use transfer with a periodic task: each run needs its own copy of the arguments",
      );
    }
    job.flags |= REPEATS | UNATTENDED;
    extras.survivesTimeout = continueOnError === true;
    extras.repeat = (succeeded, value) => {
      if (!succeeded && !continueOnError) return false;
      if (this.isShutdown) job.cancel(SHUT_DOWN);
      else {
        extras.dueAt = nextDue(extras.dueAt!, job.clock.now());
        this.#engine.core.requeue(job);
      }
      if (!succeeded) job.report(value);
      return true;
    };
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
