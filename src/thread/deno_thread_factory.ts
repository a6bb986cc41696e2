import { type Backend, type Launch, sourceUrl } from "./backend.ts";
import { runScriptOfStart } from "./entry_script.ts";
import { NODE_BACKEND } from "./node_thread_factory.ts";
import { startThread } from "./start_thread.ts";
import type { Thread, ThreadFactory, ThreadRequest } from "./thread.ts";
import {
  readRuntimeOptions,
  type ThreadFactoryOptions,
  type ThreadSettings,
} from "./thread_options.ts";
import { START_KEY, type StartData, type ThreadStart } from "./thread_start.ts";
import { findSetRef, startWebWorker } from "./web_worker.ts";

/** The options of {@linkcode DenoThreadFactory}. Deno's own go to its `Worker` unchanged. */
export interface DenoThreadFactoryOptions extends ThreadFactoryOptions {
  /**
   * Narrows each thread's permissions, which by default are this thread's. Deno requires
   * `--unstable-worker-options` for this, and a thread must be able to read what it imports.
   */
  readonly deno?: {
    readonly permissions?:
      | "inherit"
      | "none"
      | Readonly<Record<string, "inherit" | boolean | readonly (string | URL)[]>>;
  };
}

// Gives the entry its start data before it loads, as `workerData` would. An entry that leaves the
// data there is none of ours, and Deno would keep its idle thread for ever. The entry's URL comes
// in the message, so that Deno checks the thread's permission to import it.
function bootstrap(script: string | undefined): string {
  const [imports, enter] = script === undefined
    ? ["", "await import(url);"]
    : runScriptOfStart(script);
  return sourceUrl(`${imports}addEventListener("message", async ({ data: { url, startData } }) => {
    const key = ${JSON.stringify(START_KEY)};
    const start = globalThis[key] = startData[key];
    try {
      ${enter}
      if (key in globalThis) close();
    } catch (cause) {
      start.lifeline.postMessage({ cause });
      close();
    }
  }, { once: true });`);
}

export const DENO_BACKEND: Backend = {
  runtime: "Deno",
  optionNames: ["deno", "env", "argv"],
  // Deno 2.9 ends a thread only when it is back in its event loop, so waiting longer is no use.
  stopTime: 100,
  startOptions({ env, argv }: ThreadFactoryOptions): Pick<ThreadStart, "process"> {
    const isOwn = typeof env === "object" && env !== null;
    const strings = isOwn ? Object.entries(env).map(([key, value]) => [key, String(value)]) : [];
    const process = {
      env: isOwn ? Object.fromEntries(strings) : undefined,
      argv: argv?.map(String),
    };
    return { process };
  },
  start(launch) {
    const { url, name, options, startData, transferList, lifeline, onError, onEnd } = launch;
    lifeline.addEventListener("close", () => onEnd());
    const setRef = findSetRef();
    if (!setRef) return startCompatibleWorker(launch);
    const { deno }: DenoThreadFactoryOptions = options;
    const { script } = (startData as StartData)[START_KEY]!;
    const worker = startWebWorker(bootstrap(script), { deno, name }, onError);
    setRef.call(worker, false);
    worker.postMessage({ url, startData }, transferList);
    // Deno runs no `nextTick` until `process` is first used, so `util.callbackify` of a Future would
    // hang. This takes milliseconds, which pass while the thread starts.
    Reflect.get(globalThis, "process");
    return worker;
  },
};

// Slower to start, but its `unref` is public. Its exit event may come while the thread still runs.
function startCompatibleWorker(launch: Launch): { terminate(): unknown } {
  if ((launch.options as DenoThreadFactoryOptions).deno !== undefined) {
    throw new Error(
      "Cannot start a thread with the deno option: this version of Deno's Worker cannot be kept from holding the process; remove the option or use Deno 2.9",
    );
  }
  return NODE_BACKEND.start({ ...launch, options: {}, onEnd() {} });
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
   * @throws {Error} If JSR's source is bundled and there is no `workerUrl`.
   */
  newThread(request: ThreadRequest): Thread {
    return startThread(DENO_BACKEND, this.#settings, request);
  }
}
