import { type Callable, type Task, toCall } from "../call/callable.ts";
import { runOnCaller } from "./caller_run.ts";
import { ExecutionError, messageOf, TimeoutError } from "../base/errors.ts";
import {
  CANCELLED,
  FAILED,
  Job,
  type JobWatcher,
  LOOSE,
  PENDING,
  setFutureMaker,
  SHOWS_TIMES,
  SUCCESS,
} from "./job.ts";
import { callOf } from "./job_arguments.ts";
import { obeySignal } from "./job_signals.ts";
import { checkSubmitOptions, type SubmitOptions } from "./submit_options.ts";
import type { TimeUnit } from "../base/time_unit.ts";
import { checkOptional, toWait } from "../base/validate.ts";

/** Where a {@linkcode Future} stands. It changes once, from `"PENDING"`. */
export type FutureState = "PENDING" | "SUCCESS" | "FAILED" | "CANCELLED";

const STATES: readonly FutureState[] = ["PENDING", "SUCCESS", "FAILED", "CANCELLED"];

/** The outcome of a task: a promise of its result, with the methods of Java's `Future`. */
export type Future<T = unknown> = FutureTask<T>;

/** Gives the record behind a Future. */
export let jobOf: (future: FutureTask) => Job;

/**
 * A task and its outcome. `submit` returns one, queues hold it, and handlers and hooks receive it.
 *
 * It is accepted wherever a promise is: `await` gives the result, or throws what the task threw. A
 * failure that nobody reads goes to the pool's `uncaughtExceptionHandler` when the Future is
 * collected or the process exits.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { Executors, FutureTask } from "@threadpool/executor";
 *
 * const pool = Executors.newFixedThreadPool(2);
 * const task = new FutureTask(() => 6 * 7);
 * pool.execute(task);
 * assert.equal(await task.get(), 42);
 * assert.equal(task.state, "SUCCESS");
 * await pool.close();
 * ```
 */
export class FutureTask<T = unknown> implements Promise<T> {
  readonly #job: Job;

  static {
    // Inherits from Promise without being one: a real promise and its resolvers would more than
    // double the size of a waiting task. `then` makes one when it must.
    Object.setPrototypeOf(this.prototype, Promise.prototype);
    Object.defineProperty(this.prototype, Symbol.for("nodejs.util.inspect.custom"), {
      value: inspect,
    });
    jobOf = (future) => future.#job;

    // The constructor takes a job too, which its signature does not tell users.
    setFutureMaker((job) => new FutureTask(job as unknown as Task));
  }

  /** Makes a task that has yet to be passed to `submit` or `execute`, or to be `run`. */
  constructor(task: Task<T>, options?: SubmitOptions) {
    if (task instanceof Job) {
      this.#job = task;
      return;
    }
    const call = toCall(task);
    const job = this.#job = new Job(call);
    job.future = this;
    job.extend().call = call;
    if (options === undefined) return;
    checkSubmitOptions(options, "a FutureTask");
    job.configure(options);
    obeySignal(job);
  }

  /** The name of the task's function. */
  get name(): string {
    return this.#job.name;
  }

  /** The task's `priority` option. */
  get priority(): number {
    return this.#job.extras?.priority ?? 0;
  }

