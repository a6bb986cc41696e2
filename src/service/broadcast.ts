import type { Clock, Timer } from "../base/clock.ts";
import { TimeoutError } from "../base/errors.ts";
import { BROADCAST_OPTIONS } from "../base/option_names.ts";
import { checkOptional } from "../base/validate.ts";
import { type Task, toCall } from "../call/callable.ts";
import { Job, type JobWatcher, SUCCESS } from "../future/job.ts";
import { checkSubmitOptions, type SubmitOptions } from "../future/submit_options.ts";
import { type Engine, shutDownError } from "../pool/engine.ts";
import { RUNNING } from "../pool/lifecycle.ts";
import type { Undecided } from "../pool/pinned_jobs.ts";
import type { PoolEngine } from "../pool/pool_engine.ts";
import { packedCallOf } from "../pool/pool_settings.ts";
import type { PoolThread } from "../pool/pool_thread.ts";
import type { BroadcastOptions } from "./executor_service.ts";

/** One call, with a job for each thread that is to run it. The methods that start it give its outcome. */
export class Broadcast<T> implements JobWatcher {
  /** Holds the one copy of the arguments, and is never run. */
  readonly #original: Job;
  readonly #options: SubmitOptions;
  readonly #keep: string | undefined;
  readonly #engine: Engine;
  readonly #unsettled = new Set<Job>();
  /** What to do when all its jobs have settled. */
  readonly #atEnd: (() => void)[] = [];
  #failure: { error: unknown } | undefined;
  #hasWorked = false;

  constructor(engine: Engine, task: Task, options: BroadcastOptions) {
    checkSubmitOptions(options, "broadcast()", BROADCAST_OPTIONS);
    const { keep, ...rest } = options;
    checkOptional(keep, "keep", "string");
    const original = this.#original = new Job(toCall(task));
    original.configure(this.#options = rest);
    engine.prepare(original);
    if (keep !== undefined && original.callbacks !== undefined) {
      throw new TypeError(
        `Cannot keep the broadcast of "${original.name}": a callback ends with its task, so later ` +
          `threads could not call it; send the data itself, or leave out keep`,
      );
    }
    this.#keep = keep;
    this.#engine = engine;
  }

  /** Runs it on each thread of a pool, ahead of the tasks that wait. */
  overtaking(pool: PoolEngine): Promise<T[]> {
    const { effects, staffing, roster, settings } = pool.core;
    return this.#start(settings.label, () =>
      effects.transition(() => {
        if (!staffing.prestartAll()) throw roster.noThreadError(this.#original.name);
        const jobs = roster.all.map((thread) => this.#pin(pool, thread));
        this.#keepIn(pool, () => this.#hasWorked || jobs.some(isSuccess), true);
        return jobs;
      }));
  }

  /** Runs it on each of some pools of one thread, behind the tasks that wait. */
  inTurn(label: string, pools: readonly PoolEngine[]): Promise<T[]> {
    return this.#start(label, () =>
      pools.map((pool) => {
        const job = this.#newJob();
        this.#keepIn(pool, () => isSuccess(job), false);
        pool.submitBeyondCapacity(job);
        return job;
      }));
  }

  /** Runs it as one task, where there are no threads. */
  once(label: string): Promise<T[]> {
    return this.#start(label, () => {
      const job = this.#newJob();
      this.#engine.submit(job);
      return [job];
    });
  }

  async #start(label: string, submit: () => Job[]): Promise<T[]> {
    const { lifecycle, clock } = this.#engine;
    if (lifecycle.state !== RUNNING) throw shutDownError(this.#original.name, label);
    // Stands for the jobs that are still to be made, since one may settle before the next exists.
    this.#unsettled.add(this.#original);
    const jobs = submit();
    const timer = this.#limitTime(clock);
    await new Promise<void>((resolve) => {
      this.#atEnd.push(resolve);
      this.#settled(this.#original);
    });
    timer?.cancel();
    if (this.#failure !== undefined) throw this.#failure.error;
    return jobs.map((job) => job.value as T);
  }

  /** A job's own `timeout` would not count its wait for a busy thread. */
  #limitTime(clock: Clock): Timer | undefined {
    const { name, options: { timeout } } = this.#original;
    const expire = (): void => {
      this.#engine.catchUp?.();
      const message = `The broadcast of "${name}" took longer than its timeout of ${timeout} ms`;
      for (const job of [...this.#unsettled]) {
        const phase = job.timing?.startedAt === undefined ? "queue" : "run";
        job.abort(new TimeoutError(message, { phase }));
      }
    };
    return timeout === Infinity ? undefined : clock.setTimer(expire, timeout, true);
  }

  #newJob(): Job {
    const job = this.#original.duplicate();
    job.configure(this.#options);
    job.isRead = true;
    job.watch(this);
    this.#unsettled.add(job);
    return job;
  }

  #pin(pool: PoolEngine, thread: PoolThread): Job {
    const job = this.#newJob();
    pool.pin(job, thread);
    return job;
  }

  /**
   * Until the outcome is known, a thread that starts replays it if it `hasWorked`, and otherwise gets
   * a share if it `mayJoin`. So threads that come and go cannot keep it going.
   */
  #keepIn(pool: PoolEngine, hasWorked: () => boolean, mayJoin: boolean): void {
    const keep = this.#keep;
    if (keep === undefined) return;
    const { kept, undecided } = pool.core.pinned;
    const call = packedCallOf(this.#original);
    const entry: Undecided = {
      replays: () => this.#failure === undefined && hasWorked() ? [call] : [],
      launched: (thread) => {
        if (this.#failure === undefined && mayJoin && !hasWorked()) this.#pin(pool, thread);
      },
    };
    undecided.add(entry);
    this.#atEnd.push(() => {
      undecided.delete(entry);
      if (this.#failure !== undefined) return;
      // Later threads then run the broadcasts in the order in which the present ones did.
      kept.delete(keep);
      kept.set(keep, call);
    });
  }

  jobSettled(job: Job): void {
    if (isSuccess(job)) this.#hasWorked = true;
    else this.#failure ??= { error: job.value };
    this.#settled(job);
  }

  #settled(job: Job): void {
    this.#unsettled.delete(job);
    if (this.#unsettled.size === 0) { for (const end of this.#atEnd) end(); }
  }
}

function isSuccess(job: Job): boolean {
  return job.state === SUCCESS;
}
