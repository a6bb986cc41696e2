/** The runtimes that have a backend. */
export type Runtime = "Deno" | "Bun" | "Node";

/** The runtime that this code runs on. */
export const RUNTIME: Runtime = "Deno" in globalThis
  ? "Deno"
  : "Bun" in globalThis
  ? "Bun"
  : "Node";
