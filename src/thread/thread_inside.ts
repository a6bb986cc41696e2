import { workerData } from "node:worker_threads";
import { type EmbeddedModule, receiveEmbeddedFrom } from "../base/embedded_modules.ts";
import { denoControls } from "./deno_inside.ts";
import { setUpProcess } from "./deno_process.ts";
import { onWake } from "./deno_wake.ts";
import { inherit } from "./nesting.ts";
import { closeChannel, portChannel } from "./port_channel.ts";
import { processControls } from "./process_inside.ts";
import { refuseMessages } from "./refusals.ts";
import { RUNTIME } from "./runtime.ts";
import type { ThreadExit, ThreadInside } from "./thread.ts";
import {
  CONNECTED,
  START_KEY,
  type StartData,
  type ThreadStart,
  WAKE_POOL,
} from "./thread_start.ts";
import { tuneToRuntime } from "./tune.ts";

tuneToRuntime();

/**
 * Calls `run` if this is a pool's thread that no copy of the library has entered yet. Anywhere
 * else it does nothing.
 */
export function enterThread(run: (inside: ThreadInside) => void): void {
  const holder: StartData = workerData ?? globalThis;
  const start = holder[START_KEY];
  if (!start) return;
  delete holder[START_KEY];
  run(connect(start));
}

function connect(start: ThreadStart): ThreadInside {
  const { name, data, ancestry, process, port, modules, lifeline } = start;
  // A pending Atomics.waitAsync keeps no thread alive, but a listener does.
  lifeline.addEventListener("message", onWake);
  lifeline.start();
  lifeline.postMessage(CONNECTED);
  inherit(ancestry);
  receiveEmbeddedFrom(portChannel(modules).receive as () => EmbeddedModule | undefined);
  if (process !== undefined) setUpProcess(process);
  // Deno's `node:worker_threads`, which alone gives a thread `workerData`, posts its output itself.
  if (RUNTIME !== "Deno" || !workerData) refuseMessages();

  function beforeExit(exit: ThreadExit): void {
    closeChannel(port);
    closeChannel(modules);
    lifeline.postMessage(exit);
  }

  return {
    ...portChannel(port),
    ...RUNTIME === "Deno" ? denoControls(beforeExit) : processControls(lifeline),
    name,
    data,
    wakePool: () => lifeline.postMessage(WAKE_POOL),
  };
}
