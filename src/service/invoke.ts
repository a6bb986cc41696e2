import { forgoPromise, type Task, toCall } from "../call/callable.ts";
import { ExecutionError, messageOf, TimeoutError } from "../base/errors.ts";
import type { Future } from "../future/future_task.ts";
import {
  cancelAll,
  Job,
  type JobWatcher,
  ON_CALLER,
  PENDING,
  READ,
  SUCCESS,
} from "../future/job.ts";
import type { Timer } from "../base/clock.ts";
import { wrongType } from "../base/validate.ts";
import type { Engine } from "../pool/engine.ts";

function toJobs(tasks: Iterable<Task>, method: string): Job[] {
  if (typeof tasks?.[Symbol.iterator] !== "function") {
    throw wrongType(`the tasks of ${method}`, tasks, "an array or another iterable");
  }
  const all = [...tasks];
  all.forEach(forgoPromise);
  return all.map((task) => new Job(toCall(task)));
}

/** Submits each job in turn. If one is refused, those before it are cancelled, as in Java. */
function submitAll(engine: Engine, jobs: Job[], watcher: JobWatcher, deadline: Deadline): void {
  try {
    for (const job of jobs) {
      if (job !== jobs[0]) deadline.check();
      if (job.state === PENDING) engine.submit(job);
      job.watch(watcher);
    }
  } catch (cause) {
    deadline.stop();
    for (const job of jobs) job.unwatch(watcher);
    cancelAll(jobs, "another task of its batch could not be submitted");
    throw cause;
  }
}

export function invokeAll(engine: Engine, tasks: Iterable<Task>, ms: number): Promise<Future[]> {
  const jobs = toJobs(tasks, "invokeAll()");
  const futures = jobs.map((job) => job.future);
  if (jobs.length === 0) return Promise.resolve(futures);
  return new Promise((resolve) => {
    let left = jobs.length;
    const deadline = new Deadline(
      engine,
      ms,
      () => cancelAll(jobs, "the timeout of invokeAll() passed"),
    );
    const watcher = {
      jobSettled(job: Job): void {
        if (--left > 0) return deadline.checkAfter(job);
        deadline.stop();
        resolve(futures);
      },
    };
    // As in Java, no time at all means that no task starts.
    if (ms === 0) deadline.check();
    submitAll(engine, jobs, watcher, deadline);
  });
}

export function invokeAny(engine: Engine, tasks: Iterable<Task>, ms: number): Promise<unknown> {
  const jobs = toJobs(tasks, "invokeAny()");
  if (jobs.length === 0) throw new RangeError("Cannot invoke any of no tasks: pass at least one");
  for (const job of jobs) job.flags |= READ;
  return new Promise((resolve, reject) => {
    let left = jobs.length;
    const end = (reason: string): void => {
      left = 0;
      deadline.stop();
      cancelAll(jobs, reason);
    };
    const deadline = new Deadline(engine, ms, () => {
      reject(
        new TimeoutError(`No task of invokeAny() succeeded within ${ms} ms`, { phase: "get" }),
      );
      end("the timeout of invokeAny() passed");
    });
    const watcher = {
      jobSettled(job: Job): void {
        if (left === 0) return;
        if (job.state === SUCCESS) {
          resolve(job.value);
          end("another task of invokeAny() succeeded first");
        } else if (--left === 0) {
          deadline.stop();
          const cause = job.error();
          reject(
            new ExecutionError(`No task of invokeAny() succeeded; the last: ${messageOf(cause)}`, {
              cause,
            }),
          );
        } else deadline.checkAfter(job);
      },
    };
    submitAll(engine, jobs, watcher, deadline);
  });
}

/** The time limit of a batch. Its timer cannot fire while the caller itself runs the tasks. */
class Deadline {
  readonly #engine: Engine;
  readonly #at: number;
  readonly #onPassed: () => void;
  #timer: Timer | undefined;

  constructor(engine: Engine, ms: number, onPassed: () => void) {
    this.#engine = engine;
    this.#at = engine.clock.now() + ms;
    this.#onPassed = onPassed;
    if (ms !== Infinity) this.#timer = engine.clock.setTimer(() => this.#expire(), ms, true);
  }

  /** Acts now if the time has passed. */
  check(): void {
    if (this.#timer !== undefined && this.#engine.clock.now() >= this.#at) this.#expire();
  }

  /** Async tasks on the caller may follow each other with no turn of the event loop. */
  checkAfter(job: Job): void {
    if (job.place === ON_CALLER) this.check();
  }

  stop(): void {
    this.#timer?.cancel();
    this.#timer = undefined;
  }

  #expire(): void {
    this.#engine.catchUp?.();
    if (this.#timer === undefined) return;
    this.stop();
    this.#onPassed();
  }
}
