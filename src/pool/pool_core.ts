// Joins a pool's parts. Each thing that can happen to a job or a thread is one transition here (see
// effects.ts), and `balance` then puts all else right, from any state.

import { AsyncResource } from "node:async_hooks";
import type { Clock } from "../base/clock.ts";
import type { ThreadDeathError } from "../base/errors.ts";
import { PINNED } from "../call/task_flags.ts";
import { runCallback } from "../future/callback_calls.ts";
import { reportTo } from "../future/failure_reports.ts";
import { futureOf } from "../future/future_task.ts";
import { cancelAll, type Job, type JobOwner, PENDING } from "../future/job.ts";
import type { StreamReader } from "../future/job_options.ts";
import { toJobQueue } from "../queue/user_queue.ts";
import { Collector } from "../transport/collector.ts";
import type { ForkMessage } from "../transport/fork_messages.ts";
import { MAY_START, type PackedCall } from "../transport/messages.ts";
import { FATAL, SET_UP, STALLED, Undecodable, YIELDED } from "../transport/outbox.ts";
import { PoolSide } from "../transport/pool_side.ts";
import { Receiver, type ReceiverEvents, ROUND_KIB } from "../transport/receiver.ts";
import { type Question, Sender } from "../transport/sender.ts";
import type { ThreadLink } from "../transport/thread_link.ts";
import { Admission } from "./admission.ts";
import { Alarm } from "./alarm.ts";
import { Deadlocks } from "./deadlocks.ts";
import { Effects } from "./effects.ts";
import { DRAINED, SERIES_ENDED } from "./engine.ts";
import { Feeder, type FeederEvents } from "./feeder.ts";
import { type Front, Hooks, type Observer } from "./hooks.ts";
import { Interrupter } from "./interrupter.ts";
import { ASSIGNED, isRefused, Ledger, NOWHERE, placeOf, QUEUED } from "./ledger.ts";
import { Lifecycle, RUNNING, SHUTDOWN, STOP, TIDYING } from "./lifecycle.ts";
import { PinnedJobs } from "./pinned_jobs.ts";
import type { PoolSettings } from "./pool_settings.ts";
import type { PoolThread } from "./pool_thread.ts";
import { SpareThread } from "./spare_thread.ts";
import { lostThreadError, Staffing } from "./staffing.ts";
import { Subtasks } from "./subtasks.ts";
import { type RosterEvents, ThreadRoster } from "./thread_roster.ts";

export class PoolCore implements JobOwner, ReceiverEvents<Job>, FeederEvents, RosterEvents {
  readonly settings: PoolSettings;
  readonly clock: Clock;
  /** The async context that the pool was made in. Hooks run in it, and not in some submitter's. */
  readonly scope: AsyncResource = new AsyncResource("ThreadPoolExecutor");
  readonly observers: Set<Observer> = new Set();
  readonly lifecycle: Lifecycle;
  readonly ledger: Ledger;
  readonly effects: Effects;
  readonly hooks: Hooks;
  readonly side: PoolSide<Job>;
  readonly sender: Sender<Job>;
  readonly roster: ThreadRoster;
  readonly feeder: Feeder;
  readonly admission: Admission;
  readonly staffing: Staffing;
  readonly pinned: PinnedJobs;
  readonly spare: SpareThread;
  readonly deadlocks: Deadlocks;
  readonly #subtasks: Subtasks;
  readonly #receiver: Receiver<Job>;
  readonly #collector: Collector;
  readonly #interrupter: Interrupter;
  /** Asks again of a queue that holds its jobs back. */
  readonly #queueAlarm: Alarm;
  /** Jobs that the caller is to run only because the pool was full. */
  readonly #overflow = new WeakSet<Job>();

