import { availableParallelism } from "node:os";
import { type Clock, inputFirst, systemClock } from "../base/clock.ts";
import { POOL_OPTIONS, RECONFIGURE_OPTIONS } from "../base/option_names.ts";
import {
  checkCount,
  checkDuration,
  checkOptional,
  checkOptionNames,
  wrongType,
} from "../base/validate.ts";
import { targetOf, type Task, toCall } from "../call/callable.ts";
import type { Payload } from "../call/payload.ts";
import { encodeArguments } from "../codec/encode.ts";
import type { Reach } from "../codec/reach.ts";
import { logFailure } from "../future/failure_reports.ts";
import type { BlockingQueue } from "../queue/blocking_queue.ts";
import { BuiltInQueue, insideOf } from "../queue/built_in_queue.ts";
import { BoundedQueue } from "../queue/job_queue.ts";
import { LinkedBlockingQueue, SynchronousQueue } from "../queue/queues.ts";
import { checkQueue } from "../queue/user_queue.ts";
import { defaultThreadFactory } from "../thread/default_thread_factory.ts";
import type { ThreadFactory } from "../thread/thread.ts";
import type { PackedCall, ThreadSettings } from "../transport/messages.ts";
import { bufferOf } from "../transport/outbox.ts";
import type { FixedPoolOptions, PoolLimits, UncaughtExceptionHandler } from "./pool_options.ts";

/** The key of an option that replaces the machine, for tests of the core. */
export const MACHINE: unique symbol = Symbol("machine");

interface Machine {
  readonly clock: Clock;
  readonly processors: number;
}

/** A smaller `maxThreadMemory` was meant as megabytes, and would cost a thread for each task. */
const LEAST_MEMORY = 1_000_000;

const queuesInUse = new WeakSet<object>();
let pools = 0;

export function machineOf(options: object & { [MACHINE]?: Machine }): Machine {
  return options[MACHINE] ?? { clock: systemClock, processors: availableParallelism() };
}

export function nextPoolName(): string {
  return `pool-${++pools}`;
}

/** A pool's options, checked and with their defaults. */
export class PoolSettings {
  readonly name: string;
  core = 0;
  max = 1;
  keepAlive = 60_000;
  coreTimesOut = false;
  readonly workQueue: BlockingQueue;
  readonly threadsFirst: boolean;
  readonly threadFactory: ThreadFactory;
  readonly reach: Reach;
  readonly onUncaught: UncaughtExceptionHandler;
  readonly timing: boolean;
  readonly context: (() => unknown) | undefined;
  readonly thread: ThreadSettings;
  readonly clock: Clock;
  /** The inside of a built-in queue whose capacity can change. */
  readonly #resizable: BoundedQueue | undefined;
  readonly #allowsSpare: boolean | undefined;
  /** Whether the maximum is the user's, and does not just follow from the machine. */
  #isMaxChosen: boolean;

