import type { Job } from "../future/job.ts";
import type { JobLine } from "./job_line.ts";

const SMALLEST = 1024;

/**
 * First in, first out, with removal from anywhere in constant time: a removed job leaves a hole,
 * and holes are closed when the array is rebuilt.
 *
 * It also has a cursor, which a pool moves along as it offers waiting jobs to its threads.
 */
export class FifoLine implements JobLine {
  size = 0;
  #jobs: (Job | undefined)[] = new Array(SMALLEST).fill(undefined);
  /** `#jobs[#head]` is a job unless the line is empty. */
  #head = 0;
  #tail = 0;
  #cursor = 0;

  add(job: Job): void {
    if (this.#tail === this.#jobs.length) this.#rebuild();
    job.position = this.#tail;
    this.#jobs[this.#tail++] = job;
    this.size++;
  }

  /** Puts a job at the head, where the cursor has not passed it. */
  addFirst(job: Job): void {
    if (this.#head === 0) {
      for (const later of this) later.position++;
      this.#jobs.unshift(undefined);
      this.#head++;
      this.#tail++;
    }
    this.#jobs[job.position = this.#cursor = --this.#head] = job;
    this.size++;
  }

  peek(): Job | undefined {
    return this.size === 0 ? undefined : this.#jobs[this.#head];
  }

  take(): Job | undefined {
    const job = this.peek();
    if (job !== undefined) this.#clear(this.#head);
    return job;
  }

  remove(job: Job): boolean {
    if (this.#jobs[job.position] !== job) return false;
    this.#clear(job.position);
    return true;
  }

  /** The first job that the cursor has not passed. */
  atCursor(): Job | undefined {
    while (this.#cursor < this.#tail) {
      const job = this.#jobs[this.#cursor];
      if (job !== undefined) return job;
      this.#cursor++;
    }
    return undefined;
  }

  /** Moves the cursor past the job that it is at. */
  advanceCursor(): void {
    this.#cursor++;
  }

  /** Moves the cursor back to a job that it had passed. */
  rewindCursor(job: Job): void {
    this.#cursor = Math.min(this.#cursor, job.position);
  }

  [Symbol.iterator](): Iterator<Job> {
    // A snapshot, so that a reader may cancel tasks as it goes.
    return this.#jobs.slice(this.#head, this.#tail).filter((job) => job !== undefined).values();
  }

  #clear(position: number): void {
    const jobs = this.#jobs;
    jobs[position] = undefined;
    if (--this.size === 0) this.#head = this.#tail = this.#cursor = 0;
    else while (jobs[this.#head] === undefined) this.#head++;
    if (jobs.length > 16 * SMALLEST && this.size < jobs.length >>> 3) this.#rebuild();
  }

  #rebuild(): void {
    const old = this.#jobs;
    const wanted = Math.max(SMALLEST, this.size * 2);
    const jobs = wanted <= old.length && old.length <= 16 * SMALLEST
      ? old
      : new Array(wanted).fill(undefined);
    let count = 0;
    let passed = 0;
    for (let position = this.#head; position < this.#tail; position++) {
      const job = old[position];
      if (job === undefined) continue;
      old[position] = undefined;
      job.position = count;
      jobs[count++] = job;
      if (position < this.#cursor) passed = count;
    }
    this.#jobs = jobs;
    this.#head = 0;
    this.#tail = count;
    this.#cursor = passed;
  }
}
