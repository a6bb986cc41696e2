import type { FutureTask } from "../future/future_task.ts";

/** A read-only view of the tasks that wait. It iterates in the order that they would run. */
export interface QueueView<T = FutureTask> extends Iterable<T> {
  /** How many tasks wait. */
  readonly size: number;
  /** How many more would be accepted now. It may be `Infinity`. */
  readonly remainingCapacity: number;
}

/**
 * Where a pool's tasks wait for a thread. Nothing here blocks: the name is Java's. Implement it to
 * choose your own order; the pool offers it every task that has to wait. A queue serves one pool.
 */
export interface BlockingQueue<T = FutureTask> extends QueueView<T> {
  /** Adds a task, or returns false if there is no room for it. */
  offer(task: T): boolean;
  /** Takes the task that should run next. With tasks held back, the pool asks again in 10 ms. */
  poll(): T | undefined;
  /** Takes out a task that was cancelled, and returns whether it was there. */
  remove(task: T): boolean;
}
