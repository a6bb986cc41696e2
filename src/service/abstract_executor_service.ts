import { RANGE_OPTIONS } from "../base/option_names.ts";
import type { TimeUnit } from "../base/time_unit.ts";
import {
  checkCount,
  checkDuration,
  checkOptionNames,
  toWait,
  wrongType,
} from "../base/validate.ts";
import { type Task, toCall } from "../call/callable.ts";
import { type Future, futureOf, FutureTask, jobOf } from "../future/future_task.ts";
import { Job, SUCCESS } from "../future/job.ts";
import { checkSubmitOptions, type SubmitOptions } from "../future/submit_options.ts";
import type { Engine } from "../pool/engine.ts";
import { RUNNING, type RunState, TERMINATED } from "../pool/lifecycle.ts";
import type {
  ExecutorService,
  MapOptions,
  MapOutcome,
  RangeOptions,
  StreamOptions,
  TaskIterator,
  Yielded,
} from "./executor_service.ts";
import { invokeAll, invokeAny } from "./invoke.ts";
import { Pacer } from "./pacer.ts";
import { type Part, RangeParts } from "./range_parts.ts";
import { TaskMap } from "./task_map.ts";
import { TaskStream } from "./task_stream.ts";

/** Gives the engine of an executor, to the library's own code. */
export let engineOf: (executor: AbstractExecutorService) => Engine;

/** What the library's executors share: all of {@linkcode ExecutorService}. */
export abstract class AbstractExecutorService implements ExecutorService {
  readonly #engine: Engine;
  readonly #pacer: Pacer;

  static {
    engineOf = (executor) => executor.#engine;
  }

  /** Takes the executor's engine, which only the library's own subclasses can make. */
  protected constructor(engine: unknown) {
    this.#engine = engine as Engine;
    this.#pacer = new Pacer(this.#engine.clock);
  }

  /** Where the executor stands in its life. */
  get state(): RunState {
    return this.#engine.lifecycle.name;
  }

  /** Whether it has stopped accepting tasks. */
  get isShutdown(): boolean {
    return this.#engine.lifecycle.state !== RUNNING;
  }

  /** Whether it is shut down and all its work and threads have ended. */
  get isTerminated(): boolean {
    return this.#engine.lifecycle.state === TERMINATED;
  }

  /** See {@linkcode ExecutorService.submit}. */
  submit<T>(task: Task<T> | FutureTask<T>, options?: SubmitOptions): Future<T> {
    const job = toJob(task, options, "submit()");
    const future = futureOf(job) as Future<T>;
    if (job.isAvailable) this.#engine.submit(job);
    return future;
  }

  /** See {@linkcode Executor.execute}. */
  execute(task: Task | FutureTask, options?: SubmitOptions): void {
    const job = toJob(task, options, "execute()");
    if (!(task instanceof FutureTask)) job.leaveUnattended();
    if (job.isAvailable) this.#engine.submit(job);
  }

