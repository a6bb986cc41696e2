import type { Task } from "../call/callable.ts";
import type { FutureTask } from "../future/future_task.ts";
import type { BlockingQueue } from "../queue/blocking_queue.ts";
import type { ThreadFactory } from "../thread/thread.ts";

/** Receives each failure that would otherwise go unseen. Either detail may be unknown. */
export type UncaughtExceptionHandler = (
  error: unknown,
  details: { threadName: string | undefined; task: FutureTask | undefined },
) => unknown;

/** A pool's sizes, and the time for which it keeps threads. */
export interface PoolLimits {
  /** Threads to keep even when idle. The default is the number of processors, at most the maximum. */
  corePoolSize?: number;
  /** The most threads. The default is `corePoolSize`, or 1 if that is 0. */
  maximumPoolSize?: number;
  /** Milliseconds that a thread above the core size may be idle. The default is 60,000. */
  keepAliveTime?: number;
  /** Whether idle core threads end too. The default is false. */
  allowCoreThreadTimeOut?: boolean;
  /** How many tasks the queue holds. The default is 5,000,000. It is given instead of `workQueue`. */
  queueCapacity?: number;
}

/** The options of a pool that are fixed when it is made. */
export interface FixedPoolOptions {
  /** The pool's name, `pool-N` by default. Its threads are `<name>-thread-M`. */
  name?: string;
  /** Where tasks wait. The default is a `LinkedBlockingQueue`. */
  workQueue?: BlockingQueue;
  /**
   * When the pool grows past its core size: once the queue is full (`"queue-first"`, as in Java, and
   * the default with a `workQueue`), or whenever no thread is idle (`"threads-first"`).
   */
  growth?: "queue-first" | "threads-first";
  /** Starts the threads. The default is `Executors.defaultThreadFactory()`. */
  threadFactory?: ThreadFactory;
  /** Receives failures that nobody reads. By default they are printed, and a task's sets exit code 1. */
  uncaughtExceptionHandler?: UncaughtExceptionHandler;
  /** Milliseconds that an interrupted task may go on before it loses its thread. The default is 1,000. */
  interruptGrace?: number;
  /** Runs once in each thread, before its first task. */
  threadSetup?: Task;
  /** Runs once in each thread, after its last task. */
  threadTeardown?: Task;
  /** A thread is replaced after this many tasks. The default is `Infinity`. */
  maxTasksPerThread?: number;
  /**
   * A thread whose heap and buffers are over this many bytes after a task is replaced. The default is
   * `Infinity`.
   */
  maxThreadMemory?: number;
  /** How many async tasks share a thread, up to 4,096. The default is 1. */
  concurrencyPerThread?: number;
  /**
   * Whether one thread beyond the maximum may start while all the others are held by tasks that wait for
   * a stream's reader or a callback. The default is true, unless the maximum was set to 1.
   */
  allowSpareThread?: boolean;
  /** Whether Futures have `waitTime` and `runTime`. The default is false. */
  timing?: boolean;
  /** Called at each submit. The task reads a copy of its result as `currentTask().context`. */
  context?: () => unknown;
}

/** A snapshot of a pool. `submitted` is the sum of the six counts after it. */
export interface PoolStats {
  /** Threads now. */
  poolSize: number;
  /** The core size. */
  corePoolSize: number;
  /** The maximum size. */
  maximumPoolSize: number;
  /** The most threads that there have been at once. */
  largestPoolSize: number;
  /** Tasks that hold a thread, even those whose Future has already settled. */
  activeCount: number;
  /** Tasks that the pool has accepted or refused. */
  submitted: number;
  /** Tasks in the queue. */
  queued: number;
  /** Tasks that have a thread, and whose Future is pending. */
  running: number;
  /** Accepted tasks that gave a result. */
  succeeded: number;
  /** Accepted tasks that threw, timed out or lost their thread. */
  failed: number;
  /** Accepted tasks that were cancelled. */
  cancelled: number;
  /** Tasks that the pool refused, whatever the handler then did with them. */
  rejected: number;
}
