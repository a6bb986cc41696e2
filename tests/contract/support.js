import { taskModule, ThreadPoolExecutor, TimeUnit } from "@threadpool/executor";
import { newLatch, open } from "../support/latch.js";

export const fixture = (name) => new URL(`./fixtures/${name}`, import.meta.url);

export const jobs = taskModule(fixture("jobs.js"));

/** Longer than a runtime's timer can count. */
export const MONTH = 30 * TimeUnit.DAYS;

/** One thread for the tests that leave no mark on a pool. It ends by itself after the last. */
export const sharedPool = new ThreadPoolExecutor({
  name: "shared",
  corePoolSize: 0,
  keepAliveTime: 500,
});

export const range = (length) => Array.from({ length }, (_, index) => index);

/** Submits a task that holds a thread until `release()` or an interrupt, and then gives "held". */
export function hold(pool, options) {
  const latch = newLatch();
  const future = pool.submit(jobs.passAsync(latch, "held"), options);
  // A test that ends without releasing it has it interrupted, which is no failure to report.
  future.catch(() => {});
  return { future, latch, release: () => open(latch) };
}

/** Gives what a promise rejects with, and fails if it resolves. */
export function failureOf(promise) {
  return promise.then((value) => {
    throw new Error(`Expected a failure, and got ${value}`);
  }, (error) => error);
}

/** Gives a list, and an `uncaughtExceptionHandler` that adds to it. */
export function recordReports() {
  const reports = [];
  const uncaughtExceptionHandler = (error, details) => reports.push({ error, ...details });
  return { reports, uncaughtExceptionHandler };
}