  constructor(settings: PoolSettings, front: Front) {
    const { clock } = this.settings = settings;
    const report = (error: unknown, job?: Job): void => this.report(error, job);
    this.clock = clock;
    this.lifecycle = new Lifecycle(clock);
    this.effects = new Effects(() => this.#balance(), report);
    this.ledger = new Ledger(
      toJobQueue(settings.workQueue, (error, job) => this.#queueFailed(error, job)),
    );
    this.hooks = new Hooks(front, this.effects, report);
    this.side = new PoolSide(clock, {
      located: (job, threadName) => this.ledger.locate(job, threadName),
      preempted: (job, link) => this.#interrupter.watchLoad(link, job.name),
    });
    this.sender = new Sender(this.side, clock);
    this.#receiver = new Receiver(this.side, this.sender, this);
    this.roster = new ThreadRoster(this, this);
    this.feeder = new Feeder(this, this);
    this.admission = new Admission(this);
    this.pinned = new PinnedJobs(this);
    this.#subtasks = new Subtasks(this, this.pinned, () => this.#collector.wake());
    this.staffing = new Staffing(this, this.#subtasks);
    this.#interrupter = new Interrupter(this, (job) => this.#subtasks.interrupted(job));
    this.deadlocks = new Deadlocks(this, this.pinned);
    this.spare = new SpareThread(this, (error) => this.reportLater(error));
    this.#queueAlarm = new Alarm(this, () => {}, true);
    this.#collector = new Collector(this.side, clock, settings.thread.processors, {
      collect: this.collect,
      rested: () => this.staffing.keepAlive.watch(),
    });
  }

  /** Brings threads, ring, timers and run state into line with the counts. */
  #balance(): void {
    const { admission, staffing, roster, ledger, lifecycle } = this;
    staffing.shrink();
    do admission.promote(); while (staffing.grow());
    if (roster.size === 0 && staffing.isShortHanded) this.#failUnstarted();
    admission.letIn();
    this.spare.balance();
    this.feeder.refill();
    if (lifecycle.state < TIDYING) this.#subtasks.balance();
    this.pinned.balance();
    this.deadlocks.balance();
    this.#collector.check();
    if (admission.hasIdlePlace && ledger.queue.size > 0) {
      this.#queueAlarm.set(ledger.queue.retryDelay());
    } else this.#queueAlarm.clear();
    if (!staffing.keepAlive.alarm.isSet) staffing.keepAlive.watch();
    const { readyWaiters } = staffing;
    if (readyWaiters.isWaitedOn && roster.threads.every(isReady)) readyWaiters.resolve();
    if (lifecycle.state === RUNNING || lifecycle.state >= TIDYING) return;
    // Promoting the last of the queue may have left threads with nothing to stay for.
    staffing.shrink();
    this.feeder.refill();
    if (!ledger.isEmpty || !roster.isEmpty) return;
    staffing.keepAlive.alarm.clear();
    this.side.close();
    lifecycle.terminate((onEnd) => this.hooks.terminated(onEnd));
  }

