const KEY = Symbol.for("@threadpool/executor.importing");

/** The task modules that this thread is importing, by URL. Every copy of the library shares it. */
export const importing: Map<string, Promise<Record<string, unknown>>> =
  (globalThis as { [KEY]?: typeof importing })[KEY] ??= new Map();

/**
 * Imports a task module. Calls that overlap share one `import`, since on Deno 2.5 a second one does
 * not wait for the module's top-level `await`.
 */
export function importModule(url: string): Promise<Record<string, unknown>> {
  if (!importing.has(url)) {
    const loaded = import(/* webpackIgnore: true */ /* @vite-ignore */ url);
    importing.set(url, loaded.finally(() => importing.delete(url)));
  }
  return importing.get(url)!;
}
