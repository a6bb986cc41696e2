import {
  BUN_BACKEND,
  BunThreadFactory,
  type BunThreadFactoryOptions,
} from "./bun_thread_factory.ts";
import {
  DENO_BACKEND,
  DenoThreadFactory,
  type DenoThreadFactoryOptions,
} from "./deno_thread_factory.ts";
import {
  NODE_BACKEND,
  NodeThreadFactory,
  type NodeThreadFactoryOptions,
} from "./node_thread_factory.ts";
import { RUNTIME } from "./runtime.ts";
import type { ThreadFactory } from "./thread.ts";
import { readThreadOptions } from "./thread_options.ts";

/** The options of all three runtimes' factories. A runtime ignores those that it does not have. */
export interface DefaultThreadFactoryOptions
  extends DenoThreadFactoryOptions, BunThreadFactoryOptions, NodeThreadFactoryOptions {}

const FACTORIES = {
  Deno: { Factory: DenoThreadFactory, backend: DENO_BACKEND },
  Bun: { Factory: BunThreadFactory, backend: BUN_BACKEND },
  Node: { Factory: NodeThreadFactory, backend: NODE_BACKEND },
};

/**
 * Makes the thread factory of the runtime that the program is on.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { Executors, type TaskContext } from "@threadpool/executor";
 *
 * const threadFactory = Executors.defaultThreadFactory({
 *   name: ({ index }) => `resize-${index}`,
 *   resourceLimits: { maxOldGenerationSizeMb: 256 }, // only Node has this
 * });
 * await using pool = Executors.newFixedThreadPool(1, { threadFactory });
 * const name = await pool.submit(function (this: TaskContext) {
 *   return this.threadName;
 * });
 * assert.equal(name, "resize-1");
 * ```
 *
 * @throws {TypeError} If an option is wrong, or unknown to all three runtimes.
 */
export function defaultThreadFactory(options: DefaultThreadFactoryOptions = {}): ThreadFactory {
  const { Factory, backend } = FACTORIES[RUNTIME];
  const known = Object.values(FACTORIES).flatMap((each) => each.backend.optionNames);
  const { name, workerUrl, workerOptions } = readThreadOptions(
    "a thread factory",
    options,
    known,
    backend.optionNames,
  );
  return new Factory({ name, workerUrl, ...workerOptions });
}
