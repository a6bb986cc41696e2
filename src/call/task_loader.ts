import type { Exports } from "../base/import_module.ts";
import { isFile } from "../thread/files.ts";
import { functionMakerFor } from "../thread/program_scope.ts";
import { requireModule } from "../thread/require_module.ts";
import { outsideTasks, type TaskFunction } from "./current_task.ts";
import { compiledFrom, importTaskModule } from "./module_finder.ts";
import { cacheBySource, type Definition } from "./target.ts";

const modules = new Map<string, Exports>();
const compiled = new Map<string, TaskFunction>();
/** The modules that `require` has been tried on. */
const required = new Set<string>();

/** Loads a task's function on this thread: at once, unless its module has yet to be imported. */
export function loadFunction(definition: Definition): TaskFunction | Promise<TaskFunction> {
  const { module, source } = definition;
  if (source !== undefined) {
    return compiled.get(source) ?? cacheBySource(compiled, source, compile(definition, source));
  }
  const loaded = modules.get(module!);
  return loaded === undefined ? importFunction(definition) : getExport(definition, loaded);
}

/** As `loadFunction`, for a caller that runs the task itself, and should not go on before it has. */
export function loadFunctionNow(definition: Definition): TaskFunction | Promise<TaskFunction> {
  const { module } = definition;
  if (module === undefined || modules.has(module)) return loadFunction(definition);
  // The caller may be a task, which the module's top-level code is no part of.
  return outsideTasks(() => {
    if (!required.has(module)) tryToRequire(module, definition.name);
    return loadFunction(definition);
  });
}

function tryToRequire(url: string, name: string): void {
  required.add(url);
  try {
    const loaded = { default: requireModule(isFile(url) ? url : compiledFrom(url) ?? url) };
    if (findExport(name, loaded) !== undefined) modules.set(url, loaded);
  } catch {
    // The module awaits at its top level, this runtime cannot require it, or it is at fault. Either
    // `import` succeeds, or it gives the error that a thread would.
  }
}

async function importFunction(definition: Definition): Promise<TaskFunction> {
  const loaded = await importTaskModule(definition.module!);
  modules.set(definition.module!, loaded);
  return getExport(definition, loaded);
}

/**
 * Where a module's functions may be. What CommonJS assigns at run time shows only on the default
 * export, and an `export default` that was compiled to CommonJS is the `default` of that.
 */
function holdersOf(loaded: Exports): Exports[] {
  const exports: Exports = Object(loaded.default);
  return [loaded, exports, Object(exports.default)];
}

function findExport(name: string, loaded: Exports): TaskFunction | undefined {
  for (const holder of holdersOf(loaded)) {
    const value = Object.hasOwn(holder, name) ? holder[name] : undefined;
    if (typeof value === "function") return value as TaskFunction;
    if (value !== undefined && name !== "default") break;
  }
  return undefined;
}

/** How another thread would load `fn`, if it is an export of a task module that has loaded here. */
export function definitionOfExport(fn: TaskFunction): Definition | undefined {
  for (const [module, loaded] of modules) {
    const name = holdersOf(loaded).flatMap(Object.keys).find((key) =>
      findExport(key, loaded) === fn
    );
    if (name !== undefined) return { name, module };
  }
  return undefined;
}

function getExport({ name, module }: Definition, loaded: Exports): TaskFunction {
  const fn = findExport(name, loaded);
  if (fn !== undefined) return fn;
  const names = new Set(holdersOf(loaded).flatMap(Object.keys));
  const functions = [...names].filter((key) => findExport(key, loaded) !== undefined);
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
    functionMakerFor(source)(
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
