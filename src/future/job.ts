// A job is the record behind a FutureTask. Its outcome and its place change apart from each other:
// a cancelled job holds its thread until its function returns.
//
//   PENDING --returns--> SUCCESS     PENDING --cancel, signal, discard, shutdown--> CANCELLED
//   PENDING --throws, times out, loses its thread--> FAILED
//
//   LOOSE --enqueue--> AT_DOOR --room--> LOOSE
//   LOOSE --submit--> QUEUED --a place frees--> ASSIGNED --leaves its thread--> LOOSE
//   LOOSE --submit--> ASSIGNED          LOOSE --run()--> ON_CALLER
//
// Only the thread that made a job ever touches it.

import { AsyncResource } from "node:async_hooks";
import type { Region } from "../codec/region.ts";
import { callHook } from "../base/call_hook.ts";
import { type Call, targetOf } from "../call/callable.ts";
import { type Clock, systemClock } from "../base/clock.ts";
import { CancellationError, TimeoutError } from "../base/errors.ts";
import { forgetFailure, logFailure, unreadErrors, watchUnreadFailure } from "./failure_reports.ts";
import type { FutureTask } from "./future_task.ts";
import { Extras } from "./job_extras.ts";
import type { SubmitOptions } from "./submit_options.ts";
import type { Target } from "../call/target.ts";
import { REPORTS_PROGRESS, TIMED } from "../call/task_flags.ts";

export const PENDING = 0;
export const SUCCESS = 1;
export const FAILED = 2;
export const CANCELLED = 3;

export const LOOSE = 0;
export const AT_DOOR = 1;
export const QUEUED = 2;
export const ASSIGNED = 3;
export const ON_CALLER = 4;

// Flags of the job's own. The low bits are those of task_flags.ts.
/** Somebody has asked for the outcome. */
export const READ = 1 << 8;
/** Nobody holds the Future, so a failure is reported at once. */
export const UNATTENDED = 1 << 9;
/** The job runs again and again, so it keeps its arguments. */
export const REPEATS = 1 << 10;
/** The job has been asked to stop. */
export const INTERRUPTED = 1 << 11;
/** Its owner has accepted it, and so counts its outcome. */
export const ACCEPTED = 1 << 12;
/** `waitTime` and `runTime` are wanted. */
export const SHOWS_TIMES = 1 << 13;
/** `value` is still the reason for cancelling. The error costs a stack trace, so it waits. */
const REASON_ONLY = 1 << 14;

/** The executor that a job was given to. */
export interface JobOwner {
  readonly clock: Clock;
  /** The job has just got its outcome. No user code may run here. */
  count(job: Job): void;
  /** The job was ended from outside: take it out of line, or interrupt it if asked. */
  release(job: Job, interrupt: boolean): void;
  /**
   * Acts on all that has happened and not been looked at. A time limit asks for this first, since
   * after this thread has been busy its timer may come before the news of a timely end.
   */
  catchUp?(): void;
  /** Interrupts a run of a job that is periodic or has already settled. */
  interruptRun?(job: Job): void;
  /** One of its jobs has begun to run on this thread. */
  runsOnCaller?(job: Job): void;
  /** Offers back a job that had to wait on this thread for its module. True if the owner takes it. */
  takeBack?(job: Job): boolean;
  /** Gives up a job that is still waiting, so that the caller can run it. */
  surrender(job: Job): boolean;
  /** Passes a failure to the `uncaughtExceptionHandler`. */
  report(error: unknown, threadName: string | undefined, task?: FutureTask): void;
}

/** Is told, synchronously, when a job settles. */
export interface JobWatcher {
  jobSettled(job: Job): void;
}

interface Waiter {
  promise: Promise<unknown>;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

/** The waiter whose promise is being made. One executor serves them all, to save a closure each. */
let unfinished: Waiter | undefined;
function captureResolvers(resolve: Waiter["resolve"], reject: Waiter["reject"]): void {
  unfinished!.resolve = resolve;
  unfinished!.reject = reject;
  unfinished = undefined;
}

/** Makes a Future for a job. future_task.ts, which is built on this module, supplies it. */
let makeFuture: (job: Job) => FutureTask;

export function setFutureMaker(maker: (job: Job) => FutureTask): void {
  makeFuture = maker;
}

/** One task, from its submission to its outcome. */
export class Job {
  readonly target: Target;
  state = PENDING;
  place = LOOSE;
  flags = 0;
  /** The result, or the error. */
  value: unknown = undefined;
  owner: JobOwner | undefined = undefined;
  extras: Extras | undefined = undefined;
  /** The caller's arguments, until they are copied. The copy is `size` bytes in `region`. */
  args: readonly unknown[] | undefined;
  region: Region | undefined = undefined;
  offset = 0;
  /** Once the job has run, this is about the size of its result. */
  size = 0;
  /** Belongs to the built-in queue that holds the job. */
  position = 0;
  /** Belongs to the executor: what carries the job to a thread. */
  carrier: unknown = undefined;
  /** The thread that it runs or ran on, once that is known. */
  threadName: string | undefined = undefined;
  #future: FutureTask | undefined = undefined;
  #waiter: Waiter | undefined = undefined;
  #watchers: JobWatcher | Set<JobWatcher> | undefined = undefined;

