// In the npm package, a thread's entry is the text of a script instead of the URL of a module, so
// no bundler can lose it. The text is a comment that lists the built-in modules which it needs, and
// one function, which takes a `require` for them.
//
// As a data: module it would start 10 ms later on Node, and over 30 ms later on Deno.

import { besideProgram } from "./program_scope.ts";
import { START_KEY } from "./thread_start.ts";

/** What stack traces and errors call the script. */
export const SCRIPT_NAME = "threadpool-worker.js";

const SCRIPT = `start.script + ${JSON.stringify(`\n//# sourceURL=${SCRIPT_NAME}`)}`;

/** Whether a request's `entry` is the script. */
export function isScript(entry: string | undefined): boolean {
  return entry?.startsWith("/*") === true;
}

/** The code that runs the script of a thread's `workerData`. */
export function runScriptOfWorkerData(): string {
  return runScript(`builtin("node:worker_threads").workerData[${JSON.stringify(START_KEY)}]`);
}

/**
 * The code that runs the `script` of the expression `start`. It is compiled as a file beside the
 * program, since from a data: URL a task that is sent as source could import no package.
 */
export function runScript(start: string): string {
  return `const builtin = (name) => process.getBuiltinModule(name);
    const start = ${start};
    const script = new (builtin("node:module"))();
    script._compile("module.exports = " + ${SCRIPT}, ${JSON.stringify(besideProgram(SCRIPT_NAME))});
    ${callLater("script.exports", "builtin")}`;
}

/** For Deno's `Worker`, the code that imports what `script` needs, and the code that runs it. */
export function runScriptOfStart(script: string): [imports: string, run: string] {
  // `process.getBuiltinModule` and `node:module` would each load `process`, which takes 10 ms.
  const names = script.slice(0, script.indexOf("*/")).match(/node:[\w/]+/g) ?? [];
  const imports = names.map((name, index) => `import builtin${index} from "${name}";`);
  const builtins = names.map((name, index) => `"${name}": builtin${index}`);
  return [imports.join(""), callLater(`(0, eval)(${SCRIPT})`, `(name) => ({${builtins}})[name]`)];
}

// A direct call would put the caller's long data: URL in the stack traces of the first task.
function callLater(script: string, require: string): string {
  return `await Promise.resolve(${require}).then(${script});`;
}
