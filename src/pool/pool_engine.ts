import { callHook } from "../base/call_hook.ts";
import type { Clock } from "../base/clock.ts";
import { PINNED } from "../call/task_flags.ts";
import { currentCall } from "../future/callback_calls.ts";
import { type Job, PENDING } from "../future/job.ts";
import { DEFAULT_OPTIONS } from "../future/job_options.ts";
import { obeySignal } from "../future/job_signals.ts";
import { type Engine, refuseAfterShutdown } from "./engine.ts";
import type { Front } from "./hooks.ts";
import { type Lifecycle, RUNNING } from "./lifecycle.ts";
import { PoolCore } from "./pool_core.ts";
import type { PoolSettings } from "./pool_settings.ts";
import type { PoolThread } from "./pool_thread.ts";

/** A caller that never yields collects after this much traffic: 1 for each submit and each KiB. */
const TRAFFIC_PER_COLLECT = 256;

/** The way into a pool: it copies a job's arguments, has it admitted, or has it wait or be refused. */
export class PoolEngine implements Engine {
  readonly core: PoolCore;
  readonly clock: Clock;
  readonly lifecycle: Lifecycle;
  readonly #settings: PoolSettings;
  readonly #front: Front;
  /** Stands for the call of the rejection handler that has each job, until that comes back. */
  readonly #refusals = new WeakMap<Job, object>();
  #traffic = 0;

  constructor(settings: PoolSettings, front: Front) {
    this.#settings = settings;
    this.#front = front;
    this.core = new PoolCore(settings, front);
    this.clock = settings.clock;
    this.lifecycle = this.core.lifecycle;
  }

  get parallelism(): number {
    const { core, max, threadsFirst, thread } = this.#settings;
    const reachesMax = threadsFirst || this.core.ledger.queue.remainingCapacity < 1024;
    return (reachesMax ? max : Math.max(core, 1)) * thread.concurrency;
  }

