import { toModuleUrl } from "../base/module_url.ts";
import { checkOptional, checkOptionNames, wrongType } from "../base/validate.ts";
import type { Backend } from "./backend.ts";
import { modulesLoading } from "./nesting.ts";
import { checkVersion, RUNTIME } from "./runtime.ts";
import type { ThreadRequest } from "./thread.ts";

/** The options that every built-in thread factory takes. */
export interface ThreadFactoryOptions {
  /**
   * Names each thread. `index` counts the pool's threads from 1, and `core` says whether the pool
   * was below its core size. The default name is `<pool name>-thread-<index>`.
   */
  readonly name?: (thread: { readonly index: number; readonly core: boolean }) => string;
  /**
   * The module that each thread starts with, as a URL, a URL string or an absolute path. It must
   * be, or import, `@threadpool/executor/worker`. Only a bundle of JSR's source needs it.
   */
  readonly workerUrl?: string | URL;
  /**
   * Each thread's `process.env`, or `SHARE_ENV`. The default is a copy of this thread's, but on Deno
   * it is the process's own.
   */
  readonly env?: Readonly<Record<string, string | undefined>> | symbol;
  /** Each thread's `process.argv`, from index 2. */
  readonly argv?: readonly string[];
}

/** A factory's options, checked and split by who reads them. */
export interface ThreadSettings {
  readonly name: ThreadFactoryOptions["name"];
  readonly workerUrl: string | undefined;
  /** The task modules that were loading when the factory was made. */
  readonly makers: readonly string[];
  /** What goes to the runtime's `Worker`. */
  readonly workerOptions: object;
}

/**
 * Checks the options given to `owner`, which may include those in `known`, and keeps for the
 * runtime those in `used`.
 */
export function readThreadOptions(
  owner: string,
  options: ThreadFactoryOptions,
  known: readonly string[],
  used: readonly string[] = known,
): ThreadSettings {
  checkOptionNames(options, ["name", "workerUrl", ...new Set(known)], owner);
  const { name, workerUrl, ...rest } = options;
  checkOptional(name, "a thread factory's name", "function");
  const { env, argv } = rest;
  if (env !== undefined && typeof env !== "object" && typeof env !== "symbol") {
    throw wrongType("a thread factory's env", env, "an object, or SHARE_ENV");
  }
  if (argv !== undefined && !Array.isArray(argv)) {
    throw wrongType("a thread factory's argv", argv, "an array of strings");
  }
  return {
    name,
    workerUrl: workerUrl === undefined ? undefined : toModuleUrl(workerUrl, "workerUrl"),
    makers: modulesLoading(),
    workerOptions: Object.fromEntries(Object.entries(rest).filter(([key]) => used.includes(key))),
  };
}

/** Checks the options of a runtime's own factory, and that this is its runtime. */
export function readRuntimeOptions(
  backend: Backend,
  options: ThreadFactoryOptions,
): ThreadSettings {
  const owner = `a ${backend.runtime}ThreadFactory`;
  if (backend.runtime !== RUNTIME) {
    throw new TypeError(
      `Cannot create ${owner}: this program runs on ${RUNTIME}; use ${RUNTIME}ThreadFactory, or Executors.defaultThreadFactory() on any runtime`,
    );
  }
  checkVersion();
  return readThreadOptions(owner, options, backend.optionNames);
}

/** The name that a factory with these options gives to a new thread. */
export function threadName(
  options: Pick<ThreadFactoryOptions, "name">,
  { name, index, core }: ThreadRequest,
): string {
  const chosen: unknown = options.name ? options.name({ index, core }) : name;
  if (typeof chosen === "string") return chosen;
  throw wrongType("a thread's name", chosen, "a string");
}
