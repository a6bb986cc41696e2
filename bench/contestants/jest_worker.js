import { fileURLToPath } from "node:url";
import { Worker } from "jest-worker";
import { keyOf } from "../jobs.js";

const create = (numWorkers, options) =>
  new Worker(fileURLToPath(new URL("../jobs.js", import.meta.url)), {
    numWorkers,
    enableWorkerThreads: true,
    exposedMethods: ["identify", "increment", "echo", "fail", "makeBytes"],
    ...options,
  });

const onProcesses = { create: (threads) => create(threads, { enableWorkerThreads: false }) };

export const variants = {
  process: onProcesses,
  "process-bytes": onProcesses,
  plain: { create, bind: (pool, job) => (input) => pool[job](input), close: (pool) => pool.end() },
  keyed: { create: (threads) => create(threads, { computeWorkerKey: (_, n) => keyOf(n) }) },
};
