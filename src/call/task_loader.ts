import { cacheBySource, type Definition } from "./target.ts";
import type { TaskContext } from "./task_context.ts";

/** A loaded task function. */
export type TaskFunction = (this: TaskContext, ...args: unknown[]) => unknown;

type Exports = Record<string, unknown>;

const modules = new Map<string, Exports>();
const compiled = new Map<string, TaskFunction>();

/** Loads a task's function on this thread: at once, unless its module has yet to be imported. */
export function loadFunction(definition: Definition): TaskFunction | Promise<TaskFunction> {
  const { module, source } = definition;
  if (source !== undefined) {
    return compiled.get(source) ?? cacheBySource(compiled, source, compile(definition, source));
  }
  const loaded = modules.get(module!);
  return loaded === undefined ? importFunction(definition) : findExport(definition, loaded);
}

async function importFunction(definition: Definition): Promise<TaskFunction> {
  const loaded: Exports = await import(
    /* webpackIgnore: true */ /* @vite-ignore */ definition.module!
  );
  modules.set(definition.module!, loaded);
  return findExport(definition, loaded);
}

function findExport({ name, module }: Definition, loaded: Exports): TaskFunction {
  // What a CommonJS module assigns at run time shows only on its default export.
  const exports = name in loaded || !Object.hasOwn(Object(loaded.default), name)
    ? loaded
    : loaded.default as Exports;
  if (typeof exports[name] === "function") return exports[name] as TaskFunction;
  const all: Exports = { ...Object(loaded.default), ...loaded };
  const functions = Object.keys(all).filter((key) => typeof all[key] === "function");
  throw new TypeError(
    `Cannot run "${name}": ${module} exports no function of that name; export it` +
      (functions.length > 0 ? `, or call one of ${functions.join(", ")}` : ""),
  );
}

/**
 * Globals of a thread on some runtime that are also everyday names for variables. Left visible,
 * they would stand in for a captured variable and give a wrong result with no error.
 */
const MISLEADING_GLOBALS =
  /\b(?:name|location|close|closed|event|origin|status|alert|confirm|prompt|caches|onmessage|onerror|postMessage)\b/g;
/** So is `self`, except where it plainly means the thread. */
const CAPTURED_SELF = /(?<!typeof )\bself\b(?!\.(?:close|postMessage|addEventListener)\b)/;

function compile(definition: Definition, source: string): TaskFunction {
  const scope: Exports = Object.create(null);
  const hidden = new Set<string>(source.match(MISLEADING_GLOBALS));
  if (CAPTURED_SELF.test(source)) hidden.add("self");
  for (const name of hidden) {
    const refuse = (): never => {
      throw new ReferenceError(`${name} is not defined`);
    };
    Object.defineProperty(scope, name, { get: refuse, set: refuse });
  }
  // esbuild and tsx wrap named functions in a helper, `__name`, that stays behind in the bundle.
  const nameFunction = (fn: object, value: string): object =>
    Object.defineProperty(fn, "name", { value });
  const evaluate = (expression: string): unknown =>
    new Function(
      "__name",
      // `with` slows each use of a global, so it is there only when it has something to hide.
      `${
        hidden.size > 0 ? "with (this) " : ""
      }return (function () { "use strict"; return (${expression}\n); })();`,
    ).call(scope, nameFunction);
  try {
    return evaluate(source) as TaskFunction;
  } catch (cause) {
    try {
      // A method's source is valid only inside an object.
      return Object.values(evaluate(`{${source}\n}`) as Exports)[0] as TaskFunction;
    } catch {
      throw new SyntaxError(notSelfContained(definition, (cause as Error).message), { cause });
    }
  }
}

/** Gives what a task threw, with the reason added if it used a variable that was left behind. */
export function explainFailure(definition: Definition | undefined, error: unknown): unknown {
  if (definition?.source === undefined || !(error instanceof ReferenceError)) return error;
  const variable = /^(\S+) is not defined$/.exec(error.message)?.[1];
  if (variable === undefined || !definition.source.includes(variable)) return error;
  return new ReferenceError(notSelfContained(definition, error.message), { cause: error });
}

function notSelfContained({ name }: Definition, problem: string): string {
  return `Cannot run "${name}": ${problem}; the function is sent as source, so it cannot use ` +
    `captured variables or imports: pass values as arguments with callable(fn, ...args), ` +
    `or export it from a module and use taskModule()`;
}
