import { AsyncResource } from "node:async_hooks";
import type { Packet } from "../codec/encode.ts";
import { FifoLine } from "../queue/fifo_line.ts";
import type { Clock } from "../base/clock.ts";
import type { FutureTask } from "../future/future_task.ts";
import { ACCEPTED, AT_DOOR, type Job, LOOSE, PENDING, SHOWS_TIMES } from "../future/job.ts";
import { captureArguments, keepPacket } from "../future/job_arguments.ts";
import { obeySignal } from "../future/job_signals.ts";
import { TIMED } from "../call/task_flags.ts";
import { admit, hasRoom, readmit } from "./admission.ts";
import { callHook } from "../base/call_hook.ts";
import { reportTo } from "./report_to.ts";
import { type Engine, refuseAfterShutdown, shutDownError } from "./engine.ts";
import { type Lifecycle, RUNNING } from "./lifecycle.ts";
import { PoolCore, type PoolHooks } from "./pool_core.ts";
import type { PoolSettings } from "./pool_settings.ts";
import { AbortPolicy } from "../service/rejection_policies.ts";
import type { ThreadPoolExecutor } from "../service/thread_pool_executor.ts";

/** A caller that never yields collects after this much traffic: 1 for each submit and each KiB. */
const TRAFFIC_PER_COLLECT = 256;

/** The way into a pool: it copies a job's arguments, has it admitted, or has it wait or be refused. */
export class PoolEngine implements Engine {
  readonly core: PoolCore;
  readonly clock: Clock;
  readonly lifecycle: Lifecycle;
  /** The async context that the pool was made in. Hooks run in it, and not in some submitter's. */
  readonly scope: AsyncResource = new AsyncResource("ThreadPoolExecutor");
  /** The front, which handlers and hooks belong to. It is set as soon as it exists. */
  executor!: ThreadPoolExecutor;
  /** Finds which hooks the front overrides. It is called once, before the first job. */
  connectHooks: (() => void) | undefined;
  /** Are told of each job, in its submitter's async context. Their jobs are timed. */
  observers: readonly ((job: Job) => void)[] = [];
  readonly #settings: PoolSettings;
  /** Jobs that wait for room. */
  readonly #door = new FifoLine();
  /** Jobs that the caller is to run only because the pool was full. */
  readonly #overflow = new WeakSet<Job>();
  #isLettingIn = false;
  #traffic = 0;

  constructor(settings: PoolSettings) {
    const hooks: PoolHooks = {
      beforeExecute: undefined,
      afterExecute: undefined,
      terminated: () => {},
      roomMade: () => this.#door.size > 0 && this.#letIn(),
      report: (error, threadName) => this.report(error, threadName),
    };
    this.#settings = settings;
    this.core = new PoolCore(settings, hooks);
    this.clock = settings.clock;
    this.lifecycle = this.core.lifecycle;
  }

  get parallelism(): number {
    const { core, max, threadsFirst, queue, thread } = this.#settings;
    const reachesMax = threadsFirst || queue.remainingCapacity < 1024;
    return (reachesMax ? max : Math.max(core, 1)) * thread.concurrency;
  }

  prepare(job: Job): void {
    const packet = this.#capture(job);
    if (packet !== undefined) keepPacket(job, packet);
  }

