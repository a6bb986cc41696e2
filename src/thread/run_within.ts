import type { Script } from "node:vm";
import { systemClock } from "../base/clock.ts";
import { loadBuiltin } from "./load_builtin.ts";

// A script can reach a function only through a global.
const BODY_KEY = "@threadpool/executor/body";
const BODY = Symbol.for(BODY_KEY);
const MAX_VM_TIMEOUT = 2 ** 32 - 1;

// In Deno 2.9, a stop that is ordered just as the script returns lands on the script's caller
// instead. So the stop comes this much late, and a body that returns in the gap waits for it.
const GAP_MS = 10;

let callBody: Script | undefined;

/** The `runWithin` of a Deno thread, built on the time limit of `node:vm`. */
export function runWithin(body: () => void, ms: number): boolean {
  const timeout = Math.ceil(Math.max(ms, 0)) + GAP_MS;
  if (timeout > MAX_VM_TIMEOUT) {
    body();
    return true;
  }
  callBody ??= new (loadBuiltin("node:vm").Script)(`globalThis[Symbol.for("${BODY_KEY}")]()`);
  const deadline = systemClock.now() + ms;
  let returned = false;
  let failure: { error: unknown } | undefined;
  Reflect.set(globalThis, BODY, () => {
    try {
      body();
      returned = true;
    } catch (error) {
      failure = { error };
    }
    while (systemClock.now() > deadline);
  });
  try {
    callBody.runInThisContext({ timeout });
  } catch (error) {
    if ((error as { code?: string }).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
  } finally {
    Reflect.set(globalThis, BODY, undefined);
  }
  if (failure) throw failure.error;
  return returned;
}
