import { ACCEPTED, CANCELLED, FAILED, type Job, PENDING, QUEUED, SUCCESS } from "../future/job.ts";

/** The counts behind `stats()`. Each is kept by itself, so their adding up is a real check. */
export class Tally {
  accepted = 0;
  rejected = 0;
  /** Accepted jobs that are pending and not in the queue. */
  running = 0;
  /** By the state that they ended in. */
  readonly #ended = [0, 0, 0, 0];

  get succeeded(): number {
    return this.#ended[SUCCESS];
  }

  get failed(): number {
    return this.#ended[FAILED];
  }

  get cancelled(): number {
    return this.#ended[CANCELLED];
  }

  /** The pool has taken a job, or a periodic one is back for its next run. */
  accept(job: Job): void {
    if ((job.flags & ACCEPTED) !== 0) return;
    job.flags |= ACCEPTED;
    this.accepted++;
    this.running++;
  }

  /** Call it before the job's place changes. */
  moves(job: Job, place: number): void {
    if (job.state !== PENDING) return;
    if (job.place === QUEUED) this.running++;
    if (place === QUEUED) this.running--;
  }

  /** An accepted job has settled. */
  settled(job: Job): void {
    this.#ended[job.state]++;
    if (job.place !== QUEUED) this.running--;
  }

  /** A job has settled before it could be admitted. */
  settledEarly(job: Job): void {
    this.accepted++;
    this.#ended[job.state]++;
  }
}
