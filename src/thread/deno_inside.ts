import { systemClock } from "../base/clock.ts";
import { watchOps } from "./deno_ops.ts";
import { loadBuiltin } from "./load_builtin.ts";
import { runWithin } from "./run_within.ts";
import { isOlderThan } from "./runtime.ts";
import type { ThreadExit } from "./thread.ts";
import type { Controls } from "./thread_start.ts";

interface WorkerScope {
  addEventListener(type: string, listener: (event: Event) => void): void;
  dispatchEvent(event: Event): boolean;
  readonly Deno: { readonly exitCode: number; exit(code?: number): void };
}

const scope = globalThis as unknown as WorkerScope;

/** Takes control of a Deno thread, telling `beforeExit` how it is about to end. */
export function denoControls(beforeExit: (exit: ThreadExit) => void): Controls {
  const { Deno } = scope;
  const denoExit = Deno.exit;
  function end(exitCode: number, cause?: unknown): void {
    beforeExit({ exitCode, cause });
    denoExit(exitCode);
  }
  // Deno has no hook that sees a thread's exit code. `process.exit` ends up here too.
  Deno.exit = (code = Deno.exitCode) => end(code);
  if (isOlderThan(2, 7)) {
    // There a thread's `Deno.exitCode` stays 0, and `process.exit` passes that on.
    const process = loadBuiltin("node:process");
    const exit: (code: typeof process.exitCode) => void = process.exit;
    process.exit = (code = process.exitCode) => {
      Deno.exit = () => end(Number(code ?? 0));
      exit(code);
      // The stop lands only at the next loop, and the task must not go on until then.
      for (;;);
    };
  }

  let uncaught = (error: unknown): void => end(1, error);
  function die(event: Event, field: string): void {
    event.preventDefault();
    uncaught(Reflect.get(event, field));
  }
  listenLast("error", (event) => die(event, "error"));
  listenLast("unhandledrejection", (event) => {
    // Deno calls these listeners after the event.
    const process = loadBuiltin("node:process");
    const isHeard = process.listenerCount("unhandledRejection") > 0 ||
      process.listenerCount("uncaughtException") > 0;
    if (!isHeard) die(event, "reason");
  });

  const countIfQuiet = watchOps();
  return {
    exit: () => end(0),
    async exitWhenQuiet(ms) {
      const deadline = systemClock.now() + ms;
      // A chain of writes has none pending between two of them, so the quiet must last for a turn.
      while (systemClock.now() < deadline) {
        const before = countIfQuiet();
        await new Promise<void>((resolve) => systemClock.defer(resolve));
        if (before !== undefined && before === countIfQuiet()) break;
        await new Promise<void>((resolve) => systemClock.setTimer(resolve, 1, true));
      }
      // On Deno 2.7.5 to 2.7.7, a thread that exits from a timer's own callback never ends.
      end(0);
    },
    onUncaught: (listener) => void (uncaught = listener),
    runWithin,
  };
}

/** Calls `listener` for an event that no other prevents, however late that one was added. */
function listenLast(type: string, listener: (event: Event) => void): void {
  let copy: Event | undefined;
  scope.addEventListener(type, (event) => {
    if (event === copy || event.defaultPrevented) return;
    event.stopImmediatePropagation();
    copy = new (event.constructor as typeof Event)(type, event);
    if (scope.dispatchEvent(copy)) listener(event);
    else event.preventDefault();
  });
}