  submit(job: Job): void {
    const { core } = this;
    if (
      job.extras === undefined && this.observers.length === 0 && !this.#settings.timing &&
      this.connectHooks === undefined
    ) {
      job.owner = this;
      if (!admit(core, job, this.#capture(job))) this.#refuse(job);
    } else this.#submitWithExtras(job);
    if ((this.#traffic += 1 + (job.size >>> 10)) >= TRAFFIC_PER_COLLECT) {
      this.#traffic = 0;
      if (core.side.isCrowded) core.side.collect();
    }
  }

  #submitWithExtras(job: Job): void {
    const isNew = this.#adopt(job);
    // A refusal that throws must not have taken the caller's buffers away.
    const keepsTransfers = job.extras?.transfer !== undefined &&
      this.#settings.handler instanceof AbortPolicy && !this.#hasRoom();
    const packet = job.state === PENDING && !keepsTransfers ? this.#capture(job) : undefined;
    try {
      if (job.state !== PENDING) this.core.tally.settledEarly(job);
      else if (keepsTransfers || !admit(this.core, job, packet)) this.#refuse(job);
    } finally {
      this.#follow(job, isNew);
    }
  }

  enqueue(job: Job, onAdmitted: () => void): boolean {
    const isNew = this.#adopt(job);
    if (this.lifecycle.state !== RUNNING) {
      this.core.tally.rejected++;
      refuseAfterShutdown(job, this.#label, "the pool was shut down");
    }
    let isAdmitted = false;
    if (job.state !== PENDING) this.core.tally.settledEarly(job);
    else {
      if (this.#door.size === 0) isAdmitted = admit(this.core, job, this.#capture(job));
      else this.prepare(job);
      if (!isAdmitted) this.#waitAtDoor(job, onAdmitted);
    }
    this.#follow(job, isNew);
    return isAdmitted;
  }

  /** Makes the job this pool's, or throws and changes nothing. Returns whether it is new to it. */
  #adopt(job: Job): boolean {
    this.connectHooks?.();
    this.connectHooks = undefined;
    const isNew = job.owner !== this;
    const isTimed = this.#settings.timing || this.observers.length > 0;
    const extras = isTimed ? job.extend() : job.extras;
    if (extras !== undefined && extras.priority !== 0 && this.core.dispatcher.isFifo) {
      throw new TypeError(
        `Cannot submit task "${job.name}" with priority ${extras.priority}: the pool's queue is first in, ` +
          `first out; give it a workQueue of new PriorityBlockingQueue()`,
      );
    }
    if (extras?.signal?.aborted) obeySignal(job);
    job.owner = this;
    if (isTimed) job.flags |= this.#settings.timing ? TIMED | SHOWS_TIMES : TIMED;
    if (isTimed || extras !== undefined && extras.queueTimeout !== Infinity) {
      extras!.dueAt ??= this.clock.now();
    }
    return isNew;
  }

  #follow(job: Job, isNew: boolean): void {
    if (job.extras === undefined) return;
    if (job.state === PENDING) obeySignal(job);
    if (isNew) { for (const observer of this.observers) observer(job); }
  }

  #capture(job: Job): Packet | undefined {
    return job.args === undefined ? undefined : captureArguments(job, this.#settings.context?.());
  }

  #hasRoom(): boolean {
    if (!hasRoom(this.core)) this.core.side.collect();
    return this.lifecycle.state === RUNNING && hasRoom(this.core);
  }

  #refuse(job: Job): void {
    const { handler } = this.#settings;
    const extras = job.extend();
    const refusal = ++extras.refusals;
    const reason = this.lifecycle.state === RUNNING
      ? `${this.#label} was full, and its rejection handler discarded the task`
      : `${this.#label} was shut down, and its rejection handler discarded the task`;
    const discard = (options?: ErrorOptions): void => {
      // If it has been refused again since, that later call of the handler decides.
      if (job.place === LOOSE && extras.refusals === refusal) job.cancel(reason, false, options);
    };
    let returned: unknown;
    try {
      returned = typeof handler === "function"
        ? handler(job.future, this.executor)
        : handler.rejectedExecution(job.future, this.executor);
    } catch (cause) {
      discard({ cause });
      throw cause;
    } finally {
      const isBack = job.owner === this &&
        ((job.flags & ACCEPTED) !== 0 || job.place === AT_DOOR || extras.refusals !== refusal);
      if (!isBack) this.core.tally.rejected++;
    }
    callHook(() => returned, (cause) => {
      discard({ cause });
      job.report(cause);
    }, discard);
  }

  #waitAtDoor(job: Job, onAdmitted: () => void): void {
    job.extend().onAdmitted = onAdmitted;
    job.place = AT_DOOR;
    this.#door.add(job);
    job.startWaiting();
    // User code may have shut the pool down since the check.
    if (this.lifecycle.state !== RUNNING) this.#letIn();
  }

  #letIn(): void {
    if (this.#isLettingIn) return;
    this.#isLettingIn = true;
    for (let job = this.#door.peek(); job !== undefined; job = this.#door.peek()) {
      if (this.lifecycle.state === RUNNING && !hasRoom(this.core)) break;
      this.#door.take();
      job.place = LOOSE;
      if (!this.#admitFromDoor(job)) break;
    }
    this.#isLettingIn = false;
  }

  /** False if the job has gone back to the head of the line. */
  #admitFromDoor(job: Job): boolean {
    const { onAdmitted } = job.extras!;
    try {
      if (admit(this.core, job, undefined)) onAdmitted!();
      else if (this.lifecycle.state !== RUNNING) throw shutDownError(job.name, this.#label);
      else if (job.state === PENDING) {
        job.place = AT_DOOR;
        this.#door.putBack(job);
        return false;
      }
    } catch (error) {
      this.core.tally.rejected++;
      job.abort(error);
    }
    return true;
  }

  get #label(): string {
    return `pool "${this.#settings.name}"`;
  }

  count(job: Job): void {
    this.core.tally.settled(job);
  }

  release(job: Job, interrupt: boolean): void {
    if (job.place !== AT_DOOR) return this.core.release(job, interrupt);
    this.#leaveDoor(job);
    this.core.tally.settledEarly(job);
  }

  catchUp(): void {
    if (!this.core.side.collect()) this.core.balance();
  }

  runsOnCaller(job: Job): void {
    const wasRefused = job.extras!.refusals > 0 && (job.flags & ACCEPTED) === 0;
    if (wasRefused && this.lifecycle.state === RUNNING) this.#overflow.add(job);
    this.core.runsOnCaller(job);
  }

  takeBack(job: Job): boolean {
    return this.#overflow.delete(job) && readmit(this.core, job);
  }

  interruptRun(job: Job): void {
    this.core.interrupter.interrupt(job);
  }

  surrender(job: Job): boolean {
    if (job.place !== AT_DOOR) return this.core.surrender(job);
    this.#leaveDoor(job);
    // The caller runs it, so its wait for room has ended well.
    job.extras!.onAdmitted!();
    return true;
  }

  #leaveDoor(job: Job): void {
    job.place = LOOSE;
    this.#door.remove(job);
  }

  report(error: unknown, threadName: string | undefined, task?: FutureTask): void {
    this.scope.runInAsyncScope(() => reportTo(this.#settings.onUncaught, error, threadName, task));
  }

  shutdown(): void {
    this.core.shutdown();
  }

  shutdownNow(): Job[] {
    return this.core.shutdownNow();
  }
}
