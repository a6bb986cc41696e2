// Each contestant has a worker's half, which gives a Worker's processor and options, and a caller's
// half, which runs one task for each input and gives the results.
import { fileURLToPath } from "node:url";
import { Executors, taskModule } from "@threadpool/executor";
import { BullMQExecutor, bullmqProcessor } from "@threadpool/executor/bullmq";
import processInline from "./sandboxed.js";

const jobs = taskModule(new URL("../jobs.js", import.meta.url));
const sandboxed = fileURLToPath(new URL("./sandboxed.js", import.meta.url));

/** The way that BullMQ offers to await a job. Removing the job at once would race with it. */
const addAndWait = (removes) => ({ queue, events }, name, inputs) => {
  queue.setMaxListeners(0);
  return Promise.all(inputs.map(async (input) => {
    const job = await queue.add(name, input, { removeOnComplete: { age: 3600 } });
    const result = await job.waitUntilFinished(events);
    if (removes) await job.remove();
    return result;
  }));
};

/** The least that BullMQ can do. It would hang if an event were missed. */
function addInBulkAndListen({ queue, events }, name, inputs) {
  const { promise, resolve, reject } = Promise.withResolvers();
  const results = [];
  let left = inputs.length;
  events.on("completed", function collect({ jobId, returnvalue }) {
    results[jobId.slice("job-".length)] = returnvalue;
    if (--left > 0) return;
    events.off("completed", collect);
    resolve(results);
  });
  const batch = inputs.map((data, index) => ({
    name,
    data,
    opts: { jobId: `job-${index}`, removeOnComplete: true },
  }));
  (async () => {
    while (batch.length > 0) await queue.addBulk(batch.splice(0, 256));
  })().catch(reject);
  return promise;
}

/** The time includes the removal of every job. */
async function submitAll({ queue, events }, name, inputs) {
  const remote = new BullMQExecutor({ queue, events, modules: { jobs } });
  const results = await Promise.all(inputs.map((input) => remote.submit(jobs[name](input))));
  await remote.close();
  return results;
}

const inline = () => ({ processor: processInline });

export const CONTESTANTS = {
  "BullMQExecutor": {
    run: submitAll,
    serve: ({ threads, concurrency }) => ({
      processor: bullmqProcessor({
        executor: Executors.newFixedThreadPool(threads),
        modules: { jobs },
      }),
      // The pool's queue holds the next jobs, so a thread never waits for the server.
      concurrency: Math.max(concurrency, 2 * threads),
    }),
  },
  "plain, add, waitUntilFinished and remove": { run: addAndWait(true), serve: inline },
  "plain, add and waitUntilFinished": { run: addAndWait(false), serve: inline },
  "plain, addBulk and one listener": { run: addInBulkAndListen, serve: inline },
  "sandboxed processes": { run: addInBulkAndListen, serve: () => ({ processor: sandboxed }) },
  "sandboxed threads": {
    run: addInBulkAndListen,
    serve: () => ({ processor: sandboxed, useWorkerThreads: true }),
  },
};
