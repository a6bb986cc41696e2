import type { ExecutorService } from "../../service/executor_service.ts";
import { Call } from "../../call/callable.ts";
import { systemClock, type Timer } from "../../base/clock.ts";
import { CancellationError, InterruptedError, RejectedExecutionError } from "../../base/errors.ts";
import { FutureTask } from "../../future/future_task.ts";
import { newTarget } from "../../call/target.ts";
import { checkOptionNames, wrongType } from "../../base/validate.ts";
import type { BullMQJob } from "./bullmq_types.ts";
import {
  type CancelData,
  checkData,
  fromText,
  type TaskData,
  toFailedReason,
  toText,
} from "./job_format.ts";
import { locateModules } from "./module_names.ts";

/** Options of {@linkcode bullmqProcessor}. */
export interface BullMQProcessorOptions {
  /** The pool that runs the tasks. While it is full, jobs wait. */
  executor: ExecutorService;
  /** The only task modules that may run, under the names that callers know them by. */
  modules: Readonly<Record<string, object>>;
}

/** The function that a BullMQ `Worker` calls for each job. */
export type BullMQProcessor = (
  job: BullMQJob,
  token?: string,
  signal?: AbortSignal,
) => Promise<string>;

// BullMQ knows its special errors by name, so they need no import.
const NO_RETRY = "UnrecoverableError";
const GIVEN_BACK = "DelayedError";

/** Without this wait, a worker whose pool is shut down would take the same job in a tight loop. */
const GIVE_BACK_MS = 1000;
const CANCEL_POLL_MS = 200;
/** Each poll reads the whole job, so a large one is read less often. */
const POLLED_BYTES_PER_MS = 4096;

/**
 * Makes the processor of a BullMQ `Worker`, which runs the jobs of a {@linkcode BullMQExecutor} on
 * a pool. A job that names no export of `modules`, or cannot be read, fails alone.
 *
 * @throws {TypeError} If an option is missing, unknown or of the wrong kind.
 *
 * @example
 * ```ts ignore
 * const processor = bullmqProcessor({ executor: pool, modules: { jobs } });
 * const worker = new Worker("jobs", processor, { connection, concurrency: 4 });
 * ```
 */
export function bullmqProcessor(options: BullMQProcessorOptions): BullMQProcessor {
  checkOptionNames(options, ["executor", "modules"], "bullmqProcessor()");
  const { executor } = options;
  if (typeof executor?.enqueue !== "function") {
    throw wrongType("executor", executor, "an ExecutorService, such as a ThreadPoolExecutor");
  }
  const locations = locateModules(options.modules);

  // BullMQ passes `signal` only to a function that declares three parameters.
  return async (job, token, signal) => {
    const { data, call } = withoutRetry(() => readJob(job, locations));
    let published: Promise<void> | undefined;
    const onProgress = (value: unknown): void => {
      // Progress is advice, so losing some while the server is away must not fail the task.
      published = job.updateProgress(toText(value, "the progress", data.name)).catch(() => {});
    };
    const future = new FutureTask(call, {
      signal,
      timeout: data.timeout,
      onProgress: data.progress ? onProgress : undefined,
    });
    const stopPolling = pollForCancel(job, data, future);
    let result: unknown;
    try {
      await executor.enqueue(future);
      result = await future;
    } catch (thrown) {
      if (executor.isShutdown && comesOfShutdown(thrown)) {
        await job.moveToDelayed(Date.now() + GIVE_BACK_MS, token);
        throw Object.assign(new Error("The pool is shut down"), { name: GIVEN_BACK });
      }
      throw toFailure(thrown, (thrown as Error | undefined)?.name === NO_RETRY);
    } finally {
      stopPolling();
      if (published !== undefined) await published;
    }
    return withoutRetry(() => toText(result, "the result", data.name));
  };
}

function readJob(job: BullMQJob, locations: Map<string, string>): { data: TaskData; call: Call } {
  const data = checkData(job.data);
  if ("cancel" in data) throw new CancellationError("The job was cancelled by its caller");
  const { name } = data;
  const module = locations.get(data.module);
  if (module === undefined) {
    throw new TypeError(
      `Cannot run "${name}": this worker has no module named ${JSON.stringify(data.module)}, ` +
        `only ${[...locations.keys()].join(", ")}; add it to the modules of bullmqProcessor()`,
    );
  }
  const args = fromText(data.args, `the arguments of "${name}"`);
  if (!Array.isArray(args)) throw wrongType(`the arguments of "${name}"`, args, "an array");
  return { data, call: new Call(newTarget({ name, module }), args) };
}

/** Cancels `future` when the caller marks the job, since BullMQ has no way to tell a worker. */
function pollForCancel(job: BullMQJob, data: TaskData, future: FutureTask): () => void {
  const interval = CANCEL_POLL_MS + data.args.length / POLLED_BYTES_PER_MS;
  const poll = async (): Promise<void> => {
    // A failed read means that the server is away, and the next poll asks again.
    const stored = await readAgain(job).catch(() => undefined);
    const cancel = (stored?.data as Partial<CancelData> | undefined)?.cancel;
    if (cancel !== undefined) future.cancel(cancel === "interrupt");
    else if (!future.isDone) timer = systemClock.setTimer(poll, interval, false);
  };
  let timer: Timer = systemClock.setTimer(poll, interval, false);
  return () => timer.cancel();
}

/** A processor is given no `Queue`, so this goes through the `Worker` that the job belongs to. */
async function readAgain(job: BullMQJob): Promise<BullMQJob | undefined> {
  const { constructor: jobClass, queue: worker } = job as unknown as {
    constructor: { fromId(queue: unknown, id: string): Promise<BullMQJob | undefined> };
    queue: unknown;
  };
  return await jobClass.fromId(worker, job.id!);
}

function comesOfShutdown(thrown: unknown): boolean {
  return thrown instanceof RejectedExecutionError || thrown instanceof CancellationError ||
    thrown instanceof InterruptedError;
}

/** Takes a step whose failure another attempt would only repeat. */
function withoutRetry<T>(step: () => T): T {
  try {
    return step();
  } catch (thrown) {
    throw toFailure(thrown, true);
  }
}

/** Wraps what was thrown, so that it reaches the caller whole and its name cannot steer BullMQ. */
function toFailure(thrown: unknown, isFinal: boolean): Error {
  const failure = new Error(toFailedReason(thrown), { cause: thrown });
  if (isFinal) failure.name = NO_RETRY;
  if (thrown instanceof Error) failure.stack = thrown.stack;
  return failure;
}
