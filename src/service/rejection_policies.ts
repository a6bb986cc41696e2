import { RejectedExecutionError } from "../base/errors.ts";
import { type FutureTask, jobOf } from "../future/future_task.ts";
import { shutDownError } from "../pool/engine.ts";
import type { QueueView } from "../queue/blocking_queue.ts";
import type { Executor } from "./executor_service.ts";

/** What the built-in policies use of the pool that has refused a task. */
export interface RejectingPool extends Executor {
  /** The pool's name. */
  readonly name: string;
  /** Whether it has stopped accepting tasks. */
  readonly isShutdown: boolean;
  /** How many tasks have a thread, or one to go to. */
  readonly activeCount: number;
  /** The tasks that wait. */
  readonly queue: QueueView;
}

/**
 * Makes `submit` throw a `RejectedExecutionError`. It is the default. Objects that were to be
 * transferred with the task stay with the caller.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { AbortPolicy, RejectedExecutionError, ThreadPoolExecutor } from "@threadpool/executor";
 *
 * const pool = new ThreadPoolExecutor({ rejectedExecutionHandler: new AbortPolicy() });
 * await pool.close();
 * assert.throws(() => pool.submit(() => 1), RejectedExecutionError);
 * ```
 */
export class AbortPolicy {
  /** Throws. */
  rejectedExecution(task: FutureTask, executor: RejectingPool): void {
    if (executor.isShutdown) throw shutDownError(task.name, `pool "${executor.name}"`);
    throw new RejectedExecutionError(
      `Cannot submit task "${task.name}": pool "${executor.name}" is full, with ${executor.activeCount} running ` +
        `and ${executor.queue.size} queued; wait for room with enqueue(), raise maximumPoolSize or the ` +
        `queue's capacity, or choose another rejection policy`,
    );
  }
}

/**
 * Drops the task. Its Future is cancelled.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { DiscardPolicy, ThreadPoolExecutor } from "@threadpool/executor";
 *
 * const pool = new ThreadPoolExecutor({ rejectedExecutionHandler: new DiscardPolicy() });
 * await pool.close();
 * assert(pool.submit(() => 1).isCancelled);
 * ```
 */
export class DiscardPolicy {
  /** Does nothing, so the pool cancels the task. */
  rejectedExecution(_task: FutureTask, _executor: RejectingPool): void {}
}

/**
 * Cancels the task at the head of the queue, and submits the new one again. With nothing to
 * discard, or after `shutdown`, the new task is cancelled.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { DiscardOldestPolicy, ThreadPoolExecutor } from "@threadpool/executor";
 *
 * const rejectedExecutionHandler = new DiscardOldestPolicy();
 * const pool = new ThreadPoolExecutor({ corePoolSize: 1, queueCapacity: 1, rejectedExecutionHandler });
 * const [, oldest, newest] = [1, 2, 3].map(() => pool.submit(() => "ran"));
 * assert(oldest.isCancelled);
 * assert.equal(await newest, "ran");
 * await pool.close();
 * ```
 */
export class DiscardOldestPolicy {
  /** Makes room, and submits `task` again. */
  rejectedExecution(task: FutureTask, executor: RejectingPool): void {
    const { queue } = executor;
    if (executor.isShutdown || queue.size === 0) return;
    // More than one goes only when the capacity has been lowered below the queue's length.
    do {
      const [oldest] = queue;
      const job = jobOf(oldest);
      // If a thread has just started it, it leaves the queue all the same.
      if (job.owner?.holdBack(job)) {
        job.cancel("it was the oldest in a full queue, and was discarded for a newer task");
      }
    } while (queue.remainingCapacity === 0 && queue.size > 0);
    executor.execute(task);
  }
}

/**
 * Runs the task on the calling thread, which slows the caller down. The task gets a copy of its
 * arguments, as in a thread. After `shutdown` the task is cancelled.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { CallerRunsPolicy, ThreadPoolExecutor } from "@threadpool/executor";
 *
 * const rejectedExecutionHandler = new CallerRunsPolicy();
 * const pool = new ThreadPoolExecutor({ corePoolSize: 1, queueCapacity: 1, rejectedExecutionHandler });
 * const [, , third] = [1, 2, 3].map(() => pool.submit(() => "ran"));
 * assert.equal(third.resultNow(), "ran");
 * await pool.close();
 * ```
 */
export class CallerRunsPolicy {
  /** Runs `task`, unless the pool is shut down. */
  rejectedExecution(task: FutureTask, executor: RejectingPool): void {
    if (!executor.isShutdown) task.run();
  }
}
