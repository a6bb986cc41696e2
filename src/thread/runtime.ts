/** The runtimes that have a backend. */
export type Runtime = "Deno" | "Bun" | "Node";

/** The runtime that this code runs on. */
export const RUNTIME: Runtime = "Deno" in globalThis
  ? "Deno"
  : "Bun" in globalThis
  ? "Bun"
  : "Node";

interface Builtins {
  "node:fs": typeof import("node:fs");
  "node:process": typeof import("node:process");
  "node:vm": typeof import("node:vm");
}

/** Loads a module when it is first needed. Each of these adds 4 to 14 ms to a thread's start. */
export function loadBuiltin<Name extends keyof Builtins>(name: Name): Builtins[Name] {
  // deno-lint-ignore no-process-global
  return process.getBuiltinModule(name) as Builtins[Name];
}
