/**
 * Java's `ThreadPoolExecutor` for Deno, Bun and Node: real threads over shared memory, with core and
 * maximum sizes, pluggable queues and rejection handlers, Futures and scheduling.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { callable, Executors } from "@threadpool/executor";
 *
 * function fib(n: number): number {
 *   return n < 2 ? n : fib(n - 1) + fib(n - 2);
 * }
 *
 * const pool = Executors.newFixedThreadPool(4);
 * assert.equal(await pool.submit(callable(fib, 20)), 6765);
 * await pool.close();
 * ```
 *
 * @module
 */

export { type ErrorClass, registerErrorClass } from "./src/base/error_classes.ts";
export { type Class, type ClassOptions, registerClass } from "./src/codec/registered_classes.ts";

export { callback } from "./src/call/callback.ts";
export { type Callable, callable, type Runnable, type Task } from "./src/call/callable.ts";
export {
  CancellationError,
  ExecutionError,
  InterruptedError,
  RejectedExecutionError,
  ThreadDeathError,
  TimeoutError,
} from "./src/base/errors.ts";
export { type Future, type FutureState, FutureTask } from "./src/future/future_task.ts";
export type { SubmitOptions } from "./src/future/submit_options.ts";
export { currentTask } from "./src/call/current_task.ts";
export { fork, type Subtask } from "./src/call/fork.ts";
export type { TaskContext } from "./src/call/task_context.ts";
export { type TaskModule, taskModule } from "./src/call/task_module.ts";
export { TimeUnit } from "./src/base/time_unit.ts";

export type { BlockingQueue, QueueView } from "./src/queue/blocking_queue.ts";
export type { BuiltInQueue } from "./src/queue/built_in_queue.ts";
export {
  ArrayBlockingQueue,
  DelayedWorkQueue,
  LinkedBlockingQueue,
  PriorityBlockingQueue,
  type PriorityBlockingQueueOptions,
  SynchronousQueue,
} from "./src/queue/queues.ts";

export { BunThreadFactory, type BunThreadFactoryOptions } from "./src/thread/bun_thread_factory.ts";
export type { DefaultThreadFactoryOptions } from "./src/thread/default_thread_factory.ts";
export {
  DenoThreadFactory,
  type DenoThreadFactoryOptions,
} from "./src/thread/deno_thread_factory.ts";
export {
  NodeThreadFactory,
  type NodeThreadFactoryOptions,
} from "./src/thread/node_thread_factory.ts";
export type { ThreadFactoryOptions } from "./src/thread/thread_options.ts";
export type {
  Channel,
  ClaimsAhead,
  Thread,
  ThreadExit,
  ThreadFactory,
  ThreadRequest,
} from "./src/thread/thread.ts";

export type { AbstractExecutorService } from "./src/service/abstract_executor_service.ts";
export { ExecutorCompletionService } from "./src/service/executor_completion_service.ts";
export type {
  BroadcastOptions,
  Executor,
  ExecutorService,
  MapOptions,
  MapOutcome,
  RangeOptions,
  StatefulExecutorService,
  StreamOptions,
  TaskIterator,
  Yielded,
} from "./src/service/executor_service.ts";
export { Executors, type Unsized } from "./src/service/executors.ts";
export type {
  Key,
  Keyed,
  KeyedThreadPool,
  KeyedThreadPoolOptions,
} from "./src/service/keyed_thread_pool.ts";
export type { RunState } from "./src/pool/lifecycle.ts";
export type {
  FixedPoolOptions,
  PoolLimits,
  PoolStats,
  UncaughtExceptionHandler,
} from "./src/pool/pool_options.ts";
export {
  AbortPolicy,
  CallerRunsPolicy,
  DiscardOldestPolicy,
  DiscardPolicy,
  type RejectingPool,
} from "./src/service/rejection_policies.ts";
export {
  type ScheduledExecutorService,
  type ScheduledFuture,
  ScheduledThreadPoolExecutor,
  type ScheduledThreadPoolOptions,
  type ScheduleOptions,
} from "./src/service/scheduled_thread_pool_executor.ts";
export {
  type ReconfigureOptions,
  type RejectedExecutionHandler,
  type RejectionHandlerLike,
  ThreadPoolExecutor,
  type ThreadPoolOptions,
} from "./src/service/thread_pool_executor.ts";
