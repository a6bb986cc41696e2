import { keepEmbedded } from "../base/embedded_modules.ts";
import { toModuleUrl } from "../base/module_url.ts";
import { refuseBakedPath } from "./baked_paths.ts";
import { Call, type Callable } from "./callable.ts";
import { newTarget } from "./target.ts";

/** The functions that module `M` exports, each turned into a maker of {@linkcode Callable}s. */
export type TaskModule<M> = {
  readonly [Name in keyof M as M[Name] extends (...args: never) => unknown ? Name : never]:
    M[Name] extends (...args: infer Args) => infer Result
      ? ((...args: Args) => Callable<Awaited<Result>>) & { readonly mustBeCalled: true }
      : never;
};

const LOCATION = Symbol.for("@threadpool/executor.location");

/**
 * Names a module whose exports run as tasks. The module is an ordinary one. It loads in the
 * threads, once in each, and not in the caller.
 *
 * @param location A URL, a URL string or an absolute path. Where `jobs.ts` has been compiled to
 * `jobs.js`, either name finds it.
 * @throws {TypeError} If `location` is relative.
 * @throws {Error} If `location` is a path of the build machine that a bundler wrote into the program.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { Executors, taskModule } from "@threadpool/executor";
 *
 * // For a module of your own, pass import.meta.resolve("./jobs.ts").
 * const path = taskModule<typeof import("node:path/posix")>("node:path/posix");
 * const pool = Executors.newFixedThreadPool(2);
 * assert.equal(await pool.submit(path.join("a", "b")), "a/b");
 * await pool.close();
 * ```
 */
export function taskModule<M = Record<string, (...args: unknown[]) => unknown>>(
  location: string | URL,
): TaskModule<M> {
  const embedded = keepEmbedded(location);
  const module = embedded ?? toModuleUrl(location, "the location of a task module");
  if (embedded === undefined) refuseBakedPath(module, taskModule);
  // The proxy is only the prototype, so each name goes through it once and is then a plain property.
  const makers: TaskModule<M> = Object.create(
    new Proxy({}, {
      get(_, name) {
        if (name === LOCATION) return module;
        if (name === Symbol.toPrimitive || name === "toJSON") return () => module;
        // With a `then`, the module could not be returned from an async function.
        if (typeof name === "symbol" || name === "then") return undefined;
        const target = newTarget({ name, module });
        const maker = (...args: unknown[]): Callable => new Call(target, args);
        Object.defineProperties(maker, { name: { value: name }, mustBeCalled: { value: true } });
        Object.defineProperty(makers, name, { value: maker });
        return maker;
      },
    }),
  );
  return makers;
}

/** The URL that a task module was made with, or `undefined` for any other value. */
export function locationOf(module: unknown): string | undefined {
  return (module as { [LOCATION]?: string } | undefined)?.[LOCATION];
}
