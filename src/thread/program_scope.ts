// A task that is sent as source has no file, and nor has the npm package's thread. So that its
// `import()` finds the program's packages, code is compiled as if it lay beside the program.

import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { realPath } from "./files.ts";
import { loadBuiltin } from "./load_builtin.ts";
import { mainModule } from "./nesting.ts";
import { RUNTIME } from "./runtime.ts";

interface CommonJsModule {
  readonly exports: unknown;
  _compile(source: string, path: string): void;
}

type MakeFunction = (...parts: string[]) => ReturnType<FunctionConstructor>;

/** The path that a file of this name would have in the program's folder. */
export function besideProgram(name: string): string {
  const url = mainModule();
  if (!url?.startsWith("file:")) return resolve(name);
  // A command that npm installs is a link, which only Node leaves in the main module's name.
  const main = RUNTIME === "Node" ? realPath(url) : fileURLToPath(url);
  return main === undefined ? resolve(name) : join(main, "..", name);
}

/** What to call in place of `Function`, to compile `source`. */
export function functionMakerFor(source: string): MakeFunction {
  // On Node and Bun the whole thread is compiled there. On Deno that would slow its start by 12 ms.
  if (RUNTIME !== "Deno" || !/\bimport\s*\(/.test(source)) return Function;
  const scope = new (loadBuiltin("node:module").Module)("") as unknown as CommonJsModule;
  scope._compile("module.exports = (...parts) => Function(...parts);", besideProgram("task.js"));
  return scope.exports as MakeFunction;
}