  /**
   * The call, with the arguments as they were submitted. A task that never started keeps it, so
   * that it can be submitted elsewhere. It is `undefined` once the task has run, or once
   * transferred or very large arguments have been moved to its thread.
   */
  get callable(): Callable<T> | undefined {
    return callOf(this.#job) as Callable<T> | undefined;
  }

  /** The name of the thread that runs or ran the task, once the pool has seen it start. */
  get threadName(): string | undefined {
    return this.#job.threadName;
  }

  /** Whether the task is pending, or how it ended. */
  get state(): FutureState {
    return STATES[this.#job.state];
  }

  /** Whether the task has succeeded, failed or been cancelled. */
  get isDone(): boolean {
    return this.#job.state !== PENDING;
  }

  /** Whether the task was cancelled. */
  get isCancelled(): boolean {
    return this.#job.state === CANCELLED;
  }

  /** Milliseconds that the task waited before it started, if the pool's `timing` is on. */
  get waitTime(): number | undefined {
    return this.#between(this.#job.extras?.dueAt, this.#job.extras?.startedAt);
  }

  /** Milliseconds that the task ran, once it has ended, if the pool's `timing` is on. */
  get runTime(): number | undefined {
    return this.#between(this.#job.extras?.startedAt, this.#job.extras?.endedAt);
  }

  #between(from: number | undefined, to: number | undefined): number | undefined {
    if ((this.#job.flags & SHOWS_TIMES) === 0 || from === undefined || to === undefined) {
      return undefined;
    }
    return Math.max(0, to - from);
  }

  /** Names the class in `Object.prototype.toString`. */
  get [Symbol.toStringTag](): string {
    return "FutureTask";
  }

  /** As `Promise.prototype.then`. */
  then<Fulfilled = T, Rejected = never>(
    onFulfilled?: ((value: T) => Fulfilled | PromiseLike<Fulfilled>) | null,
    // deno-lint-ignore no-explicit-any
    onRejected?: ((reason: any) => Rejected | PromiseLike<Rejected>) | null,
  ): Promise<Fulfilled | Rejected> {
    return (this.#job.promise() as Promise<T>).then(onFulfilled, onRejected);
  }

  /** As `Promise.prototype.catch`. */
  catch<Rejected = never>(
    // deno-lint-ignore no-explicit-any
    onRejected?: ((reason: any) => Rejected | PromiseLike<Rejected>) | null,
  ): Promise<T | Rejected> {
    return this.then(undefined, onRejected);
  }

  /** As `Promise.prototype.finally`. */
  finally(onSettled?: (() => void) | null): Promise<T> {
    return (this.#job.promise() as Promise<T>).finally(onSettled);
  }

  /**
   * Waits for the result, with Java's contract: it rejects with `ExecutionError` if the task failed,
   * `CancellationError` if it was cancelled, and `TimeoutError` if `timeout` passes first. A `get`
   * that times out leaves the task alone.
   */
  get(timeout: number = Infinity, unit?: TimeUnit): Promise<T> {
    const ms = toWait(timeout, unit, "timeout");
    const job = this.#job;
    return new Promise((resolve, reject) => {
      const giveUp = (): void => {
        job.owner?.catchUp?.();
        if (job.state !== PENDING) return;
        job.unwatch(watcher);
        reject(
          new TimeoutError(`Task "${job.name}" did not finish within ${ms} ms`, { phase: "get" }),
        );
      };
      const timer = ms === Infinity ? undefined : job.clock.setTimer(giveUp, ms, true);
      const watcher: JobWatcher = {
        jobSettled() {
          timer?.cancel();
          if (job.state === SUCCESS) resolve(job.value as T);
          else reject(job.state === CANCELLED ? job.error() : executionError(job));
        },
      };
      job.watch(watcher);
    });
  }

  /**
   * Cancels the task, unless it is done. A waiting task leaves the queue and never starts. A running
   * one goes on and its outcome is dropped; with `mayInterruptIfRunning` it is also interrupted.
   *
   * @returns Whether this call cancelled it.
   */
  cancel(mayInterruptIfRunning: boolean = false): boolean {
    checkOptional(mayInterruptIfRunning, "mayInterruptIfRunning", "boolean");
    return this.#job.cancel("cancel() was called", mayInterruptIfRunning);
  }

  /** Gives the result of a task that has succeeded, and throws for any other. */
  resultNow(): T {
    if (this.#job.state === SUCCESS) return this.#job.value as T;
    throw this.#notYet("result", "SUCCESS");
  }

  /** Gives the error of a task that has failed, and throws for any other. */
  exceptionNow(): unknown {
    if (this.#job.state === FAILED) return this.#job.readError();
    throw this.#notYet("error", "FAILED");
  }

  #notYet(wanted: string, state: FutureState): Error {
    return new Error(
      `Cannot read the ${wanted} of task "${this.name}": its state is ${this.state}, not ${state}; ` +
        `check state first, or await it`,
    );
  }

  /**
   * Runs the task on the calling thread, on a copy of its arguments, unless it has started or is
   * done. A task that waits in a pool leaves its queue.
   */
  run(): void {
    const job = this.#job;
    if (job.state === PENDING && (job.place === LOOSE || job.owner?.surrender(job))) {
      runOnCaller(job);
    }
  }
}

/** Wraps a failed job's error, as Java's `get` does. */
function executionError(job: Job): ExecutionError {
  const cause = job.readError();
  return new ExecutionError(`Task "${job.name}" failed: ${messageOf(cause)}`, { cause });
}

function inspect(
  this: FutureTask,
  _depth: number,
  options: object,
  show: (value: unknown, options: object) => string,
): string {
  const job = jobOf(this);
  const outcome = job.state === SUCCESS
    ? { result: job.value }
    : job.state === PENDING
    ? {}
    : { error: job.error() };
  return `FutureTask ${show({ name: this.name, state: this.state, ...outcome }, options)}`;
}
