import { type MessagePort, parentPort } from "node:worker_threads";
import { systemClock } from "../base/clock.ts";
import { loadBuiltin } from "./load_builtin.ts";
import { writeDirectly } from "./node_output.ts";
import { refuseProcessChanges } from "./refusals.ts";
import { RUNTIME } from "./runtime.ts";
import type { Controls } from "./thread_start.ts";

/** A timer this short may be a write's next try: pino waits 100 ms when a pipe is full. */
const RETRY_MS = 100;

/** Takes control of a Node or Bun thread, through its `process`. Only `lifeline` keeps it alive. */
export function processControls(lifeline: MessagePort): Controls {
  const process = loadBuiltin("node:process");
  const exit = process.exit.bind(process);
  if (RUNTIME === "Node") writeDirectly();
  else refuseProcessChanges(process);
  unrefLongTimers();
  return {
    exit: () => exit(0),
    exitWhenQuiet(ms) {
      // With these gone, the runtime ends the thread as soon as nothing else is pending.
      lifeline.unref();
      parentPort?.unref();
      systemClock.setTimer(() => exit(0), ms, false);
    },
    onUncaught(listener) {
      // Bun shows here only the errors that end the thread.
      if (RUNTIME === "Bun") {
        return (globalThis as unknown as EventTarget)
          .addEventListener("error", (event) => listener(Reflect.get(event, "error")));
      }
      onUnhandled(process, listener);
    },
  };
}

/** Calls `listener` for an uncaught error that no other listener takes. */
export function onUnhandled(process: NodeJS.Process, listener: (error: unknown) => void): void {
  // A rejection comes here too, unless a listener or --unhandled-rejections has dealt with it.
  process.on("uncaughtExceptionMonitor", (error) => {
    const isHandled = process.listenerCount("uncaughtException") > 0 ||
      process.hasUncaughtExceptionCaptureCallback();
    if (!isHandled) listener(error);
  });
}

/**
 * No runtime can list a thread's timers, so those that must not delay its end are unref'd as they are
 * made. They still fire, since the pool's port or pipe keeps the event loop going.
 */
export function unrefLongTimers(): void {
  unrefTimers("setInterval", () => true);
  unrefTimers("setTimeout", (ms) => ms > RETRY_MS);
}

function unrefTimers(name: "setInterval" | "setTimeout", test: (ms: number) => boolean): void {
  const make = new Proxy(globalThis[name], {
    apply(original, self, args) {
      const timer = Reflect.apply(original, self, args);
      if (test(args[1])) timer.unref?.();
      return timer;
    },
  });
  Reflect.set(globalThis, name, make);
}
