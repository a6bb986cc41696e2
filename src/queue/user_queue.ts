import { jobOf } from "../future/future_task.ts";
import type { Job } from "../future/job.ts";
import { wrongType } from "../base/validate.ts";
import type { BlockingQueue } from "./blocking_queue.ts";
import { BuiltInQueue, insideOf } from "./built_in_queue.ts";
import type { JobQueue } from "./job_queue.ts";

const RETRY_MS = 10;
const MEMBERS = ["offer", "poll", "remove", "size", "remainingCapacity", Symbol.iterator] as const;

/** A queue of the user's, which is given Futures. */
class UserQueue implements JobQueue {
  readonly #queue: BlockingQueue;

  constructor(queue: BlockingQueue) {
    this.#queue = queue;
  }

  get size(): number {
    return this.#queue.size;
  }

  get remainingCapacity(): number {
    return this.#queue.remainingCapacity;
  }

  offer(job: Job): boolean {
    const { size } = this;
    // An `offer` that keeps the task and forgets to say so must not have it refused as well.
    return Boolean(this.#queue.offer(job.future) ?? this.size > size);
  }

  poll(): Job | undefined {
    const task = this.#queue.poll();
    return task ? jobOf(task) : undefined;
  }

  remove(job: Job): boolean {
    return this.#queue.remove(job.future);
  }

  retryDelay(): number {
    return RETRY_MS;
  }

  *[Symbol.iterator](): Iterator<Job> {
    for (const task of this.#queue) yield jobOf(task);
  }
}

/** Gives a pool the way into its `workQueue`. */
export function toJobQueue(queue: BlockingQueue): JobQueue {
  const missing = MEMBERS.find((member) => queue?.[member] === undefined);
  if (missing !== undefined) {
    throw wrongType("workQueue", queue, `a BlockingQueue, and this has no ${String(missing)}`);
  }
  return queue instanceof BuiltInQueue && !overridesAnything(queue)
    ? insideOf(queue)
    : new UserQueue(queue);
}

/** A subclass that overrides a member must see every call, as a queue written from scratch does. */
function overridesAnything(queue: BuiltInQueue): boolean {
  for (
    let layer: object = queue;
    layer !== BuiltInQueue.prototype;
    layer = Object.getPrototypeOf(layer)
  ) {
    if (MEMBERS.some((member) => Object.hasOwn(layer, member))) return true;
  }
  return false;
}
