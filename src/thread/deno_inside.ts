import type { Script } from "node:vm";
import { loadBuiltin } from "./runtime.ts";
import { type Controls, THREAD_MARK, type ThreadStart } from "./thread_start.ts";

interface WorkerScope {
  readonly name?: unknown;
  readonly Deno: { exit(code?: number): void };
  close(): void;
  addEventListener(type: string, listener: (event: ScopeEvent) => void, options?: object): void;
}

interface ScopeEvent extends Event {
  readonly data: { [THREAD_MARK]: ThreadStart };
  readonly error: unknown;
  readonly reason: unknown;
}

const scope = globalThis as unknown as WorkerScope;
const BODY_KEY = `${THREAD_MARK}/body`;
const MAX_VM_TIMEOUT = 2 ** 32 - 1;

/** Calls `enter` with the first message, if this is a Deno `Worker` that a pool started. */
export function receiveDenoStart(enter: (start: ThreadStart) => void): void {
  if (typeof scope.name !== "string" || !scope.name.startsWith(THREAD_MARK)) return;
  scope.addEventListener("message", (event) => {
    event.stopImmediatePropagation();
    enter(event.data[THREAD_MARK]);
  }, { once: true });
}

/** Takes control of a Deno thread. Deno tells the pool no exit code, so `reportExitCode` must. */
export function denoControls(reportExitCode: (code: number) => void): Controls {
  const { close, Deno } = scope;
  const { exit } = Deno;
  Deno.exit = (code = 0) => {
    reportExitCode(code);
    exit(code);
  };
  let callBody: Script | undefined;

  return {
    exit() {
      reportExitCode(0);
      close();
    },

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

    runWithin(body, ms) {
      if (ms > MAX_VM_TIMEOUT) {
        body();
        return true;
      }
      callBody ??= new (loadBuiltin("node:vm").Script)(`globalThis[Symbol.for("${BODY_KEY}")]()`);
      let finish: (() => boolean) | undefined;
      Reflect.set(globalThis, Symbol.for(BODY_KEY), () => {
        try {
          body();
          finish = () => true;
        } catch (error) {
          finish = () => {
            throw error;
          };
        }
      });
      try {
        callBody.runInThisContext({ timeout: Math.max(1, Math.ceil(ms)) });
      } catch (error) {
        if ((error as { code?: string }).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
      } finally {
        Reflect.set(globalThis, Symbol.for(BODY_KEY), undefined);
      }
      return finish?.() ?? false;
    },
  };
}
