// Both halves in one program. In production the worker's half runs on other machines.
//
//   REDIS_URL=redis://127.0.0.1:6379 deno run -A examples/bullmq/main.ts
import process from "node:process";
import { Queue, QueueEvents, Worker } from "bullmq";
import { Executors, taskModule } from "@threadpool/executor";
import { BullMQExecutor, bullmqProcessor } from "@threadpool/executor/bullmq";

const url = process.env.REDIS_URL;
if (!url) throw new Error("Cannot connect: set REDIS_URL to a Redis or Valkey server of yours");
const connection = { url };
const jobs = taskModule<typeof import("./jobs.ts")>(import.meta.resolve("./jobs.ts"));

// The worker's half.
const pool = Executors.newFixedThreadPool(2);
const processor = bullmqProcessor({ executor: pool, modules: { jobs } });
const worker = new Worker("example", processor, { connection, concurrency: 4 });

// The caller's half.
const queue = new Queue("example", { connection });
const events = new QueueEvents("example", { connection });
const remote = new BullMQExecutor({ queue, events, modules: { jobs } });

console.log(`fib(30) = ${await remote.submit(jobs.fib(30))}`);
const primes = await remote.submit(jobs.countPrimes(1_000_000), {
  timeout: 60_000,
  onProgress: (share) => console.log(`${Number(share) * 100}% done`),
});
console.log(`${primes} primes are below a million`);

await remote.close();
await Promise.all([queue.close(), events.close(), worker.close()]);
await pool.close();
