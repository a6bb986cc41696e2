// A stream that waits for its reader keeps its thread, and the reader may be waiting for a task in the
// queue, as in `pool.map(pool.stream(…))`. When such streams hold every place, the pool starts one
// spare thread, as Java's ForkJoinPool does for a blocked worker. It is handed only jobs that are no
// streams, so one serves any number of pipelines.

import { STREAMS } from "../call/task_flags.ts";
import type { Job } from "../future/job.ts";
import { Alarm } from "./alarm.ts";
import type { AllParts } from "./feeder.ts";
import { ASSIGNED, NOWHERE, placeOf } from "./ledger.ts";
import { RUNNING } from "./lifecycle.ts";

/** How long paused streams hold every place before a spare thread starts. */
export const STALL_MS = 100;
/** How many times as long a spare thread may be idle, or a stall that gets none goes unreported. */
const PATIENCE = 10;

export class SpareThread {
  readonly #parts: AllParts;
  readonly #report: (error: unknown) => void;
  readonly #alarm: Alarm;
  /** Jobs that it could take, the next one last. Listing a queue is too slow to do for each. */
  #candidates: Job[] = [];
  /** A count that moves while there is progress, and for how many looks it has stood still. */
  #progress = NaN;
  #stillLooks = 0;

  constructor(parts: AllParts, report: (error: unknown) => void) {
    this.#parts = parts;
    this.#report = report;
    this.#alarm = new Alarm(parts, () => this.#look());
  }

  get #streamsHoldAll(): boolean {
    const { ledger, roster } = this.#parts;
    return ledger.streams > 0 && ledger.streams >= roster.places - (roster.spare?.link.load ?? 0);
  }

  get #hasWaitingJobs(): boolean {
    const { ledger, feeder } = this.#parts;
    return ledger.queue.size + ledger.waiting.size > 0 || feeder.isOverbooked;
  }

  balance(): void {
    const { ledger, roster, feeder, lifecycle } = this.#parts;
    const { spare } = roster;
    if (spare === undefined && ledger.streams === 0) return;
    const isNeeded = this.#streamsHoldAll && this.#hasWaitingJobs;
    if (spare?.link.load === 0) {
      const job = isNeeded && spare.hasRoom ? this.#nextJob() : undefined;
      if (job !== undefined) {
        ledger.assign(job);
        feeder.handFirst(job, spare);
      } else if (!this.#streamsHoldAll || !spare.hasRoom || lifecycle.state !== RUNNING) {
        this.#retire();
      }
    }
    if (isNeeded || roster.spare !== undefined) this.#alarm.set(STALL_MS);
  }

  #retire(): void {
    this.#parts.roster.retire(this.#parts.roster.spare!);
    this.#candidates = [];
  }

  /** Gives a job that is no stream and has not started, out of its slot if it is in one. */
  #nextJob(): Job | undefined {
    const { ledger, feeder } = this.#parts;
    if (this.#candidates.length === 0) this.#candidates = this.#listCandidates().reverse();
    for (let job; (job = this.#candidates.pop()) !== undefined;) {
      if (waits(job) && feeder.takeBack(job)) return job;
      // A thread has run ahead to it.
      if (waits(job)) ledger.assign(job);
      if (this.#candidates.length === 0) this.#parts.effects.transition(() => {});
    }
    return undefined;
  }

  #listCandidates(): Job[] {
    return this.#listWaiting().filter((job) => (job.flags & STREAMS) === 0);
  }

  #listWaiting(): Job[] {
    const { ledger, feeder, settings } = this.#parts;
    const now = settings.clock.now();
    return [...feeder.threadless(), ...ledger.queue, ...ledger.waiting.keys()].filter((job) =>
      waits(job) && !(job.timing?.dueAt! > now)
    );
  }

  #look(): void {
    const { side, ledger, roster, settings } = this.#parts;
    const streams = side.tasks().filter((job) => placeOf(job) === ASSIGNED && job.options.reader);
    const progress = streams.reduce(
      (sum, job) => sum + job.options.reader!.reads,
      ledger.completed,
    );
    this.#stillLooks = progress === this.#progress ? this.#stillLooks + 1 : 0;
    this.#progress = progress;
    if (roster.spare !== undefined) {
      if (roster.spare.link.load === 0 && this.#stillLooks >= PATIENCE) this.#retire();
      return;
    }
    if (!this.#streamsHoldAll || !streams.every((job) => job.options.reader!.isPaused)) {
      return void (this.#stillLooks = 0);
    }
    const stalled = this.#listCandidates();
    const report = (jobs: Job[], wayOut: string): void =>
      this.#report(stallError(settings.name, streams, jobs, wayOut));
    if (stalled.length === 0) {
      // Only streams wait, which a spare thread does not take. Their turn may yet come.
      const waiting = this.#stillLooks === PATIENCE ** 2 ? this.#listWaiting() : [];
      if (waiting.length > 0) report(waiting, "have a thread for each stream that is read in step");
    } else if (settings.allowsSpare) roster.startSpare();
    else if (this.#stillLooks === PATIENCE) report(stalled, "set allowSpareThread");
  }
}

function waits(job: Job): boolean {
  return placeOf(job) === ASSIGNED ? job.threadName === undefined : placeOf(job) !== NOWHERE;
}

function stallError(pool: string, streams: Job[], stalled: Job[], wayOut: string): Error {
  const [held, waiting] = [streams, stalled].map((jobs) =>
    [...new Set(jobs.map(({ name }) => name))].slice(0, 5).join('", "')
  );
  return new Error(
    `Cannot run "${waiting}": every thread of pool "${pool}" is held by a stream that nobody ` +
      `reads ("${held}"); if its reader waits for these tasks, give them another pool, or ${wayOut}`,
  );
}
