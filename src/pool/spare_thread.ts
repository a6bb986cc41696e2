// A task keeps its thread while it waits for a stream's reader or for a callback, and those may be
// waiting for a task in the queue, as in `pool.map(pool.stream(…))`. When such tasks hold every place,
// the pool starts one spare thread, as Java's ForkJoinPool does for a blocked worker. It is handed only
// jobs that cannot wait in that way, so one serves any number of them.

import { Backlog } from "../base/backlog.ts";
import { PINNED, WAITS_FOR_CALLER } from "../call/task_flags.ts";
import { callsOf } from "../future/callback_calls.ts";
import type { Job } from "../future/job.ts";
import { Alarm } from "./alarm.ts";
import type { AllParts } from "./feeder.ts";
import { ASSIGNED, NOWHERE, placeOf } from "./ledger.ts";
import { RUNNING } from "./lifecycle.ts";

/** How long waiting tasks hold every place before a spare thread starts. */
export const STALL_MS = 100;
/** How many times as long a spare thread may be idle, or a stall that gets none goes unreported. */
const PATIENCE = 10;

export class SpareThread {
  readonly #parts: AllParts;
  readonly #report: (error: unknown) => void;
  readonly #alarm: Alarm;
  /** Jobs that it could take, once they have been listed. That is too slow to do for each. */
  #candidates: Backlog<Job> | undefined;
  /** A count that moves while there is progress, and for how many looks it has stood still. */
  #progress = NaN;
  #stillLooks = 0;

  constructor(parts: AllParts, report: (error: unknown) => void) {
    this.#parts = parts;
    this.#report = report;
    this.#alarm = new Alarm(parts, () => this.#look());
  }

  get #waitersHoldAll(): boolean {
    const { ledger, roster } = this.#parts;
    return ledger.mayWait > 0 && ledger.mayWait >= roster.places - (roster.spare?.load ?? 0);
  }

  get #hasWaitingJobs(): boolean {
    const { ledger, feeder } = this.#parts;
    return ledger.queue.size + ledger.waiting.size > 0 || feeder.isOverbooked;
  }

  /** A job has been submitted while there is a spare thread. */
  submitted(job: Job): void {
    if (this.#candidates === undefined || !this.#mayTake(job)) return;
    this.#parts.effects.transition(() => this.#candidates!.push(job));
  }

  balance(): void {
    const { ledger, roster, feeder, lifecycle } = this.#parts;
    const { spare } = roster;
    if (spare === undefined && ledger.mayWait === 0) return;
    const isNeeded = this.#waitersHoldAll && this.#hasWaitingJobs;
    if (spare?.link.load === 0 && spare.pinned.size === 0) {
      const job = isNeeded && spare.hasRoom ? this.#nextJob() : undefined;
      if (job !== undefined) {
        ledger.assign(job);
        feeder.handFirst(job, spare);
      } else if (!this.#waitersHoldAll || !spare.hasRoom || lifecycle.state !== RUNNING) {
        this.#retire();
      }
    }
    if (isNeeded || roster.spare !== undefined) this.#alarm.set(STALL_MS);
  }

  #retire(): void {
    this.#parts.roster.retire(this.#parts.roster.spare!);
    this.#candidates = undefined;
  }

  /** Gives a job that it may take, out of its slot if it is in one. */
  #nextJob(): Job | undefined {
    const { ledger, feeder } = this.#parts;
    if (this.#candidates === undefined) {
      this.#candidates = new Backlog();
      for (const job of this.#listCandidates()) this.#candidates.push(job);
    }
    while (this.#candidates.size > 0) {
      const job = this.#candidates.shift();
      if (waits(job) && feeder.takeBack(job)) return job;
      // A thread has run ahead to it.
      if (waits(job)) ledger.assign(job);
    }
    return undefined;
  }

  #mayTake(job: Job): boolean {
    return (job.flags & (WAITS_FOR_CALLER | PINNED)) === 0 && this.#isDue(job);
  }

  #isDue(job: Job): boolean {
    return waits(job) && !(job.timing?.dueAt! > this.#parts.settings.clock.now());
  }

  #listCandidates(): Job[] {
    return this.#listWaiting().filter((job) => this.#mayTake(job));
  }

  #listWaiting(): Job[] {
    const { ledger, feeder } = this.#parts;
    return [...feeder.threadless(), ...ledger.queue, ...ledger.waiting.keys()].filter((job) =>
      this.#isDue(job)
    );
  }

  #look(): void {
    const { side, ledger, roster, settings } = this.#parts;
    const holders = side.tasks().filter((job) =>
      placeOf(job) === ASSIGNED && (job.flags & WAITS_FOR_CALLER) !== 0 &&
      (job.flags & PINNED) === 0
    );
    const progress = holders.reduce((sum, job) => sum + progressOf(job), ledger.completed);
    this.#stillLooks = progress === this.#progress ? this.#stillLooks + 1 : 0;
    this.#progress = progress;
    // Jobs fall due, and come back from threads that have died, without being submitted.
    if (this.#candidates?.size === 0 || !this.#waitersHoldAll) this.#candidates = undefined;
    if (roster.spare !== undefined) {
      const isIdle = roster.spare.link.load + roster.spare.pinned.size === 0;
      if (isIdle && this.#stillLooks >= PATIENCE) this.#retire();
      return;
    }
    if (!this.#waitersHoldAll || !holders.every(waitsForCaller)) return void (this.#stillLooks = 0);
    const stalled = this.#listCandidates();
    const report = (jobs: Job[], wayOut: string): void =>
      this.#report(stallError(settings.name, holders, jobs, wayOut));
    if (stalled.length === 0) {
      // Only jobs wait that a spare thread does not take. Their turn may yet come.
      const waiting = this.#stillLooks === PATIENCE ** 2 ? this.#listWaiting() : [];
      if (waiting.length > 0) {
        report(waiting, "have a thread for each that is awaited or read in step");
      }
    } else if (settings.allowsSpare) roster.startSpare();
    else if (this.#stillLooks === PATIENCE) report(stalled, "set allowSpareThread");
  }
}

function waits(job: Job): boolean {
  return placeOf(job) === ASSIGNED ? job.threadName === undefined : placeOf(job) !== NOWHERE;
}

function waitsForCaller(job: Job): boolean {
  return job.options.reader?.isPaused || (callsOf(job)?.open.size ?? 0) > 0;
}

function progressOf(job: Job): number {
  return (job.options.reader?.reads ?? 0) + (callsOf(job)?.answered ?? 0);
}

function stallError(pool: string, holders: Job[], stalled: Job[], wayOut: string): Error {
  const [held, waiting] = [holders, stalled].map((jobs) =>
    [...new Set(jobs.map(({ name }) => name))].slice(0, 5).join('", "')
  );
  return new Error(
    `Cannot run "${waiting}": every thread of pool "${pool}" is held by a stream that nobody ` +
      `reads or a task whose callback has not returned ("${held}"); if the reader or the callback ` +
      `waits for these tasks, give them another pool, or ${wayOut}`,
  );
}
