import { loadBuiltin } from "./load_builtin.ts";
import { runWithin } from "./run_within.ts";
import { isOlderThan } from "./runtime.ts";
import type { ThreadExit } from "./thread.ts";
import type { Controls } from "./thread_start.ts";

interface WorkerScope {
  readonly Deno: { readonly exitCode: number; exit(code?: number): void };
  addEventListener(type: string, listener: (event: ScopeEvent) => void): void;
}

interface ScopeEvent extends Event {
  readonly error: unknown;
  readonly reason: unknown;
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
    const { exit } = process;
    process.exit = (code = process.exitCode) => {
      Deno.exit = () => end(Number(code ?? 0));
      (exit as (code: unknown) => void)(code);
      // The stop lands only at the next loop, and the task must not go on until then.
      for (;;);
    };
  }

  let uncaught = (error: unknown): void => end(1, error);
  scope.addEventListener("error", (event) => {
    event.preventDefault();
    uncaught(event.error);
  });
  scope.addEventListener("unhandledrejection", (event) => {
    event.preventDefault();
    uncaught(event.reason);
  });

  return {
    exit: () => end(0),
    onUncaught: (listener) => void (uncaught = listener),
    runWithin,
  };
}
