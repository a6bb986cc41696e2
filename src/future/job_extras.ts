import type { Attachments } from "../codec/encode.ts";
import type { Call } from "../call/callable.ts";
import type { Timer } from "../base/clock.ts";
import type { FutureTask } from "./future_task.ts";

/** The reading end of a streaming job. */
export interface StreamReader {
  /** The total weight of values that the task may have sent before it must wait. It wraps. */
  readonly credit: number;
  push(value: unknown, weight: number): void;
  /** Set by whoever runs the job, to hear that `credit` has grown. */
  onCredit: (() => void) | undefined;
}

/** What only some jobs need. It is apart so that a plain waiting job stays small. */
export class Extras {
  /** The call that a FutureTask was made from by hand. */
  call: Call | undefined;
  priority = 0;

  signal: AbortSignal | undefined;
  timeout = Infinity;
  queueTimeout = Infinity;
  transfer: readonly object[] | undefined;
  onProgress: ((value: unknown) => void) | undefined;
  reader: StreamReader | undefined;
  attachments: Attachments | undefined;
  /** The timer of `queueTimeout`, and then that of `timeout`. */
  limit: Timer | undefined;
  /** The Future of a job whose failure nobody has read. */
  weakFuture: WeakRef<FutureTask> | undefined;
  /** Called when a job that waited for room is let in. */
  onAdmitted: (() => void) | undefined;
  /** Called when the run of a job that had already settled ends. */
  onRunEnded: (() => void) | undefined;
  /** How many times a pool has refused the job. */
  refusals = 0;
  /** Interrupts the job while it runs on the caller's thread. */
  interruptOnCaller: (() => void) | undefined;
  /** Decides what follows a run of a periodic job. True if there is another. */
  repeat: ((succeeded: boolean, value: unknown) => boolean) | undefined;
  /** Whether a `timeout` ends only the run of a periodic job, and not the series. */
  survivesTimeout = false;
  /** Whether the present run has been ended in that way. */
  overran = false;
  /** Times on the owner's clock. `dueAt` is when the job began to wait for a thread, or will. */
  dueAt: number | undefined;
  startedAt: number | undefined;
  endedAt: number | undefined;
}
