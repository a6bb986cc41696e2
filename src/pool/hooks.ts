import { callHook } from "../base/call_hook.ts";
import { PINNED } from "../call/task_flags.ts";
import type { Job } from "../future/job.ts";
import { SUCCESS } from "../future/job.ts";
import type { Timing } from "../future/timing.ts";
import type { Effects } from "./effects.ts";

/** The public executor, as its pool sees it. All of it is user code, or may be. */
export interface Front {
  /** Whether a subclass overrides that hook. */
  hasBeforeExecute(): boolean;
  hasAfterExecute(): boolean;
  beforeExecute(threadName: string, job: Job): unknown;
  afterExecute(job: Job, error: unknown): unknown;
  terminated(): unknown;
  /** Calls the rejection handler. */
  reject(job: Job): unknown;
  /** Whether that is known to throw, which must leave the caller's transfers in place. */
  aborts(): boolean;
}

/** A run of a periodic job that has ended, and that another follows. */
export interface EndedRun {
  readonly succeeded: boolean;
  readonly value: unknown;
  readonly timing: Timing;
  readonly threadName: string | undefined;
}

/** Watches a pool's jobs, which are timed for it. */
export interface Observer {
  /** Called in the submitter's async context, once the job has been accepted or refused. */
  submitted(job: Job): void;
  repeated(job: Job, run: EndedRun): void;
}

/** Calls a pool's hooks, each as an effect. */
export class Hooks {
  readonly #front: Front;
  readonly #effects: Effects;
  readonly #report: (error: unknown, job?: Job) => void;
  /** Jobs for which `beforeExecute` has been called and `afterExecute` has not, with what it gave. */
  readonly #announced = new WeakMap<Job, unknown>();

  constructor(front: Front, effects: Effects, report: (error: unknown, job?: Job) => void) {
    this.#front = front;
    this.#effects = effects;
    this.#report = report;
  }

  /** Whether a job must wait for `beforeExecute`. */
  vets(job: Job): boolean {
    return this.#front.hasBeforeExecute() && (job.flags & PINNED) === 0;
  }

  /** Calls `beforeExecute`, unless the job `isGone` by then. One of the two callbacks follows. */
  before(
    job: Job,
    threadName: string,
    isGone: () => boolean,
    onPassed: () => void,
    onFailed: (error: unknown) => void,
  ): void {
    this.#effects.add(() => {
      if (isGone()) return;
      let hasFailed = false;
      callHook(() => this.#announce(job, threadName), (error) => {
        hasFailed = true;
        if (isGone()) return this.#report(error, job);
        this.#announced.delete(job);
        onFailed(error);
      }, () => hasFailed || isGone() || onPassed());
    });
  }

  /** A job whose thread died before starting it comes here again, but has the hook only once. */
  #announce(job: Job, threadName: string): unknown {
    if (this.#announced.has(job)) return this.#announced.get(job);
    // The hook may cancel the job, and `afterExecute` is then due.
    this.#announced.set(job, undefined);
    const returned = this.#front.beforeExecute(threadName, job);
    if (returned !== undefined && this.#announced.has(job)) this.#announced.set(job, returned);
    return returned;
  }

  /** The job has left its place on a thread. `thrown` is the error of a run whose series goes on. */
  after(job: Job, thrown: unknown): void {
    if (!this.#front.hasAfterExecute() || (job.flags & PINNED) !== 0) return;
    if (!this.vets(job) || this.#announced.delete(job)) {
      this.#callAfter(job, job.state > SUCCESS ? job.value : thrown);
    }
  }

  #callAfter(job: Job, error: unknown): void {
    this.#effects.add(() =>
      callHook(() => this.#front.afterExecute(job, error), (failure) => this.#report(failure, job))
    );
  }

  terminated(onEnd: () => void): void {
    this.#effects.add(() => callHook(() => this.#front.terminated(), this.#report, onEnd));
  }
}
