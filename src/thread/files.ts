// Looks at the program's own files, and never asks for a permission to do so.

import { fileURLToPath } from "node:url";
import { loadBuiltin } from "./load_builtin.ts";
import { RUNTIME } from "./runtime.ts";

/** The path of a file URL that may be read without asking the user for permission. */
function readablePath(url: string): string | undefined {
  if (!url.startsWith("file:")) return undefined;
  const path = fileURLToPath(url);
  const isAllowed = RUNTIME === "Deno"
    ? Reflect.get(globalThis, "Deno").permissions.querySync({ name: "read", path }).state ===
      "granted"
    : loadBuiltin("node:process").permission?.has("fs.read", path) ?? true;
  return isAllowed ? path : undefined;
}

/** Whether a file is at `url`, or `undefined` if this thread cannot tell. */
export function isFile(url: string): boolean | undefined {
  const path = readablePath(url);
  return path === undefined ? undefined : loadBuiltin("node:fs").existsSync(path);
}

/** The text of the file at `url`, which is empty if there is none to read. */
export function readText(url: string | undefined): string {
  return useFile(url, (path) => loadBuiltin("node:fs").readFileSync(path, "utf8")) ?? "";
}

/** The path of the file at `url` with no link in it, if there is such a file. */
export function realPath(url: string | undefined): string | undefined {
  return useFile(url, (path) => loadBuiltin("node:fs").realpathSync(path));
}

function useFile(url: string | undefined, use: (path: string) => string): string | undefined {
  try {
    const path = url && readablePath(url);
    return path ? use(path) : undefined;
  } catch {
    // A stack frame or an argument may name a folder, or a file that only a tool knows.
    return undefined;
  }
}
