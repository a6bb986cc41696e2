import { fileURLToPath } from "node:url";
import { type Transferable, Worker } from "node:worker_threads";
import { type Backend, NATIVE_CALL_STOP_TIME } from "./backend.ts";
import { loadBuiltin } from "./load_builtin.ts";
import { nodeBootstrap } from "./node_bootstrap.ts";
import { shareOutput } from "./node_output.ts";
import { RUNTIME } from "./runtime.ts";
import { startThread } from "./start_thread.ts";
import type { Thread, ThreadFactory, ThreadRequest } from "./thread.ts";
import {
  readRuntimeOptions,
  type ThreadFactoryOptions,
  type ThreadSettings,
} from "./thread_options.ts";

/** The options of {@linkcode NodeThreadFactory}. Node's own go to `worker_threads` unchanged. */
export interface NodeThreadFactoryOptions extends ThreadFactoryOptions {
  /**
   * Limits on each thread's heap, in megabytes. A thread that outgrows them by small steps dies
   * alone, but one huge allocation aborts the process. With a limit on the old generation, that on
   * the young one is 24 by default.
   */
  readonly resourceLimits?: {
    readonly maxOldGenerationSizeMb?: number;
    readonly maxYoungGenerationSizeMb?: number;
    readonly codeRangeSizeMb?: number;
    readonly stackSizeMb?: number;
  };
  /** Node's command-line options for each thread. The default is this thread's. */
  readonly execArgv?: readonly string[];
  /** Whether the file descriptors that a thread leaves open close with it. The default is true. */
  readonly trackUnmanagedFds?: boolean;
}

// Node gives a thread at its limit 16 MB more in which to stop. If one collection of the young
// generation moves more than that, V8 aborts the process. One moves up to a third of this figure.
const YOUNG_GENERATION_MB = 24;

export const NODE_BACKEND: Backend = {
  runtime: "Node",
  optionNames: ["resourceLimits", "env", "argv", "execArgv", "trackUnmanagedFds"],
  stopTime: NATIVE_CALL_STOP_TIME,
  start({ url, name, options, startData, transferList, onError, onEnd }) {
    const { argv = [], resourceLimits }: NodeThreadFactoryOptions = options;
    const limits = { ...resourceLimits };
    if (limits.maxOldGenerationSizeMb !== undefined) {
      limits.maxYoungGenerationSizeMb ??= YOUNG_GENERATION_MB;
    }
    // Code that asks whether it is the main module expects `process.argv[1]` to be a file.
    const script = url?.startsWith("file:")
      ? fileURLToPath(url)
      : url ?? loadBuiltin("node:process").execPath;
    if (RUNTIME === "Node") shareOutput();
    const worker = new Worker(nodeBootstrap(url), {
      ...options,
      // Node leaves the script out of `process.argv` when that is a data: URL.
      argv: RUNTIME === "Node" ? [script, ...argv] : [],
      resourceLimits: limits,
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
   * @throws {Error} If JSR's source is bundled and there is no `workerUrl`.
   */
  newThread(request: ThreadRequest): Thread {
    return startThread(NODE_BACKEND, this.#settings, request);
  }
}