  /** No thread is left, and none can be started. */
  #failUnstarted(): void {
    const queued = this.#drain();
    for (const job of [...this.feeder.unsent, ...queued]) {
      job.abort(this.roster.noThreadError(job.name));
    }
  }

  /** Empties the ring and the queue, and gives the queue's jobs in order. */
  #drain(): Job[] {
    const { ledger } = this;
    this.feeder.pause();
    const jobs: Job[] = [];
    // Polling is the cheap way for a user's queue, whose `remove` may be O(n).
    for (let job; ledger.queue.size > 0 && (job = ledger.poll()) !== undefined; jobs.push(job)) {
      ledger.remove(job, true);
    }
    for (const heldBack of [...ledger.queue].filter((job) => placeOf(job) === QUEUED)) {
      ledger.remove(heldBack);
      jobs.push(heldBack);
    }
    return jobs;
  }

  shutdown(): void {
    this.effects.transition(() => this.lifecycle.advance(SHUTDOWN));
  }

  shutdownNow(): Job[] {
    return this.effects.transition(() => {
      this.lifecycle.advance(STOP);
      this.roster.hurry();
      const drained = this.#drain();
      for (const job of [...this.assignedJobs(), ...this.ledger.lent]) job.interruptRun();
      cancelAll(drained, DRAINED);
      cancelAll(this.pinned.unsent, "its pool was stopped before a thread was free for it");
      return drained;
    });
  }

  /** The jobs that have a thread, or have one to go to. */
  assignedJobs(): Job[] {
    this.side.observeClaims();
    return [...this.side.tasks().filter((job) => placeOf(job) === ASSIGNED), ...this.feeder.unsent];
  }

  /** Takes in a round of what threads have done, and returns whether there was anything. */
  readonly collect = (): boolean => this.effects.transition(this.#collectRound);
  readonly #collectRound = (): boolean => this.#receiver.collect(ROUND_KIB);

  // What a job asks of its owner.

  settled(job: Job, interrupt: boolean | undefined): void {
    if (interrupt === undefined && this.lifecycle.state === RUNNING) this.ledger.settle(job);
    else this.effects.transition(this.#release.bind(this, job, interrupt));
  }

  #release(job: Job, interrupt: boolean | undefined): void {
    this.ledger.settle(job);
    if (placeOf(job) === NOWHERE) return;
    if (!this.holdBack(job)) return interrupt ? this.#interrupter.interrupt(job) : undefined;
    if (placeOf(job) !== ASSIGNED) this.ledger.remove(job);
    else {
      this.#vacate(job);
      this.hooks.after(job, undefined);
    }
  }

  afterwards(effect: () => void): void {
    this.effects.add(effect);
  }

  catchUp(): void {
    // A result that follows progress waits for the next round. Later tasks must not keep this going.
    let roundsLeft = this.side.outstanding;
    do this.effects.transition(() => void this.#receiver.collect(Infinity)); while (
      this.#receiver.isBehind && roundsLeft-- > 0
    );
  }

  holdBack(job: Job): boolean {
    if (this.feeder.takeBack(job)) return true;
    // A thread has run ahead of the counts.
    if (placeOf(job) === QUEUED) this.effects.transition(() => this.ledger.assign(job));
    return false;
  }

  lend(job: Job, interrupt: () => void): boolean {
    return this.effects.transition(() => {
      if (placeOf(job) === ASSIGNED || !this.holdBack(job)) return false;
      if (isRefused(job) && this.lifecycle.state === RUNNING) this.#overflow.add(job);
      this.ledger.lend(job, interrupt);
      return true;
    });
  }

  takeBack(job: Job): boolean {
    if (!this.#overflow.delete(job)) return false;
    this.collect();
    try {
      return this.effects.transition(() =>
        job.state === PENDING && this.lifecycle.state < STOP && this.admission.readmit(job)
      );
    } catch (error) {
      // A user's queue has thrown, so the caller keeps the job.
      this.reportLater(error, job);
      return false;
    }
  }

  interrupt(job: Job): void {
    if (placeOf(job) === ASSIGNED) this.#interrupter.interrupt(job);
  }

  repeat(job: Job, succeeded: boolean, value: unknown): void {
    this.effects.transition(() => {
      const run = { succeeded, value, timing: job.time(), threadName: job.threadName };
      for (const observer of this.observers) this.effects.add(() => observer.repeated(job, run));
      if (!succeeded) this.reportLater(value, job, run.threadName);
      const { series } = job.options;
      const dueAt = series!.nextDue(run.timing.dueAt, this.clock.now());
      job.delayUntil(this.clock, dueAt);
      if (this.lifecycle.state < STOP && series!.goesOn()) this.admission.requeue(job);
      else job.cancel(SERIES_ENDED);
    });
  }

  report(error: unknown, job?: Job, isUnread?: boolean, threadName = job?.threadName): void {
    const details = { threadName, task: job && futureOf(job) };
    this.scope.runInAsyncScope(() => reportTo(this.settings.onUncaught, error, details, isUnread));
  }

  reportLater(error: unknown, job?: Job, threadName?: string): void {
    this.effects.add(() => this.report(error, job, false, threadName));
  }

  /** A user's queue has thrown. If it could not give up its head, that fails with the reason. */
  #queueFailed(error: unknown, head?: Job): void {
    if (head === undefined || !head.abort(error)) this.reportLater(error);
  }

  // What the feeder and the receiver tell.

  offered(job: Job): void {
    this.#interrupter.offered(job);
    if (job.options.reader !== undefined) this.#passCredit(job, job.options.reader);
    this.#collector.wake();
  }

  #passCredit(job: Job, reader: StreamReader): void {
    reader.onCredit(() => this.side.grant(job, reader.credit));
  }

  failed(job: Job, error: unknown): void {
    this.effects.add(() =>
      this.effects.transition(() => {
        if (placeOf(job) !== ASSIGNED || !this.feeder.takeBack(job)) return;
        this.#vacate(job);
        job.finish(false, error);
        this.hooks.after(job, error);
      })
    );
  }

  finished(job: Job, succeeded: boolean, value: unknown, bytes: number, endedAt?: number): void {
    this.#vacate(job);
    this.#subtasks.finished(job, succeeded ? undefined : value);
    job.finish(succeeded, value, bytes, endedAt);
    this.hooks.after(job, succeeded ? undefined : value);
  }

  #vacate(job: Job): void {
    this.ledger.complete(job);
    this.#interrupter.forget(job);
    if ((job.flags & PINNED) !== 0) this.pinned.unpin(job);
    else if (this.roster.mayHaveSpent) this.roster.recount();
  }

  expired(job: Job): void {
    if (!job.expire()) this.finished(job, false, undefined, 0);
  }

  lost(job: Job, link: ThreadLink<Job>, endedAt: number | undefined): void {
    const thread = this.roster.threadOf(link);
    thread.isDeathKnown ||= this.#interrupter.forget(job) || job.state === PENDING;
    this.finished(job, false, lostThreadError(job, thread.death!), 0, endedAt);
  }

  started(job: Job, at: number, isRunning: boolean): void {
    job.started(at, isRunning);
  }

  sent(job: Job, kind: number, weight: number, value: unknown): void {
    if (kind === YIELDED) job.options.reader?.push(value, weight);
    else job.progress(value);
  }

  garbled(job: Job, error: unknown): void {
    this.effects.add(() => job.abort(error));
  }

  asked(question: Question<Job>, value: unknown): void {
    const { task: job, number } = question;
    // A thread has run ahead of the counts.
    if (placeOf(job) === QUEUED) this.ledger.assign(job);
    if (number === MAY_START) return this.feeder.asked(question);
    if (!Array.isArray(value)) return this.#subtasks.heard(question, value as ForkMessage);
    this.effects.add(() =>
      runCallback(job, value, (...reply) => this.sender.reply(question, ...reply))
    );
  }

  notified(link: ThreadLink<Job>, kind: number, value: unknown): void {
    const thread = this.roster.threadOf(link);
    const error = value instanceof Undecodable ? value.error : value;
    if (kind === SET_UP) this.roster.markReady(thread);
    else if (kind === STALLED) this.effects.add(() => this.feeder.recall());
    else if (kind === FATAL) thread.fatal = { error };
    else this.reportLater(error, undefined, link.name);
  }

  // What the roster tells.

  woke(thread: PoolThread): void {
    // Until it is set up, it has no task for whose sake its outbox would be read.
    if (!thread.isReady) this.effects.transition(() => this.#receiver.readAll(thread.link));
    this.#collector.woken();
  }

  keptCalls(): Iterable<PackedCall> {
    const { kept, undecided } = this.pinned;
    return [...kept.values(), ...[...undecided].flatMap((broadcast) => broadcast.replays())];
  }

  launched(thread: PoolThread): void {
    for (const broadcast of this.pinned.undecided) broadcast.launched(thread);
  }

  ending(thread: PoolThread): void {
    this.#receiver.readAll(thread.link);
  }

  threadLost(thread: PoolThread, death: ThreadDeathError): void {
    const { staffing, roster } = this;
    const { link, fatal } = thread;
    if (!thread.isReady) {
      thread.isDeathKnown = staffing.readyWaiters.reject(fatal === undefined ? death : fatal.error);
    }
    for (const job of this.feeder.takeBackFrom(thread)) {
      thread.isDeathKnown = true;
      job.abort(lostThreadError(job, death));
    }
    const hasWorked = link.completed + link.load > 0;
    this.#receiver.giveUp(link);
    for (const job of [...thread.pinned]) {
      thread.isDeathKnown = true;
      job.abort(lostThreadError(job, death));
    }
    // As in Java, a thread that has worked is replaced at once. Any other is only if a job needs it.
    if (hasWorked) staffing.replace();
    else if (!thread.isReady && staffing.isShortHanded && !roster.threads.some(isReady)) {
      // Either a later start succeeds, or the waiting jobs fail with this cause.
      thread.isDeathKnown = true;
    }
    if (!thread.isDeathKnown) this.reportLater(death, undefined, link.name);
  }

  ended(thread: PoolThread): void {
    this.#receiver.forget(thread.link);
    // The bell may have been cleared by a thread that died before it could wake the pool.
    this.#collector.wake();
  }

  startFailed(error: unknown): void {
    // With no thread at all, the error reaches the task that needed one.
    if (!this.staffing.readyWaiters.reject(error) && this.roster.size > 0) this.reportLater(error);
  }
}

function isReady(thread: PoolThread): boolean {
  return thread.isReady;
}
