// What Node and Bun give a worker through its `process`, and Deno's `Worker` does not.

import { loadBuiltin } from "./load_builtin.ts";
import { refuseChdir, refuseProcessChanges } from "./refusals.ts";
import { isOlderThan } from "./runtime.ts";
import type { ProcessOptions } from "./thread_start.ts";

/** Gives this Deno thread its own `env` and `argv`, and keeps it from changing the process. */
export function setUpProcess({ env, argv }: ProcessOptions): void {
  const Deno = Reflect.get(globalThis, "Deno");
  Deno.chdir = refuseChdir;
  // Later versions refuse `process.chdir` themselves, and take 10 ms to load `process`.
  if (isOlderThan(2, 9)) refuseProcessChanges(loadBuiltin("node:process"));
  if (argv !== undefined) loadBuiltin("node:process").argv.splice(2, Infinity, ...argv);
  // Without an `env`, or with `SHARE_ENV`, the thread shares the process's.
  if (env === undefined) return;
  // `process.env` is a view of `Deno.env`.
  const own = new Map(Object.entries(env));
  Object.assign(Deno.env, {
    get: (name: string) => own.get(name),
    has: (name: string) => own.has(name),
    set: (name: string, value: string) => void own.set(name, value),
    delete: (name: string) => void own.delete(name),
    toObject: () => Object.fromEntries(own),
  });
}
