// Rollup and Rolldown make each task module an entry point of the same build. To embed one takes a
// build of its own.

import { createRequire, isBuiltin } from "node:module";
import { basename, dirname, isAbsolute } from "node:path";
import type { InputOptions, Plugin, PluginContext, RolldownOutput } from "rolldown";
import { createUnplugin, type UnpluginOptions } from "unplugin";
import { embedTask, type Link, type Linked, ownUrlIn } from "./bundle_tasks.ts";
import { type Locator, NAME, rewriter } from "./rewriter.ts";

/** The id of a nested build's entry module. */
export const ENTRY = "virtual:threadpool-tasks";

/** Loads the bundler in use. For an `import()`, webpack's cache would read each of them, and warn. */
export const loadTool = createRequire(import.meta.url);

/** The plugin that makes each task module a chunk: its locator, and the hooks that this needs. */
export function asChunks(): {
  locator: Locator;
  hooks: Pick<Plugin, "resolveFileUrl" | "outputOptions">;
} {
  const references = new Set<string>();
  return {
    locator: (context) => (id) => {
      const chunk = { type: "chunk", id, preserveSignature: "strict" } as const;
      const reference = (context as unknown as PluginContext).emitFile(chunk);
      references.add(reference);
      return `import.meta.ROLLUP_FILE_URL_${reference}`;
    },
    hooks: {
      // Left to Vite, a chunk would get its URL on the web site.
      resolveFileUrl: {
        order: "pre",
        handler({ referenceId, relativePath, format }) {
          if (!references.has(referenceId)) return null;
          const base = ownUrlIn(format === "es" ? "esm" : format);
          return `new URL(${JSON.stringify(relativePath)}, ${base}).href`;
        },
      },
      // A build for one `file` could write no chunk beside it.
      outputOptions: ({ file, ...options }) =>
        file ? { ...options, dir: dirname(file), entryFileNames: basename(file) } : null,
    },
  };
}

/** The plugin that gives a nested build its entry module, and rewrites what that imports. */
export function nestedPlugin(
  entry: string,
  locator: Locator,
  watch: (path: string) => void,
): UnpluginOptions {
  return {
    ...rewriter(locator),
    resolveId: (id) => id === ENTRY ? `\0${ENTRY}` : undefined,
    load(id) {
      if (isAbsolute(id)) watch(id);
      return id === `\0${ENTRY}` ? entry : undefined;
    },
  };
}

/** Reads the result of a nested build. */
export function toLinked({ output: [chunk, ...others] }: RolldownOutput): Linked {
  return {
    code: chunk.code,
    assets: others.map(({ fileName }) => fileName),
  };
}

/** The plugin for Rollup or Rolldown. */
export function forRollup(inline: boolean): UnpluginOptions {
  if (!inline) {
    const { locator, hooks } = asChunks();
    return { ...rewriter(locator), rollup: hooks, rolldown: hooks };
  }
  let given: InputOptions;
  let link: Link;
  const hooks: Partial<Plugin> = {
    options: (options) => void (given = options),
    buildStart({ plugins }) {
      const tool = this.meta.rolldownVersion ? "rolldown" : "rollup";
      link = linkWith(tool, given, plugins as Plugin[]);
    },
  };
  const embedding = rewriter((context) => (file) => embedTask(link, file, context));
  return { ...embedding, rollup: hooks, rolldown: hooks };
}

function linkWith(tool: "rollup" | "rolldown", options: InputOptions, outer: Plugin[]): Link {
  return async ({ entry, locate, watch }) => {
    const own = createUnplugin(() => nestedPlugin(entry, () => locate, watch))[tool]();
    const others = outer.filter(({ name }) => name !== NAME).map(forModulesOnly);
    const start: typeof import("rolldown").rolldown = loadTool(tool)[tool];
    const build = await start({
      ...options,
      ...tool === "rolldown" ? { platform: "node" } : { cache: false },
      input: ENTRY,
      external: (id) => isBuiltin(id),
      preserveEntrySignatures: "strict",
      plugins: [own, ...others, LAST_RESORT],
      // The outer build has said all that there is to say of the same modules, or does not use them.
      logLevel: "silent",
    });
    const single = tool === "rolldown" ? { codeSplitting: false } : { inlineDynamicImports: true };
    return toLinked(await build.generate({ format: "es", ...single }).finally(() => build.close()));
  };
}

/**
 * A plugin of the outer build, which has started it, without the hooks that would start it again or
 * write files, and with no way to leave a module out.
 */
function forModulesOnly(plugin: Plugin): Plugin {
  if (plugin.name.startsWith("builtin:")) return plugin;
  const { name, resolveId, load, transform, moduleParsed } = plugin;
  const kept = { name, load, transform, moduleParsed };
  if (!resolveId) return kept;
  const hook = typeof resolveId === "function" ? { handler: resolveId } : resolveId;
  return {
    ...kept,
    resolveId: {
      ...hook,
      async handler(...args) {
        const found = await hook.handler.apply(this, args);
        return found === false || Object(found).external ? null : found;
      },
    },
  };
}

/** Finds a package that the outer build never had to, as it was external. Rollup alone cannot. */
const LAST_RESORT: Plugin = {
  name: `${NAME}:packages`,
  async resolveId(id, importer) {
    if (importer === undefined || /^[.\0]/.test(id) || isAbsolute(id)) return null;
    if (this.meta.rolldownVersion) return await this.resolve(id, importer) ?? unresolved(id);
    try {
      return createRequire(importer).resolve(id);
    } catch {
      return unresolved(id);
    }
  },
};

function unresolved(id: string): never {
  throw new Error(
    `Cannot embed "${id}" in a task module: it was not found; install it, and with Rollup add ` +
      `@rollup/plugin-node-resolve`,
  );
}
