import { logFailure } from "../task/failure_reports.ts";
import type { FutureTask } from "../task/future_task.ts";
import type { UncaughtExceptionHandler } from "./pool_options.ts";

/**
 * Calls user code whose failure must not disturb the pool. `onEnd` follows it: at once, or when its
 * promise has settled.
 */
export function callHook(
  hook: () => unknown,
  onError: (error: unknown) => void,
  onEnd?: () => void,
): void {
  try {
    const returned = hook() as PromiseLike<unknown> | undefined;
    if (typeof returned?.then === "function") {
      return void Promise.resolve(returned).catch(onError).then(onEnd);
    }
  } catch (error) {
    onError(error);
  }
  onEnd?.();
}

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