  constructor(call: Call) {
    this.target = targetOf(call);
    this.args = call.args;
  }

  get name(): string {
    return this.target.definition.name;
  }

  get clock(): Clock {
    return this.owner?.clock ?? systemClock;
  }

  /** The job's Future. Jobs that nobody looks at, as most of `execute` and `map`, never get one. */
  get future(): FutureTask {
    return this.#future ?? this.extras?.weakFuture?.deref() ?? (this.#future = makeFuture(this));
  }

  set future(future: FutureTask) {
    this.#future = future;
  }

  /** Whether it has a thread. It may have, even when it has been cancelled. */
  get isRunning(): boolean {
    return this.place === ASSIGNED || this.place === ON_CALLER;
  }

  /** Gives the extras, made if need be. */
  extend(): Extras {
    return this.extras ??= new Extras();
  }

  /** Takes on options that have been checked. */
  configure(options: SubmitOptions): void {
    const extras = this.extend();
    extras.priority = options.priority ?? extras.priority;
    extras.signal = options.signal ?? extras.signal;
    extras.timeout = options.timeout ?? extras.timeout;
    extras.queueTimeout = options.queueTimeout ?? extras.queueTimeout;
    extras.transfer = options.transfer ?? extras.transfer;
    if (options.onProgress !== undefined) {
      extras.onProgress = AsyncResource.bind(options.onProgress);
    }
    if (extras.timeout !== Infinity) this.flags |= TIMED;
    if (extras.onProgress !== undefined) this.flags |= REPORTS_PROGRESS;
  }

  /** Tells `watcher` when the job settles, or now if it has. */
  watch(watcher: JobWatcher): void {
    const earlier = this.#watchers;
    if (this.state !== PENDING) watcher.jobSettled(this);
    else if (earlier === undefined) this.#watchers = watcher;
    else if (earlier instanceof Set) earlier.add(watcher);
    else this.#watchers = new Set([earlier, watcher]);
  }

