// Only compiled: BullMQ's own classes must fit, and results must keep their types.
import { Queue, QueueEvents, Worker } from "bullmq";
import { Executors, type ExecutorService, type Future, taskModule } from "@threadpool/executor";
import { BullMQExecutor, bullmqProcessor } from "@threadpool/executor/bullmq";

const connection = {};
const modules = { path: taskModule<typeof import("node:path/posix")>("node:path/posix") };
const queue = new Queue("jobs", { connection });
const events = new QueueEvents("jobs", { connection });
const remote = new BullMQExecutor({ queue, events, modules });
const executor = Executors.newFixedThreadPool(1);
new Worker("jobs", bullmqProcessor({ executor, modules }), { connection });

remote satisfies ExecutorService;
remote.submit(modules.path.join("a"), { delay: 1 }) satisfies Future<string>;
// @ts-expect-error The result is a string.
remote.submit(modules.path.join("a")) satisfies Future<number>;
// @ts-expect-error A QueueEvents is no Queue.
new BullMQExecutor({ queue: events, events, modules });
