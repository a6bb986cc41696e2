import { ExecutionError, messageOf, TimeoutError } from "../base/errors.ts";
import { wrongType } from "../base/validate.ts";
import { forgoPromise, type Task, toCall } from "../call/callable.ts";
import { currentThreadName } from "../call/current_task.ts";
import { Deadline } from "../future/deadline.ts";
import { type Future, futureOf } from "../future/future_task.ts";
import { cancelAll, Job, type JobWatcher, PENDING, SUCCESS } from "../future/job.ts";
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

/** Async tasks on the caller may follow each other with no turn of the event loop. */
function checkAfter(job: Job, deadline: Deadline): void {
  if (job.threadName === currentThreadName()) deadline.check();
}

export function invokeAll(engine: Engine, tasks: Iterable<Task>, ms: number): Promise<Future[]> {
  const jobs = toJobs(tasks, "invokeAll()");
  const futures = jobs.map(futureOf);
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
        if (--left > 0) return checkAfter(job, deadline);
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
  for (const job of jobs) job.isRead = true;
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
          const cause = job.value;
          reject(
            new ExecutionError(`No task of invokeAny() succeeded; the last: ${messageOf(cause)}`, {
              cause,
            }),
          );
        } else checkAfter(job, deadline);
      },
    };
    submitAll(engine, jobs, watcher, deadline);
  });
}
