import { MessageChannel, receiveMessageOnPort } from "node:worker_threads";
import { watchEmbedded } from "../base/embedded_modules.ts";
import type { Backend } from "./backend.ts";
import { NEEDS_WAKING, wakeOnNotify } from "./deno_wake.ts";
import { isScript, SCRIPT_NAME } from "./entry_script.ts";
import { descend } from "./nesting.ts";
import { closeChannel, portChannel } from "./port_channel.ts";
import type { Thread, ThreadRequest } from "./thread.ts";
import { threadName, type ThreadSettings } from "./thread_options.ts";
import { CONNECTED, type Signal, START_KEY, type StartData, WAKE_POOL } from "./thread_start.ts";
import { tuneToRuntime } from "./tune.ts";

tuneToRuntime();

/** Starts a thread on `backend`, and connects it to the pool that sent `request`. */
export function startThread(
  backend: Backend,
  settings: ThreadSettings,
  request: ThreadRequest,
): Thread {
  const url = settings.workerUrl ??
    (isScript(request.entry) ? undefined : unbundled(request.entry));
  const ancestry = descend(settings.makers);
  const name = threadName(settings, request);
  // The listeners outlive the start, and must not keep the shared buffers in its data alive.
  const { onWake, onExit } = request;
  const { port1: port, port2: innerPort } = new MessageChannel();
  const { port1: lifeline, port2: innerLifeline } = new MessageChannel();
  const { port1: modules, port2: innerModules } = new MessageChannel();
  const stopSending = watchEmbedded((module) => modules.postMessage(module));
  const exit: { exitCode?: number; cause?: unknown } = {};
  let connected = false;
  let terminated = false;
  let ended = false;

  function onSignal(signal: Signal): void {
    if (signal === WAKE_POOL) onWake();
    else if (signal === CONNECTED) connected = true;
    else Object.assign(exit, signal);
  }

  function closePorts(): void {
    ended = true;
    closeChannel(port);
    lifeline.close();
    stopSending();
    modules.close();
  }

  function onEnd(exitCode?: number): void {
    if (ended) return;
    ended = true;
    try {
      // A worker's exit event may overtake its last signals. The closing of the lifeline, which has
      // no code, cannot, and Deno 2.8 to 2.9.5 throw if a closed port is read.
      if (exitCode !== undefined) {
        exit.exitCode = exitCode;
        for (let left; (left = receiveMessageOnPort(lifeline));) onSignal(left.message);
      }
      if (!connected && !terminated) exit.cause ??= notAnEntry(url ?? SCRIPT_NAME);
      onExit(exit);
    } finally {
      closePorts();
    }
  }

  // For `addEventListener`, Node would spend 25 ms loading the module that has its MessageEvent.
  lifeline.on("message", onSignal);
  try {
    const worker = backend.start({
      url,
      name,
      options: settings.workerOptions,
      startData: {
        [START_KEY]: {
          ...backend.startOptions?.(settings.workerOptions),
          name,
          data: request.data,
          ancestry,
          script: url === undefined ? request.entry : undefined,
          port: innerPort,
          modules: innerModules,
          lifeline: innerLifeline,
        },
      } satisfies StartData,
      transferList: [innerPort, innerModules, innerLifeline],
      lifeline,
      onError: (cause) => exit.cause ??= cause,
      onEnd,
    });
    lifeline.start();
    lifeline.unref();
    if (NEEDS_WAKING) wakeOnNotify(lifeline);
    return {
      ...portChannel(port),
      name,
      stopTime: backend.stopTime,
      terminate() {
        terminated = true;
        worker.terminate();
      },
    };
  } catch (error) {
    closePorts();
    throw error;
  }
}

// A bundler gives the source's entry the URL of a file that holds other code too, or no URL at all.
// Starting that file would run the application again in each thread.
function unbundled(entry: string): string {
  if (entry !== import.meta.url && /\/worker\/entry\.[jt]s(\?|$)/.test(entry)) return entry;
  throw new Error(
    `Cannot start a thread: the library is bundled into ${entry ?? "the application"}; ` +
      `use the npm package, or bundle "@threadpool/executor/worker" as a file of its own and ` +
      `pass it as workerUrl, as in threadFactory: Executors.defaultThreadFactory({ workerUrl })`,
  );
}

function notAnEntry(url: string): Error {
  return new Error(
    `Cannot start a thread: ${url} ended without loading the pool's worker; ` +
      `give workerUrl a module that imports "@threadpool/executor/worker"`,
  );
}
