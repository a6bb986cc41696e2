// Before Deno 2.7.6, `Atomics.notify` queues the end of an `Atomics.waitAsync` but does not wake
// the waiter's event loop, so the wait lasts until something else does. A message does. So on those
// versions alone, `Atomics.notify` on a pool's thread is wrapped, and also sends one.
//
// Pool:   notify, set the thread's flag, and post a message unless the flag was set already.
// Thread: get the message, clear the flag, and take one more turn of the event loop.
// A notify that finds the flag set came before the clearing, so that turn ends its wait. The flag
// keeps messages from piling up for a thread that is in a long task.

import type { MessagePort } from "node:worker_threads";
import { systemClock } from "../base/clock.ts";
import { isOlderThan, RUNTIME } from "./runtime.ts";

/** Whether threads need a message to wake from `Atomics.waitAsync`. */
export const NEEDS_WAKING: boolean = RUNTIME === "Deno" && isOlderThan(2, 7, 6);

/** The flag of each live thread, by its lifeline. */
let flags: Map<MessagePort, Int32Array> | undefined;

/** The pool's step: wakes the thread at the other end of `lifeline`, until that closes. */
export function wakeOnNotify(lifeline: MessagePort): void {
  flags ??= wrapNotify();
  flags.set(lifeline, new Int32Array(new SharedArrayBuffer(4)));
  lifeline.addEventListener("close", () => flags!.delete(lifeline));
}

function wrapNotify(): Map<MessagePort, Int32Array> {
  const threads = new Map<MessagePort, Int32Array>();
  Atomics.notify = new Proxy(Atomics.notify, {
    apply(notify, self, args) {
      const woken: number = Reflect.apply(notify, self, args);
      if (woken === 0) return woken;
      for (const [lifeline, flag] of threads) {
        if (Atomics.exchange(flag, 0, 1) === 0) lifeline.postMessage(flag);
      }
      return woken;
    },
  });
  return threads;
}

/** The thread's step, for each message on its lifeline. */
export function onWake(event: Event): void {
  Atomics.store(Reflect.get(event, "data"), 0, 0);
  systemClock.setTimer(() => {}, 0, true);
}
