// A job is the record behind a FutureTask: a call, its outcome, and who waits for that.
//
//   PENDING --returns--> SUCCESS     PENDING --cancel, signal, discard, shutdown--> CANCELLED
//   PENDING --throws, times out, loses its thread--> FAILED
//
// Where it is changes apart from that, since a cancelled job holds its thread until its function
// returns: see pool/ledger.ts. Only the thread that made a job ever touches it.

import { callHook } from "../base/call_hook.ts";
import { type Clock, systemClock } from "../base/clock.ts";
import { CancellationError, TimeoutError, withoutStack } from "../base/errors.ts";
import { Call } from "../call/callable.ts";
import { Payload } from "../call/payload.ts";
import { NO_ENVELOPE, REPEATS, REPORTS_PROGRESS, STREAMS, TIMED } from "../call/task_flags.ts";
import type { Packet } from "../codec/encode.ts";
import type { Reach } from "../codec/reach.ts";
import { logFailure, reportTo, watchUnreadFailure } from "./failure_reports.ts";
import {
  DEFAULT_OPTIONS,
  type JobOptions,
  mergeOptions,
  type Series,
  type StreamReader,
} from "./job_options.ts";
import type { SubmitOptions } from "./submit_options.ts";
import { Timing } from "./timing.ts";

export const PENDING = 0;
export const SUCCESS = 1;
export const FAILED = 2;
export const CANCELLED = 3;

// The state shares a field with these, since a million jobs may wait.
const STATE = 3;
/** Somebody has asked for the outcome. */
const READ = 1 << 2;
/** Nobody holds the Future, so a failure is reported at once. */
const UNATTENDED = 1 << 3;
/** `waitTime` and `runTime` are wanted. */
const SHOWS_TIMES = 1 << 4;
const ON_CALLER = 1 << 5;
/** The bits from here up are the `entry`. */
const ENTRY_SHIFT = 8;
/** The bits of an entry that say where an executor holds the job. With 0, none does. */
export const PLACE = 3;

/** The executor that a job was given to. */
export interface JobOwner {
  readonly clock: Clock;
  /**
   * The job has just got its outcome. If that came from outside, `interrupt` says whether to
   * interrupt it should it be running, and otherwise it is to be taken out of line.
   */
  settled(job: Job, interrupt: boolean | undefined): void;
  /** Runs code that may call back in, once no change of state is under way. */
  afterwards?(effect: () => void): void;
  /** Acts on all that has happened and not been looked at. */
  catchUp?(): void;
  /** Keeps a job from starting, for a caller that settles it at once. False if it has started. */
  holdBack(job: Job): boolean;
  /** Lets the caller run a job, and passes `interrupt` to its `runOnCaller`. False if it has a thread. */
  lend(job: Job, interrupt: () => void): boolean;
  /** Offers back a lent job that had to wait for its module. True if the owner takes it. */
  takeBack?(job: Job): boolean;
  /** Interrupts a job that has a thread, and leaves its outcome as it is. */
  interrupt?(job: Job): void;
  /** A run of a periodic job has ended, and the series may go on. */
  repeat?(job: Job, succeeded: boolean, value: unknown): void;
  /** Passes a failure to the `uncaughtExceptionHandler`. It `isUnread` if it is a job's own outcome. */
  report(error: unknown, job?: Job, isUnread?: boolean): void;
}

/** Is told when a job has settled. */
export interface JobWatcher {
  /** `resultBytes` is about the size of the result, where that is known. */
  jobSettled(job: Job, resultBytes: number): void;
}

/** The method by which a job tells its Future. */
export const SETTLE: unique symbol = Symbol();

export interface Settler {
  [SETTLE](): void;
}

/** How to interrupt each job that runs on this thread. */
const callerRuns = new WeakMap<Job, () => void>();

/** One task, from its submission to its outcome. */
export class Job extends Payload {
  // Its methods are `private`, since one with `#` would add a word to each job.
  /** Belongs to the built-in queue that holds the job. */
  position = 0;
  /** The thread that it runs or ran on, once that is known. */
  threadName: string | undefined = undefined;
  #bits: number = PENDING;
  #value: unknown = undefined;
  #owner: JobOwner | undefined = undefined;
  #options = DEFAULT_OPTIONS;
  #timing: Timing | undefined = undefined;
  #future: Settler | WeakRef<Settler> | undefined = undefined;
  #watchers: JobWatcher | Set<JobWatcher> | undefined = undefined;

