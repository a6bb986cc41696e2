import type { TimeUnit } from "../base/time_unit.ts";
import type { Task } from "../call/callable.ts";
import type { Future, FutureTask } from "../future/future_task.ts";
import type { SubmitOptions } from "../future/submit_options.ts";
import type { RunState } from "../pool/lifecycle.ts";

/** Something that runs tasks. */
export interface Executor {
  /** Runs a task whose result is of no interest. A failure goes to `uncaughtExceptionHandler`. */
  execute(task: Task | FutureTask, options?: SubmitOptions): void;
}

/** Options of `map` and `mapSettled`. The submit options apply to each task. */
export interface MapOptions extends Omit<SubmitOptions, "transfer"> {
  /** Whether results come in the order of the items, or as they are ready. The default is true. */
  ordered?: boolean;
  /**
   * The most items that are taken from the source and not yet read. By default it grows while the
   * reader is kept waiting, up to 1,024 small items or about 64 MB of large ones.
   */
  concurrency?: number;
  /** Objects to move, and not copy: a list for every task, or a function of each task's item. */
  // deno-lint-ignore no-explicit-any
  transfer?: readonly object[] | ((item: any, index: number) => readonly object[]);
}

/** Options of `mapRange`. */
export interface RangeOptions extends MapOptions {
  /** The size of each part. By default it follows from how long the parts take. */
  grain?: number;
}

/** What `mapSettled` yields for each item. */
export type MapOutcome<Item, T> =
  | { item: Item; index: number; status: "fulfilled"; value: T }
  | { item: Item; index: number; status: "rejected"; reason: unknown };

/** Options of `stream`. */
export interface StreamOptions extends SubmitOptions {
  /**
   * The most values that the task may yield ahead of the reader. The default is 1,024. A value
   * counts once for each 4 KiB of its size.
   */
  highWaterMark?: number;
}

/** The type of the values that a generator task yields. */
export type Yielded<T> = T extends AsyncIterable<infer Value> ? Value
  : T extends Iterable<infer Value> ? Awaited<Value>
  : unknown;

/** What `map`, `stream` and their like return. Disposing of it cancels what is left. */
export interface TaskIterator<T> extends AsyncIterableIterator<T>, AsyncDisposable {
  /** Reads all the values that are left. It rejects with what a loop over them would throw. */
  toArray(): Promise<T[]>;
}

/** An {@linkcode Executor} with Futures, bulk work and a life cycle. */
export interface ExecutorService extends Executor, AsyncDisposable {
  /** Where the executor stands in its life. */
  readonly state: RunState;
  /** Whether it has stopped accepting tasks. */
  readonly isShutdown: boolean;
  /** Whether it is shut down and all its work and threads have ended. */
  readonly isTerminated: boolean;
  /**
   * Runs a task, on a copy of its arguments that is taken now. Given a `FutureTask`, it returns it.
   *
   * @throws {RejectedExecutionError} If the executor is full or shut down, under `AbortPolicy`.
   */
  submit<T>(task: Task<T> | FutureTask<T>, options?: SubmitOptions): Future<T>;
  /**
   * As `submit`, but waits for room, first come first served. It rejects if the executor is shut
   * down, or the task's `signal` or `queueTimeout` ends the wait.
   */
  enqueue<T>(
    task: Task<T> | FutureTask<T>,
    options?: SubmitOptions,
  ): Promise<{ future: Future<T> }>;
  /** Runs all the tasks, and gives their Futures when all are done. At `timeout` it cancels the rest. */
  invokeAll<T>(tasks: Iterable<Task<T>>, timeout?: number, unit?: TimeUnit): Promise<Future<T>[]>;
  /**
   * Gives the result of the first task to succeed, and cancels the rest. It rejects with
   * `ExecutionError` if none does, or with `TimeoutError` at `timeout`.
   */
  invokeAny<T>(tasks: Iterable<Task<T>>, timeout?: number, unit?: TimeUnit): Promise<T>;
  /**
   * Runs a task for each item, as there is room, and yields the results. It throws at the first
   * failure. Nothing runs until it is read, and leaving the loop cancels the rest.
   */
  map<Item, T>(
    items: Iterable<Item> | AsyncIterable<Item>,
    toTask: (item: Item, index: number) => Task<T>,
    options?: MapOptions,
  ): TaskIterator<T>;
  /** As `map`, but it yields each item's outcome and goes on after a failure. */
  mapSettled<Item, T>(
    items: Iterable<Item> | AsyncIterable<Item>,
    toTask: (item: Item, index: number) => Task<T>,
    options?: MapOptions,
  ): TaskIterator<MapOutcome<Item, T>>;
  /**
   * Splits `0..length` into parts, runs a task for each, and yields their results as `map` does. The
   * parts are sized so that uneven work ends together.
   */
  mapRange<T>(
    length: number,
    toTask: (from: number, to: number) => Task<T>,
    options?: RangeOptions,
  ): TaskIterator<T>;
  /**
   * Runs a generator task when there is room, and yields what it yields. The task holds its thread
   * until it is read to its end or the loop is left, which cancels it.
   */
  stream<T>(task: Task<T>, options?: StreamOptions): TaskIterator<Yielded<T>>;
  /** Accepts no more tasks, and lets those that it has finish. */
  shutdown(): void;
  /** Accepts no more tasks, interrupts those that run, and cancels and returns those that wait. */
  shutdownNow(): FutureTask[];
  /** Resolves to true when the executor has terminated, or to false at `timeout`. */
  awaitTermination(timeout?: number, unit?: TimeUnit): Promise<boolean>;
  /** Shuts down and waits for termination. After `timeout` milliseconds it calls `shutdownNow`. */
  close(options?: { timeout?: number }): Promise<void>;
}

/** Options of `broadcast`. */
export interface BroadcastOptions {
  /** A name under which threads that start later run it too, until a broadcast of that name replaces it. */
  keep?: string;
  /** Cancels it when it aborts, with an interrupt where it is running. */
  signal?: AbortSignal;
  /** Milliseconds from the call within which every thread must have answered. */
  timeout?: number;
}

/** An {@linkcode ExecutorService} whose threads can be given state, and be rid of it. */
export interface StatefulExecutorService extends ExecutorService {
  /**
   * Starts any missing core threads, and runs a task once on every thread, before that thread starts
   * any task that is submitted later. When all have answered it gives their results, or rejects with
   * the first failure.
   *
   * @throws {TypeError} Under `CallerRunsPolicy`, since the caller's thread would miss it.
   */
  broadcast<T>(task: Task<T>, options?: BroadcastOptions): Promise<T[]>;
  /**
   * Replaces every thread once its running tasks have ended, so that tasks submitted later find their
   * modules loaded afresh. It waits until the old threads have ended and the new ones are set up, or
   * rejects with the error of their `threadSetup`.
   */
  recycle(): Promise<void>;
}
