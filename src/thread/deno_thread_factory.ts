import type { Backend } from "./backend.ts";
import { startThread } from "./start_thread.ts";
import type { Thread, ThreadFactory, ThreadRequest } from "./thread.ts";
import {
  readRuntimeOptions,
  type ThreadFactoryOptions,
  type ThreadSettings,
} from "./thread_options.ts";
import { THREAD_MARK } from "./thread_start.ts";
import { startWebWorker, type WebWorker } from "./web_worker.ts";

/** The options of {@linkcode DenoThreadFactory}. Deno's own go to its `Worker` unchanged. */
export interface DenoThreadFactoryOptions extends ThreadFactoryOptions {
  /**
   * Narrows each thread's permissions, which by default are this thread's. Deno requires
   * `--unstable-worker-options` for this, and a thread must be able to read the library.
   */
  readonly deno?: {
    readonly permissions?:
      | "inherit"
      | "none"
      | Readonly<Record<string, "inherit" | boolean | readonly (string | URL)[]>>;
  };
}

export const DENO_BACKEND: Backend = {
  runtime: "Deno",
  optionNames: ["deno"],
  // Deno 2.9 ends a thread only when it is back in its event loop, so waiting longer is no use.
  stopTime: 100,
  start({ url, name, options, startData, transferList, lifeline, onError, onEnd }) {
    const worker = startWebWorker(url, { ...options, name: `${THREAD_MARK} ${name}` }, onError);
    unref(worker);
    worker.postMessage(startData, transferList);
    lifeline.addEventListener("close", () => onEnd());
    return worker;
  },
};

// Deno 2.9 keeps a Worker's ref method under the only symbol that has no description.
function unref(worker: WebWorker): void {
  const key = Object.getOwnPropertySymbols(Object.getPrototypeOf(worker))
    .find((symbol) => symbol.description === undefined)!;
  Reflect.get(worker, key).call(worker, false);
}

/**
 * Starts a pool's threads with Deno's `Worker`.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { DenoThreadFactory, type TaskContext, ThreadPoolExecutor } from "@threadpool/executor";
 *
 * if ("Deno" in globalThis) {
 *   const threadFactory = new DenoThreadFactory({
 *     name: ({ index }) => `resize-${index}`,
 *   });
 *   await using pool = new ThreadPoolExecutor({ corePoolSize: 1, threadFactory });
 *   const name = await pool.submit(function (this: TaskContext) {
 *     return this.threadName;
 *   });
 *   assert.equal(name, "resize-1");
 * }
 * ```
 */
export class DenoThreadFactory implements ThreadFactory {
  readonly #settings: ThreadSettings;

  /**
   * Makes a factory, which any number of pools may share.
   *
   * @throws {TypeError} If an option is unknown or wrong, or the runtime is not Deno.
   */
  constructor(options: DenoThreadFactoryOptions = {}) {
    this.#settings = readRuntimeOptions(DENO_BACKEND, options);
  }

  /**
   * Starts one thread. Pools call this.
   *
   * @throws {Error} If the library is bundled and there is no `workerUrl`.
   */
  newThread(request: ThreadRequest): Thread {
    return startThread(DENO_BACKEND, this.#settings, request);
  }
}
