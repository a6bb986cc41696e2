import {
  type Callable,
  callable,
  callback,
  currentTask,
  Executors,
  fork,
  type Future,
  FutureTask,
  type Runnable,
  type Subtask,
  type Task,
  type TaskContext,
  type TaskIterator,
  taskModule,
  TimeUnit,
} from "@threadpool/executor";
import { typeOf } from "./expect.ts";

const jobs = taskModule<typeof import("./jobs.ts")>(import.meta.resolve("./jobs.ts"));
await using pool = Executors.newFixedThreadPool(2);

// @ts-expect-error: the check itself can fail.
typeOf(1 as number).is<string>();
// @ts-expect-error: and `any` does not pass it.
typeOf(JSON.parse("1")).is<number>();

// Results are inferred.
typeOf(jobs.fib(1)).is<Callable<number>>();
typeOf(pool.submit(jobs.fib(1))).is<Future<number>>();
typeOf(await pool.submit(jobs.greet("a"))).is<string>();
typeOf(await pool.submit(jobs.sum(1, 2, 3)).get(1, TimeUnit.SECONDS)).is<number>();
typeOf(pool.submit(jobs.now()).resultNow()).is<Date>();
typeOf(pool.submit(jobs.nap(1))).is<Future<void>>();
typeOf(await pool.submit(callable((a: number, b: string) => b.repeat(a), 1, "b"))).is<string>();
typeOf(pool.submit(callable((n: number) => Promise.resolve([n]), 1))).is<Future<number[]>>();
typeOf(pool.submit(() => new Date())).is<Future<Date>>();
typeOf(pool.submit(() => Promise.resolve(new Date()))).is<Future<Date>>();
typeOf(pool.submit(new FutureTask(jobs.fib(1)))).is<Future<number>>();

// @ts-expect-error: a wrong name.
jobs.fibb(1);
// @ts-expect-error: an export that is no function.
jobs.limit;
// @ts-expect-error: a wrong argument.
jobs.fib("1");
// @ts-expect-error: a missing argument.
jobs.fib();
// @ts-expect-error: a wrong argument.
callable((n: number) => n, "1");
// @ts-expect-error: a missing argument.
callable((n: number) => n);
// @ts-expect-error: a bare function gets no arguments.
pool.submit((n: number) => n);
// @ts-expect-error: an uncalled task.
pool.submit(jobs.fib);
// @ts-expect-error: an uncalled task, even one without parameters.
pool.submit(jobs.now);
// @ts-expect-error: an uncalled task.
pool.execute(jobs.now);
// @ts-expect-error: an awaited Callable.
await jobs.fib(1);
// @ts-expect-error: a promise is already running, so it is no task.
pool.submit(Promise.resolve(1));
// @ts-expect-error: a wrong option.
pool.submit(jobs.fib(1), { timeOut: 1 });

// `this` is the task's context.
typeOf(currentTask()).is<TaskContext>();
pool.submit(function () {
  typeOf(this).is<TaskContext>();
});
callable(function (_n: number) {
  typeOf(this).is<TaskContext>();
}, 1);

jobs.fib(1) satisfies Runnable;
jobs.fib(1) satisfies Task<number>;
// @ts-expect-error: a wrong result.
jobs.fib(1) satisfies Task<string>;

// A Future is a promise.
const future = pool.submit(jobs.fib(1));
future satisfies Promise<number>;
// @ts-expect-error: of its own result only.
future satisfies Promise<string>;
typeOf(future.then(String)).is<Promise<string>>();
typeOf(await Promise.all([future, pool.submit(jobs.now())])).is<[number, Date]>();
typeOf(future.state).is<"PENDING" | "SUCCESS" | "FAILED" | "CANCELLED">();

// Bulk work keeps its types.
typeOf(await pool.invokeAll([jobs.fib(1), jobs.sum()])).is<Future<number>[]>();
typeOf(await pool.invokeAny([jobs.greet("a")])).is<string>();
typeOf(await pool.enqueue(jobs.fib(1))).is<{ future: Future<number> }>();
typeOf(pool.stream(jobs.count(1))).is<TaskIterator<number>>();
typeOf(pool.stream(jobs.lines("a"))).is<TaskIterator<string>>();
typeOf(pool.map(["a"], (name) => jobs.greet(name))).is<TaskIterator<string>>();
for await (const outcome of pool.mapSettled(["a"], (_, index) => jobs.fib(index))) {
  typeOf(outcome.item).is<string>();
  if (outcome.status === "fulfilled") typeOf(outcome.value).is<number>();
}
// @ts-expect-error: the item is no argument of this task.
pool.map(["a"], (name) => jobs.fib(name));

// A callback arrives as an async function.
typeOf(callback((id: string) => id.length)).is<(id: string) => Promise<number>>();
typeOf(await pool.broadcast(jobs.greet("a"))).is<string[]>();
// @ts-expect-error: only a keyed pool takes a key.
pool.submit(jobs.fib(1), { key: 1 });
Executors.newKeyedThreadPool(2).map([{ id: "a" }], () => jobs.now(), { key: ({ id }) => id });

// Only a subtask that is not async can be joined.
typeOf(fork((n: number) => n, 1)).is<Subtask<number>>();
typeOf(await fork((n: number) => Promise.resolve(n), 1)).is<number>();
// @ts-expect-error: it must be awaited.
fork((n: number) => Promise.resolve(n), 1).join();
// @ts-expect-error: the argument is of the wrong type.
fork((n: number) => n, "1");
fork((text: string) => JSON.parse(text), "1").join();
export const forkAny = <T>(fn: () => T): T => fork(fn).join();
typeOf(pool.mapRange(9, (from, to) => jobs.sum(from, to))).is<TaskIterator<number>>();
