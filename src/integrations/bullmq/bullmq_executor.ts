import { AbstractExecutorService } from "../../service/abstract_executor_service.ts";
import type { UncaughtExceptionHandler } from "../../pool/pool_options.ts";
import type { Task } from "../../call/callable.ts";
import { SUBMIT_OPTIONS } from "../../base/option_names.ts";
import { logFailure } from "../../future/failure_reports.ts";
import { type Future, FutureTask, jobOf } from "../../future/future_task.ts";
import { checkSubmitOptions, type SubmitOptions } from "../../future/submit_options.ts";
import { TimeUnit } from "../../base/time_unit.ts";
import { checkNumber, checkOptional, checkOptionNames, wrongType } from "../../base/validate.ts";
import { BullMQEngine, type EngineSettings } from "./bullmq_engine.ts";
import type { BullMQEvents, BullMQQueue } from "./bullmq_types.ts";
import { ownDelays } from "./job_request.ts";
import { locateModules } from "./module_names.ts";

/** Options of {@linkcode BullMQExecutor}. */
export interface BullMQExecutorOptions {
  /** The BullMQ `Queue` that jobs are added to. Its `defaultJobOptions` may ask for retries or a delay. */
  queue: BullMQQueue;
  /** A BullMQ `QueueEvents` of the same queue. */
  events: BullMQEvents;
  /** The task modules that may be called, under the names that the workers know them by. */
  modules: Readonly<Record<string, object>>;
  /**
   * Milliseconds that a finished job is kept if its caller is not there to read and remove it. The
   * default is an hour.
   */
  retention?: number;
  /** Receives each failure that nobody reads. The default prints it. */
  uncaughtExceptionHandler?: UncaughtExceptionHandler;
}

/** Settings for one remote task. */
export interface BullMQSubmitOptions extends SubmitOptions {
  /**
   * Milliseconds before a worker may take the task. `queueTimeout` starts after them. The default is
   * the queue's `defaultJobOptions.delay`, or 0.
   */
  delay?: number;
}

const OPTIONS = ["queue", "events", "modules", "retention", "uncaughtExceptionHandler"];
const REMOTE_SUBMIT_OPTIONS = [...SUBMIT_OPTIONS, "delay"];

/**
 * An executor whose tasks run on the workers of a BullMQ queue, each of which has a
 * {@linkcode bullmqProcessor}. A task runs at least once: if its worker dies, it runs again.
 *
 * Source functions, `stream`, shared memory and transfers are refused with a `TypeError`. Closing
 * the executor leaves `queue` and `events` open.
 *
 * @example
 * ```ts ignore
 * await using remote = new BullMQExecutor({ queue, events, modules: { jobs } });
 * assert.equal(await remote.submit(jobs.fib(20), { priority: 1, timeout: 5000 }), 6765);
 * ```
 */
export class BullMQExecutor extends AbstractExecutorService {
  /** Makes an executor on BullMQ's objects, or throws if an option is wrong. */
  constructor(options: BullMQExecutorOptions) {
    super(new BullMQEngine(toSettings(options)));
  }

  /** As a pool's `submit`, with `delay`. A `priority` is a whole number within ±1,048,575. */
  override submit<T>(task: Task<T> | FutureTask<T>, options?: BullMQSubmitOptions): Future<T> {
    return super.submit(...takeDelay(task, options, "submit()"));
  }

  /** As a pool's `execute`, with `delay`. */
  override execute(task: Task | FutureTask, options?: BullMQSubmitOptions): void {
    const [delayed, rest] = takeDelay(task, options, "execute()");
    if (delayed !== task) jobOf(delayed as FutureTask).leaveUnattended();
    super.execute(delayed, rest);
  }

  /** As a pool's `enqueue`, with `delay`. There is always room. */
  override enqueue<T>(
    task: Task<T> | FutureTask<T>,
    options?: BullMQSubmitOptions,
  ): Promise<{ future: Future<T> }> {
    return super.enqueue(...takeDelay(task, options, "enqueue()"));
  }
}

/** Moves `delay` from the options onto the task. */
function takeDelay<T>(
  task: Task<T> | FutureTask<T>,
  options: BullMQSubmitOptions | undefined,
  method: string,
): [Task<T> | FutureTask<T>, SubmitOptions | undefined] {
  if (options === undefined) return [task, options];
  checkSubmitOptions(options, method, REMOTE_SUBMIT_OPTIONS);
  const { delay, ...rest } = options;
  if (delay === undefined) return [task, rest];
  checkNumber(delay, "delay", "a finite number of milliseconds, 0 or more", isSpan);
  const future = task instanceof FutureTask ? task as FutureTask<T> : new FutureTask(task);
  if (jobOf(future).isAvailable) ownDelays.set(jobOf(future), delay);
  return [future, rest];
}

function isSpan(ms: number): boolean {
  return ms >= 0 && ms < Infinity;
}

function toSettings(options: BullMQExecutorOptions): EngineSettings {
  checkOptionNames(options, OPTIONS, "a BullMQExecutor");
  const { queue, events, retention = TimeUnit.HOURS, uncaughtExceptionHandler } = options;
  if (typeof queue?.addBulk !== "function") throw wrongType("queue", queue, "a BullMQ Queue");
  if (typeof events?.waitUntilReady !== "function" || "addBulk" in events) {
    throw wrongType("events", events, "a BullMQ QueueEvents");
  }
  if (events.qualifiedName !== queue.qualifiedName) {
    throw new TypeError(
      `Cannot use the events of "${events.qualifiedName}" with queue "${queue.qualifiedName}": ` +
        `give both the same name and prefix`,
    );
  }
  checkNumber(
    retention,
    "retention",
    "a finite number of milliseconds, 1000 or more",
    (ms) => isSpan(ms - 1000),
  );
  checkOptional(uncaughtExceptionHandler, "uncaughtExceptionHandler", "function");
  const locations = locateModules(options.modules);
  return {
    queue,
    events,
    moduleNames: new Map([...locations].map(([name, location]) => [location, name])),
    retention,
    onUncaught: uncaughtExceptionHandler ?? logFailure,
  };
}
