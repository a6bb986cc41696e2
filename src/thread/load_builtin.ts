interface Builtins {
  "bun:jsc": {
    serialize(value: unknown, options: { binaryType: "nodebuffer" }): Uint8Array;
    deserialize(bytes: Uint8Array): object;
    edenGC(): number;
  };
  "node:fs": typeof import("node:fs");
  "node:module": typeof import("node:module");
  "node:process": typeof import("node:process");
  "node:sea": { isSea(): boolean };
  "node:tty": typeof import("node:tty");
  "node:url": typeof import("node:url");
  "node:v8": typeof import("node:v8");
  "node:vm": typeof import("node:vm");
  "node:worker_threads": typeof import("node:worker_threads");
}

/** Loads a module when first needed. On Deno, importing one adds 7 to 14 ms to a thread's start. */
export function loadBuiltin<Name extends keyof Builtins>(name: Name): Builtins[Name] {
  // deno-lint-ignore no-process-global
  return process.getBuiltinModule(name) as Builtins[Name];
}
