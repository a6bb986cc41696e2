import { wrongType } from "../base/validate.ts";
import { futureOf, FutureTask, jobOf } from "../future/future_task.ts";
import type { BlockingQueue } from "./blocking_queue.ts";
import type { JobQueue } from "./job_queue.ts";

/** Gives a pool the inside of a built-in queue, so that it need not make a Future for each job. */
export let insideOf: (queue: BuiltInQueue) => JobQueue;

/** What the library's queues share. Offer, poll and remove cost O(log n) or less. */
export abstract class BuiltInQueue implements BlockingQueue {
  readonly #inside: JobQueue;

  static {
    insideOf = (queue) => queue.#inside;
  }

  /** Takes the inside of the queue, which only the library's own subclasses can make. */
  protected constructor(inside: unknown) {
    this.#inside = inside as JobQueue;
  }

  /** How many tasks wait. */
  get size(): number {
    return this.#inside.size;
  }

  /** How many more would be accepted now. */
  get remainingCapacity(): number {
    return this.#inside.remainingCapacity;
  }

  /** Adds a task, or returns false if the queue is full. */
  offer(task: FutureTask): boolean {
    if (!(task instanceof FutureTask)) throw wrongType("an item of a queue", task, "a FutureTask");
    return this.#inside.offer(jobOf(task));
  }

  /** Takes the task that should run next, if there is one. */
  poll(): FutureTask | undefined {
    const job = this.#inside.poll();
    return job && futureOf(job);
  }

  /** Takes out a task, and returns whether it was there. */
  remove(task: FutureTask): boolean {
    return task instanceof FutureTask && this.#inside.remove(jobOf(task));
  }

  /** Gives the tasks that wait now, in the order that they would run. */
  *[Symbol.iterator](): Iterator<FutureTask> {
    for (const job of this.#inside) yield futureOf(job);
  }
}
