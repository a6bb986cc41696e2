import { runWithin } from "./run_within.ts";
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

/** Takes control of a Deno thread, calling `beforeExit` with the code that it exits with. */
export function denoControls(beforeExit: (code: number) => void): Controls {
  const { Deno } = scope;
  const denoExit = Deno.exit;
  function exit(code = Deno.exitCode): void {
    beforeExit(code);
    denoExit(code);
  }
  // Deno has no hook that sees a thread's exit code. `process.exit` ends up here too.
  Deno.exit = exit;

  return {
    exit: () => exit(0),

    onUncaught(listener) {
      scope.addEventListener("error", (event) => {
        event.preventDefault();
        listener(event.error);
      });
      scope.addEventListener("unhandledrejection", (event) => {
        event.preventDefault();
        listener(event.reason);
      });
    },

    runWithin,
  };
}
