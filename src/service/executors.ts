import { availableParallelism } from "node:os";
import { checkCount, wrongType } from "../base/validate.ts";
import { SynchronousQueue } from "../queue/queues.ts";
import {
  defaultThreadFactory,
  type DefaultThreadFactoryOptions,
} from "../thread/default_thread_factory.ts";
import type { ThreadFactory } from "../thread/thread.ts";
import { DirectExecutor } from "./direct_executor.ts";
import type { StatefulExecutorService } from "./executor_service.ts";
import { KeyedThreadPool, type KeyedThreadPoolOptions } from "./keyed_thread_pool.ts";
import {
  ScheduledThreadPoolExecutor,
  type ScheduledThreadPoolOptions,
} from "./scheduled_thread_pool_executor.ts";
import { ThreadPoolExecutor, type ThreadPoolOptions } from "./thread_pool_executor.ts";

/** A pool's options without its sizes, which the factory method sets. */
export type Unsized<Options> = Omit<Options, "corePoolSize" | "maximumPoolSize">;

/** A thread costs megabytes, so a cached pool has a ceiling where Java's has none. */
const CACHED_MAXIMUM = 256;

/**
 * Makes the usual kinds of pool, as Java's `Executors` does.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { Executors } from "@threadpool/executor";
 *
 * const pool = Executors.newFixedThreadPool(Executors.recommendedPoolSize("cpu"));
 * assert.equal(await pool.submit(() => 6 * 7), 42);
 * await pool.close();
 * ```
 */
export class Executors {
  private constructor() {}

  /** Makes a pool of `threads` threads, started as tasks come, with a queue for the rest. */
  static newFixedThreadPool(
    threads: number,
    options: Unsized<ThreadPoolOptions> = {},
  ): ThreadPoolExecutor {
    checkCount(threads, "the number of threads", 1, Number.MAX_SAFE_INTEGER);
    return new ThreadPoolExecutor({
      ...unsized(options),
      corePoolSize: threads,
      maximumPoolSize: threads,
    });
  }

  /** Makes a pool of one thread, which runs tasks one at a time in the order submitted. */
  static newSingleThreadExecutor(options?: Unsized<ThreadPoolOptions>): ThreadPoolExecutor {
    return Executors.newFixedThreadPool(1, options);
  }

  /**
   * Makes a pool that queues nothing: it starts a thread whenever none is idle, up to 256 unless
   * `maximumPoolSize` says otherwise, and ends each after a minute without work.
   */
  static newCachedThreadPool(options: ThreadPoolOptions = {}): ThreadPoolExecutor {
    checkIsOptions(options);
    const { corePoolSize = 0, maximumPoolSize = CACHED_MAXIMUM, growth = "threads-first" } =
      options;
    const workQueue = options.workQueue ??
      (options.queueCapacity === undefined ? new SynchronousQueue() : undefined);
    return new ThreadPoolExecutor({ ...options, corePoolSize, maximumPoolSize, growth, workQueue });
  }

  /** Makes a pool for tasks that `fork`, by default with one thread for each processor. */
  static newWorkStealingPool(
    threads: number = availableParallelism(),
    options?: Unsized<ThreadPoolOptions>,
  ): ThreadPoolExecutor {
    return Executors.newFixedThreadPool(threads, options);
  }

  /** Makes a pool of `threads` threads, in which tasks with equal `key` run on one, in order. */
  static newKeyedThreadPool(
    threads: number,
    options: KeyedThreadPoolOptions = {},
  ): KeyedThreadPool {
    checkIsOptions(options);
    return new KeyedThreadPool(threads, options);
  }

  /** Makes a pool of `threads` threads that can run tasks later, or periodically. */
  static newScheduledThreadPool(
    threads: number,
    options: Unsized<ScheduledThreadPoolOptions> = {},
  ): ScheduledThreadPoolExecutor {
    return new ScheduledThreadPoolExecutor({ ...unsized(options), corePoolSize: threads ?? null });
  }

  /** Makes a scheduled pool of one thread. */
  static newSingleThreadScheduledExecutor(
    options?: Unsized<ScheduledThreadPoolOptions>,
  ): ScheduledThreadPoolExecutor {
    return Executors.newScheduledThreadPool(1, options);
  }

  /** Makes an executor that runs each task on the calling thread, for tests. Values are still copied. */
  static newDirectExecutor(): StatefulExecutorService {
    return new DirectExecutor();
  }

  /** Makes the thread factory of the runtime in use. */
  static defaultThreadFactory(options?: DefaultThreadFactoryOptions): ThreadFactory {
    return defaultThreadFactory(options);
  }

  /** Gives a pool size: the processors plus one for `"cpu"`, and twice them for blocking `"io"`. */
  static recommendedPoolSize(kind: "cpu" | "io"): number {
    if (kind !== "cpu" && kind !== "io") throw wrongType("the kind of work", kind, `"cpu" or "io"`);
    return kind === "cpu" ? availableParallelism() + 1 : availableParallelism() * 2;
  }
}

/** Java's overloads take a size or a factory in this place, and spreading either would lose it silently. */
function checkIsOptions(options: unknown): void {
  if (typeof options !== "object" || options === null) {
    throw wrongType("the options of a pool", options, "an object");
  }
  if ("newThread" in options) {
    throw new TypeError(
      "Cannot use a thread factory as the options of a pool: pass { threadFactory }",
    );
  }
}

function unsized<Options extends ThreadPoolOptions>(options: Options): Options {
  checkIsOptions(options);
  if ((options.corePoolSize ?? options.maximumPoolSize) !== undefined) {
    throw new TypeError(
      "Cannot give sizes to a factory method that sets them: use new ThreadPoolExecutor()",
    );
  }
  return options;
}
