// Prints a thread's name after 1 second and then every 2, three times in all.
// An argument shortens the second: `fixed_rate.ts 100` runs ten times as fast.
import process from "node:process";
import { Executors, type TaskContext, TimeUnit } from "@threadpool/executor";

const second = Number(process.argv[2] ?? TimeUnit.SECONDS);

function printThreadName(this: TaskContext): void {
  console.log(`Running on ${this.threadName}`);
  this.progress("printed");
}

await using pool = Executors.newScheduledThreadPool(5);

let runs = 0;
pool.scheduleAtFixedRate(printThreadName, 1 * second, 2 * second, {
  onProgress() {
    // As in Java, shutdown() ends a periodic task.
    if (++runs === 3) pool.shutdown();
  },
});

await pool.awaitTermination();
console.log(`Stopped after ${runs} runs`);
