import { wrongType } from "../base/validate.ts";
import { futureOf, jobOf } from "../future/future_task.ts";
import { type Job, PENDING } from "../future/job.ts";
import type { BlockingQueue } from "./blocking_queue.ts";
import { BuiltInQueue, insideOf } from "./built_in_queue.ts";
import type { JobQueue } from "./job_queue.ts";

const RETRY_MS = 10;
const MEMBERS = ["offer", "poll", "remove", "size", "remainingCapacity", Symbol.iterator] as const;

/** Takes what a user's queue threw, and the job that it could not give up because of that. */
export type QueueErrorHandler = (error: unknown, head?: Job) => void;

/**
 * A queue of the user's, which is given Futures. It is called in the middle of the pool's transitions,
 * so only `offer` may throw, which makes `submit` throw before anything has changed.
 */
class UserQueue implements JobQueue {
  readonly isBuiltIn = false;
  readonly delays = false;
  readonly fifo = undefined;
  readonly #queue: BlockingQueue;
  readonly #onError: QueueErrorHandler;
  /** What stands in for a `size` that throws. */
  #count = 0;
  /** The members that threw when last called. Each run of failures is reported once. */
  readonly #failing = new Set<string>();

  constructor(queue: BlockingQueue, onError: QueueErrorHandler) {
    this.#queue = queue;
    this.#onError = onError;
  }

  get size(): number {
    return this.#count = this.#guard("size", () => this.#queue.size) ?? this.#count;
  }

  get remainingCapacity(): number {
    return this.#guard("remainingCapacity", () => this.#queue.remainingCapacity) ?? Infinity;
  }

  offer(job: Job): boolean {
    const { size } = this;
    // An `offer` that keeps the task and forgets to say so must not have it refused as well.
    const isKept = Boolean(this.#queue.offer(futureOf(job)) ?? this.size > size);
    if (isKept) this.#count = size + 1;
    return isKept;
  }

  poll(): Job | undefined {
    try {
      const task = this.#queue.poll();
      if (task) this.#count--;
      return task ? jobOf(task) : undefined;
    } catch (error) {
      this.#onError(error, [...this].find((job) => job.state === PENDING));
      return undefined;
    }
  }

  remove(job: Job): boolean {
    const isRemoved = this.#guard("remove", () => this.#queue.remove(futureOf(job))) ?? false;
    if (isRemoved) this.#count--;
    return isRemoved;
  }

  retryDelay(): number {
    return RETRY_MS;
  }

  [Symbol.iterator](): Iterator<Job> {
    return (this.#guard("iterator", () => Array.from(this.#queue, jobOf)) ?? []).values();
  }

  #guard<T>(member: string, call: () => T): T | undefined {
    try {
      const result = call();
      if (this.#failing.size > 0) this.#failing.delete(member);
      return result;
    } catch (error) {
      if (this.#failing.has(member)) return undefined;
      this.#failing.add(member);
      this.#onError(error);
      return undefined;
    }
  }
}

/** Throws unless `queue` has all the members of a `BlockingQueue`. */
export function checkQueue(queue: BlockingQueue): void {
  const missing = MEMBERS.find((member) => queue?.[member] === undefined);
  if (missing !== undefined) {
    throw wrongType("workQueue", queue, `a BlockingQueue, and this has no ${String(missing)}`);
  }
}

/** Gives a pool the way into its `workQueue`. */
export function toJobQueue(queue: BlockingQueue, onError: QueueErrorHandler): JobQueue {
  return queue instanceof BuiltInQueue && !overridesAnything(queue)
    ? insideOf(queue)
    : new UserQueue(queue, onError);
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
