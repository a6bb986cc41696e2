import { logFailure } from "../future/failure_reports.ts";
import type { Job } from "../future/job.ts";
import type { JobLine } from "./job_line.ts";

/** Half the levels of a binary heap, with a node's children side by side in memory. */
const CHILDREN = 4;

/**
 * Jobs by the lowest key, then by a comparison, then in the order that they came: a heap. Keys are
 * kept beside it, since in a long queue each look inside a job would miss the cache.
 */
export class HeapLine implements JobLine {
  readonly #keyOf: (job: Job) => number;
  readonly #compare: ((a: Job, b: Job) => number) | undefined;
  readonly #jobs: Job[] = [];
  /** For each job, its key and its number in the order of arrival. */
  readonly #ranks: number[] = [];
  #added = 0;

  constructor(keyOf: (job: Job) => number, compare?: (a: Job, b: Job) => number) {
    this.#keyOf = keyOf;
    this.#compare = compare;
  }

  get size(): number {
    return this.#jobs.length;
  }

  add(job: Job): void {
    const last = job.position = this.#jobs.push(job) - 1;
    this.#ranks.push(this.#keyOf(job), this.#added++);
    // A user's comparator may throw, so every change first finds its place and only then moves jobs.
    try {
      this.#raise(last, this.#placeAbove(last));
    } catch (error) {
      this.#pop();
      throw error;
    }
  }

  peek(): Job | undefined {
    return this.#jobs[0];
  }

  take(): Job | undefined {
    const job = this.#jobs[0];
    if (job !== undefined) this.remove(job);
    return job;
  }

  remove(job: Job): boolean {
    const hole = job.position;
    if (this.#jobs[hole] !== job) return false;
    this.#swap(hole, this.size - 1);
    this.#pop();
    if (hole === this.size) return true;
    try {
      const above = this.#placeAbove(hole);
      if (above !== hole) this.#raise(hole, above);
      else this.#lower(hole, this.#placeBelow(hole));
    } catch (error) {
      // The job has left all the same, or the whole queue would be stuck behind it.
      reportSoon(job, error);
    }
    return true;
  }

  [Symbol.iterator](): Iterator<Job> {
    const positions = [...this.#jobs.keys()];
    try {
      positions.sort((a, b) => this.#order(a, b));
    } catch (error) {
      reportSoon(this.#jobs[0], error);
    }
    return positions.map((position) => this.#jobs[position]).values();
  }

  #order(a: number, b: number): number {
    const ranks = this.#ranks;
    return ranks[2 * a] - ranks[2 * b] || this.#compare?.(this.#jobs[a], this.#jobs[b]) ||
      ranks[2 * a + 1] - ranks[2 * b + 1];
  }

  #placeAbove(moving: number): number {
    let place = moving;
    while (place > 0 && this.#order(moving, parentOf(place)) < 0) place = parentOf(place);
    return place;
  }

  #placeBelow(moving: number): number {
    const { size } = this;
    for (let place = moving;;) {
      const first = CHILDREN * place + 1;
      if (first >= size) return place;
      let best = first;
      for (let child = first + 1; child < Math.min(first + CHILDREN, size); child++) {
        if (this.#order(child, best) < 0) best = child;
      }
      if (this.#order(moving, best) < 0) return place;
      place = best;
    }
  }

  #raise(from: number, to: number): void {
    for (; from !== to; from = parentOf(from)) this.#swap(from, parentOf(from));
  }

  #lower(from: number, to: number): void {
    for (; to !== from; to = parentOf(to)) this.#swap(from, to);
  }

  #swap(a: number, b: number): void {
    const jobs = this.#jobs;
    const ranks = this.#ranks;
    const job = jobs[a];
    (jobs[a] = jobs[b]).position = a;
    (jobs[b] = job).position = b;
    for (let part = 0; part < 2; part++) {
      const rank = ranks[2 * a + part];
      ranks[2 * a + part] = ranks[2 * b + part];
      ranks[2 * b + part] = rank;
    }
  }

  #pop(): void {
    this.#jobs.pop();
    this.#ranks.pop();
    this.#ranks.pop();
  }
}

/** A comparator has thrown, in the middle of one of the pool's transitions. */
function reportSoon(job: Job, error: unknown): void {
  const { owner } = job;
  queueMicrotask(() => owner === undefined ? logFailure(error, {}) : owner.report(error, job));
}

function parentOf(position: number): number {
  return Math.floor((position - 1) / CHILDREN);
}
