import { fileURLToPath } from "node:url";
import { loadBuiltin } from "./load_builtin.ts";
import { isOlderThan, RUNTIME } from "./runtime.ts";

/**
 * Gives a module's exports at once, or `undefined` unless `require` can safely give the instance
 * that `import` would. It throws what `require` throws.
 */
export function requireModule(url: string): unknown {
  // A query or a fragment asks for another instance, which a path cannot name.
  if (!/^(file|node):[^?#]*$/.test(url)) return undefined;
  // Before Deno 2.8, a required ES module that throws ends the process, even within `try`.
  if (RUNTIME === "Deno" && isOlderThan(2, 8)) return undefined;
  const load = loadBuiltin("node:module").createRequire(loadBuiltin("node:process").execPath);
  // A compiler such as tsx hooks into `require`, and makes a second instance as CommonJS.
  const hook = load.extensions[".ts"];
  if (hook !== undefined && !String(hook).includes("[native code]")) return undefined;
  return load(url.startsWith("file:") ? fileURLToPath(url) : url);
}
