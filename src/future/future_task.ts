import { ExecutionError, messageOf, TimeoutError } from "../base/errors.ts";
import type { TimeUnit } from "../base/time_unit.ts";
import { checkOptional, toWait } from "../base/validate.ts";
import { type Callable, type Task, toCall } from "../call/callable.ts";
import { runOnCaller } from "./caller_run.ts";
import { Deadline } from "./deadline.ts";
import { CANCELLED, FAILED, Job, type JobWatcher, PENDING, SETTLE, SUCCESS } from "./job.ts";
import { obeySignal } from "./job_signals.ts";
import { checkSubmitOptions, type SubmitOptions } from "./submit_options.ts";

/** Where a {@linkcode Future} stands. It changes once, from `"PENDING"`. */
export type FutureState = "PENDING" | "SUCCESS" | "FAILED" | "CANCELLED";

const STATES: readonly FutureState[] = ["PENDING", "SUCCESS", "FAILED", "CANCELLED"];

/** The outcome of a task: a promise of its result, with the methods of Java's `Future`. */
export type Future<T = unknown> = FutureTask<T>;

/** Gives the record behind a Future. */
export let jobOf: (future: FutureTask) => Job;

/** Gives a job's Future, made if need be. */
export function futureOf(job: Job): FutureTask {
  // The constructor takes a job too, which its signature does not tell users.
  return job.future as FutureTask | undefined ?? new FutureTask(job as unknown as Task);
}

type Resolver = (value: unknown) => void;

/** A plain promise that settles with a Future, and the means to settle both. */
class Twin<T> {
  declare readonly promise: Promise<T>;
  declare resolve: Resolver;
  declare reject: Resolver;
  declare readonly resolveFuture: Resolver;

  constructor(resolveFuture: Resolver) {
    this.promise = new Promise((resolve, reject) => {
      this.resolve = resolve as Resolver;
      this.reject = reject;
    });
    this.resolveFuture = resolveFuture;
  }
}

function ignore(): void {}

const INSPECT = Symbol.for("nodejs.util.inspect.custom");

