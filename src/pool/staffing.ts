import { ThreadDeathError } from "../base/errors.ts";
import { INTERRUPTED, type Job, PENDING } from "../future/job.ts";
import { FATAL, SET_UP, Undecodable } from "../transport/outbox.ts";
import type { ThreadLink } from "../transport/thread_link.ts";
import { Dispatcher } from "./dispatcher.ts";
import { KeepAlive } from "./keep_alive.ts";
import { RUNNING, STOP } from "./lifecycle.ts";
import type { PoolCore } from "./pool_core.ts";
import { ReadyWaiters } from "./ready_waiters.ts";
import { type PoolThread, type RosterEvents, ThreadRoster } from "./thread_roster.ts";

/** Decides when a pool starts, replaces and retires threads, and who hears of a thread's death. */
export class Staffing implements RosterEvents {
  readonly roster: ThreadRoster;
  readonly dispatcher: Dispatcher;
  readonly keepAlive: KeepAlive;
  readonly #core: PoolCore;
  readonly #readyWaiters: ReadyWaiters;
  /** How each lost thread ended, and whether a task has that as its outcome or its cause. */
  readonly #deaths = new WeakMap<ThreadLink, { error: ThreadDeathError; isKnown: boolean }>();
  #isFailingJobs = false;

  constructor(core: PoolCore) {
    const { side, settings } = core;
    this.#core = core;
    this.#readyWaiters = new ReadyWaiters(settings.clock);
    this.roster = new ThreadRoster(side, settings, this);
    this.dispatcher = new Dispatcher(side, this.roster, settings, core);
    this.keepAlive = new KeepAlive(this.roster, this.dispatcher, settings, () => core.balance());
  }

