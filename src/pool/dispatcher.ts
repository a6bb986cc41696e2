// Gets jobs to threads. The pool's counts say which jobs are assigned; this says how each travels.
//
// Most go into the ring, and so does the head of a FIFO queue, where threads can claim it while the
// pool's own thread is busy. A job is mailed when it must reach a known thread: a thread's first
// job, one that does not fit the ring, and every job while the pool is "pinned". Before mailing,
// the ring is recalled, so nothing overtakes the job and the thread is known to be free.

import type { Packet } from "../codec/encode.ts";
import { FifoLine } from "../queue/fifo_line.ts";
import { BoundedQueue } from "../queue/job_queue.ts";
import { holdProcess, type Timer } from "../base/clock.ts";
import { INTERRUPTED, type Job, QUEUED } from "../future/job.ts";
import { keepPacket } from "../future/job_arguments.ts";
import { movesMemory, type PoolSide } from "../transport/pool_side.ts";
import { PoolSlot } from "../transport/pool_slot.ts";
import type { PoolSettings } from "./pool_settings.ts";
import type { PoolThread, ThreadRoster } from "./thread_roster.ts";

/** What the dispatcher needs of its pool. */
export interface DispatchEvents {
  /** The `beforeExecute` hook, if it is overridden. */
  readonly beforeExecute: ((threadName: string, job: Job) => unknown) | undefined;
  /** A job has been offered to a thread. */
  offered(): void;
  /** An assigned job could not be offered, and is in none of the dispatcher's lists. */
  failed(job: Job, error: unknown): void;
}

/** A place on a thread that is kept for a job until the job can be mailed. */
interface Reservation {
  readonly thread: PoolThread;
  awaitsHook: boolean;
}

export class Dispatcher {
  /** Whether the pool is stopping, so that each job must be where an interrupt can follow it. */
  isStopping = false;
  readonly #side: PoolSide;
  readonly #roster: ThreadRoster;
  readonly #settings: PoolSettings;
  readonly #events: DispatchEvents;
  /** The queue's line, if its order cannot change. Its cursor is at the first job not in the ring. */
  readonly #line: FifoLine | undefined;
  /** Assigned jobs for which no thread has room, as after one has died. */
  #unsent: Job[] = [];
  readonly #reserved = new Map<Job, Reservation>();
  #hold: Timer | undefined;

  constructor(
    side: PoolSide,
    roster: ThreadRoster,
    settings: PoolSettings,
    events: DispatchEvents,
  ) {
    this.#side = side;
    this.#roster = roster;
    this.#settings = settings;
    this.#events = events;
    const { queue } = settings;
    this.#line = queue instanceof BoundedQueue && queue.line instanceof FifoLine
      ? queue.line
      : undefined;
  }

  /** Whether the queue is a built-in one that ignores priority. */
  get isFifo(): boolean {
    return this.#line !== undefined;
  }

