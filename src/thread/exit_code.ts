import { RUNTIME } from "./runtime.ts";

/** Makes the process end with code 1, unless the program has chosen a code. */
export function failProcess(): void {
  // On Deno, `process.exitCode` does not show a code that was set in Deno's own way.
  if (RUNTIME === "Deno" && Reflect.get(globalThis, "Deno").exitCode !== 0) return;
  // deno-lint-ignore no-process-global
  process.exitCode ??= 1;
}
