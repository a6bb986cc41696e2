/** The runtimes that have a backend. */
export type Runtime = "Deno" | "Bun" | "Node";

interface Globals {
  readonly Deno: { readonly version: { readonly deno: string } };
  readonly Bun: { readonly version: string };
  readonly process: { readonly versions: { readonly node: string } };
}

const globals = globalThis as unknown as Globals;

/** The runtime that this code runs on. */
export const RUNTIME: Runtime = "Deno" in globalThis
  ? "Deno"
  : "Bun" in globalThis
  ? "Bun"
  : "Node";

const VERSION: string = RUNTIME === "Deno"
  ? globals.Deno.version.deno
  : RUNTIME === "Bun"
  ? globals.Bun.version
  : globals.process.versions.node;

/** Whether the runtime's version comes before that one. */
export function isOlderThan(major: number, minor: number, patch = 0): boolean {
  const own = VERSION.split(".").map((part) => parseInt(part));
  return (own[0] - major || own[1] - minor || own[2] - patch) < 0;
}

/** Throws if pools do not work on this version of the runtime. */
export function checkVersion(): void {
  if (RUNTIME === "Deno") refuseIf(isOlderThan(2, 5), "2.5 or later");
  else if (RUNTIME === "Bun") refuseIf(isOlderThan(1, 4), "1.4 or later");
  else refuseIf(isOlderThan(26, 0), "26 or later");
}

function refuseIf(isTooOld: boolean, supported: string): void {
  if (!isTooOld) return;
  throw new Error(
    `Cannot start threads: ${RUNTIME} ${VERSION} is not supported; use ${RUNTIME} ${supported}`,
  );
}
