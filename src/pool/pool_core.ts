// The pool's counts, which are the truth: a job is assigned or queued by them alone, never by what a
// thread has done yet. Each completion promotes the queue's head.
//
// Hooks and listeners run inside these methods and may call back in. So each method brings the
// counts up to date before it calls out, and `balance` puts all else right from any state.

import { BoundedQueue, type JobQueue } from "../queue/job_queue.ts";

import {
  ASSIGNED,
  INTERRUPTED,
  type Job,
  LOOSE,
  ON_CALLER,
  PENDING,
  QUEUED,
  SUCCESS,
} from "../future/job.ts";

import { Collector } from "../transport/collector.ts";
import { type PoolEvents, PoolSide } from "../transport/pool_side.ts";
import type { ThreadLink } from "../transport/thread_link.ts";
import { callHook } from "../base/call_hook.ts";
import type { Dispatcher, DispatchEvents } from "./dispatcher.ts";
import { DRAINED } from "./engine.ts";
import { Interrupter } from "./interrupter.ts";
import { Lifecycle, RUNNING, SHUTDOWN, STOP, TERMINATED, TIDYING } from "./lifecycle.ts";
import type { PoolSettings } from "./pool_settings.ts";
import { QueueTimer } from "./queue_timer.ts";
import { Staffing } from "./staffing.ts";
import { Tally } from "./tally.ts";
import type { ThreadRoster } from "./thread_roster.ts";

/** What the core calls in the layers above it. */
export interface PoolHooks {
  beforeExecute: ((threadName: string, job: Job) => unknown) | undefined;
  afterExecute: ((job: Job, error: unknown) => unknown) | undefined;
  terminated(): unknown;
  /** There may be room for jobs that wait for some. */
  roomMade(): void;
  report(error: unknown, threadName: string | undefined): void;
}

export class PoolCore implements PoolEvents, DispatchEvents {
  readonly settings: PoolSettings;
  readonly hooks: PoolHooks;
  readonly queue: JobQueue;
  readonly lifecycle: Lifecycle;
  readonly side: PoolSide;
  readonly collector: Collector;
  readonly staffing: Staffing;
  readonly roster: ThreadRoster;
  readonly dispatcher: Dispatcher;
  readonly interrupter: Interrupter;
  /** Assigned jobs, and jobs that have been assigned and have left their thread. */
  active = 0;
  completed = 0;
  readonly tally: Tally = new Tally();
  /** Whether every job goes through the queue, to wait there for its time. */
  readonly delays: boolean;
  readonly #queueTimer: QueueTimer;
  /** Jobs that a handler or `run()` is running on the pool's own thread. Termination waits for them. */
  readonly #onCaller = new Set<Job>();
  #isPromoting = false;
  #dueBalance: Promise<void> | undefined;

  constructor(settings: PoolSettings, hooks: PoolHooks) {
    this.settings = settings;
    this.hooks = hooks;
    this.side = new PoolSide(this, settings.clock);
    this.queue = settings.queue;
    this.delays = this.queue instanceof BoundedQueue && this.queue.delays;
    this.lifecycle = new Lifecycle(settings.clock);
    this.#queueTimer = new QueueTimer(this.queue, settings.clock, () => this.balance());
    this.staffing = new Staffing(this);
    this.roster = this.staffing.roster;
    this.dispatcher = this.staffing.dispatcher;
    this.interrupter = new Interrupter(
      this.side,
      this.roster,
      settings,
      (job) => this.#dropUnstarted(job),
    );
    this.collector = new Collector(
      this.side,
      settings.clock,
      settings.thread.processors,
      this.staffing.keepAlive.watch,
    );
  }

  get beforeExecute(): PoolHooks["beforeExecute"] {
    return this.hooks.beforeExecute;
  }

  /** Whether a job could go straight to a thread. */
  get hasIdlePlace(): boolean {
    return this.active < this.roster.places;
  }

  /** Whether the caller has jobs that it may yet give back, which threads should stay for. */
  get mayGetJobsBack(): boolean {
    if (this.lifecycle.state >= STOP) return false;
    for (const job of this.#onCaller) {
      if (job.place === ON_CALLER && job.extras!.startedAt === undefined) return true;
    }
    return false;
  }

