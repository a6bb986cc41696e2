import type { Clock } from "../base/clock.ts";
import { RejectedExecutionError } from "../base/errors.ts";
import type { Job } from "../future/job.ts";
import type { Lifecycle } from "./lifecycle.ts";

/**
 * What differs between executors. Everything else that they offer is built on this, once, in
 * `AbstractExecutorService`. A job that is passed in is pending, and in no executor's hands.
 */
export interface Engine {
  readonly clock: Clock;
  readonly lifecycle: Lifecycle;
  /** About how many tasks it can run at once. */
  readonly parallelism: number;
  /** Copies the job's arguments now, for a job that is to be submitted later. */
  prepare(job: Job): void;
  /** Copies the job's arguments, if that is still to do, and then accepts or refuses it. */
  submit(job: Job): void;
  /**
   * As `submit`, but where there is no room the job waits for some. True if it was let in at
   * once. Otherwise `onAdmitted` is called later, unless the job has settled or settles first.
   *
   * @throws {RejectedExecutionError} If the executor is shut down.
   */
  enqueue(job: Job, onAdmitted: () => void): boolean;
  /** Acts on all that has happened and not been looked at. */
  catchUp?(): void;
  /** Passes a failure to the `uncaughtExceptionHandler`. */
  report(error: unknown): void;
  shutdown(): void;
  /** Interrupts what runs, and cancels and returns what waits. */
  shutdownNow(): Job[];
}

/** Why a task is cancelled by `shutdownNow`. */
export const DRAINED =
  "shutdownNow() took it from the queue; submit its callable elsewhere to run it";

/** Why a periodic task is cancelled by a shutdown. */
export const SERIES_ENDED = "its pool was shut down, which ends periodic tasks";

/** The error for a task that comes after `shutdown`. */
export function shutDownError(taskName: string, executor: string): RejectedExecutionError {
  return new RejectedExecutionError(
    `Cannot submit task "${taskName}": ${executor} is shut down; submit it earlier, or to a new executor`,
  );
}

/** Cancels a job that comes after `shutdown`, where no handler has a say, and throws for it. */
export function refuseAfterShutdown(
  job: Job,
  executor: string,
  reason = "its executor was shut down",
): never {
  const cause = shutDownError(job.name, executor);
  job.cancel(reason, false, { cause });
  throw cause;
}