  get #usesRing(): boolean {
    return this.#unsent.length === 0 && this.#reserved.size === 0 && !this.isStopping &&
      this.#events.beforeExecute === undefined && !this.#roster.hasSurplus;
  }

  /** Sends a job that has just been assigned. Its arguments are in `packet` if they are fresh. */
  send(job: Job, packet?: Packet): void {
    if (this.#usesRing && this.#side.publish(job, packet)) return this.#events.offered();
    if (packet !== undefined) keepPacket(job, packet);
    this.#unsent.push(job);
    this.pin();
  }

  /** Sends a new thread its first job. */
  sendFirst(job: Job, thread: PoolThread): void {
    this.#mail(job, thread);
    this.#holdForUnsent();
  }

  /** Shows the threads a job that has just been queued, if all those before it have been shown. */
  queued(job: Job, packet: Packet | undefined): void {
    const isShown = this.#line?.atCursor() === job && this.#usesRing && this.#show(job, packet);
    if (!isShown && packet !== undefined) keepPacket(job, packet);
  }

  /** Shows the threads as much of the queue as the ring holds, and mails what can now be mailed. */
  refill(): void {
    if (this.#unsent.length > 0) this.pin();
    else if (this.#hold !== undefined) this.#holdForUnsent();
    const line = this.#line;
    if (line === undefined || line.size === 0 || !this.#usesRing) return;
    for (let job = line.atCursor(); job !== undefined && this.#show(job); job = line.atCursor());
  }

  #show(job: Job, packet?: Packet): boolean {
    // A thread could start it after its limit, while this thread is too busy to take it back.
    if (job.extras !== undefined && job.extras.queueTimeout !== Infinity) return false;
    if (!this.#side.publish(job, packet)) return false;
    this.#line!.advanceCursor();
    this.#events.offered();
    return true;
  }

  /** Empties the ring, and mails each assigned job. A thread whose load is then 0 is surely idle. */
  pin(): void {
    this.#recall();
    while (this.#unsent.length > 0) {
      const thread = this.#freestThread();
      if (thread === undefined) break;
      this.#mail(this.#unsent.shift()!, thread);
    }
    this.#holdForUnsent();
  }

  /** The collector keeps the process alive only for jobs that are in a slot. */
  #holdForUnsent(): void {
    if (this.#unsent.length + this.#reserved.size > 0) {
      this.#hold ??= holdProcess(this.#settings.clock);
    } else {
      this.#hold?.cancel();
      this.#hold = undefined;
    }
  }

  #recall(): void {
    const jobs = this.#side.recall();
    if (jobs.length === 0) return;
    const firstQueued = jobs.find((job) => job.place === QUEUED);
    if (firstQueued !== undefined) this.#line!.rewindCursor(firstQueued);
    this.#unsent = [...jobs.filter((job) => job.place !== QUEUED), ...this.#unsent];
  }

  #freestThread(): PoolThread | undefined {
    const { concurrency, quota } = this.#settings.thread;
    let best: PoolThread | undefined;
    let bestCost = Infinity;
    let rank = 0;
    for (const thread of this.#roster.threads) {
      const { load } = thread;
      const isSurplus = rank++ >= this.#settings.max;
      if (load >= concurrency || load + thread.link.completed >= quota) continue;
      const cost = load + (thread.isReady ? 0 : concurrency) + (isSurplus ? 2 * concurrency : 0);
      if (cost === 0) return thread;
      if (cost < bestCost) [best, bestCost] = [thread, cost];
    }
    return best;
  }

  #mail(job: Job, thread: PoolThread): void {
    const hook = this.#events.beforeExecute;
    // What moves cannot be had back, so it is not sent to a thread that may yet fail to start.
    if (hook === undefined && (thread.isReady || !movesMemory(job))) return this.#post(job, thread);
    const reservation: Reservation = { thread, awaitsHook: hook !== undefined };
    this.#reserved.set(job, reservation);
    thread.reserved++;
    job.threadName = thread.link.name;
    this.#recall();
    if (hook !== undefined) this.#callHook(hook, job, reservation);
  }

  #callHook(
    hook: (threadName: string, job: Job) => unknown,
    job: Job,
    reservation: Reservation,
  ): void {
    const proceed = (): void => {
      reservation.awaitsHook = false;
      if (this.#reserved.get(job) === reservation) this.#redeem(job, reservation);
    };
    const fail = (error: unknown): void => {
      if (this.#reserved.get(job) !== reservation) return job.report(error);
      this.#unreserve(job, reservation);
      this.#events.failed(job, error);
    };
    try {
      const returned = hook(reservation.thread.link.name, job) as PromiseLike<unknown> | undefined;
      if (typeof returned?.then === "function") return void returned.then(proceed, fail);
    } catch (error) {
      return fail(error);
    }
    proceed();
  }

  #redeem(job: Job, reservation: Reservation): void {
    if (reservation.awaitsHook || !reservation.thread.isReady && movesMemory(job)) return;
    this.#unreserve(job, reservation);
    this.#post(job, reservation.thread);
  }

  #unreserve(job: Job, { thread }: Reservation): void {
    this.#reserved.delete(job);
    thread.reserved--;
  }

  #post(job: Job, thread: PoolThread): void {
    try {
      this.#side.mail(job, thread.link);
    } catch (error) {
      return this.#events.failed(job, error);
    }
    if ((job.flags & INTERRUPTED) !== 0) (job.carrier as PoolSlot).interrupt();
    this.#events.offered();
  }

  /** Mails what was kept back until the thread was set up. */
  threadReady(thread: PoolThread): void {
    for (const [job, reservation] of this.#reserved) {
      if (reservation.thread === thread) this.#redeem(job, reservation);
    }
  }

  /**
   * Takes a thread that is gone out of the transport. The jobs that it never started go to
   * others, except those whose arguments were moved to it and are gone too, which are returned.
   */
  threadLost(thread: PoolThread): Job[] {
    const unstarted = this.#side.sever(thread.link);
    for (const [job, reservation] of this.#reserved) {
      if (reservation.thread !== thread) continue;
      this.#unreserve(job, reservation);
      unstarted.push(job);
    }
    this.#unsent = [...unstarted.filter((job) => job.region !== undefined), ...this.#unsent];
    return unstarted.filter((job) => job.region === undefined);
  }

  /** Makes sure that a job never starts. False if it has. */
  withdraw(job: Job): boolean {
    if (job.carrier instanceof PoolSlot) return this.#side.takeBack(job);
    if (job.place === QUEUED) return true;
    const reservation = this.#reserved.get(job);
    if (reservation !== undefined) this.#unreserve(job, reservation);
    else this.#unsent = this.#unsent.filter((other) => other !== job);
    return true;
  }

  /** Tells the thread that has claimed a job that nobody waits for it any more. */
  disown(job: Job): void {
    (job.carrier as PoolSlot).markUnwanted();
  }

  /** Every job that is on its way to a thread, or on one. */
  jobs(): Job[] {
    return [...this.#side.jobs(), ...this.#reserved.keys(), ...this.#unsent];
  }
}
