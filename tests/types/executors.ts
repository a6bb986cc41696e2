import {
  AbortPolicy,
  type BlockingQueue,
  type Executor,
  ExecutorCompletionService,
  Executors,
  type ExecutorService,
  type Future,
  type FutureTask,
  PriorityBlockingQueue,
  type ScheduledExecutorService,
  type ScheduledFuture,
  ScheduledThreadPoolExecutor,
  ThreadPoolExecutor,
  TimeUnit,
} from "@threadpool/executor";
import { typeOf } from "./expect.ts";

class Hooked extends ThreadPoolExecutor {
  protected override async beforeExecute(_threadName: string, _task: FutureTask): Promise<void> {}
  override afterExecute(_task: FutureTask, _error: unknown): void {}
  protected override terminated(): void {}
}

export class HookedScheduler extends ScheduledThreadPoolExecutor {
  protected override afterExecute(): void {}
  // @ts-expect-error: the thread's name comes first.
  protected override beforeExecute(_task: FutureTask): void {}
}

declare const ownQueue: BlockingQueue;

await using pool = new Hooked({
  keepAliveTime: 10 * TimeUnit.MINUTES,
  workQueue: ownQueue,
  rejectedExecutionHandler(task: FutureTask, executor: ThreadPoolExecutor) {
    executor.execute(task);
  },
  uncaughtExceptionHandler(error, { task }) {
    typeOf(error).is<unknown>();
    typeOf(task).is<FutureTask | undefined>();
  },
});
await using scheduler = Executors.newScheduledThreadPool(1);
await using direct = Executors.newDirectExecutor();

pool satisfies ExecutorService;
direct satisfies Executor;
scheduler satisfies ScheduledExecutorService;

pool.corePoolSize = 2;
pool.rejectedExecutionHandler = new AbortPolicy();
pool.rejectedExecutionHandler = (task) => typeOf(task).is<FutureTask>();
new PriorityBlockingQueue({
  comparator: (a, b) => a.priority - b.priority,
}) satisfies BlockingQueue;

typeOf(await pool.map([1], () => () => "a").toArray()).is<string[]>();
const completions = new ExecutorCompletionService<number>(pool);
typeOf(completions.poll()).is<Future<number> | undefined>();
typeOf(await completions.poll(5, TimeUnit.SECONDS)).is<{ future: Future<number> } | undefined>();
Executors.newScheduledThreadPool(1, { continueExistingPeriodicTasksAfterShutdown: true });

// @ts-expect-error: a count cannot be set.
pool.poolSize = 2;
// @ts-expect-error: the queue is read-only.
pool.queue.poll();
// @ts-expect-error: a policy is an instance.
pool.rejectedExecutionHandler = AbortPolicy;
// @ts-expect-error: a wrong option.
new ThreadPoolExecutor({ maxThreads: 4 });
// @ts-expect-error: the factory method sets the sizes.
Executors.newFixedThreadPool(2, { maximumPoolSize: 4 });
// @ts-expect-error: a scheduled pool has its own queue.
Executors.newScheduledThreadPool(2, { queueCapacity: 4 });

const later = scheduler.schedule(() => new Date(), 1, TimeUnit.SECONDS);
typeOf(later).is<ScheduledFuture<Date>>();
typeOf(await later).is<Date>();
scheduler.scheduleAtFixedRate(() => {}, 0, 1, { skipMissed: true }) satisfies Future;

const service = new ExecutorCompletionService<number>(pool);
typeOf(await service.take()).is<{ future: Future<number> }>();
// @ts-expect-error: a wrong result.
service.submit(() => "text");
