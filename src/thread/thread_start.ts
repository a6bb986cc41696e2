import type { MessagePort } from "node:worker_threads";
import type { ThreadInside } from "./thread.ts";

/**
 * Tells a pool's thread from any other worker. It is the key of the {@linkcode ThreadStart} in the
 * thread's start data, and on Deno, whose workers have no such data, it begins the worker's name.
 */
export const THREAD_MARK = "@threadpool/executor";

/** What a pool hands to a new thread. */
export interface ThreadStart {
  readonly name: string;
  readonly data: unknown;
  /** Carries the `Channel`. Neither side listens to it, as a listener would take its messages. */
  readonly port: MessagePort;
  /** Carries each {@linkcode Signal} to the pool, and closes when the thread has ended. */
  readonly lifeline: MessagePort;
}

/** A ring, or the code that the thread is about to exit with. */
export type Signal = typeof RING | number;

export const RING = null;

/** The start data of a thread. */
export interface StartData {
  [THREAD_MARK]?: ThreadStart;
}

/** The members of {@linkcode ThreadInside} that differ between runtimes. */
export type Controls = Pick<ThreadInside, "onUncaught" | "exit" | "runWithin">;
