// Where each job is, and every count. The counts are the truth: a job is assigned or queued by them
// alone, never by what a thread has done yet. Nothing else writes either.
//
//   NOWHERE --no room for enqueue()--> WAITING
//   NOWHERE | WAITING --offer--> QUEUED
//   NOWHERE | WAITING | QUEUED --assign--> ASSIGNED
//   ASSIGNED --a later job has started first--> QUEUED
//   any --remove--> NOWHERE
//
// A job that the caller runs is NOWHERE, and lent. A settled job may stay ASSIGNED: it holds its place
// on a thread until its function returns. A pinned job is ASSIGNED from the start, and in no count.

import { PINNED, WAITS_FOR_CALLER } from "../call/task_flags.ts";
import { CANCELLED, FAILED, type Job, PENDING, PLACE, SUCCESS } from "../future/job.ts";
import { FifoLine } from "../queue/fifo_line.ts";
import { BoundedQueue, type JobQueue } from "../queue/job_queue.ts";
import type { PoolStats } from "./pool_options.ts";

export const NOWHERE = 0;
export const WAITING = 1;
export const QUEUED = 2;
export const ASSIGNED = 3;

// The rest of a job's entry.
/** Its outcome counts. */
const ACCEPTED = 4;
/** It has gone to the rejection handler, and has not come back. */
const REFUSED = 8;

export function placeOf(job: Job): number {
  return job.entry & PLACE;
}

export function isRefused(job: Job): boolean {
  return (job.entry & REFUSED) !== 0;
}

export class Ledger {
  readonly queue: JobQueue;
  #active = 0;
  #completed = 0;
  #mayWait = 0;
  #accepted = 0;
  #rejected = 0;
  #running = 0;
  /** By the state that they ended in. */
  readonly #ended = [0, 0, 0, 0];
  /** Each WAITING job, oldest first, with what to call when it is let in. */
  readonly #waiting = new Map<Job, () => void>();
  /** Follows the map as it grows. Starting afresh would walk over all that has been deleted. */
  readonly #nextWaiting = this.#waiting.keys();
  #firstWaiting: Job | undefined;
  readonly #lent = new Set<Job>();

  constructor(queue: JobQueue = new BoundedQueue(new FifoLine(), 0)) {
    this.queue = queue;
  }

  /** How many jobs are ASSIGNED. */
  get active(): number {
    return this.#active;
  }

  /** How many jobs have stopped being so. */
  get completed(): number {
    return this.#completed;
  }

  /** How many of the ASSIGNED jobs may wait for their submitters, as streams and callbacks do. */
  get mayWait(): number {
    return this.#mayWait;
  }

  get lent(): ReadonlySet<Job> {
    return this.#lent;
  }

  get waiting(): ReadonlyMap<Job, unknown> {
    return this.#waiting;
  }

