// The pool's counts, which are the truth: a job is assigned or queued by them alone, never by what a
// thread has done yet. Each completion promotes the queue's head.
//
// Hooks and listeners run inside these methods and may call back in. So each method brings the
// counts up to date before it calls out, and `balance` puts all else right from any state.

import type { Packet } from "../codec/encode.ts";
import { BoundedQueue, type JobQueue } from "../queue/job_queue.ts";
import type { Timer } from "../task/clock.ts";
import {
  ACCEPTED,
  ASSIGNED,
  INTERRUPTED,
  type Job,
  LOOSE,
  PENDING,
  QUEUED,
  SUCCESS,
} from "../task/job.ts";
import { keepPacket } from "../task/job_arguments.ts";
import { Collector } from "../transport/collector.ts";
import { type PoolEvents, PoolSide } from "../transport/pool_side.ts";
import type { ThreadLink } from "../transport/thread_link.ts";
import { callHook } from "./call_hook.ts";
import type { Dispatcher, DispatchEvents } from "./dispatcher.ts";
import { DRAINED } from "./engine.ts";
import { Interrupter } from "./interrupter.ts";
import { Lifecycle, RUNNING, SHUTDOWN, STOP, TERMINATED, TIDYING } from "./lifecycle.ts";
import type { PoolSettings } from "./pool_settings.ts";
import { Staffing } from "./staffing.ts";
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

/** A job's count of how it ended, by its state. */
type Outcomes = [pending: 0, succeeded: number, failed: number, cancelled: number];

export class PoolCore implements PoolEvents, DispatchEvents {
  readonly settings: PoolSettings;
  readonly hooks: PoolHooks;
  readonly queue: JobQueue;
  readonly lifecycle: Lifecycle;
  readonly side: PoolSide = new PoolSide(this);
  readonly collector: Collector;
  readonly staffing: Staffing;
  readonly roster: ThreadRoster;
  readonly dispatcher: Dispatcher;
  readonly interrupter: Interrupter;
  /** Assigned jobs, and jobs that have been assigned and have left their thread. */
  active = 0;
  completed = 0;
  /** Accepted jobs, those among them that are pending and not queued, and how the rest ended. */
  accepted = 0;
  running = 0;
  readonly outcomes: Outcomes = [0, 0, 0, 0];
  /** Whether every job goes through the queue, to wait there for its time. */
  readonly delays: boolean;
  #pollTimer: Timer | undefined;
  #pollAt = Infinity;
  #isPromoting = false;
  #dueBalance: Promise<void> | undefined;

  constructor(settings: PoolSettings, hooks: PoolHooks) {
    this.settings = settings;
    this.hooks = hooks;
    this.queue = settings.queue;
    this.delays = this.queue instanceof BoundedQueue && this.queue.delays;
    this.lifecycle = new Lifecycle(settings.clock);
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

  /** Whether `admit` is worth a try. */
  get hasRoom(): boolean {
    return this.hasIdlePlace || this.queue.remainingCapacity > 0 ||
      this.roster.size < this.settings.max;
  }

  /**
   * Java's admission: a new thread below core, an idle thread, the queue, a new thread below the
   * maximum. False if there is no room. Either way the job has its arguments from `packet`.
   */
  admit(job: Job, packet: Packet | undefined): boolean {
    const { roster, settings, queue } = this;
    if (this.lifecycle.state === RUNNING && roster.size >= settings.core && !this.delays) {
      // These two cases run no user code, so the packet can go straight into shared memory.
      if (this.hasIdlePlace && queue.size === 0) {
        this.#accept(job);
        this.#assign(job);
        this.dispatcher.send(job, packet);
        return true;
      }
      const mayQueue = roster.size >= settings.max || !settings.threadsFirst && roster.size > 0;
      if (mayQueue && !this.hasIdlePlace && this.dispatcher.isFifo && this.#offer(job)) {
        this.dispatcher.queued(job, packet);
        return true;
      }
    }
    if (packet !== undefined) keepPacket(job, packet);
    return this.lifecycle.state === RUNNING && this.#admitSlowly(job);
  }

  #admitSlowly(job: Job): boolean {
    const { roster, settings, queue } = this;
    if (this.delays) {
      this.#offer(job);
      if (roster.size < settings.core) roster.start(roster.size === 0);
    } else if (!(roster.size < settings.core && this.#startThreadFor(job))) {
      // Threads may have run ahead of the counts, and then there is no need to grow or to refuse.
      if (roster.size < settings.max || queue.remainingCapacity === 0) this.side.collect();
      this.#promote();
      // Hooks have run, and may have cancelled or run this very job.
      if (job.state !== PENDING) this.countUnadmitted(job);
      if (job.state !== PENDING || job.place !== LOOSE) return true;
      if (this.lifecycle.state !== RUNNING) return false;
      if (this.hasIdlePlace && queue.size === 0) {
        this.#accept(job);
        this.#assign(job);
        this.dispatcher.send(job);
      } else if (
        !(settings.threadsFirst && this.#startThreadFor(job) || this.#offer(job) ||
          this.#startThreadFor(job))
      ) {
        if (roster.size > 0) return false;
        // The pool is not full but broken.
        this.#accept(job);
        job.abort(roster.noThreadError(job.name));
      }
    }
    if (roster.size === 0 && job.place === QUEUED) roster.start(true);
    this.balance();
    return true;
  }

  #startThreadFor(job: Job): boolean {
    const { roster } = this;
    const asked = roster.size === 0;
    if (roster.size >= this.settings.max || !roster.mayStart(asked)) return false;
    // The thread runs from the moment that it is made, and must find nothing to claim before its mail.
    this.dispatcher.pin();
    const thread = roster.start(asked);
    if (thread === undefined) {
      this.#balanceSoon();
      return false;
    }
    this.#accept(job);
    this.#assign(job);
    this.dispatcher.sendFirst(job, thread);
    return true;
  }

  #offer(job: Job): boolean {
    if (!this.queue.offer(job)) return false;
    if (job.state !== PENDING) {
      // A user's queue, shedding load, has cancelled the task that it was offered.
      this.countUnadmitted(job);
      this.#removeQueued(job);
      return true;
    }
    this.#accept(job);
    this.running--;
    job.place = QUEUED;
    if (job.extras !== undefined) job.startWaiting();
    return true;
  }

