// What a task may not do, because it would be lost or would reach beyond its thread.

import threads from "node:worker_threads";
import { loadBuiltin } from "./load_builtin.ts";
import { RUNTIME } from "./runtime.ts";

/** Makes a message to the thread's parent throw, since the pool would pass it to nobody. */
export function refuseMessages(): void {
  const port = threads.parentPort;
  const post = port?.postMessage.bind(port);
  function refuse(message: unknown): void {
    // Under --watch, Node itself reports each module that the thread loads this way.
    if (Object.keys(Object(message))[0]?.startsWith("watch:")) return post?.(message);
    throw new Error(
      "Cannot use postMessage in a pool's thread: nothing listens to its parentPort; " +
        "return the value, send it with currentTask().progress, or pass the task a MessagePort",
    );
  }
  if (RUNTIME !== "Node") Reflect.set(globalThis, "postMessage", refuse);
  if (port && !Reflect.set(port, "postMessage", refuse)) {
    // On Bun the method is read-only, so the module is given another port. That works from 1.5.
    Reflect.set(threads, "parentPort", Object.create(port, { postMessage: { value: refuse } }));
    loadBuiltin("node:module").syncBuiltinESMExports();
  }
}

/** Makes `process.chdir` and `process.umask(mask)` throw, as they do in a worker on Node. */
export function refuseProcessChanges(process: NodeJS.Process): void {
  const umask = process.umask as () => number;
  process.chdir = refuseChdir;
  process.umask = (mask?: string | number) =>
    mask === undefined ? umask.call(process) : refuseChange("umask", "give each file a mode");
}

/** Stands in for a `chdir`. */
export function refuseChdir(): never {
  return refuseChange("chdir", "use absolute paths, or the cwd option of a child process");
}

function refuseChange(name: string, wayOut: string): never {
  const error = new TypeError(
    `Cannot use ${name} in a pool's thread: it would change the whole process; ${wayOut}`,
  );
  throw Object.assign(error, { code: "ERR_WORKER_UNSUPPORTED_OPERATION" });
}
