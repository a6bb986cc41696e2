import { type Task, toCall } from "../call/callable.ts";
import { ExecutionError, messageOf, TimeoutError } from "../base/errors.ts";
import type { Future } from "../future/future_task.ts";
import { cancelAll, Job, type JobWatcher, PENDING, READ, SUCCESS } from "../future/job.ts";
import { wrongType } from "../base/validate.ts";
import type { Engine } from "../pool/engine.ts";

function toJobs(tasks: Iterable<Task>, method: string): Job[] {
  if (typeof tasks?.[Symbol.iterator] !== "function") {
    throw wrongType(`the tasks of ${method}`, tasks, "an array or another iterable");
  }
  return Array.from(tasks, (task) => new Job(toCall(task)));
}

/** Submits each job in turn. If one is refused, those before it are cancelled, as in Java. */
function submitAll(engine: Engine, jobs: Job[], watcher: JobWatcher, stopTimer: () => void): void {
  try {
    for (const job of jobs) {
      if (job.state === PENDING) engine.submit(job);
      job.watch(watcher);
    }
  } catch (cause) {
    stopTimer();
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
    const stopTimer = afterTimeout(
      engine,
      ms,
      () => cancelAll(jobs, "the timeout of invokeAll() passed"),
    );
    const watcher = {
      jobSettled(): void {
        if (--left > 0) return;
        stopTimer();
        resolve(futures);
      },
    };
    submitAll(engine, jobs, watcher, stopTimer);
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
      stopTimer();
      cancelAll(jobs, reason);
    };
    const stopTimer = afterTimeout(engine, ms, () => {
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
          stopTimer();
          const cause = job.error();
          reject(
            new ExecutionError(`No task of invokeAny() succeeded; the last: ${messageOf(cause)}`, {
              cause,
            }),
          );
        }
      },
    };
    submitAll(engine, jobs, watcher, stopTimer);
  });
}

/** Calls back after `ms`, and returns how to stop that. */
function afterTimeout(engine: Engine, ms: number, callback: () => void): () => void {
  let isStopped = false;
  const expire = (): void => {
    engine.catchUp?.();
    if (!isStopped) callback();
  };
  const timer = ms === Infinity ? undefined : engine.clock.setTimer(expire, ms, true);
  return () => {
    isStopped = true;
    timer?.cancel();
  };
}
