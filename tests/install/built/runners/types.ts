// Checked under each of TypeScript's ways to resolve a package, with and without Node's types.
import { callable, Executors, type Future, taskModule } from "@threadpool/executor";
import { BullMQExecutor } from "@threadpool/executor/bullmq";
import { instrument } from "@threadpool/executor/otel";

const jobs = taskModule<{ double(n: number): number }>("/jobs.js");
const pool = Executors.newFixedThreadPool(1);
export const doubled: Future<number> = pool.submit(jobs.double(21));
// @ts-expect-error: the declarations must carry a task's types.
export const wrong: Future<string> = pool.submit(callable((n: number) => n, 1));
export const others = [BullMQExecutor, instrument];
