// A ticket follows one job for as long as the server may hold it, which is longer than its Future
// is pending: the job stays there until its outcome has been read, and is then removed.
//
//   UNSENT --its batch leaves--> SENDING --the server answers--> STORED --removed--> forgotten
//   UNSENT --its Future settles--> forgotten
//
// A Future that settles while its ticket is SENDING is acted on at STORED.

import type { Job } from "../../future/job.ts";
import type { JobRequest } from "./job_request.ts";

export const UNSENT = 0;
export const SENDING = 1;
export const STORED = 2;

export class Ticket {
  /** The id of the BullMQ job. It is chosen here, so that adding the job twice does no harm. */
  readonly id: string;
  readonly job: Job;
  /** Dropped once the job is stored. */
  request: JobRequest | undefined;
  stage = UNSENT;
  /** Whether a worker is known to have taken the job. */
  hasStarted = false;
  /** Whether the job was cancelled with an interrupt. */
  interrupts = false;
  /** Whether the job's data says that it is cancelled. */
  isMarked = false;

  constructor(id: string, job: Job, request: JobRequest) {
    this.id = id;
    this.job = job;
    this.request = request;
  }

  /** A worker has taken the job, which ends its `queueTimeout`. */
  started(): void {
    this.hasStarted = true;
    this.job.timing?.stopLimit();
  }
}