  /** Puts a job in the queue, unless that is full. */
  offer(job: Job): boolean {
    if (!this.queue.offer(job)) return false;
    if (job.state !== PENDING) {
      // A user's queue, shedding load, has cancelled the task that it was offered.
      this.tally.settledEarly(job);
      this.#removeQueued(job);
      return true;
    }
    this.tally.accept(job);
    this.#move(job, QUEUED);
    if (job.extras !== undefined) job.startWaiting();
    return true;
  }

  /** Puts a periodic job back in the queue, between two runs. */
  requeue(job: Job): void {
    job.flags &= ~INTERRUPTED;
    job.stopLimit();
    job.extras!.startedAt = job.extras!.endedAt = job.threadName = undefined;
    this.offer(job);
  }

  #move(job: Job, place: number): void {
    this.tally.moves(job, place);
    job.place = place;
  }

  /** Gives a job one of the pool's places. */
  assign(job: Job): void {
    this.#move(job, ASSIGNED);
    this.active++;
    // A thread may have started it ahead of the counts, and then the limit that runs is its timeout.
    if (job.extras !== undefined && job.extras.startedAt === undefined) job.stopLimit();
  }

  /** Assigns a queued job that a thread has claimed ahead of the counts. */
  #catchUp(job: Job): void {
    this.#removeQueued(job);
    this.assign(job);
  }

  /** Promotion may never reach such jobs when there are more threads than places. */
  #catchUpAll(): void {
    this.dispatcher.pin();
    for (const job of this.side.jobs()) if (job.place === QUEUED) this.#catchUp(job);
  }

  #removeQueued(job: Job): void {
    try {
      this.queue.remove(job);
    } catch (error) {
      job.report(error);
    }
  }

  /** Assigns queued jobs while there are idle places. */
  promote(): void {
    // A hook that fails each job at once would otherwise recurse through the whole queue.
    if (this.#isPromoting) return;
    this.#isPromoting = true;
    try {
      while (this.hasIdlePlace && this.queue.size > 0) {
        const job = this.#poll();
        if (job === undefined) break;
        // A user's queue may fail to remove a job that was cancelled.
        if (job.place !== QUEUED) continue;
        // A delayed job is always a little late, by its timer's doing and not for want of a thread.
        if (job.extras !== undefined && !this.delays && job.expireIfOverdue()) continue;
        this.assign(job);
        if (job.carrier === undefined) this.dispatcher.send(job);
      }
    } finally {
      this.#isPromoting = false;
    }
  }

  #poll(): Job | undefined {
    try {
      return this.queue.poll();
    } catch (error) {
      // The queue cannot give up its head, so the head fails with the reason, and the rest go on.
      const [head] = this.queue;
      if (!head?.abort(error)) this.hooks.report(error, undefined);
      return undefined;
    }
  }

  /** Brings threads, ring, timers and run state into line with the counts. */
  balance(): void {
    // In the middle of promoting, the counts would show idle threads beside waiting jobs.
    if (this.#isPromoting) return this.balanceSoon();
    if (this.roster.hasSurplus) this.#catchUpAll();
    this.promote();
    while (this.staffing.grow()) this.promote();
    this.staffing.shrink();
    this.hooks.roomMade();
    this.dispatcher.refill();
    if (this.hasIdlePlace && this.queue.size > 0) this.#queueTimer.set();
    else this.#queueTimer.clear();
    if (this.lifecycle.state !== RUNNING) this.#terminateIfDone();
  }

  /** Balances in a microtask, for a caller that is in the middle of a change. */
  balanceSoon(): void {
    this.#dueBalance ??= Promise.resolve().then(() => {
      this.#dueBalance = undefined;
      this.balance();
    });
  }

  offered(): void {
    this.collector.wake();
  }

  collected(): void {
    this.balance();
  }

  finished(job: Job, succeeded: boolean, value: unknown): void {
    if (job.place === QUEUED) this.#catchUp(job);
    this.#vacate(job);
    job.finish(succeeded, value);
    this.#afterExecute(job, succeeded ? undefined : value);
    this.promote();
  }

  lost(job: Job, link: ThreadLink): void {
    this.finished(job, false, this.staffing.deathOf(link, job));
  }

  notified(link: ThreadLink, kind: number, value: unknown): void {
    this.staffing.notified(link, kind, value);
  }

  failed(job: Job, error: unknown): void {
    this.#vacate(job);
    job.finish(false, error);
    this.balance();
  }

  #vacate(job: Job): void {
    job.place = LOOSE;
    this.active--;
    this.completed++;
    if ((job.flags & INTERRUPTED) !== 0) this.interrupter.forget(job);
  }

  #afterExecute(job: Job, thrown: unknown): void {
    if (this.hooks.afterExecute !== undefined) this.#callAfterExecute(job, thrown);
  }

  #callAfterExecute(job: Job, thrown: unknown): void {
    const error = job.state === PENDING || job.state === SUCCESS ? thrown : job.error();
    callHook(() => this.hooks.afterExecute!(job, error), (failure) => job.report(failure));
  }

  /** See `JobOwner`. */
  release(job: Job, interrupt: boolean): void {
    if (!this.dispatcher.withdraw(job)) {
      if (job.place === QUEUED) this.#catchUp(job);
      this.dispatcher.disown(job);
      if (interrupt) this.interrupter.interrupt(job);
    } else if (job.place === QUEUED) {
      job.place = LOOSE;
      this.#removeQueued(job);
    } else {
      this.#vacate(job);
      this.#afterExecute(job, undefined);
    }
    this.balance();
    this.collector.wake();
  }

  /** See `JobOwner`. The caller runs or cancels the job at once. */
  surrender(job: Job): boolean {
    if (job.place !== QUEUED) return false;
    this.balanceSoon();
    if (!this.dispatcher.withdraw(job)) {
      this.#catchUp(job);
      return false;
    }
    this.#removeQueued(job);
    this.#move(job, LOOSE);
    return true;
  }

  /** See `JobOwner`. */
  runsOnCaller(job: Job): void {
    this.#onCaller.add(job);
    job.watch({
      jobSettled: () => {
        this.#onCaller.delete(job);
        if (this.lifecycle.state !== RUNNING) this.balance();
      },
    });
  }

  #dropUnstarted(job: Job): boolean {
    if (!this.dispatcher.withdraw(job)) return false;
    job.cancel("the pool was stopped before its thread could start it");
    return true;
  }

  /** The jobs that have a thread, or have one to go to. */
  assignedJobs(): Job[] {
    return this.dispatcher.jobs().filter((job) => job.place === ASSIGNED);
  }

  /** Takes every job that no thread has started out of the queue, and returns them in order. */
  drain(): Job[] {
    this.dispatcher.pin();
    const drained: Job[] = [];
    for (const job of this.#queuedInOrder()) {
      if (job.place !== QUEUED) continue;
      if (job.carrier !== undefined) this.#catchUp(job);
      else {
        this.#move(job, LOOSE);
        drained.push(job);
      }
    }
    return drained;
  }

  /** Empties the queue. Polling is the cheap way for a user's queue, whose `remove` may be O(n). */
  #queuedInOrder(): Job[] {
    const jobs = [...this.queue];
    while (this.queue.size > 0 && !this.delays && this.#poll() !== undefined);
    if (this.queue.size > 0) { for (const job of jobs) this.#removeQueued(job); }
    return jobs;
  }

  shutdown(): void {
    this.lifecycle.advance(SHUTDOWN);
    this.balance();
  }

  shutdownNow(): Job[] {
    this.lifecycle.advance(STOP);
    this.dispatcher.isStopping = true;
    this.roster.hurry();
    const drained = this.drain();
    for (const job of this.assignedJobs()) this.interrupter.interrupt(job);
    for (const job of this.#onCaller) job.extras!.interruptOnCaller!();
    for (const job of drained) job.cancel(DRAINED);
    this.balance();
    return drained;
  }

  #terminateIfDone(): void {
    const { lifecycle } = this;
    const hasWork = this.active + this.queue.size + this.#onCaller.size > 0;
    if (lifecycle.state >= TIDYING || hasWork || !this.roster.isEmpty) return;
    lifecycle.advance(TIDYING);
    this.staffing.keepAlive.stop();
    callHook(
      () => this.hooks.terminated(),
      (error) => this.hooks.report(error, undefined),
      () => lifecycle.advance(TERMINATED),
    );
  }
}