  /** Puts a periodic job back in the queue, between two runs. */
  requeue(job: Job): void {
    this.accepted--;
    this.running--;
    job.flags &= ~INTERRUPTED;
    job.stopLimit();
    job.extras!.startedAt = job.extras!.endedAt = job.threadName = undefined;
    this.#offer(job);
  }

  /** Counts a job that ended before it could be admitted. */
  countUnadmitted(job: Job): void {
    this.accepted++;
    this.outcomes[job.state]++;
  }

  #accept(job: Job): void {
    job.flags |= ACCEPTED;
    this.accepted++;
    this.running++;
  }

  #assign(job: Job): void {
    if (job.place === QUEUED && job.state === PENDING) this.running++;
    job.place = ASSIGNED;
    this.active++;
    // A thread may have started it ahead of the counts, and then the limit that runs is its timeout.
    if (job.extras !== undefined && job.extras.startedAt === undefined) job.stopLimit();
  }

  /** Assigns a queued job that a thread has claimed ahead of the counts. */
  #catchUp(job: Job): void {
    this.#removeQueued(job);
    this.#assign(job);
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

  #promote(): void {
    // A hook that fails each job at once would otherwise recurse through the whole queue.
    if (this.#isPromoting) return;
    this.#isPromoting = true;
    while (this.active < this.roster.places && this.queue.size > 0) {
      const job = this.#poll();
      if (job === undefined) break;
      // A user's queue may fail to remove a job that was cancelled.
      if (job.place !== QUEUED) continue;
      if (job.extras !== undefined && job.expireIfOverdue()) continue;
      this.#assign(job);
      if (job.carrier === undefined) this.dispatcher.send(job);
    }
    this.#isPromoting = false;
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
    if (this.#isPromoting) return this.#balanceSoon();
    if (this.roster.hasSurplus) this.#catchUpAll();
    this.#promote();
    while (this.staffing.grow()) this.#promote();
    this.staffing.shrink();
    this.hooks.roomMade();
    this.dispatcher.refill();
    this.#timeNextPoll();
    if (this.lifecycle.state !== RUNNING) this.#terminateIfDone();
  }

  #balanceSoon(): void {
    this.#dueBalance ??= Promise.resolve().then(() => {
      this.#dueBalance = undefined;
      this.balance();
    });
  }

  /** A queue that holds its jobs back is asked again when it says. That keeps the process alive. */
  #timeNextPoll(): void {
    const isHeldBack = this.hasIdlePlace && this.queue.size > 0;
    if (!isHeldBack && this.#pollTimer === undefined) return;
    const { clock } = this.settings;
    const delay = isHeldBack ? this.queue.retryDelay() : Infinity;
    const at = clock.now() + delay;
    // A timer that is early only asks once too often, but one with nothing to wait for must go.
    if (isHeldBack && this.#pollTimer !== undefined && this.#pollAt <= at + 1) return;
    this.#pollTimer?.cancel();
    this.#pollAt = at;
    this.#pollTimer = isHeldBack ? clock.setTimer(this.#pollAgain, delay, true) : undefined;
  }

  readonly #pollAgain = (): void => {
    this.#pollTimer = undefined;
    this.balance();
  };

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
    this.#promote();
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
  count(job: Job): void {
    this.outcomes[job.state]++;
    if (job.place !== QUEUED) this.running--;
  }

  /** See `JobOwner`. */
  release(job: Job, interrupt: boolean): void {
    if (!this.dispatcher.withdraw(job)) {
      if (job.place === QUEUED) this.#catchUp(job);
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
    this.#balanceSoon();
    if (!this.dispatcher.withdraw(job)) {
      this.#catchUp(job);
      return false;
    }
    this.#removeQueued(job);
    job.place = LOOSE;
    this.running++;
    return true;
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
        job.place = LOOSE;
        this.running++;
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
    for (const job of drained) job.cancel(DRAINED);
    this.balance();
    return drained;
  }

  #terminateIfDone(): void {
    const { lifecycle } = this;
    if (
      lifecycle.state >= TIDYING || this.active > 0 || this.queue.size > 0 || !this.roster.isEmpty
    ) return;
    lifecycle.advance(TIDYING);
    this.staffing.keepAlive.stop();
    callHook(
      () => this.hooks.terminated(),
      (error) => this.hooks.report(error, undefined),
      () => lifecycle.advance(TERMINATED),
    );
  }
}
