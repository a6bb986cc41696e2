import { callHook } from "../base/call_hook.ts";
import { logFailure } from "../future/failure_reports.ts";
import type { FutureTask } from "../future/future_task.ts";
import type { UncaughtExceptionHandler } from "./pool_options.ts";

/** Passes a failure to an `uncaughtExceptionHandler`. If that fails too, both errors are printed. */
export function reportTo(
  handler: UncaughtExceptionHandler,
  error: unknown,
  threadName: string | undefined,
  task: FutureTask | undefined,
): void {
  const details = { threadName, task };
  callHook(() => handler(error, details), (failure) => {
    logFailure(error, details);
    logFailure(failure, {});
  });
}