  /** Stops telling `watcher`. */
  unwatch(watcher: JobWatcher): void {
    if (this.#watchers === watcher) this.#watchers = undefined;
    else if (this.#watchers instanceof Set) this.#watchers.delete(watcher);
  }

  /** The outcome as a promise, which counts as reading it. Most jobs never need one made. */
  promise(): Promise<unknown> {
    if (this.state === SUCCESS) return Promise.resolve(this.value);
    if (this.state !== PENDING) return Promise.reject(this.readError());
    if (this.#waiter === undefined) {
      this.flags |= READ;
      this.#waiter = unfinished = { promise: undefined!, resolve: undefined!, reject: undefined! };
      this.#waiter.promise = new Promise(captureResolvers);
    }
    return this.#waiter.promise;
  }

  /** The error of a job that failed or was cancelled. */
  error(): unknown {
    if ((this.flags & REASON_ONLY) !== 0) {
      this.flags &= ~REASON_ONLY;
      this.value = this.#cancellation(this.value as string);
    }
    return this.value;
  }

  /** Gives the error to somebody who will act on it, so that it need not be reported. */
  readError(): unknown {
    if ((this.flags & READ) === 0) forgetFailure(this);
    this.flags |= READ;
    return this.error();
  }

  /** Starts the clock of `queueTimeout`. */
  startWaiting(): void {
    const extras = this.extras;
    if (extras === undefined || extras.queueTimeout === Infinity || extras.limit !== undefined) {
      return;
    }
    const left = extras.dueAt! + extras.queueTimeout - this.clock.now();
    extras.limit = this.clock.setTimer(() => this.#timeOut("queue"), left, false);
  }

  /** Fails a job whose `queueTimeout` has passed while this thread was too busy for its timer. */
  expireIfOverdue(): boolean {
    const { queueTimeout, dueAt } = this.extras!;
    if (queueTimeout === Infinity || this.clock.now() - dueAt! <= queueTimeout) return false;
    return this.abort(this.#timeoutError("queue"));
  }

  /** Stops whichever of the two time limits is running. */
  stopLimit(): void {
    if (this.extras?.limit === undefined) return;
    this.extras.limit.cancel();
    this.extras.limit = undefined;
  }

  /** Starts the clock of `timeout`, for a job whose function was called at `startedAt`. */
  startRunning(): void {
    const extras = this.extras!;
    if (
      extras.timeout === Infinity || extras.limit !== undefined || (this.flags & INTERRUPTED) !== 0
    ) return;
    const left = extras.startedAt! + extras.timeout - this.clock.now();
    extras.limit = this.clock.setTimer(() => this.#timeOut("run"), left, true);
  }

  /** Passes a value to `onProgress`. */
  progress(value: unknown): void {
    if (this.state !== PENDING) return;
    callHook(() => this.extras?.onProgress?.(value), (error) => this.report(error));
  }

  /** Passes a failure to the owner's handler. */
  report(error: unknown): void {
    const { threadName, future: task } = this;
    if (this.owner !== undefined) this.owner.report(error, threadName, task);
    else logFailure(error, { threadName, task });
  }

  /** Ends a run with what the function returned or threw. */
  finish(succeeded: boolean, value: unknown): void {
    if (this.state !== PENDING) {
      this.stopLimit();
      return this.extras?.onRunEnded?.();
    }
    const extras = this.extras;
    if (extras !== undefined) {
      // The timer cannot fire while this thread is busy, and the outcome must not depend on that.
      if (extras.overran || extras.endedAt! - extras.startedAt! > extras.timeout) {
        extras.overran = false;
        succeeded = false;
        value = this.#timeoutError("run");
      }
      if (extras.repeat?.(succeeded, value)) return;
    }
    this.#settle(succeeded ? SUCCESS : FAILED, value, undefined);
  }

  /** Cancels the job. `reason` completes the sentence "Task … was cancelled: ". */
  cancel(reason: string, interrupt = false, options?: ErrorOptions): boolean {
    if (this.state !== PENDING) return false;
    if (options === undefined) this.flags |= REASON_ONLY;
    const value = options === undefined ? reason : this.#cancellation(reason, options);
    return this.#settle(CANCELLED, value, interrupt);
  }

  /** Interrupts the present run, and leaves the outcome as it is. */
  interruptRun(): void {
    if (this.place === ON_CALLER) this.extras!.interruptOnCaller!();
    else if (this.place === ASSIGNED) this.owner!.interruptRun?.(this);
  }

  /** Fails the job from outside, and interrupts it if it is running. */
  abort(error: unknown): boolean {
    return this.#settle(FAILED, error, true);
  }

  /**
   * Every outcome comes through here, and the first wins. `interrupt` is undefined when the job
   * ended by itself, and so has nothing to be taken out of.
   */
  #settle(
    state: number,
    value: unknown,
    interrupt: boolean | undefined,
  ): boolean {
    if (this.state !== PENDING) return false;
    this.state = state;
    this.value = value;
    if ((this.flags & ACCEPTED) !== 0) this.owner!.count(this);
    if (interrupt !== undefined) this.#release(interrupt);
    // A job that is cancelled and left to run must still stop at its timeout.
    if (this.extras !== undefined && (interrupt !== false || !this.isRunning)) this.stopLimit();

    const waiter = this.#waiter;
    const watchers = this.#watchers;
    this.#waiter = this.#watchers = undefined;
    if (state === SUCCESS) waiter?.resolve(value);
    else waiter?.reject(this.error());
    if (watchers !== undefined) this.#tell(watchers);
    if (state === FAILED) this.#makeFailureKnown();
    return true;
  }

  #tell(watchers: JobWatcher | Set<JobWatcher>): void {
    if (watchers instanceof Set) { for (const watcher of watchers) watcher.jobSettled(this); }
    else watchers.jobSettled(this);
  }

  #release(interrupt: boolean): void {
    if (this.place === ON_CALLER) {
      if (interrupt) this.extras!.interruptOnCaller!();
    } else if (this.place !== LOOSE) this.owner!.release(this, interrupt);
  }

  #makeFailureKnown(): void {
    if ((this.flags & UNATTENDED) !== 0) return this.#reportFailure();
    if ((this.flags & READ) !== 0) return;
    // The job is held until the report, so it must let go of the Future whose collection is awaited.
    const future = this.future;
    const extras = this.extend();
    extras.weakFuture = new WeakRef(future);
    // Closures of the caller's may hold the Future too.
    extras.onAdmitted = extras.onProgress = extras.signal = undefined;
    this.#future = undefined;
    watchUnreadFailure(this, future, () => this.#reportFailure());
  }

  #reportFailure(): void {
    // The failure of a periodic task is reported even when somebody awaits it.
    if ((this.flags & READ) === 0) unreadErrors.set(this.future, this.value);
    this.report(this.readError());
  }

  #timeOut(phase: "queue" | "run"): void {
    const extras = this.extras!;
    const { limit } = extras;
    this.owner?.catchUp?.();
    if (extras.limit !== limit) return;
    extras.limit = undefined;
    extras.overran = phase === "run" && extras.survivesTimeout;
    if (!extras.overran && this.state === PENDING) this.abort(this.#timeoutError(phase));
    else this.interruptRun();
  }

  #timeoutError(phase: "queue" | "run"): TimeoutError {
    const { timeout, queueTimeout } = this.extras!;
    const message = phase === "run"
      ? `Task "${this.name}" ran for longer than its timeout of ${timeout} ms`
      : `Task "${this.name}" waited for longer than its queueTimeout of ${queueTimeout} ms`;
    return new TimeoutError(message, { phase });
  }

  #cancellation(reason: string, options?: ErrorOptions): CancellationError {
    return new CancellationError(`Task "${this.name}" was cancelled: ${reason}`, options);
  }
}

/** Cancels jobs, the last first, so that ending a running one does not start a waiting one. */
export function cancelAll(jobs: readonly Job[], reason: string, options?: ErrorOptions): void {
  for (let index = jobs.length - 1; index >= 0; index--) jobs[index].cancel(reason, true, options);
}