/**
 * A task and its outcome. `submit` returns one, queues hold it, and handlers and hooks receive it.
 *
 * It is a native promise: `await` gives the result, or throws what the task threw. A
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
export class FutureTask<T = unknown> extends Promise<T> {
  readonly #job: Job;
  /** `then` is passed on to a twin, because on Bun a subclass's own takes twice as long. */
  #resolve: Resolver | Twin<T> | undefined;
  #reject: Resolver | undefined;

  static {
    jobOf = (future) => future.#job;
    Object.defineProperties(this, { [Symbol.species]: { value: Promise } });
    Object.defineProperties(this.prototype, {
      [Symbol.toStringTag]: { value: "FutureTask" },
      [SETTLE]: { value: FutureTask.#settle },
      [INSPECT]: { get: inspector },
    });
    FutureTask.#noticeReads(this.prototype);
  }

  /**
   * `await`, `Promise.all` and the native `then` never call an overridden `then`, but all ask for the
   * `constructor`. If that is `Promise`, they use the Future as it is, with no wrapper around it.
   */
  static #noticeReads(prototype: object): void {
    const own = Object.getOwnPropertyDescriptor(prototype, "constructor")?.value;
    if (own === undefined) return;
    const seen = prototype === this.prototype ? Promise : own;
    Object.defineProperty(prototype, "constructor", {
      get(this: object): unknown {
        if (!(#job in this)) return own;
        this.#job.isRead = true;
        return seen;
      },
    });
  }

  /** Makes a task that has yet to be passed to `submit` or `execute`, or to be `run`. */
  constructor(task: Task<T>, options?: SubmitOptions) {
    let resolveThis, rejectThis;
    super((resolve, reject) => {
      resolveThis = resolve;
      rejectThis = reject;
    });
    this.#resolve = resolveThis;
    this.#reject = rejectThis;
    const job = this.#job = task instanceof Job ? task : new Job(toCall(task));
    job.future = this as never;
    if (job.state !== PENDING) FutureTask.#settle.call(this);
    if (new.target !== FutureTask) FutureTask.#noticeReads(new.target.prototype);
    if (options !== undefined) configure(job, options);
  }

  /** It is static because a private method would cost each Future a field. */
  static #settle(this: FutureTask): void {
    const job = this.#job;
    const { value, isRead } = job;
    const resolve = this.#resolve!;
    const twin = typeof resolve === "function" ? undefined : resolve;
    if (job.state === SUCCESS) {
      (twin?.resolveFuture ?? resolve as Resolver)(value);
      twin?.resolve(value);
    } else {
      // The pool reports a failure that nobody reads, so the runtime must not.
      Promise.prototype.then.call(this, undefined, ignore);
      job.isRead = isRead;
      this.#reject!(value);
      twin?.reject(value);
    }
    this.#resolve = this.#reject = undefined;
  }

  /** The name of the task's function. */
  get name(): string {
    return this.#job.name;
  }

  /** The task's `priority` option. */
  get priority(): number {
    return this.#job.options.priority;
  }

  /**
   * The call, with the arguments as they were submitted. A task that never started keeps it, so
   * that it can be submitted elsewhere. It is `undefined` once the task has run, or once
   * transferred or very large arguments have been moved to its thread.
   */
  get callable(): Callable<T> | undefined {
    return this.#job.toCall() as Callable<T> | undefined;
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
    return this.#job.shownTiming?.waitTime;
  }

  /** Milliseconds that the task ran, once it has ended, if the pool's `timing` is on. */
  get runTime(): number | undefined {
    return this.#job.shownTiming?.runTime;
  }

  /** As `Promise.prototype.then`. */
  override then<Fulfilled = T, Rejected = never>(
    onFulfilled?: ((value: T) => Fulfilled | PromiseLike<Fulfilled>) | null,
    // deno-lint-ignore no-explicit-any
    onRejected?: ((reason: any) => Rejected | PromiseLike<Rejected>) | null,
  ): Promise<Fulfilled | Rejected> {
    const job = this.#job;
    job.isRead = true;
    if (job.state !== PENDING) {
      const settled = job.state === SUCCESS
        ? Promise.resolve(job.value)
        : Promise.reject(job.value);
      return (settled as Promise<T>).then(onFulfilled, onRejected);
    }
    if (typeof this.#resolve === "function") this.#resolve = new Twin(this.#resolve);
    return this.#resolve!.promise.then(onFulfilled, onRejected);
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
      const deadline = new Deadline(job.owner ?? job, ms, () => {
        job.unwatch(watcher);
        reject(
          new TimeoutError(`Task "${job.name}" did not finish within ${ms} ms`, { phase: "get" }),
        );
      });
      const watcher: JobWatcher = {
        jobSettled() {
          deadline.stop();
          if (job.state === SUCCESS) resolve(job.value as T);
          else reject(job.state === CANCELLED ? job.value : executionError(job));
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
    throw notYet(this, "result", "SUCCESS");
  }

  /** Gives the error of a task that has failed, and throws for any other. */
  exceptionNow(): unknown {
    if (this.#job.state === FAILED) return readError(this.#job);
    throw notYet(this, "error", "FAILED");
  }

  /**
   * Runs the task on the calling thread, on a copy of its arguments, unless it has started or is
   * done. A task that waits in a pool leaves its queue.
   */
  run(): void {
    runOnCaller(this.#job);
  }
}

function configure(job: Job, options: SubmitOptions): void {
  checkSubmitOptions(options, "a FutureTask");
  job.configure(options);
  obeySignal(job);
}

function notYet({ name, state }: FutureTask, wanted: string, needed: FutureState): Error {
  return new Error(
    `Cannot read the ${wanted} of task "${name}": its state is ${state}, not ${needed}; ` +
      `check state first, or await it`,
  );
}

/** Wraps a failed job's error, as Java's `get` does. */
function executionError(job: Job): ExecutionError {
  const cause = readError(job);
  return new ExecutionError(`Task "${job.name}" failed: ${messageOf(cause)}`, { cause });
}

function readError(job: Job): unknown {
  job.isRead = true;
  return job.value;
}

type Show = (value: unknown, options: object) => string;

/** A runtime asks for this, then for the `constructor`, and then calls it. Showing is not reading. */
function inspector(
  this: FutureTask,
): ((depth: number, options: object, show: Show) => string) | undefined {
  if (Object.hasOwn(this, "constructor")) return undefined;
  const job = jobOf(this);
  const { isRead, state, value } = job;
  const outcome = state === SUCCESS ? { result: value } : state === PENDING ? {} : { error: value };
  return (_depth, options, show) => {
    job.isRead = isRead;
    return `FutureTask ${show({ name: this.name, state: this.state, ...outcome }, options)}`;
  };
}
