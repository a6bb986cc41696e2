// Vite's build is Rollup's or Rolldown's. Its development server writes no files that a thread could
// import, so there each task module is built into Vite's cache.

import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import type { OutputChunk, OutputOptions, RolldownOutput } from "rolldown";
import { createUnplugin, type UnpluginBuildContext, type UnpluginOptions } from "unplugin";
import type { Plugin, ResolvedConfig, UserConfig } from "vite";
import { embedTask, entryFor, type Link, locationIn } from "./bundle_tasks.ts";
import { asChunks, ENTRY, loadTool, nestedPlugin, toLinked } from "./for_rollup.ts";
import { NAME, rewriter } from "./rewriter.ts";

/** The plugin for Vite. */
export function forVite(inline: boolean): UnpluginOptions {
  let given: UserConfig;
  let config: ResolvedConfig;

  async function build(
    plugin: UnpluginOptions,
    ssr: UserConfig["ssr"],
    output: OutputOptions,
  ): Promise<RolldownOutput> {
    const vite: typeof import("vite") = loadTool("vite");
    const { root, mode, envDir, envPrefix, resolve: { alias } } = config;
    const { define, resolve, oxc, esbuild, worker } = given;
    return await vite.build({
      ...{ root, mode, envDir, envPrefix, define, oxc, esbuild, ssr },
      resolve: { ...resolve, alias },
      configFile: false,
      logLevel: "silent",
      // The outer build's plugins hold its state, so Vite has a list of their own for workers.
      plugins: [createUnplugin(() => plugin).vite(), worker?.plugins?.()],
      build: {
        ssr: true,
        write: false,
        rollupOptions: {
          input: ENTRY,
          preserveEntrySignatures: "strict",
          treeshake: !output.preserveModules,
          output: { format: "es", ...output },
        },
      },
    }) as RolldownOutput;
  }

  const link: Link = async ({ entry, locate, watch }) => {
    const ssr = { noExternal: true } as const;
    return toLinked(
      await build(nestedPlugin(entry, () => locate, watch), ssr, { inlineDynamicImports: true }),
    );
  };

  // Each module becomes a file that is named for its content. So task modules share their imports,
  // and after an edit even a thread that has the old module loads the new one.
  async function serve(file: string, context: UnpluginBuildContext): Promise<string> {
    const names = { preserveModules: true, entryFileNames: "[name]-[hash].mjs" };
    const layout = { ...names, preserveModulesRoot: config.root };
    const { locator, hooks } = asChunks();
    const watch = (path: string): void => context.addWatchFile(path);
    const plugin = { ...nestedPlugin(entryFor([file]), locator, watch), vite: hooks };
    const { output } = await build(plugin, given.ssr, layout);
    const files = output.filter((each): each is OutputChunk => each.type === "chunk");
    const pathOf = ({ fileName }: OutputChunk): string => join(config.cacheDir, NAME, fileName);
    for (const chunk of files) {
      // A thread may be reading a file that is there already.
      if (existsSync(pathOf(chunk))) continue;
      mkdirSync(dirname(pathOf(chunk)), { recursive: true });
      writeFileSync(pathOf(chunk), chunk.code);
    }
    const entry = files.find(({ facadeModuleId }) => facadeModuleId?.endsWith(ENTRY))!;
    return locationIn(JSON.stringify(pathToFileURL(pathOf(entry)).href), file);
  }

  const chunks = asChunks();
  const vite: Partial<Plugin> = {
    ...chunks.hooks,
    config: (userConfig) => void (given = userConfig),
    configResolved: (resolved) => void (config = resolved),
  };
  return {
    ...rewriter((context) => {
      if (config.command === "serve") return (file) => serve(file, context);
      return inline ? (file) => embedTask(link, file, context) : chunks.locator(context);
    }),
    vite,
  };
}
