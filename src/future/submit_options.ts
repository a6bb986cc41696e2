import { SUBMIT_OPTIONS } from "../base/option_names.ts";
import {
  checkDuration,
  checkNumber,
  checkOptional,
  checkOptionNames,
  wrongType,
} from "../base/validate.ts";

/** Settings for one task. */
export interface SubmitOptions {
  /** Higher runs first, on a queue that orders by it. The default is 0. */
  priority?: number;
  /** Cancels the task when it aborts, with an interrupt if the task is running. */
  signal?: AbortSignal;
  /** Milliseconds that the task may run. It is then interrupted, and fails with `TimeoutError`. */
  timeout?: number;
  /** Milliseconds that the task may wait for a thread. It then fails with `TimeoutError`. */
  queueTimeout?: number;
  /** Objects among the arguments to move to the thread, and not copy. */
  transfer?: readonly object[];
  /** Receives each value that the task passes to `progress`, in order, before the Future settles. */
  onProgress?(value: unknown): void;
}

/** Throws unless `options` is valid. `known` adds the keys of a method that takes more. */
export function checkSubmitOptions(
  options: SubmitOptions,
  of: string,
  known = SUBMIT_OPTIONS,
): void {
  checkOptionNames(options, known, of);
  const { priority, signal, timeout, queueTimeout, transfer, onProgress } = options;
  if (priority !== undefined) checkNumber(priority, "priority", "a number", isNotNaN);
  if (signal !== undefined && typeof signal?.aborted !== "boolean") {
    throw wrongType("signal", signal, "an AbortSignal");
  }
  if (timeout !== undefined) checkDuration(timeout, "timeout");
  if (queueTimeout !== undefined) checkDuration(queueTimeout, "queueTimeout");
  if (transfer !== undefined && !Array.isArray(transfer)) {
    throw wrongType("transfer", transfer, "an array of the objects to move");
  }
  checkOptional(onProgress, "onProgress", "function");
}

function isNotNaN(value: number): boolean {
  return !Number.isNaN(value);
}
