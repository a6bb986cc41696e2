import { AsyncResource } from "node:async_hooks";
import type { SubmitOptions } from "./submit_options.ts";

/** The reading end of a streaming job. */
export interface StreamReader {
  /** The total weight of values that the task may have sent before it must wait. It wraps. */
  readonly credit: number;
  /** Whether the task has used up its credit. */
  readonly isPaused: boolean;
  /** How many values have been read. */
  readonly reads: number;
  push(value: unknown, weight: number): void;
  /** Names who hears that `credit` has grown: whoever runs the job. */
  onCredit(listener: () => void): void;
}

/** What makes a job periodic. */
export interface Series {
  /** Whether a failure, or a `timeout`, ends only the run. */
  readonly continuesOnError: boolean;
  /** False once a shutdown has ended it. */
  goesOn(): boolean;
  /** When the run is due that follows the one that was at `dueAt`. */
  nextDue(dueAt: number, now: number): number;
}

/** A job's settings. Plain jobs share the defaults, so that they stay small. */
export interface JobOptions {
  readonly priority: number;
  readonly signal: AbortSignal | undefined;
  readonly timeout: number;
  readonly queueTimeout: number;
  readonly transfer: readonly object[] | undefined;
  readonly onProgress: ((value: unknown) => void) | undefined;
  readonly reader: StreamReader | undefined;
  readonly series: Series | undefined;
}

export const DEFAULT_OPTIONS: JobOptions = {
  priority: 0,
  signal: undefined,
  timeout: Infinity,
  queueTimeout: Infinity,
  transfer: undefined,
  onProgress: undefined,
  reader: undefined,
  series: undefined,
};

/** Lays a user's checked options, and the library's own, over `earlier` ones. */
export function mergeOptions(
  earlier: JobOptions,
  options: SubmitOptions,
  reader: StreamReader | undefined = earlier.reader,
  series: Series | undefined = earlier.series,
): JobOptions {
  const { onProgress } = options;
  return {
    priority: options.priority ?? earlier.priority,
    signal: options.signal ?? earlier.signal,
    timeout: options.timeout ?? earlier.timeout,
    queueTimeout: options.queueTimeout ?? earlier.queueTimeout,
    transfer: options.transfer ?? earlier.transfer,
    onProgress: onProgress === undefined ? earlier.onProgress : AsyncResource.bind(onProgress),
    reader,
    series,
  };
}
