import { failProcess } from "../thread/exit_code.ts";

/** The error of each task that is reported because it failed and nobody read its Future. */
export const unreadErrors: WeakMap<object, unknown> = new WeakMap();

/**
 * The default `uncaughtExceptionHandler`. It prints a failure, and one that is a task's unread
 * outcome also fails the process, so that a broken script does not pass.
 */
export function logFailure(
  error: unknown,
  { threadName, task }: { threadName?: string; task?: { name: string } },
): void {
  const what = task === undefined ? "Uncaught error" : `Uncaught error of task "${task.name}"`;
  // A name may hold a percent sign, so it must not be the format.
  console.error(
    "%s",
    threadName === undefined ? `${what}:` : `${what} in thread "${threadName}":`,
    error,
  );
  if (task && unreadErrors.has(task) && Object.is(unreadErrors.get(task), error)) failProcess();
}

/** How to report each failure that nobody has read yet. */
const unread = new Map<object, () => void>();
const collected = new FinalizationRegistry<object>((key) => unread.get(key)?.());
let listensForExit = false;

/** Calls `report` when `holder` is collected or the process exits, unless `key` is forgotten first. */
export function watchUnreadFailure(key: object, holder: object, report: () => void): void {
  unread.set(key, report);
  collected.register(holder, key, key);
  if (listensForExit) return;
  listensForExit = true;
  // Importing node:process would add 3 ms to the start on Node, and 12 ms on Deno.
  // deno-lint-ignore no-process-global
  process.on("exit", reportUnreadFailures);
}

/** The failure has been read, or reported. */
export function forgetFailure(key: object): void {
  if (unread.delete(key)) collected.unregister(key);
}

function reportUnreadFailures(): void {
  for (const report of unread.values()) report();
}
