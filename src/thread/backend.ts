// The public declarations import this file, so it names no type of a runtime's.

import type { Runtime } from "./runtime.ts";

/** One worker to start, and where to report what becomes of it. */
export interface Launch {
  /** The module to start with. Without one, the thread runs the `script` of its start data. */
  readonly url: string | undefined;
  readonly name: string;
  readonly options: object;
  readonly startData: object;
  /** The ports in `startData`. */
  readonly transferList: object[];
  /** Closes when the thread has ended, for a runtime whose workers have no event for that. */
  readonly lifeline: { addEventListener(type: "close", listener: () => void): void };
  /** Takes the error that is ending the thread. */
  onError(cause: unknown): void;
  /** Says that the thread has ended. */
  onEnd(exitCode?: number): void;
}

/** All that differs between runtimes on the pool's side. */
export interface Backend {
  readonly runtime: Runtime;
  /** The runtime's own worker options that a user may set. */
  readonly optionNames: readonly string[];
  /** The `stopTime` of its threads. */
  readonly stopTime: number;
  /** What the thread must be told of the user's options, where the worker does not take them. */
  startOptions?(options: object): object;
  /** Starts a worker that does not hold the process. */
  start(launch: Launch): { terminate(): unknown };
}

/** The `stopTime` where `terminate` stops any JavaScript, and only a native call can outlast it. */
export const NATIVE_CALL_STOP_TIME = 10_000;

/** The URL of a module whose text is `source`. */
export function sourceUrl(source: string): string {
  return `data:text/javascript,${encodeURIComponent(source)}`;
}
