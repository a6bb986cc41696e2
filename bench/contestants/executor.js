import {
  callable,
  callback,
  Executors,
  PriorityBlockingQueue,
  taskModule,
  ThreadPoolExecutor,
} from "@threadpool/executor";
import * as functions from "../jobs.js";
import { ArrayQueue } from "./array_queue.js";

export const jobs = taskModule(new URL("../jobs.js", import.meta.url));

const fixed = (threads, options) => Executors.newFixedThreadPool(threads, options);
const submitFrom = (jobs) => (pool, job) => (input) => pool.submit(jobs[job](input));
const submitWith = (options) => (pool, job) => (input) =>
  pool.submit(jobs[job](input), options(input));

async function onProcesses(threads) {
  const { ChildProcessFactory } = await import("@threadpool/executor/process");
  return fixed(threads, { threadFactory: new ChildProcessFactory() });
}

class CountingExecutor extends ThreadPoolExecutor {
  running = 0;
  beforeExecute() {
    this.running++;
  }
  afterExecute() {
    this.running--;
  }
}

export const variants = {
  plain: {
    create: fixed,
    bind: submitFrom(jobs),
    close: (pool) => pool.close(),
    ask: (pool, count, fn) => pool.submit(jobs.askInTurn(count, callback(fn))),
    withJobs: (url) => ({ bind: submitFrom(taskModule(url)) }),
  },
  transfer: { bind: submitWith((bytes) => ({ transfer: [bytes.buffer] })) },
  signal: { bind: submitWith(() => ({ signal: new AbortController().signal })) },
  timeout: { bind: submitWith(() => ({ timeout: 60_000 })) },
  priority: {
    create: (threads) => fixed(threads, { workQueue: new PriorityBlockingQueue() }),
    bind: submitWith((n) => ({ priority: n * 7919 % 1000 })),
  },
  source: { bind: (pool, job) => (input) => pool.submit(callable(functions[job], input)) },
  hooks: { create: (threads) => new CountingExecutor({ corePoolSize: threads }) },
  queue: { create: (threads) => fixed(threads, { workQueue: new ArrayQueue() }) },
  cached: { create: () => Executors.newCachedThreadPool() },
  cancel: {
    cancellable: (pool, job) => (input) => {
      const future = pool.submit(jobs[job](input));
      return { promise: future, cancel: () => future.cancel() };
    },
  },
  invokeAll: {
    batch: (pool, job) => async (inputs) => {
      const futures = await pool.invokeAll(inputs.map((input) => jobs[job](input)));
      return futures.map((future) => future.resultNow());
    },
  },
  execute: {
    // `execute` gives no result, so this gives an empty one for each task counted as succeeded.
    batch: (pool, job) => async (inputs) => {
      const before = pool.stats().succeeded;
      for (const input of inputs) pool.execute(jobs[job](input));
      let markers = 0;
      for (; pool.completedTaskCount < pool.taskCount; markers++) await pool.submit(jobs.discard());
      return new Array(pool.stats().succeeded - before - markers);
    },
  },
  schedule: {
    create: (threads) => Executors.newScheduledThreadPool(threads),
    // Delays of up to 1 ms, out of order.
    bind: (pool, job) => (n) => pool.schedule(jobs[job](n), n * 7919 % 1000 / 1000),
  },
  keyed: {
    create: (threads) => Executors.newKeyedThreadPool(threads),
    bind: submitWith((n) => ({ key: functions.keyOf(n) })),
  },
  classes: {
    create: (threads) => import("../state_jobs.js").then(() => fixed(threads)),
    bind: submitFrom(taskModule(new URL("../state_jobs.js", import.meta.url))),
  },
  process: { create: onProcesses },
  "process-bytes": { create: onProcesses },
  timing: { create: (threads) => fixed(threads, { timing: true }) },
  context: { create: (threads) => fixed(threads, { context: () => ({ requestId: "4bf92f35" }) }) },
  instrument: {
    create: async (threads) => (await import("./telemetry.js")).observe(fixed(threads)),
  },
};
