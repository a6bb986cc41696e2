/** What a module exports. */
export type Exports = Record<string, unknown>;

const KEY = Symbol.for("@threadpool/executor.importing");

/** The task modules that this thread is importing, by URL. Every copy of the library shares it. */
export const importing: Map<string, Promise<Exports>> =
  (globalThis as { [KEY]?: typeof importing })[KEY] ??= new Map();

/**
 * Imports a module, by `load` if that is given. Calls that overlap share one `import`, since on
 * Deno 2.5 a second one does not wait for the module's top-level `await`.
 */
export function importModule(
  url: string,
  load: () => Promise<Exports> = () => import(/* webpackIgnore: true */ /* @vite-ignore */ url),
): Promise<Exports> {
  if (!importing.has(url)) importing.set(url, load().finally(() => importing.delete(url)));
  return importing.get(url)!;
}
