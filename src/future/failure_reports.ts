import { callHook } from "../base/call_hook.ts";
import { failProcess } from "../thread/exit_code.ts";

/** What a handler is told besides the error. */
export interface FailureDetails<Task> {
  readonly threadName: string | undefined;
  readonly task: Task | undefined;
}

/** Prints a failure. It is the default `uncaughtExceptionHandler`. */
export function logFailure(
  error: unknown,
  { threadName, task }: Partial<FailureDetails<{ name: string }>>,
): void {
  const what = task === undefined ? "Uncaught error" : `Uncaught error of task "${task.name}"`;
  // A name may hold a percent sign, so it must not be the format.
  console.error(
    "%s",
    threadName === undefined ? `${what}:` : `${what} in thread "${threadName}":`,
    error,
  );
}

/**
 * Passes a failure to an `uncaughtExceptionHandler`. If that fails too, both errors are printed. Under
 * the default handler, a task's unread outcome fails the process, so that a broken script does not pass.
 */
export function reportTo<Task extends { name: string }>(
  handler: (error: unknown, details: FailureDetails<Task>) => unknown,
  error: unknown,
  details: FailureDetails<Task>,
  isUnread = false,
): void {
  callHook(() => handler(error, details), (failure) => {
    logFailure(error, details);
    logFailure(failure, {});
  });
  if (isUnread && handler === logFailure) failProcess();
}

/** The reports that are due when a Future is collected, or else when the process exits. */
const unread = new Set<() => unknown>();
const collected = new FinalizationRegistry<() => unknown>(makeReport);
let listensForExit = false;

/** Calls `report` once: when `future` is collected, or the process exits. */
export function watchUnreadFailure(future: object, report: () => unknown): void {
  unread.add(report);
  collected.register(future, report);
  if (listensForExit) return;
  listensForExit = true;
  // Importing node:process would add 3 ms to the start on Node, and 12 ms on Deno.
  // deno-lint-ignore no-process-global
  process.on("exit", () => unread.forEach(makeReport));
}

function makeReport(report: () => unknown): void {
  if (unread.delete(report)) report();
}