  /** See {@linkcode ExecutorService.enqueue}. */
  enqueue<T>(
    task: Task<T> | FutureTask<T>,
    options?: SubmitOptions,
  ): Promise<{ future: Future<T> }> {
    const job = toJob(task, options, "enqueue()");
    const admitted = { future: futureOf(job) as Future<T> };
    if (!job.isAvailable) return Promise.resolve(admitted);
    return new Promise((resolve, reject) => {
      const refusal = {
        jobSettled(): void {
          if (job.state === SUCCESS) return admit();
          job.isRead = true;
          reject(job.value);
        },
      };
      const admit = (): void => {
        job.unwatch(refusal);
        resolve(this.#pacer.step()?.then(() => admitted) ?? admitted);
      };
      if (this.#engine.enqueue(job, admit)) admit();
      else job.watch(refusal);
    });
  }

  /** See {@linkcode ExecutorService.invokeAll}. */
  invokeAll<T>(
    tasks: Iterable<Task<T>>,
    timeout: number = Infinity,
    unit?: TimeUnit,
  ): Promise<Future<T>[]> {
    return invokeAll(this.#engine, tasks, toWait(timeout, unit, "timeout")) as Promise<Future<T>[]>;
  }

  /** See {@linkcode ExecutorService.invokeAny}. */
  invokeAny<T>(tasks: Iterable<Task<T>>, timeout: number = Infinity, unit?: TimeUnit): Promise<T> {
    return invokeAny(this.#engine, tasks, toWait(timeout, unit, "timeout")) as Promise<T>;
  }

  /** See {@linkcode ExecutorService.map}. */
  map<Item, T>(
    items: Iterable<Item> | AsyncIterable<Item>,
    toTask: (item: Item, index: number) => Task<T>,
    options: MapOptions = {},
  ): TaskIterator<T> {
    return new TaskMap<Item, T>(this.#engine, items, toTask, options, false);
  }

  /** See {@linkcode ExecutorService.mapSettled}. */
  mapSettled<Item, T>(
    items: Iterable<Item> | AsyncIterable<Item>,
    toTask: (item: Item, index: number) => Task<T>,
    options: MapOptions = {},
  ): TaskIterator<MapOutcome<Item, T>> {
    return new TaskMap<Item, MapOutcome<Item, T>>(this.#engine, items, toTask, options, true);
  }

  /** See {@linkcode ExecutorService.mapRange}. */
  mapRange<T>(
    length: number,
    toTask: (from: number, to: number) => Task<T>,
    options: RangeOptions = {},
  ): TaskIterator<T> {
    const engine = this.#engine;
    checkCount(length, "the length of mapRange()", 0, Number.MAX_SAFE_INTEGER);
    if (typeof toTask !== "function") {
      throw wrongType("the second argument of mapRange()", toTask, "a function that gives a task");
    }
    checkOptionNames(options, RANGE_OPTIONS, "mapRange()");
    const { grain, ...rest } = options;
    if (grain !== undefined) checkCount(grain, "grain", 1);
    const parts = new RangeParts(length, engine.parallelism, grain);
    const timed = (part: Part, _index: number, job: Job): Engine => {
      parts.time(job, part);
      return engine;
    };
    return new TaskMap<Part, T>(
      engine,
      parts,
      ({ from, to }) => toTask(from, to),
      rest,
      false,
      timed,
    );
  }

  /** See {@linkcode ExecutorService.stream}. */
  stream<T>(task: Task<T>, options: StreamOptions = {}): TaskIterator<Yielded<T>> {
    return new TaskStream<Yielded<T>>(this.#engine, task, options);
  }

  /** See {@linkcode ExecutorService.shutdown}. */
  shutdown(): void {
    this.#engine.shutdown();
  }

  /** See {@linkcode ExecutorService.shutdownNow}. */
  shutdownNow(): FutureTask[] {
    return this.#engine.shutdownNow().map(futureOf);
  }

  /** See {@linkcode ExecutorService.awaitTermination}. */
  awaitTermination(timeout: number = Infinity, unit?: TimeUnit): Promise<boolean> {
    return this.#engine.lifecycle.awaitTermination(toWait(timeout, unit, "timeout"));
  }

  /** See {@linkcode ExecutorService.close}. */
  close(options: { timeout?: number } = {}): Promise<void> {
    checkOptionNames(options, ["timeout"], "close()");
    const timeout = checkDuration(options.timeout ?? Infinity, "timeout");
    this.shutdown();
    return this.awaitTermination(timeout).then(async (isTerminated) => {
      if (isTerminated) return;
      this.shutdownNow();
      await this.awaitTermination();
    });
  }

  /** Closes the executor at the end of an `await using` block. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

function toJob(task: Task | FutureTask, options: SubmitOptions | undefined, method: string): Job {
  const job = task instanceof FutureTask ? jobOf(task) : new Job(toCall(task));
  if (options !== undefined) {
    checkSubmitOptions(options, method);
    if (job.isAvailable) job.configure(options);
  }
  return job;
}
