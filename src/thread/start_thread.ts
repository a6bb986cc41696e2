import { MessageChannel, receiveMessageOnPort } from "node:worker_threads";
import type { Backend } from "./backend.ts";
import { portChannel } from "./port_channel.ts";
import type { Thread, ThreadRequest } from "./thread.ts";
import type { ThreadSettings } from "./thread_options.ts";
import { RING, type Signal, THREAD_MARK } from "./thread_start.ts";

/** Starts a thread on `backend`, and connects it to the pool that sent `request`. */
export function startThread(
  backend: Backend,
  settings: ThreadSettings,
  request: ThreadRequest,
): Thread {
  const url = settings.workerUrl ?? unbundled(request.entry);
  const name = threadName(settings, request);
  const { port1: port, port2: innerPort } = new MessageChannel();
  const { port1: lifeline, port2: innerLifeline } = new MessageChannel();
  const exit: { exitCode?: number; cause?: unknown } = {};
  let ended = false;

  function onSignal(signal: Signal): void {
    if (signal === RING) request.onRing();
    else exit.exitCode = signal;
  }

  function closePorts(): void {
    ended = true;
    port.close();
    lifeline.close();
  }

  function onEnd(exitCode?: number): void {
    if (ended) return;
    ended = true;
    if (exitCode !== undefined) exit.exitCode = exitCode;
    try {
      for (let left; (left = receiveMessageOnPort(lifeline));) onSignal(left.message);
      request.onExit(exit);
    } finally {
      closePorts();
    }
  }

  lifeline.addEventListener("message", (event) => onSignal((event as MessageEvent).data));
  try {
    const worker = backend.start({
      url,
      name,
      options: settings.workerOptions,
      startData: {
        [THREAD_MARK]: { name, data: request.data, port: innerPort, lifeline: innerLifeline },
      },
      transferList: [innerPort, innerLifeline],
      lifeline,
      onError: (cause) => exit.cause ??= cause,
      onEnd,
    });
    lifeline.start();
    lifeline.unref();
    return {
      ...portChannel(port),
      name,
      stopTime: backend.stopTime,
      terminate: () => void worker.terminate(),
    };
  } catch (error) {
    closePorts();
    throw error;
  }
}

function threadName(settings: ThreadSettings, { name, index, core }: ThreadRequest): string {
  const chosen: unknown = settings.name ? settings.name({ index, core }) : name;
  if (typeof chosen === "string") return chosen;
  throw new TypeError(
    `Cannot start a thread: the factory's name function gave ${String(chosen)}; return a string`,
  );
}

// A bundler gives the entry the URL of a file that holds other code too, or no URL at all.
// Starting that file would run the application again in each thread.
function unbundled(entry: string): string {
  if (entry !== import.meta.url && /\/worker\/entry\.[jt]s(\?|$)/.test(entry)) return entry;
  throw new Error(
    `Cannot start a thread: the library is bundled into ${entry ?? "the application"}; ` +
      `bundle "@threadpool/executor/worker" as a file of its own and pass it as workerUrl, ` +
      `as in threadFactory: Executors.defaultThreadFactory({ workerUrl })`,
  );
}
