import type { Job } from "../task/job.ts";
import type { JobLine } from "./job_line.ts";

/** Jobs in the order of a comparison, with ties in the order that they came: a binary heap. */
export class HeapLine implements JobLine {
  readonly #compare: (a: Job, b: Job) => number;
  readonly #jobs: Job[] = [];
  #added = 0;

  constructor(compare: (a: Job, b: Job) => number) {
    this.#compare = compare;
  }

  get size(): number {
    return this.#jobs.length;
  }

  add(job: Job): void {
    job.extend().sequence = this.#added++;
    // A user's comparator may throw, so every change first finds its place and only then moves jobs.
    const position = this.#placeAbove(job, this.#jobs.length);
    this.#jobs.push(job);
    this.#raise(job, this.#jobs.length - 1, position);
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
    const jobs = this.#jobs;
    const hole = job.position;
    if (jobs[hole] !== job) return false;
    const last = jobs[jobs.length - 1];
    try {
      if (last !== job) this.#fill(hole, last);
    } catch (error) {
      // The job must leave all the same, or the whole queue would be stuck behind it.
      this.#put(last, hole);
      queueMicrotask(() => job.report(error));
    }
    jobs.pop();
    return true;
  }

  [Symbol.iterator](): Iterator<Job> {
    return this.#jobs.toSorted((a, b) => this.#order(a, b)).values();
  }

  /** Moves the last job into a hole, and from there to where it belongs. */
  #fill(hole: number, last: Job): void {
    const above = this.#placeAbove(last, hole);
    if (above !== hole) this.#raise(last, hole, above);
    else this.#lower(last, hole, this.#placeBelow(last, hole, this.#jobs.length - 1));
  }

  #order(a: Job, b: Job): number {
    return this.#compare(a, b) || a.extras!.sequence - b.extras!.sequence;
  }

  #placeAbove(job: Job, position: number): number {
    while (position > 0 && this.#order(job, this.#jobs[parentOf(position)]) < 0) {
      position = parentOf(position);
    }
    return position;
  }

  #placeBelow(job: Job, position: number, size: number): number {
    const jobs = this.#jobs;
    for (let child = 2 * position + 1; child < size; child = 2 * position + 1) {
      if (child + 1 < size && this.#order(jobs[child + 1], jobs[child]) < 0) child++;
      if (this.#order(job, jobs[child]) < 0) break;
      position = child;
    }
    return position;
  }

  /** Puts `job` at `target`, and moves the jobs on the way one step down towards `hole`. */
  #raise(job: Job, hole: number, target: number): void {
    for (; hole !== target; hole = parentOf(hole)) this.#put(this.#jobs[parentOf(hole)], hole);
    this.#put(job, target);
  }

  /** Puts `job` at `target`, and moves the jobs on the way one step up towards `hole`. */
  #lower(job: Job, hole: number, target: number): void {
    for (; target !== hole; target = parentOf(target)) {
      const displaced = this.#jobs[target];
      this.#put(job, target);
      job = displaced;
    }
    this.#put(job, hole);
  }

  #put(job: Job, position: number): void {
    this.#jobs[position] = job;
    job.position = position;
  }
}

function parentOf(position: number): number {
  return (position - 1) >>> 1;
}
