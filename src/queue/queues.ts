import { checkCount, checkOptional, checkOptionNames } from "../base/validate.ts";
import { futureOf, type FutureTask } from "../future/future_task.ts";
import type { Job } from "../future/job.ts";
import { BuiltInQueue } from "./built_in_queue.ts";
import { FifoLine } from "./fifo_line.ts";
import { HeapLine } from "./heap_line.ts";
import { BoundedQueue } from "./job_queue.ts";

/** About a gigabyte of small tasks: a runaway producer is refused before memory runs out. */
const DEFAULT_CAPACITY = 5_000_000;

/**
 * A first-in, first-out queue with a capacity that must be given.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { ArrayBlockingQueue, ThreadPoolExecutor } from "@threadpool/executor";
 *
 * const pool = new ThreadPoolExecutor({ corePoolSize: 1, workQueue: new ArrayBlockingQueue(15) });
 * assert.equal(pool.queue.remainingCapacity, 15);
 * await pool.close();
 * ```
 */
export class ArrayBlockingQueue extends BuiltInQueue {
  /** Makes a queue for `capacity` tasks: a whole number of 1 or more, or `Infinity`. */
  constructor(capacity: number) {
    super(new BoundedQueue(new FifoLine(), checkCount(capacity, "capacity", 1)));
  }
}

/**
 * A first-in, first-out queue that is as good as unbounded by default. It is a pool's default.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { LinkedBlockingQueue } from "@threadpool/executor";
 *
 * assert.equal(new LinkedBlockingQueue().remainingCapacity, 5_000_000);
 * ```
 */
export class LinkedBlockingQueue extends BuiltInQueue {
  /** Makes a queue for `capacity` tasks: 1 or more, or `Infinity`. The default is 5,000,000. */
  constructor(capacity: number = DEFAULT_CAPACITY) {
    super(new BoundedQueue(new FifoLine(), checkCount(capacity, "capacity", 1)));
  }
}

/**
 * A queue that holds nothing: a task goes straight to a thread, or is refused.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { SynchronousQueue, ThreadPoolExecutor } from "@threadpool/executor";
 *
 * const pool = new ThreadPoolExecutor({ corePoolSize: 1, workQueue: new SynchronousQueue() });
 * for (let turn = 0; turn < 3; turn++) assert.equal(await pool.submit(() => "done"), "done");
 * await pool.close();
 * ```
 */
export class SynchronousQueue extends BuiltInQueue {
  /** Makes the queue. */
  constructor() {
    super(new BoundedQueue(new FifoLine(), 0));
  }
}

/** Options of a {@linkcode PriorityBlockingQueue}. */
export interface PriorityBlockingQueueOptions {
  /** Negative if `a` runs before `b`. By default a higher `priority` runs first. */
  comparator?: (a: FutureTask, b: FutureTask) => number;
  /** How many tasks it holds: 1 or more, or `Infinity`. The default is 5,000,000. */
  capacity?: number;
}

/**
 * A queue that runs the task of highest `priority` first, and ties in the order submitted.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { PriorityBlockingQueue, ThreadPoolExecutor } from "@threadpool/executor";
 *
 * const pool = new ThreadPoolExecutor({ corePoolSize: 1, workQueue: new PriorityBlockingQueue() });
 * for (const priority of [0, 1, 9]) pool.execute(() => {}, { priority });
 * assert.deepEqual([...pool.queue].map((task) => task.priority), [9, 1]);
 * await pool.close();
 * ```
 */
export class PriorityBlockingQueue extends BuiltInQueue {
  /** Makes the queue. */
  constructor(options: PriorityBlockingQueueOptions = {}) {
    checkOptionNames(options, ["comparator", "capacity"], "a PriorityBlockingQueue");
    const { comparator, capacity = DEFAULT_CAPACITY } = options;
    checkOptional(comparator, "comparator", "function");
    const line = comparator === undefined
      ? new HeapLine(rankOf)
      : new HeapLine(() => 0, (a, b) => comparator(futureOf(a), futureOf(b)));
    super(new BoundedQueue(line, checkCount(capacity, "capacity", 1)));
  }
}

/**
 * The queue of a {@linkcode ScheduledThreadPoolExecutor}. It is unbounded, and gives up each task
 * only when its time has come, the earliest first.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { DelayedWorkQueue, FutureTask } from "@threadpool/executor";
 *
 * const queue = new DelayedWorkQueue();
 * const task = new FutureTask(() => "due now");
 * queue.offer(task);
 * assert.equal(queue.poll(), task);
 * ```
 */
export class DelayedWorkQueue extends BuiltInQueue {
  /** Makes the queue. */
  constructor() {
    const line = new HeapLine((job) => job.time().dueAt, (a, b) => rankOf(a) - rankOf(b));
    super(new BoundedQueue(line, Infinity, true));
  }
}

/** Lower runs first. */
function rankOf(job: Job): number {
  return 0 - job.options.priority;
}