  get state(): number {
    return this.#bits & STATE;
  }

  /** The result, or the error. */
  get value(): unknown {
    return this.#value;
  }

  /** What its executor's ledger has noted of it. Only that writes it. */
  get entry(): number {
    return this.#bits >>> ENTRY_SHIFT;
  }

  set entry(entry: number) {
    this.#bits = this.#bits & (1 << ENTRY_SHIFT) - 1 | entry << ENTRY_SHIFT;
  }

  /** Whether an executor or the caller has it. They may, even when it has settled. */
  get isHeld(): boolean {
    return (this.#bits & (PLACE << ENTRY_SHIFT | ON_CALLER)) !== 0;
  }

  get isOnCaller(): boolean {
    return (this.#bits & ON_CALLER) !== 0;
  }

  /** A task runs at most once, so a job that is done or held is not taken again. */
  get isAvailable(): boolean {
    return this.state === PENDING && !this.isHeld;
  }

  /** A job that is done and has left its thread has none, so that a Future does not keep its pool. */
  get owner(): JobOwner | undefined {
    return this.#owner;
  }

  get clock(): Clock {
    return this.#owner?.clock ?? systemClock;
  }

  get options(): JobOptions {
    return this.#options;
  }

  get timing(): Timing | undefined {
    return this.#timing;
  }

  /** The times that the user has asked for. */
  get shownTiming(): Timing | undefined {
    return (this.#bits & SHOWS_TIMES) === 0 ? undefined : this.#timing;
  }

  get deadline(): number {
    return this.#timing === undefined ? Infinity : this.#timing.deadline;
  }

  get credit(): number {
    return this.#options.reader?.credit ?? 0;
  }

  /** Jobs that nobody looks at, as most of `execute` and `map`, never get a Future. */
  get future(): Settler | undefined {
    const future = this.#future;
    return future !== undefined && future instanceof WeakRef ? future.deref() : future;
  }

  set future(future: Settler) {
    this.#future = future;
  }

  /** Whether somebody will act on the outcome, so that a failure need not be reported. */
  get isRead(): boolean {
    return (this.#bits & READ) !== 0;
  }

  set isRead(isRead: boolean) {
    this.#bits = isRead ? this.#bits | READ : this.#bits & ~READ;
  }

  /** Has a failure reported at once. */
  leaveUnattended(): void {
    this.#bits |= UNATTENDED;
  }

  giveTo(owner: JobOwner): void {
    this.#owner = owner;
  }

  /** Takes on options that have been checked. */
  configure(options: SubmitOptions, reader?: StreamReader, series?: Series): void {
    const merged = this.#options = mergeOptions(this.#options, options, reader, series);
    if (merged.timeout !== Infinity) this.addFlag(TIMED);
    if (merged.onProgress !== undefined) this.addFlag(REPORTS_PROGRESS);
    if (merged.reader !== undefined) this.addFlag(STREAMS);
    if (merged.series !== undefined) this.addFlag(REPEATS);
  }

  /** Copies the arguments, unless that is done. See `Payload.capture`. */
  captureWith(context: unknown, reach?: Reach): Packet | undefined {
    if (this.isCaptured) return undefined;
    const { timeout, transfer } = this.#options;
    const isPlain = context === undefined && timeout === Infinity;
    return this.capture(isPlain ? NO_ENVELOPE : { context, timeout }, transfer, reach);
  }

  /** Copies the arguments and keeps them, unless that is done. */
  prepare(context?: unknown, reach?: Reach): void {
    const packet = this.captureWith(context, reach);
    if (packet !== undefined) this.keep(packet);
  }

  /** Makes another job of the same call, from one that has been prepared. */
  duplicate(): Job {
    const job = new Job(new Call(this.target, []));
    job.share(this);
    return job;
  }

  /** Tells `watcher` when the job settles, or now if it has. */
  watch(watcher: JobWatcher): void {
    if (this.state === PENDING) this.watchRun(watcher);
    else watcher.jobSettled(this, 0);
  }

  /** As `watch`, but for a job that has settled and is still held, it waits for the end of its run. */
  watchRun(watcher: JobWatcher): void {
    const earlier = this.#watchers;
    if (earlier === undefined) this.#watchers = watcher;
    else if (earlier instanceof Set) earlier.add(watcher);
    else this.#watchers = new Set([earlier, watcher]);
  }

  unwatch(watcher: JobWatcher): void {
    if (this.#watchers === watcher) this.#watchers = undefined;
    else if (this.#watchers instanceof Set) this.#watchers.delete(watcher);
  }

  /** Gives the job's times, which begin now unless they have. */
  time(): Timing {
    return this.#timing ??= new Timing(this.clock);
  }

  /** Has its thread say when it starts and ends. */
  measure(showsTimes: boolean): void {
    this.time();
    this.addFlag(TIMED);
    if (showsTimes) this.#bits |= SHOWS_TIMES;
  }

  /** Begins the times of a run that is due then. */
  delayUntil(clock: Clock, dueAt: number): void {
    this.#timing?.stopLimit();
    this.#timing = new Timing(clock, dueAt);
    this.threadName = undefined;
  }

  /** Starts the limit of `queueTimeout`, which lasts until the function is called, and `leastMs` at least. */
  startWaiting(leastMs?: number): void {
    if (this.#options.queueTimeout !== Infinity) this.limitWait(leastMs);
  }

  private limitWait(leastMs: number | undefined): void {
    const timing = this.time();
    const least = leastMs === undefined ? -Infinity : timing.clock.now() + leastMs;
    const deadline = Math.max(timing.dueAt + this.#options.queueTimeout, least);
    if (deadline === timing.deadline) return;
    timing.setLimit(timing.deadline = deadline, false, this.catchingUp(), () => this.expire());
  }

  /** Fails the job for its `queueTimeout`. False if it has started. */
  expire(): boolean {
    if (this.state !== PENDING || this.#owner?.holdBack(this) === false) return false;
    return this.abort(this.timeoutError("queue"));
  }

  /** The function was called at that time. If it `isRunning` still, that starts the limit of `timeout`. */
  started(at: number, isRunning: boolean): void {
    const timing = this.time();
    const { timeout, series } = this.#options;
    timing.startedAt = at;
    if (!isRunning || timeout === Infinity) return timing.stopLimit();
    timing.setLimit(at + timeout, true, this.catchingUp(), () => {
      timing.hasOverrun = true;
      if (series?.continuesOnError || !this.abort(this.timeoutError("run"))) this.interruptRun();
    });
  }

  private catchingUp(): () => void {
    return () => this.#owner?.catchUp?.();
  }

  /** The caller runs the job from now on, or with no `interrupt`, no longer. */
  runOnCaller(interrupt: (() => void) | undefined): void {
    this.#timing?.stopLimit();
    this.#bits = interrupt === undefined ? this.#bits & ~ON_CALLER : this.#bits | ON_CALLER;
    if (interrupt === undefined) callerRuns.delete(this);
    else callerRuns.set(this, interrupt);
  }

  /** Interrupts the present run, and leaves the outcome as it is. */
  interruptRun(): void {
    if (!this.isOnCaller) this.#owner?.interrupt?.(this);
    else this.afterwards(callerRuns.get(this)!);
  }

  /** Passes a value to `onProgress`, unless the job is cancelled or timed out by then. */
  progress(value: unknown): void {
    const owner = this.#owner;
    const { onProgress } = this.#options;
    if (this.state !== PENDING) return;
    this.afterwards(() => {
      if (this.state === CANCELLED || this.#timing?.hasOverrun && this.state === FAILED) return;
      callHook(() => onProgress?.(value), (error) => this.report(owner, error, false));
    });
  }

  /** Ends a run with what the function returned or threw. Its executor holds it no more. */
  finish(succeeded: boolean, value: unknown, resultBytes = 0, endedAt?: number): void {
    const timing = this.#timing;
    if (timing !== undefined) {
      timing.stopLimit();
      if (timing.startedAt !== undefined) timing.endedAt = endedAt;
      // The timer cannot fire while this thread is busy, and the outcome must not depend on that.
      if (timing.hasOverrun || timing.runTime! > this.#options.timeout) {
        succeeded = false;
        value = this.timeoutError("run");
      }
    }
    const { series } = this.#options;
    if (this.state !== PENDING) this.announce(0);
    else if (series !== undefined && (succeeded || series.continuesOnError)) {
      this.#owner!.repeat!(this, succeeded, value);
    } else this.settle(succeeded ? SUCCESS : FAILED, value, undefined, resultBytes);
  }

  /** Cancels the job. `reason` completes the sentence "Task … was cancelled: ". */
  cancel(reason: string, interrupt = false, options?: ErrorOptions): boolean {
    if (this.state !== PENDING) return false;
    return this.cancelWith(cancellation(this, reason, options), interrupt);
  }

  cancelWith(error: CancellationError, interrupt: boolean): boolean {
    return this.settle(CANCELLED, error, interrupt, 0);
  }

  /** Fails the job from outside, and interrupts it if it is running. */
  abort(error: unknown): boolean {
    return this.settle(FAILED, error, true, 0);
  }

  /** Every outcome comes through here, and the first wins. See `JobOwner.settled` for `interrupt`. */
  private settle(
    state: number,
    value: unknown,
    interrupt: boolean | undefined,
    resultBytes: number,
  ): boolean {
    if (this.state !== PENDING) return false;
    const owner = this.#owner;
    this.#bits |= state;
    this.#value = value;
    (this.#future as Settler | undefined)?.[SETTLE]();
    owner?.settled(this, interrupt);
    if (interrupt && this.isOnCaller) this.interruptRun();
    // A job that is cancelled and left to run must still stop at its timeout.
    if (interrupt !== false || !this.isHeld) this.#timing?.stopLimit();
    this.announce(resultBytes, state === FAILED, owner);
    return true;
  }

  private announce(resultBytes: number, hasFailed = false, owner = this.#owner): void {
    const watchers = this.#watchers;
    this.#watchers = undefined;
    if (!this.isHeld) this.#owner = undefined;
    if (watchers !== undefined || hasFailed) this.tell(watchers, resultBytes, hasFailed, owner);
  }

  private tell(
    watchers: JobWatcher | Set<JobWatcher> | undefined,
    resultBytes: number,
    hasFailed: boolean,
    owner: JobOwner | undefined,
  ): void {
    this.afterwards(() => {
      if (!(watchers instanceof Set)) watchers?.jobSettled(this, resultBytes);
      else for (const watcher of watchers) watcher.jobSettled(this, resultBytes);
      if (hasFailed) this.makeFailureKnown(owner);
    }, owner);
  }

  private afterwards(effect: () => void, owner = this.#owner): void {
    if (owner?.afterwards === undefined) effect();
    else owner.afterwards(effect);
  }

  private makeFailureKnown(owner: JobOwner | undefined): void {
    const future = this.future;
    if ((this.#bits & UNATTENDED) !== 0) return this.report(owner, this.#value, !this.isRead);
    if (future === undefined || this.isRead) return;
    // The job is held until the report, so it must let go of the Future whose collection is awaited,
    // and of the caller's closures, which may hold that too.
    this.#future = new WeakRef(future);
    this.#options = { ...DEFAULT_OPTIONS, priority: this.#options.priority };
    watchUnreadFailure(future, () => this.isRead || this.report(owner, this.#value, true));
  }

  private report(owner: JobOwner | undefined, error: unknown, isUnread: boolean): void {
    if (owner !== undefined) owner.report(error, this, isUnread);
    else reportTo(logFailure, error, { threadName: this.threadName, task: this }, isUnread);
  }

  private timeoutError(phase: "queue" | "run"): TimeoutError {
    const { timeout, queueTimeout } = this.#options;
    const message = phase === "run"
      ? `Task "${this.name}" ran for longer than its timeout of ${timeout} ms`
      : `Task "${this.name}" waited for longer than its queueTimeout of ${queueTimeout} ms`;
    return new TimeoutError(message, { phase });
  }
}

function cancellation(job: Job, reason: string, options?: ErrorOptions): CancellationError {
  return new CancellationError(`Task "${job.name}" was cancelled: ${reason}`, options);
}

/** Cancels jobs, the last first, so that ending a running one does not start a waiting one. */
export function cancelAll(jobs: readonly Job[], reason: string, options?: ErrorOptions): void {
  for (const job of jobs.toReversed()) {
    if (job.state !== PENDING) continue;
    // There may be millions, and a stack would be most of each error's cost.
    job.cancelWith(withoutStack(() => cancellation(job, reason, options)), true);
  }
}
