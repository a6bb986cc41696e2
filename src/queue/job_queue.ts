import type { Job } from "../future/job.ts";
import type { BlockingQueue } from "./blocking_queue.ts";
import { FifoLine } from "./fifo_line.ts";
import type { JobLine } from "./job_line.ts";

/** A queue as a pool uses it. */
export interface JobQueue extends BlockingQueue<Job> {
  readonly isBuiltIn: boolean;
  /** Whether a job stays until its time has come. */
  readonly delays: boolean;
  /** Its line, if the order cannot change, so that threads may run ahead to its jobs. */
  readonly fifo: FifoLine | undefined;
  /** Milliseconds until it is worth polling again, after `poll` held a job back. */
  retryDelay(): number;
}

/** A line of jobs with a capacity. */
export class BoundedQueue implements JobQueue {
  readonly isBuiltIn = true;
  readonly line: JobLine;
  readonly fifo: FifoLine | undefined;
  /** Below the current size it drops nothing, and refuses jobs until there is room. */
  capacity: number;
  readonly delays: boolean;

  constructor(line: JobLine, capacity: number, delays = false) {
    this.line = line;
    this.fifo = line instanceof FifoLine ? line : undefined;
    this.capacity = capacity;
    this.delays = delays;
  }

  get size(): number {
    return this.line.size;
  }

  get remainingCapacity(): number {
    return Math.max(0, this.capacity - this.line.size);
  }

  offer(job: Job): boolean {
    if (this.line.size >= this.capacity) return false;
    if (this.delays) job.time();
    this.line.add(job);
    return true;
  }

  poll(): Job | undefined {
    return this.retryDelay() > 0 ? undefined : this.line.take();
  }

  remove(job: Job): boolean {
    return this.line.remove(job);
  }

  retryDelay(): number {
    if (!this.delays) return 0;
    const job = this.line.peek();
    return job === undefined ? Infinity : job.time().dueAt - job.clock.now();
  }

  /** The first comes at no cost, for those who want only the head. The rest are a snapshot. */
  *[Symbol.iterator](): Iterator<Job> {
    const first = this.line.peek();
    if (first === undefined) return;
    yield first;
    for (const job of this.line) if (job !== first) yield job;
  }
}
