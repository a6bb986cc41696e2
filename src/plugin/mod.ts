/**
 * A plugin for bundlers that builds each task module with its imports, so that
 * `taskModule(import.meta.resolve("./jobs.ts"))` works in the output as it does in the source. It
 * needs the package `unplugin`, and is only on npm.
 *
 * @example
 * ```ts ignore
 * import threadpool from "@threadpool/executor/plugin";
 *
 * export default { plugins: [threadpool.vite()] };
 * ```
 *
 * @module
 */

import { createUnplugin, type UnpluginInstance } from "unplugin";
import { checkOptional, checkOptionNames } from "../base/validate.ts";
import { forBun } from "./for_bun.ts";
import { forEsbuild } from "./for_esbuild.ts";
import { forRollup } from "./for_rollup.ts";
import { forVite } from "./for_vite.ts";
import { forWebpack } from "./for_webpack.ts";

/** The options of the plugin. */
export interface PluginOptions {
  /**
   * Whether to embed each task module with all that it imports but the runtime's own modules,
   * whatever is marked external, so that the output survives being bundled again. By default task
   * modules are files of the output.
   */
  readonly inline?: boolean;
}

/** Makes the plugin for each bundler. */
export type Plugins = Pick<
  UnpluginInstance<PluginOptions | undefined, false>,
  "vite" | "rollup" | "rolldown" | "webpack" | "rspack" | "esbuild" | "bun"
>;

const unplugin = createUnplugin<PluginOptions | undefined, false>((options = {}, meta) => {
  checkOptionNames(options, ["inline"], "the plugin");
  const { inline = false } = options;
  checkOptional(inline, "the plugin's inline", "boolean");
  switch (meta.framework) {
    case "esbuild":
      return forEsbuild(inline);
    case "bun":
      return forBun(inline);
    case "webpack":
      return forWebpack(inline, meta.webpack.compiler);
    case "rspack":
      return forWebpack(inline, meta.rspack.compiler);
    case "vite":
      return forVite(inline);
    default:
      return forRollup(inline);
  }
});

// These are exports too, so that `require` gives an object with the same methods.
export const { vite, rollup, rolldown, webpack, rspack, esbuild, bun }: Plugins = unplugin;

const plugins: Plugins = { vite, rollup, rolldown, webpack, rspack, esbuild, bun };
export default plugins;
