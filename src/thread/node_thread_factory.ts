import { type Transferable, Worker } from "node:worker_threads";
import { type Backend, NATIVE_CALL_STOP_TIME } from "./backend.ts";
import { nodeBootstrap } from "./node_bootstrap.ts";
import { startThread } from "./start_thread.ts";
import type { Thread, ThreadFactory, ThreadRequest } from "./thread.ts";
import {
  readRuntimeOptions,
  type ThreadFactoryOptions,
  type ThreadSettings,
} from "./thread_options.ts";

/** The options of {@linkcode NodeThreadFactory}. Node's own go to `worker_threads` unchanged. */
export interface NodeThreadFactoryOptions extends ThreadFactoryOptions {
  /** Limits on each thread's memory, in megabytes. A thread that outgrows its heap dies alone. */
  readonly resourceLimits?: {
    readonly maxOldGenerationSizeMb?: number;
    readonly maxYoungGenerationSizeMb?: number;
    readonly codeRangeSizeMb?: number;
    readonly stackSizeMb?: number;
  };
  /** Each thread's `process.env`, or `SHARE_ENV`. The default is a copy of this thread's. */
  readonly env?: Readonly<Record<string, string | undefined>> | symbol;
  /** Added to each thread's `process.argv`. */
  readonly argv?: readonly string[];
  /** Node's command-line options for each thread. The default is this thread's. */
  readonly execArgv?: readonly string[];
  /** Whether the file descriptors that a thread leaves open close with it. The default is true. */
  readonly trackUnmanagedFds?: boolean;
}

export const NODE_BACKEND: Backend = {
  runtime: "Node",
  optionNames: ["resourceLimits", "env", "argv", "execArgv", "trackUnmanagedFds"],
  stopTime: NATIVE_CALL_STOP_TIME,
  start({ url, name, options, startData, transferList, onError, onEnd }) {
    const { execArgv }: NodeThreadFactoryOptions = options;
    const worker = new Worker(nodeBootstrap(url, execArgv), {
      ...options,
      name,
      workerData: startData,
      transferList: transferList as Transferable[],
    });
    worker.on("error", onError).on("exit", onEnd).unref();
    return worker;
  },
};

/**
 * Starts a pool's threads with Node's `worker_threads`.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { NodeThreadFactory, type TaskContext, ThreadPoolExecutor } from "@threadpool/executor";
 *
 * if (!("Deno" in globalThis || "Bun" in globalThis)) {
 *   const threadFactory = new NodeThreadFactory({
 *     name: ({ index }) => `resize-${index}`,
 *     resourceLimits: { maxOldGenerationSizeMb: 256 },
 *   });
 *   await using pool = new ThreadPoolExecutor({ corePoolSize: 1, threadFactory });
 *   const name = await pool.submit(function (this: TaskContext) {
 *     return this.threadName;
 *   });
 *   assert.equal(name, "resize-1");
 * }
 * ```
 */
export class NodeThreadFactory implements ThreadFactory {
  readonly #settings: ThreadSettings;

  /**
   * Makes a factory, which any number of pools may share.
   *
   * @throws {TypeError} If an option is unknown or wrong, or the runtime is not Node.
   */
  constructor(options: NodeThreadFactoryOptions = {}) {
    this.#settings = readRuntimeOptions(NODE_BACKEND, options);
  }

  /**
   * Starts one thread. Pools call this.
   *
   * @throws {Error} If the library is bundled and there is no `workerUrl`.
   */
  newThread(request: ThreadRequest): Thread {
    return startThread(NODE_BACKEND, this.#settings, request);
  }
}
