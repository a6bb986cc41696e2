import { workerData } from "node:worker_threads";
import { denoControls, receiveDenoStart } from "./deno_inside.ts";
import { portChannel } from "./port_channel.ts";
import { processControls } from "./process_inside.ts";
import { RUNTIME } from "./runtime.ts";
import type { ThreadInside } from "./thread.ts";
import { RING, THREAD_MARK, type ThreadStart } from "./thread_start.ts";

// A task may load a second copy of the library, which must leave the thread to the first.
const ENTERED = Symbol.for(`${THREAD_MARK}/entered`);

/**
 * Calls `run` if this is a pool's thread that no copy of the library has entered yet. Anywhere
 * else it does nothing.
 */
export function enterThread(run: (inside: ThreadInside) => void): void {
  function enter(start: ThreadStart): void {
    if (ENTERED in globalThis) return;
    Object.defineProperty(globalThis, ENTERED, { value: true });
    run(connect(start));
  }

  if (workerData?.[THREAD_MARK]) enter(workerData[THREAD_MARK]);
  else if (RUNTIME === "Deno" && !(ENTERED in globalThis)) receiveDenoStart(enter);
}

function connect({ name, data, port, lifeline }: ThreadStart): ThreadInside {
  // A pending Atomics.waitAsync keeps no thread alive, but a listener does.
  lifeline.addEventListener("message", () => {});
  lifeline.start();
  return {
    ...portChannel(port),
    ...RUNTIME === "Deno" ? denoControls((code) => lifeline.postMessage(code)) : processControls(),
    name,
    data,
    ring: () => lifeline.postMessage(RING),
  };
}
