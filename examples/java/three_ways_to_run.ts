// A Runnable with execute(), a Callable with submit() and get(), and a FutureTask made by hand.
import {
  type Callable,
  callable,
  FutureTask,
  LinkedBlockingQueue,
  type Runnable,
  ThreadPoolExecutor,
  TimeUnit,
} from "@threadpool/executor";

// Sent to the thread as source, so it may use only its arguments and globals.
function sumUpTo(limit: number): number {
  let sum = 0;
  for (let n = 1; n <= limit; n++) sum += n;
  return sum;
}

await using pool = new ThreadPoolExecutor({
  corePoolSize: 10,
  maximumPoolSize: 20,
  keepAliveTime: 10 * TimeUnit.MINUTES,
  workQueue: new LinkedBlockingQueue(100),
});

const greet: Runnable = callable(function () {
  console.log(`Runnable ran on ${this.threadName}`);
});
pool.execute(greet);

const sum: Callable<number> = callable(sumUpTo, 100);
const future = pool.submit(sum);
console.log(`Callable returned ${await future.get(1, TimeUnit.MINUTES)}`);

const task = new FutureTask(callable(sumUpTo, 1000));
pool.execute(task);
console.log(`FutureTask returned ${await task.get()}`);