  get firstWaiting(): Job | undefined {
    if (this.#waiting.size === 0) return this.#firstWaiting = undefined;
    while (!this.#waiting.has(this.#firstWaiting!)) {
      this.#firstWaiting = this.#nextWaiting.next().value;
    }
    return this.#firstWaiting;
  }

  /** Whether no job is left that termination waits for. */
  get isEmpty(): boolean {
    return this.#active + this.#lent.size + this.queue.size === 0;
  }

  /** Each of these is kept by itself, so their adding up is a real check. */
  counts(): Omit<PoolStats, `${string}Size` | "activeCount"> {
    return {
      submitted: this.#accepted + this.#rejected,
      queued: this.queue.size,
      running: this.#running,
      succeeded: this.#ended[SUCCESS],
      failed: this.#ended[FAILED],
      cancelled: this.#ended[CANCELLED],
      rejected: this.#rejected,
    };
  }

  /** `onLetIn` is called in the middle of a transition, so it may only add an effect. */
  wait(job: Job, onLetIn: () => void): void {
    this.#waiting.set(job, onLetIn);
    job.entry = WAITING;
  }

  /** Puts a job in the queue, unless that is full. */
  offer(job: Job): boolean {
    if (!this.queue.offer(job)) return false;
    // A user's queue, shedding load, may have cancelled the task that it was offered.
    if (job.state === PENDING) this.#move(job, QUEUED);
    else this.queue.remove(job);
    return true;
  }

  /** Takes the queue's head, for the caller to assign or settle at once. */
  poll(): Job | undefined {
    for (let job; (job = this.queue.poll()) !== undefined;) {
      // A user's queue may have failed to remove a job that was cancelled.
      if (placeOf(job) === QUEUED) return job;
    }
    return undefined;
  }

  /** Gives a job one of the pool's places. One that has not been polled leaves the queue. */
  assign(job: Job, isPolled = false): void {
    this.#move(job, ASSIGNED, isPolled);
  }

  /** Puts an assigned job back at the head of a FIFO queue, since a later one has taken its place. */
  unassign(job: Job): void {
    this.queue.fifo!.addFirst(job);
    this.#move(job, QUEUED);
  }

  pin(job: Job): void {
    job.entry = ASSIGNED;
  }

  /** Notes the thread that a job has gone to, or that it has none after all. */
  locate(job: Job, threadName: string | undefined): void {
    job.threadName = threadName;
  }

  /** A job leaves its thread. It is still QUEUED if the thread ran ahead of the counts. */
  complete(job: Job): void {
    if ((job.flags & PINNED) !== 0) return void (job.entry = NOWHERE);
    this.#completed++;
    this.remove(job);
  }

  /** Takes a job from wherever it is. */
  remove(job: Job, isPolled = false): void {
    this.#move(job, NOWHERE, isPolled);
  }

  /** The caller runs the job. If it was waiting for room, its wait has ended well. */
  lend(job: Job, interrupt: () => void): void {
    this.#waiting.get(job)?.();
    this.remove(job);
    this.#lent.add(job);
    job.runOnCaller(interrupt);
  }

  /** The job goes to the rejection handler, or is refused outright. */
  refuse(job: Job): void {
    this.remove(job);
    job.entry = REFUSED;
  }

  /** A refusal stands. */
  countRefusal(): void {
    this.#rejected++;
  }

  /** The job is submitted, for the first time or again. */
  admitting(job: Job): void {
    job.entry = NOWHERE;
  }

  /** The job has its outcome. It stays where it is. */
  settle(job: Job): void {
    if (this.#lent.size > 0) this.#lent.delete(job);
    const { entry } = job;
    if ((entry & REFUSED | job.flags & PINNED) !== 0) return;
    this.#ended[job.state]++;
    if ((entry & ACCEPTED) === 0) {
      job.entry = entry | ACCEPTED;
      this.#accepted++;
    } else if ((entry & PLACE) !== QUEUED) this.#running--;
  }

  #move(job: Job, to: number, isPolled = false): void {
    const from = placeOf(job);
    const wasAccepted = (job.entry & ACCEPTED) !== 0;
    if (from === WAITING || job.isOnCaller) this.#recall(job, to !== NOWHERE);
    if (from === ASSIGNED || to === ASSIGNED) {
      const change = Number(to === ASSIGNED) - Number(from === ASSIGNED);
      this.#active += change;
      if ((job.flags & WAITS_FOR_CALLER) !== 0) this.#mayWait += change;
    }
    if (!wasAccepted && to === NOWHERE) return void (job.entry &= ~PLACE);
    if (!wasAccepted) this.#accepted++;
    if (job.state === PENDING) {
      if (wasAccepted && from !== QUEUED) this.#running--;
      if (to !== QUEUED) this.#running++;
    }
    job.entry = ACCEPTED | to;
    // Last, because a user's queue may call back in.
    if (from === QUEUED && to !== QUEUED && !isPolled) this.queue.remove(job);
  }

  /** A job stops waiting for room. If it `isLetIn`, the caller no longer runs it either. */
  #recall(job: Job, isLetIn: boolean): void {
    if (isLetIn) this.#waiting.get(job)?.();
    if (isLetIn && this.#lent.delete(job)) job.runOnCaller(undefined);
    this.#waiting.delete(job);
  }
}