  /** Whether a job waits that only another thread could take. */
  get #isShortHanded(): boolean {
    const { active, queue } = this.#core;
    return active > this.roster.places || active === this.roster.places && queue.size > 0;
  }

  /** Starts a thread if jobs wait and the pool may grow for them, and returns whether it did. */
  grow(): boolean {
    const { roster } = this;
    const { settings, active } = this.#core;
    if (roster.size >= settings.max || !this.#isShortHanded) return false;
    // A job that was assigned has been promised a thread, even one above the core size.
    const mayGrow = settings.threadsFirst || roster.size < Math.max(settings.core, 1) ||
      active > roster.places;
    if (mayGrow && roster.start(false) !== undefined) return true;
    if (roster.size === 0) this.#failWaitingJobs();
    return false;
  }

  #failWaitingJobs(): void {
    if (this.#isFailingJobs) return;
    this.#isFailingJobs = true;
    const core = this.#core;
    const queued = core.drain();
    // Those that a lost thread had started are about to be collected.
    const unstarted = core.assignedJobs().filter((job) => job.carrier === undefined);
    for (const job of [...unstarted, ...queued]) job.abort(this.roster.noThreadError(job.name));
    this.#isFailingJobs = false;
  }

  /** Retires the threads that the pool has no more use for. */
  shrink(): void {
    const { roster } = this;
    const { settings, lifecycle, queue } = this.#core;
    if (settings.thread.quota !== Infinity) this.#replaceWornThreads();
    const isWindingDown = lifecycle.state !== RUNNING && queue.size === 0 &&
      this.#core.hasIdlePlace && !this.#core.mayGetJobsBack;
    if (isWindingDown || roster.hasSurplus) {
      this.dispatcher.pin();
      for (const thread of roster.threads.toReversed()) {
        if (thread.load === 0 && (isWindingDown || roster.hasSurplus)) roster.retire(thread);
      }
    }
    this.keepAlive.arm();
    if (this.#readyWaiters.isWaitedOn && roster.threads.every((thread) => thread.isReady)) {
      this.#readyWaiters.resolve();
    }
  }

  #replaceWornThreads(): void {
    const { quota } = this.#core.settings.thread;
    // A worn thread claims nothing, so there is no need to recall the ring.
    const worn = this.roster.threads.filter((thread) => thread.link.completed >= quota);
    for (const thread of worn) {
      this.roster.retire(thread);
      this.#replace();
    }
    if (worn.length > 0) this.#core.balance();
  }

  #replace(): void {
    const { lifecycle, settings } = this.#core;
    const isNeeded = lifecycle.state === RUNNING || lifecycle.state < STOP && this.#isShortHanded;
    if (isNeeded && this.roster.size < settings.max) this.roster.start(false);
  }

  /** Starts a core thread ahead of need, and returns whether it did. */
  prestart(): boolean {
    const { lifecycle, settings } = this.#core;
    if (lifecycle.state !== RUNNING || this.roster.size >= settings.core) return false;
    if (this.roster.start(true) === undefined) return false;
    this.#core.balance();
    return true;
  }

  /** Starts the core threads, and waits until every thread is set up. */
  ready(): Promise<void> {
    const ready = this.#readyWaiters.wait();
    const { lifecycle, settings } = this.#core;
    const startsMore = (): boolean =>
      lifecycle.state === RUNNING && this.roster.size < settings.core;
    while (startsMore() && this.roster.start(true) !== undefined);
    if (startsMore()) this.#readyWaiters.reject(this.roster.noThreadError());
    this.#core.balance();
    return ready;
  }

  /** A thread has sent a record about itself. */
  notified(link: ThreadLink, kind: number, value: unknown): void {
    const thread = this.roster.threadOf(link);
    const error = value instanceof Undecodable ? value.error : value;
    if (kind === SET_UP) this.roster.markReady(thread);
    else if (kind === FATAL) thread.fatal = { error };
    else this.report(error, link.name);
  }

  /** The error for a job that a thread's death has ended. */
  deathOf(link: ThreadLink, job: Job): ThreadDeathError {
    const death = this.#deaths.get(link)!;
    death.isKnown ||= job.state === PENDING || (job.flags & INTERRUPTED) !== 0;
    const { message, exitCode, cause } = death.error;
    const how = cause === undefined ? { exitCode } : { exitCode, cause };
    return new ThreadDeathError(`Task "${job.name}" lost its thread. ${message}`, how);
  }

  rang(thread: PoolThread): void {
    const core = this.#core;
    core.side.hear(thread.link);
    core.collector.rang();
    if (!thread.isReady || thread.isGreeted) return;
    thread.isGreeted = true;
    this.dispatcher.threadReady(thread);
    core.balance();
  }

  lost(thread: PoolThread, error: ThreadDeathError): void {
    const core = this.#core;
    const { link, fatal, isReady } = thread;
    const death = { error, isKnown: false };
    this.#deaths.set(link, death);
    if (!isReady) {
      death.isKnown = this.#readyWaiters.reject(fatal === undefined ? error : fatal.error);
    }
    const stranded = this.dispatcher.threadLost(thread);
    // As in Java, a thread that has worked is replaced at once. Any other is only if a job needs it.
    if (link.completed + link.load > 0) this.#replace();
    else if (
      !isReady && this.#isShortHanded && !this.roster.threads.some((other) => other.isReady)
    ) {
      // Either a later start succeeds, or the waiting jobs fail with this cause.
      death.isKnown = true;
    }
    for (const job of stranded) job.abort(this.deathOf(link, job));
    core.side.collect();
    core.balance();
    if (!death.isKnown) this.report(error, link.name);
  }

  ended(thread: PoolThread): void {
    // The bell may have been cleared by a thread that died before it could ring.
    this.#core.collector.wake();
    this.#core.interrupter.threadEnded(thread.link);
  }

  startFailed(error: unknown): void {
    // With no thread at all, the error reaches the task that needed one.
    if (!this.#readyWaiters.reject(error) && this.roster.size > 0) this.report(error, undefined);
  }

  changed(): void {
    this.#core.balance();
  }

  report(error: unknown, threadName: string | undefined): void {
    this.#core.hooks.report(error, threadName);
  }
}
