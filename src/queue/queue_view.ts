import { futureOf, type FutureTask } from "../future/future_task.ts";
import type { QueueView } from "./blocking_queue.ts";
import type { JobQueue } from "./job_queue.ts";

/** Gives users a look at a pool's queue, and no way to change it behind the pool's back. */
export function viewOf(queue: JobQueue): QueueView {
  return Object.freeze({
    get size(): number {
      return queue.size;
    },
    get remainingCapacity(): number {
      return queue.remainingCapacity;
    },
    *[Symbol.iterator](): Iterator<FutureTask> {
      for (const job of queue) yield futureOf(job);
    },
  });
}
