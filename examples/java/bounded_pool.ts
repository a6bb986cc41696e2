// A pool that fills up. Of 100 tasks, 5 get core threads, 15 are queued, 5 get extra threads and
// the other 75 go to the rejection handler.
import {
  ArrayBlockingQueue,
  callable,
  Executors,
  type FutureTask,
  type RejectedExecutionHandler,
  type TaskContext,
  ThreadPoolExecutor,
  TimeUnit,
} from "@threadpool/executor";

async function slowTask(this: TaskContext, _id: number, gate: Int32Array): Promise<string> {
  // A task that ended while the others were still being submitted would make room for one more.
  Atomics.wait(gate, 0, 0);
  await this.sleep(100);
  return this.threadName;
}

class LogAndDiscard implements RejectedExecutionHandler {
  rejectedExecution(task: FutureTask, executor: ThreadPoolExecutor): void {
    const id = task.callable?.args[0];
    const { activeCount, queue } = executor;
    console.log(`Task ${id} discarded: ${activeCount} running, ${queue.size} queued`);
  }
}

await using pool = new ThreadPoolExecutor({
  corePoolSize: 5,
  maximumPoolSize: 10,
  keepAliveTime: 60 * TimeUnit.SECONDS,
  workQueue: new ArrayBlockingQueue(15),
  threadFactory: Executors.defaultThreadFactory({
    name: ({ index, core }) => core ? `core_test${index}` : `test${index}`,
  }),
  rejectedExecutionHandler: new LogAndDiscard(),
});

const ids = Array.from({ length: 100 }, (_, index) => index + 1);
const gate = new Int32Array(new SharedArrayBuffer(4));
const futures = ids.map((id) => pool.submit(callable(slowTask, id, gate)));
Atomics.store(gate, 0, 1);
Atomics.notify(gate, 0);

pool.shutdown();
await pool.awaitTermination();

// A discarded task's Future is cancelled, where Java would leave it pending for ever.
for (const [index, future] of futures.entries()) {
  if (!future.isCancelled) console.log(`Task ${ids[index]} ran on ${future.resultNow()}`);
}
const { succeeded, rejected } = pool.stats();
console.log(`${succeeded} ran, ${rejected} discarded`);
