import { encodeArguments } from "../../codec/encode.ts";
import type { Job } from "../../future/job.ts";
import { Region } from "../../codec/region.ts";
import { HAS_ENVELOPE, STREAMS } from "../../call/task_flags.ts";
import { checkNumber } from "../../base/validate.ts";
import { bytesToText, FORMAT_VERSION, packetToText, type TaskData } from "./job_format.ts";

// BullMQ runs the lowest of 1 to 2 ** 21 - 1 first, and a job with no priority before them all. So
// that a positive priority can overtake the default, every job gets one, and 0 is the middle.
const MIDDLE_PRIORITY = 2 ** 20;
const LAST_PRIORITY = 2 ** 21 - 1;

/** The `delay` of each task that was submitted with one. It replaces the queue's default. */
export const ownDelays: WeakMap<Job, number> = new WeakMap();

/** What BullMQ is told about a task. */
export interface JobRequest {
  readonly data: TaskData;
  readonly priority: number;
}

/**
 * Copies a job's arguments and describes it for BullMQ, or throws if it cannot leave the process.
 * `moduleNames` gives the name of each module by its location. `queuePriority` is the queue's default
 * priority, which puts all of its jobs that many places further back.
 */
export function toRequest(
  job: Job,
  moduleNames: Map<string, string>,
  queuePriority = 0,
): JobRequest {
  const { name, module: location } = job.target.definition;
  const { priority, timeout, onProgress } = job.options;
  if ((job.flags & STREAMS) !== 0) {
    throw new TypeError(
      `Cannot stream "${name}" through BullMQ: a job has one result; ` +
        `return an array, or send values with progress()`,
    );
  }
  if (location === undefined) {
    throw new TypeError(
      `Cannot submit "${name}" to BullMQ: workers run no function that is sent as source; ` +
        `export it from a module, and name that taskModule() in modules`,
    );
  }
  const module = moduleNames.get(location);
  if (module === undefined) {
    throw new TypeError(
      `Cannot submit "${name}" to BullMQ: its module, ${location}, is not in modules; ` +
        `name it there, here and on the workers`,
    );
  }
  checkNumber(
    priority,
    "priority",
    `a whole number from ${1 - MIDDLE_PRIORITY} to ${MIDDLE_PRIORITY - 1}`,
    (value) => Number.isInteger(value) && Math.abs(value) < MIDDLE_PRIORITY,
  );
  return {
    priority: Math.min(MIDDLE_PRIORITY + queuePriority - priority, LAST_PRIORITY),
    data: {
      version: FORMAT_VERSION,
      module,
      name,
      args: argumentText(job),
      timeout: timeout === Infinity ? undefined : timeout,
      progress: onProgress === undefined ? undefined : true,
    },
  };
}

/** Jobs whose copy was made here. A pool's copy is in a form that only its own process can read. */
const portable = new WeakSet<Job>();

function argumentText(job: Job): string {
  const isFresh = !job.isCaptured;
  // The job keeps a copy, for the `callable` of a task that is cancelled before it starts.
  job.prepare(undefined, "portable");
  if (isFresh) portable.add(job);
  if ((job.flags & HAS_ENVELOPE) === 0 && portable.has(job)) {
    return bytesToText(new Region(job.toBuffer(false)), 0, job.size);
  }
  // The copy holds more than the arguments, or was made by a pool that has passed the job on.
  return packetToText(
    encodeArguments(job.toCall()!.args, job.name, job.options.transfer, "portable"),
  );
}
