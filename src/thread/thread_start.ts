import type { MessagePort } from "node:worker_threads";
import type { Ancestry } from "./nesting.ts";
import type { ThreadExit, ThreadInside } from "./thread.ts";

/**
 * The key of the {@linkcode ThreadStart} in a thread's `workerData`, or on its global object in
 * Deno's `Worker`, which has none. Whoever enters the thread deletes it.
 */
export const START_KEY = "@threadpool/executor/start";

/** What a pool hands to a new thread. */
export interface ThreadStart {
  readonly name: string;
  readonly data: unknown;
  readonly ancestry: Ancestry;
  /** The thread's entry, where that is not a module. See entry_script.ts. */
  readonly script: string | undefined;
  /** Only on Deno, whose `Worker` does not take these. */
  readonly process?: ProcessOptions;
  /** Carries the `Channel`. Neither side listens to it, as a listener would take its messages. */
  readonly port: MessagePort;
  /** Carries each embedded module to the thread, which reads it only when it needs one. */
  readonly modules: MessagePort;
  /** Carries each {@linkcode Signal} to the pool, and closes when the thread has ended. */
  readonly lifeline: MessagePort;
}

/** The options that a thread applies to its own `process`. */
export interface ProcessOptions {
  readonly env: Readonly<Record<string, string>> | undefined;
  readonly argv: readonly string[] | undefined;
}

/**
 * A wake-up, word that the library has taken the thread over, or how the thread is about to end. Only
 * Deno needs the last: it gives no exit code, and its error event may come after the lifeline closes.
 */
export type Signal = typeof WAKE_POOL | typeof CONNECTED | ThreadExit;

export const WAKE_POOL = null;
export const CONNECTED = true;

/** The start data of a thread. */
export interface StartData {
  [START_KEY]?: ThreadStart;
}

/** The members of {@linkcode ThreadInside} that differ between runtimes. */
export type Controls = Pick<ThreadInside, "onUncaught" | "exit" | "exitWhenQuiet" | "runWithin">;
