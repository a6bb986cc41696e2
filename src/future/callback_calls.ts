// Runs the callbacks that jobs call, and knows which calls are still open.

import { AsyncLocalStorage } from "node:async_hooks";
import { encode, encodeThrown, type Packet } from "../codec/encode.ts";
import { CALLED } from "../codec/foreign.ts";
import type { Job } from "./job.ts";

/** One call of a callback. */
export interface CallbackCall {
  /** The job that waits for it, until it has been answered. */
  job: Job | undefined;
}

interface Calls {
  readonly open: Set<CallbackCall>;
  answered: number;
}

const callsByJob = new WeakMap<Job, Calls>();
/** Made for the first call, so that other programs pay nothing for it. */
let storage: AsyncLocalStorage<CallbackCall> | undefined;

/** The call that the running code is part of. */
export function currentCall(): CallbackCall | undefined {
  return storage?.getStore();
}

/** The calls that a job has made, unless there are none. */
export function callsOf(job: Job): Readonly<Calls> | undefined {
  return callsByJob.get(job);
}

/**
 * Runs a call as `Asker.callBack` sent it, and passes on its outcome. If `reply` throws, it has
 * changed nothing, and is called again with that error.
 */
export function runCallback(
  job: Job,
  args: unknown[],
  reply: (failed: boolean, outcome: Packet) => void,
): void {
  const callbacks = job.callbacks!;
  const fn = callbacks.at(args.pop() as number)[CALLED];
  const call: CallbackCall = { job };
  if (!callsByJob.has(job)) callsByJob.set(job, { open: new Set(), answered: 0 });
  const calls = callsByJob.get(job)!;
  calls.open.add(call);

  function end(failed: boolean, value: unknown): void {
    call.job = undefined;
    calls.open.delete(call);
    calls.answered++;
    try {
      reply(failed, failed ? encodeThrown(value) : encode(value, "the result", "callback"));
    } catch (refusal) {
      reply(true, encodeThrown(refusal));
    }
  }

  function run(): void {
    let result: unknown;
    try {
      result = fn(...args);
      if (typeof (result as PromiseLike<unknown> | undefined)?.then === "function") {
        Promise.resolve(result).then((value) => end(false, value), (error) => end(true, error));
        return;
      }
    } catch (error) {
      return end(true, error);
    }
    end(false, result);
  }

  callbacks.asSubmitter(() => (storage ??= new AsyncLocalStorage()).run(call, run));
}