  constructor(options: PoolLimits & FixedPoolOptions & { [MACHINE]?: Machine }) {
    checkOptionNames(options, POOL_OPTIONS, "a pool");
    const { clock, processors } = machineOf(options);
    const { workQueue, queueCapacity, threadFactory = defaultThreadFactory() } = options;
    const { growth = workQueue === undefined ? "threads-first" : "queue-first" } = options;
    checkOptional(options.name, "name", "string");
    checkOptional(options.allowSpareThread, "allowSpareThread", "boolean");
    checkOptional(options.timing, "timing", "boolean");
    checkOptional(options.context, "context", "function");
    checkOptional(options.uncaughtExceptionHandler, "uncaughtExceptionHandler", "function");
    if (growth !== "queue-first" && growth !== "threads-first") {
      throw wrongType("growth", growth, `"queue-first" or "threads-first"`);
    }
    if (typeof threadFactory?.newThread !== "function") {
      throw wrongType(
        "threadFactory",
        threadFactory,
        "a ThreadFactory, such as Executors.defaultThreadFactory()",
      );
    }
    if (workQueue !== undefined && queueCapacity !== undefined) {
      throw new TypeError(
        "Cannot use both workQueue and queueCapacity: give the capacity to the queue",
      );
    }
    const queue = workQueue === undefined ? new LinkedBlockingQueue() : workQueue;
    checkQueue(this.workQueue = queue);
    if (queuesInUse.has(queue) || queue.size > 0) {
      throw new TypeError(
        "Cannot use this workQueue: it has tasks or serves another pool; make a new one",
      );
    }
    const inside = queue instanceof BuiltInQueue && !(queue instanceof SynchronousQueue) &&
      insideOf(queue);
    this.#resizable = inside instanceof BoundedQueue && !inside.delays ? inside : undefined;
    const { startsProcesses } = threadFactory;
    const reach = this.reach = startsProcesses ? "process" : "thread";
    // News of a process comes only through the event loop, so spinning or blocking for it is in vain.
    this.clock = startsProcesses ? inputFirst(clock) : clock;
    this.threadsFirst = growth === "threads-first";
    this.threadFactory = threadFactory;
    this.onUncaught = options.uncaughtExceptionHandler ?? logFailure;
    this.timing = options.timing ?? false;
    this.context = options.context;
    this.thread = {
      concurrency: checkCount(options.concurrencyPerThread ?? 1, "concurrencyPerThread", 1, 4096),
      quota: checkCount(options.maxTasksPerThread ?? Infinity, "maxTasksPerThread", 1),
      memoryLimit: checkCount(options.maxThreadMemory ?? Infinity, "maxThreadMemory", LEAST_MEMORY),
      interruptGrace: checkDuration(options.interruptGrace ?? 1000, "interruptGrace"),
      processors: startsProcesses ? 1 : processors,
      setup: options.threadSetup === undefined ? [] : [pack(options.threadSetup, reach)],
      teardown: options.threadTeardown === undefined
        ? undefined
        : pack(options.threadTeardown, reach),
    };
    const { maximumPoolSize } = options;
    if (maximumPoolSize !== undefined) checkCount(maximumPoolSize, "maximumPoolSize", 1);
    const { corePoolSize = Math.min(processors, maximumPoolSize ?? Infinity) } = options;
    this.#apply({
      ...options,
      corePoolSize,
      maximumPoolSize: maximumPoolSize ?? Math.max(1, checkCore(corePoolSize)),
    });
    this.#allowsSpare = options.allowSpareThread;
    this.#isMaxChosen = (maximumPoolSize ?? options.corePoolSize) !== undefined;
    queuesInUse.add(queue);
    this.name = options.name ?? nextPoolName();
  }

  get label(): string {
    return `pool "${this.name}"`;
  }

  /** A pool of one thread is often so in order that no two tasks run at once. */
  get allowsSpare(): boolean {
    return this.#allowsSpare ?? !(this.max === 1 && this.#isMaxChosen);
  }

  /** Makes room in the queue for that many jobs more, or fewer. */
  widenQueue(jobs: number): void {
    this.#resizable!.capacity += jobs;
  }

  /** Changes all of these settings, or throws and changes none. */
  change(options: PoolLimits): void {
    checkOptionNames(options, RECONFIGURE_OPTIONS, "reconfigure()");
    this.#apply(options);
    this.#isMaxChosen ||= options.maximumPoolSize !== undefined;
  }

  #apply(options: PoolLimits): void {
    const {
      corePoolSize: core = this.core,
      maximumPoolSize: max = this.max,
      keepAliveTime: keepAlive = this.keepAlive,
      allowCoreThreadTimeOut: coreTimesOut = this.coreTimesOut,
      queueCapacity,
    } = options;
    checkCore(core);
    checkCount(max, "maximumPoolSize", 1);
    checkDuration(keepAlive, "keepAliveTime");
    checkOptional(coreTimesOut, "allowCoreThreadTimeOut", "boolean");
    if (core > max) {
      throw new RangeError(
        `Cannot have a corePoolSize of ${core} above a maximumPoolSize of ${max}: ` +
          `give both, with reconfigure() on a running pool`,
      );
    }
    if (coreTimesOut && keepAlive === 0) {
      throw new RangeError(
        "Cannot use allowCoreThreadTimeOut with a keepAliveTime of 0: raise keepAliveTime",
      );
    }
    if (queueCapacity !== undefined) {
      this.#resizeQueue(checkCount(queueCapacity, "queueCapacity", 1));
    }
    this.core = core;
    this.max = max;
    this.keepAlive = keepAlive;
    this.coreTimesOut = coreTimesOut;
  }

  #resizeQueue(capacity: number): void {
    if (this.#resizable === undefined) {
      throw new TypeError(
        "Cannot set queueCapacity: only an ArrayBlockingQueue, a LinkedBlockingQueue or a " +
          "PriorityBlockingQueue has a capacity that the pool can change",
      );
    }
    this.#resizable.capacity = capacity;
  }
}

function checkCore(size: unknown): number {
  return checkCount(size, "corePoolSize", 0, Number.MAX_SAFE_INTEGER);
}

function pack(task: Task, reach: Reach): PackedCall {
  const call = toCall(task);
  const packet = encodeArguments(call.args, call.name, undefined, reach);
  const attached = packet.attachments?.values;
  return { definition: targetOf(call).definition, flags: 0, attached, bytes: bufferOf(packet) };
}

/** A call whose arguments have been kept, in the form that a thread is started with. */
export function packedCallOf(payload: Payload): PackedCall {
  const { target: { definition }, flags, attachments } = payload;
  return { definition, flags, attached: attachments?.values, bytes: payload.toBuffer(true) };
}
