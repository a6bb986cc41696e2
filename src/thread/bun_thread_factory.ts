import { type Backend, NATIVE_CALL_STOP_TIME, sourceUrl } from "./backend.ts";
import { runScriptOfWorkerData } from "./entry_script.ts";
import { startThread } from "./start_thread.ts";
import type { Thread, ThreadFactory, ThreadRequest } from "./thread.ts";
import {
  readRuntimeOptions,
  type ThreadFactoryOptions,
  type ThreadSettings,
} from "./thread_options.ts";
import { startWebWorker, type WebWorker } from "./web_worker.ts";

/** The options of {@linkcode BunThreadFactory}. Bun's own go to its `Worker` unchanged. */
export interface BunThreadFactoryOptions extends ThreadFactoryOptions {
  /** Whether each thread keeps a smaller heap, at some cost in speed. The default is false. */
  readonly smol?: boolean;
  /** Modules that each thread loads before anything else. */
  readonly preload?: string | readonly string[];
}

function bootstrap(): string {
  // Code that asks whether it is the main module expects `process.argv[1]` to be a file.
  return sourceUrl(`process.argv[1] = process.execPath; ${runScriptOfWorkerData()}`);
}

export const BUN_BACKEND: Backend = {
  runtime: "Bun",
  optionNames: ["smol", "preload", "env", "argv"],
  stopTime: NATIVE_CALL_STOP_TIME,
  start({ url = bootstrap(), name, options, startData, transferList, onError, onEnd }) {
    const all = { ...options, name, workerData: startData, transferList };
    const worker = startWebWorker(url, all, onError) as WebWorker & { unref(): void };
    worker.addEventListener("close", (event) => onEnd(event.code));
    worker.unref();
    return worker;
  },
};

/**
 * Starts a pool's threads with Bun's `Worker`.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { BunThreadFactory, type TaskContext, ThreadPoolExecutor } from "@threadpool/executor";
 *
 * if ("Bun" in globalThis) {
 *   const threadFactory = new BunThreadFactory({
 *     name: ({ index }) => `resize-${index}`,
 *     smol: true,
 *   });
 *   await using pool = new ThreadPoolExecutor({ corePoolSize: 1, threadFactory });
 *   const name = await pool.submit(function (this: TaskContext) {
 *     return this.threadName;
 *   });
 *   assert.equal(name, "resize-1");
 * }
 * ```
 */
export class BunThreadFactory implements ThreadFactory {
  readonly #settings: ThreadSettings;

  /**
   * Makes a factory, which any number of pools may share.
   *
   * @throws {TypeError} If an option is unknown or wrong, or the runtime is not Bun.
   */
  constructor(options: BunThreadFactoryOptions = {}) {
    this.#settings = readRuntimeOptions(BUN_BACKEND, options);
  }

  /**
   * Starts one thread. Pools call this.
   *
   * @throws {Error} If JSR's source is bundled and there is no `workerUrl`.
   */
  newThread(request: ThreadRequest): Thread {
    return startThread(BUN_BACKEND, this.#settings, request);
  }
}
