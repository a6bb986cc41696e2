// A contestant's worker process. It ends when its standard input does.
import process from "node:process";
import { Worker } from "bullmq";
import { CONTESTANTS } from "./contestants.js";

const { name, queueName, connection, threads, concurrency } = JSON.parse(process.argv[2]);
const { processor, ...options } = CONTESTANTS[name].serve({ threads, concurrency });
const worker = new Worker(queueName, processor, { connection, concurrency, ...options });
process.stdin.on("end", () => worker.close(true).then(() => process.exit())).resume();
