// A subclass that times and logs each task through the three hooks. They run on the pool's own
// thread, so a plain Map does the work of Java's ThreadLocal.
import { callable, type FutureTask, ThreadPoolExecutor } from "@threadpool/executor";

class TimingThreadPool extends ThreadPoolExecutor {
  readonly #startTimes = new Map<FutureTask, number>();
  #tasks = 0;
  #totalTime = 0;

  protected override beforeExecute(threadName: string, task: FutureTask): void {
    console.log(`Starting ${task.name} on ${threadName}`);
    this.#startTimes.set(task, performance.now());
  }

  protected override afterExecute(task: FutureTask, error: unknown): void {
    const time = performance.now() - this.#startTimes.get(task)!;
    this.#startTimes.delete(task);
    this.#tasks++;
    this.#totalTime += time;
    const outcome = task.state === "SUCCESS" ? task.resultNow() : error;
    console.log(`Finished ${task.name} in ${time.toFixed(1)} ms: ${outcome}`);
  }

  protected override terminated(): void {
    const average = this.#totalTime / this.#tasks;
    console.log(`Terminated after ${this.#tasks} tasks, ${average.toFixed(1)} ms on average`);
  }
}

function fib(n: number): number {
  if (n < 0) throw new RangeError(`No Fibonacci number for ${n}`);
  return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

await using pool = new TimingThreadPool({ name: "timed", corePoolSize: 2 });
await Promise.allSettled([25, 30, -1].map((n) => pool.submit(callable(fib, n))));
