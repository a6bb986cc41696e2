import { resolve } from "node:path";
import type { Plugin, PluginBuild } from "esbuild";
import { createUnplugin, type UnpluginOptions } from "unplugin";
import { asAsset, ASSET, type Builder, nestedPlugins } from "./as_asset.ts";
import { type Locator, rewriter } from "./rewriter.ts";

interface Config {
  readonly plugins: Plugin[];
  readonly format?: string;
  readonly publicPath?: string;
  readonly compile?: unknown;
  readonly bytecode?: boolean;
}

interface Output {
  readonly kind: string;
  readonly path: string;
  text(): Promise<string>;
}

/** The plugin for `Bun.build`. */
export function forBun(inline: boolean): UnpluginOptions {
  const { plugin, setup } = asAsset(inline, builderOf);
  return { ...plugin, bun: { setup } };
}

function builderOf({ config }: { config: Config }): Builder {
  const pluginsWith = (locator: Locator, inline?: boolean): Plugin[] =>
    nestedPlugins(config.plugins, createUnplugin(() => rewriter(locator)).bun(), inline);
  const build = (options: object): Promise<{ outputs: Output[] }> =>
    Reflect.get(globalThis, "Bun").build({
      ...config,
      outdir: undefined,
      compile: undefined,
      bytecode: false,
      sourcemap: "none",
      throw: true,
      ...options,
    }).catch((error: AggregateError) => {
      // The outer build would show only this error's own message.
      throw new Error((error.errors ?? [error]).map(({ message }) => message).join("\n"));
    });
  // An executable has no folder, and CommonJS output has only the build machine's paths.
  const isPlaced = !config.compile && !config.bytecode && !config.publicPath &&
    (config.format ?? "esm") === "esm";
  return {
    assetUrl: isPlaced ? `new URL(require("${ASSET}"), import.meta.url)` : undefined,
    scan: (locator) => build({ plugins: pluginsWith(locator) }),
    // Bun has no watch mode for a build with plugins.
    async link({ entry, locate, inline }) {
      const path = resolve(ASSET);
      // unplugin would look for the entry on the disk.
      const setup = (build: PluginBuild): void =>
        build.onLoad({ filter: /[/\\]threadpool-tasks\.mjs$/ }, () => ({ contents: entry }));
      const { outputs } = await build({
        ...inline && { external: [], packages: "bundle" },
        ...config.compile ? { target: "bun" } : {},
        entrypoints: [path],
        files: { [path]: entry },
        root: undefined,
        format: "esm",
        splitting: false,
        banner: "",
        footer: "",
        plugins: [{ name: ASSET, setup }, ...pluginsWith(() => locate, inline)],
      });
      const script = outputs.find(({ kind }) => kind === "entry-point")!;
      const assets = outputs.filter((file) => file !== script).map(({ path }) => path);
      return { code: await script.text(), assets };
    },
  };
}
