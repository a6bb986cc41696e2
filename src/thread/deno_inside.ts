import { runWithin } from "./run_within.ts";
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
