import type { Job } from "../future/job.ts";

/** The jobs in a built-in queue, in the order that they run. */
export interface JobLine extends Iterable<Job> {
  readonly size: number;
  add(job: Job): void;
  peek(): Job | undefined;
  take(): Job | undefined;
  remove(job: Job): boolean;
}
