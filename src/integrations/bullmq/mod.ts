/**
 * The same `submit`, in front of a BullMQ queue. You bring BullMQ's objects, and queuing, locks,
 * retries and recovery stay BullMQ's. A remote task runs at least once, so it must be safe to repeat.
 *
 * @example
 * ```ts ignore
 * import { Queue, QueueEvents, Worker } from "bullmq";
 * import { Executors, taskModule } from "@threadpool/executor";
 * import { BullMQExecutor, bullmqProcessor } from "@threadpool/executor/bullmq";
 *
 * const connection = { host: "127.0.0.1", port: 6379 };
 * const jobs = taskModule<typeof import("./jobs.ts")>(import.meta.resolve("./jobs.ts"));
 *
 * // On every machine that does the work:
 * const executor = Executors.newFixedThreadPool(4);
 * new Worker("jobs", bullmqProcessor({ executor, modules: { jobs } }), { connection, concurrency: 4 });
 *
 * // On the machine that wants it done:
 * const queue = new Queue("jobs", { connection });
 * const events = new QueueEvents("jobs", { connection });
 * const remote = new BullMQExecutor({ queue, events, modules: { jobs } });
 * console.log(await remote.submit(jobs.fib(40)));
 * ```
 *
 * @module
 */

export {
  BullMQExecutor,
  type BullMQExecutorOptions,
  type BullMQSubmitOptions,
} from "./bullmq_executor.ts";
export {
  type BullMQProcessor,
  bullmqProcessor,
  type BullMQProcessorOptions,
} from "./bullmq_processor.ts";
export type { BullMQEvents, BullMQJob, BullMQQueue } from "./bullmq_types.ts";
