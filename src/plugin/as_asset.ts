// What esbuild and Bun share. Neither takes a new entry point once a build has begun. So the first
// call that is found starts a scan for all the others, and their bundle joins the build as an asset.
// The bundler then names it, writes it, and gives its path from each file of the output.

import type { Plugin, PluginBuild } from "esbuild";
import type { UnpluginOptions } from "unplugin";
import { bundleTasks, embedTask, type Link, locationIn } from "./bundle_tasks.ts";
import { type Locator, NAME, rewriter } from "./rewriter.ts";

/** The name by which the program requires its task bundle. */
export const ASSET = "threadpool-tasks.mjs";

/** What differs between esbuild and Bun. */
export interface Builder {
  /**
   * The expression for the asset's URL, unless the output could not find it. Both bundlers follow
   * `require` in an ES module too, and it needs no statement of its own.
   */
  readonly assetUrl: string | undefined;
  readonly link: Link;
  /** Runs the whole build again with this locator, and writes nothing. */
  scan(locator: Locator): Promise<unknown>;
}

/** The plugin for builds that `builderOf` serves, and the `setup` that each build must be given. */
export function asAsset<Build>(
  inline: boolean,
  builderOf: (build: Build) => Builder | undefined,
): { plugin: UnpluginOptions; setup(build: Build): void } {
  // One plugin object may serve several builds at once.
  const locators = new WeakMap<object, Locator>();
  return {
    plugin: rewriter((context) => {
      const { build } = context.getNativeBuildContext!() as { build: object };
      return locators.get(build)?.(context);
    }),
    setup(build) {
      const builder = builderOf(build);
      if (builder === undefined) return;
      const locator: Locator = inline || builder.assetUrl === undefined
        ? (context) => (file) => embedTask(builder.link, file, context)
        : serveAsset(build as PluginBuild, builder);
      locators.set(build as object, locator);
    },
  };
}

function serveAsset(build: PluginBuild, { assetUrl, link, scan }: Builder): Locator {
  const filter = /^threadpool-tasks\.mjs$/;
  build.onResolve({ filter }, () => ({ path: ASSET, namespace: NAME }));
  build.onLoad({ filter, namespace: NAME }, async () => {
    const files = new Set<string>();
    const watchFiles: string[] = [];
    const watch = (path: string): void => void watchFiles.push(path);
    try {
      await scan(() => (file) => (files.add(file), '""'));
      return { contents: await bundleTasks(link, files, false, watch), loader: "file", watchFiles };
    } catch (error) {
      // After a throw, esbuild would not watch the file that has to be put right.
      if (watchFiles.length === 0) throw error;
      return { errors: [{ text: (error as Error).message }], watchFiles };
    }
  });
  return () => (file) => locationIn(assetUrl!, file);
}

/** A nested build's plugins: `own` in place of ours, and the others, which are not told of its end. */
export function nestedPlugins(outer: readonly Plugin[], own: Plugin, inline = false): Plugin[] {
  return outer.map(({ name, setup }) =>
    name === NAME ? own : {
      name,
      setup: (build: PluginBuild) =>
        setup({
          ...build,
          onEnd() {},
          onDispose() {},
          onResolve: (options, find) =>
            build.onResolve(options, async (request) => {
              const found = await find(request);
              return inline && found?.external ? undefined : found;
            }),
        }),
    }
  );
}