  prepare(job: Job): void {
    if (!job.isCaptured) job.prepare(this.#settings.context?.(), this.#settings.reach);
  }

  submit(job: Job): void {
    const { core } = this;
    if (
      job.options === DEFAULT_OPTIONS && job.owner === undefined && core.observers.size === 0 &&
      !this.#settings.timing
    ) {
      job.giveTo(core);
      if (!this.#admit(job)) this.#refuse(job);
    } else this.#submitWithOptions(job);
    this.#noteWait(job);
    if ((this.#traffic += 1 + (job.size >>> 10)) >= TRAFFIC_PER_COLLECT) {
      this.#traffic = 0;
      if (core.side.isCrowded) core.collect();
    }
  }

  #submitWithOptions(job: Job): void {
    const isNew = this.#adopt(job);
    try {
      if (job.state !== PENDING) return;
      // A refusal that throws must not have taken the caller's buffers away.
      const keepsTransfers = job.options.transfer !== undefined && this.#front.aborts() &&
        !this.#hasRoom();
      if (keepsTransfers || !this.#admit(job)) this.#refuse(job);
    } finally {
      this.#follow(job, isNew);
    }
  }

  enqueue(job: Job, onAdmitted: () => void): boolean {
    const { ledger, effects } = this.core;
    const isNew = this.#adopt(job);
    if (this.lifecycle.state !== RUNNING) {
      if (job.state === PENDING) {
        ledger.refuse(job);
        ledger.countRefusal();
      }
      refuseAfterShutdown(job, this.#settings.label, "the pool was shut down");
    }
    let isAdmitted = job.state === PENDING && ledger.waiting.size === 0 && this.#admit(job);
    if (!isAdmitted && job.state === PENDING) this.prepare(job);
    if (!isAdmitted && job.isAvailable) {
      // Room may turn up before this returns.
      let letIn = (): void => void (isAdmitted = true);
      effects.transition(() => {
        ledger.wait(job, () => effects.add(() => letIn()));
        job.startWaiting();
      });
      letIn = onAdmitted;
    }
    this.#follow(job, isNew);
    this.#noteWait(job);
    return isAdmitted;
  }

  /** As `submit`, for a job that needs no room in the queue, and takes none from others. */
  submitBeyondCapacity(job: Job): void {
    const settings = this.#settings;
    job.watch({ jobSettled: () => settings.widenQueue(-1) });
    this.core.effects.transition(() => {
      // The queue may be over its capacity, for the room that earlier such jobs have taken away again.
      const { size } = this.core.ledger.queue;
      settings.widenQueue(size + 1);
      this.submit(job);
      settings.widenQueue(-size);
    });
  }

  /** Gives a job to one thread: see pinned_jobs.ts. Call it within a transition. */
  pin(job: Job, thread: PoolThread): void {
    const { pinned, effects } = this.core;
    job.addFlag(PINNED);
    this.#adopt(job);
    if (job.state === PENDING) pinned.pin(job, thread);
    this.#noteWait(job);
    effects.add(() => this.#follow(job, true));
  }

  /** The job may have to wait for threads that are themselves waiting for their submitters. */
  #noteWait(job: Job): void {
    const { roster, spare, deadlocks } = this.core;
    const call = currentCall();
    if (roster.spare !== undefined) spare.submitted(job);
    if (call !== undefined) deadlocks.submitted(job, call);
  }

  /** Makes the job this pool's, or throws and changes nothing. Returns whether it is new to it. */
  #adopt(job: Job): boolean {
    const { core } = this;
    const { priority, signal } = job.options;
    if (priority !== 0 && core.ledger.queue.fifo !== undefined) {
      throw new TypeError(
        `Cannot submit task "${job.name}" with priority ${priority}: the pool's queue is first in, ` +
          `first out; give it a workQueue of new PriorityBlockingQueue()`,
      );
    }
    const isNew = job.owner !== core;
    job.giveTo(core);
    core.ledger.admitting(job);
    this.#refusals.delete(job);
    if (this.#settings.timing || core.observers.size > 0) job.measure(this.#settings.timing);
    if (signal?.aborted) obeySignal(job);
    return isNew;
  }

  #follow(job: Job, isNew: boolean): void {
    if (job.state === PENDING) obeySignal(job);
    if (isNew) { for (const observer of this.core.observers) observer.submitted(job); }
  }

  /** Copies the arguments. False if the pool has no room for the job. */
  #admit(job: Job): boolean {
    const { core } = this;
    const settings = this.#settings;
    const packet = job.isCaptured
      ? undefined
      : job.captureWith(settings.context?.(), settings.reach);
    return core.admission.admitQuickly(job, packet) || this.#admitSlowly(job);
  }

  #admitSlowly(job: Job): boolean {
    const { roster, ledger, admission, effects } = this.core;
    const { core, max } = this.#settings;
    // Threads may have run ahead of the counts, and then there is no need to grow or to refuse.
    const mayGrowOrRefuse = roster.size < max || ledger.queue.remainingCapacity === 0;
    if (roster.size >= core && mayGrowOrRefuse && !ledger.queue.delays) this.core.collect();
    // A hook may have cancelled or run this very job.
    if (!job.isAvailable) return true;
    let isAdmitted = false;
    effects.transition(() => void (isAdmitted = admission.admit(job)));
    return isAdmitted || !job.isAvailable;
  }

  #hasRoom(): boolean {
    const { admission } = this.core;
    return admission.hasRoom || this.core.collect() && admission.hasRoom;
  }

  #refuse(job: Job): void {
    const { core } = this;
    const refusal = {};
    const reason = `${this.#settings.label} was ${
      this.lifecycle.state === RUNNING ? "full" : "shut down"
    }, and its rejection handler discarded the task`;
    // If the handler has submitted it again, that later submit decides and counts.
    const isLatest = (): boolean => this.#refusals.get(job) === refusal;
    const discard = (options?: ErrorOptions): void => {
      if (job.isAvailable && job.owner === core && isLatest()) job.cancel(reason, false, options);
    };
    this.#refusals.set(job, refusal);
    core.ledger.refuse(job);
    let returned: unknown;
    try {
      returned = this.#front.reject(job);
    } catch (cause) {
      discard({ cause });
      throw cause;
    } finally {
      if (isLatest()) core.ledger.countRefusal();
    }
    callHook(() => returned, (cause) => {
      discard({ cause });
      core.report(cause, job);
    }, discard);
  }

  catchUp(): void {
    this.core.catchUp();
  }

  report(error: unknown): void {
    this.core.report(error);
  }

  shutdown(): void {
    this.core.shutdown();
  }

  shutdownNow(): Job[] {
    return this.core.shutdownNow();
  }
}
