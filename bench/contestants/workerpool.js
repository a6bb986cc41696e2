import { fileURLToPath } from "node:url";
import workerpool from "workerpool";
import * as jobs from "../jobs.js";

const worker = fileURLToPath(new URL("./workerpool_thread.js", import.meta.url));

const create = (threads, options) =>
  workerpool.pool(worker, { minWorkers: threads, maxWorkers: threads, ...options });
const onProcesses = (forkOpts) => ({
  create: (threads) => create(threads, { workerType: "process", forkOpts }),
});

export const variants = {
  plain: {
    create,
    bind: (pool, job) => (input) => pool.exec(job, [input]),
    close: (pool) => pool.terminate(),
  },
  transfer: {
    bind: (pool, job) => (bytes) => pool.exec(job, [bytes], { transfer: [bytes.buffer] }),
  },
  timeout: { bind: (pool, job) => (input) => pool.exec(job, [input]).timeout(60_000) },
  source: { bind: (pool, job) => (input) => pool.exec(jobs[job], [input]) },
  process: onProcesses({}),
  "process-bytes": onProcesses({ serialization: "advanced" }),
  cached: { create: () => workerpool.pool(worker) },
  cancel: {
    cancellable: (pool, job) => (input) => {
      const promise = pool.exec(job, [input]);
      return { promise, cancel: () => promise.cancel() };
    },
  },
};
