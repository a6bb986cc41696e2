import { systemClock } from "../base/clock.ts";
import { InterruptedError } from "../base/errors.ts";
import type { TimeUnit } from "../base/time_unit.ts";
import { toWait } from "../base/validate.ts";

/** What a running task can see and do. It is `this` in a task, and `currentTask()`. */
export interface TaskContext {
  /** The name of the thread that runs the task, or `"main"` on a caller's own thread. */
  readonly threadName: string;
  /** Whether the task has been asked to stop. It changes even during synchronous code. */
  readonly interrupted: boolean;
  /** Aborts when the task is interrupted, with an `InterruptedError` as its reason. */
  readonly signal: AbortSignal;
  /** What the pool's `context` option returned when the task was submitted. */
  readonly context: unknown;
  /** Resolves after that time, or rejects with an `InterruptedError` on an interrupt. */
  readonly sleep: (duration: number, unit?: TimeUnit) => Promise<void>;
  /** Throws an `InterruptedError` if the task has been interrupted. */
  readonly throwIfInterrupted: () => void;
  /**
   * Sends a copy of `value` to the task's `onProgress`, if it has one. It blocks while the caller
   * is more than 8,192 values behind.
   */
  readonly progress: (value: unknown) => void;
  /** Moves these objects, and does not copy them, with the result or the next value yielded. */
  readonly transfer: (...objects: object[]) => void;
}

/** Takes a task's forks, and knows each by a number until it gives out a record for it. */
export interface Forker {
  fork(fn: unknown, args: unknown[]): number;
  forkUnary(fn: unknown, arg: unknown): number;
  /** Gives the result, if it is a primitive that is quickly had, and otherwise the record. */
  tryJoin(number: number): unknown;
  /** The same, but it runs nothing. */
  outcomeOf(number: number): unknown;
  join(record: object): unknown;
  await(record: object): Promise<unknown>;
}

/** How `fork` finds its forker through the context, in any copy of the library. */
export const FORKER: unique symbol = Symbol.for("@threadpool/executor.forker");

export interface Forking extends TaskContext {
  readonly [FORKER]?: Forker;
}

/** The side of a running task that differs between a pool's thread and the caller's. */
export interface TaskHost {
  readonly threadName: string;
  readonly context: unknown;
  isInterrupted(): boolean;
  /** Calls `listener` when the task is interrupted. */
  onInterrupt(listener: () => void): void;
  progress(value: unknown): void;
  transfer(objects: object[]): void;
  /** Gives none if no task is running. */
  forker(context: TaskContext): Forker | undefined;
}

/** The one class behind `TaskContext`. Its methods are getters so that they can be destructured. */
export class HostedContext implements Forking {
  readonly #host: TaskHost;
  #controller: AbortController | undefined;

  constructor(host: TaskHost) {
    this.#host = host;
  }

  get threadName(): string {
    return this.#host.threadName;
  }

  get context(): unknown {
    return this.#host.context;
  }

  get interrupted(): boolean {
    if (!this.#host.isInterrupted()) return false;
    // Synchronous code gives the listener no turn, and the signal must not lag behind this answer.
    this.#abort();
    return true;
  }

  get signal(): AbortSignal {
    if (this.#controller === undefined) {
      this.#controller = new AbortController();
      this.#host.onInterrupt(() => this.#abort());
    }
    if (this.#host.isInterrupted()) this.#abort();
    return this.#controller.signal;
  }

  get sleep(): TaskContext["sleep"] {
    return (duration, unit) => sleep(toWait(duration, unit, "the time to sleep"), this.signal);
  }

  get throwIfInterrupted(): TaskContext["throwIfInterrupted"] {
    return () => {
      if (this.interrupted) throw interruption();
    };
  }

  get progress(): TaskContext["progress"] {
    return (value) => this.#host.progress(value);
  }

  get transfer(): TaskContext["transfer"] {
    return (...objects) => this.#host.transfer(objects);
  }

  get [FORKER](): Forker | undefined {
    return this.#host.forker(this);
  }

  #abort(): void {
    if (this.#controller?.signal.aborted === false) this.#controller.abort(interruption());
  }
}

export function interruption(): InterruptedError {
  return new InterruptedError("The task was interrupted");
}

/** The sleepers on each signal. One listener serves them all, since Node warns above ten. */
const sleepers = new WeakMap<AbortSignal, Set<() => void>>();

function sleep(ms: number, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.reject(interruption());
  if (!sleepers.has(signal)) {
    sleepers.set(signal, new Set());
    signal.addEventListener("abort", () => sleepers.get(signal)!.forEach((wake) => wake()));
  }
  const sleeping = sleepers.get(signal)!;
  return new Promise((resolve, reject) => {
    const wake = (): void => {
      timer.cancel();
      sleeping.delete(wake);
      if (signal.aborted) reject(interruption());
      else resolve();
    };
    const timer = systemClock.setTimer(wake, ms, true);
    sleeping.add(wake);
  });
}

/** Makes the context of code that is no task, and so is never interrupted. */
export function idleContext(threadName: string): TaskContext {
  return new HostedContext({
    threadName,
    context: undefined,
    isInterrupted: () => false,
    onInterrupt() {},
    progress() {},
    transfer() {},
    forker: () => undefined,
  });
}
