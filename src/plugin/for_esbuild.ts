import { dirname, extname, resolve } from "node:path";
import type { BuildOptions, Loader, Plugin, PluginBuild } from "esbuild";
import { createUnplugin, type UnpluginOptions } from "unplugin";
import { asAsset, ASSET, type Builder, nestedPlugins } from "./as_asset.ts";
import { ownUrlIn, withCommonJsGlobals } from "./bundle_tasks.ts";
import { SCRIPT } from "./references.ts";
import { type Locator, rewriter } from "./rewriter.ts";

/** The plugin for esbuild. */
export function forEsbuild(inline: boolean): UnpluginOptions {
  const { plugin, setup } = asAsset(inline, builderOf);
  return { ...plugin, esbuild: { ...sourceFiles(), setup } };
}

/** Has unplugin read only scripts, each with the loader that the build gives it. */
function sourceFiles(): UnpluginOptions["esbuild"] {
  let loaders: BuildOptions["loader"];
  return {
    onLoadFilter: SCRIPT,
    config: (options) => void (loaders = options.loader),
    loader: (_: string, path: string) =>
      loaders?.[extname(path)] ?? extname(path).replace(/^\.[cm]?/, "") as Loader,
  };
}

function rewriting(locator: Locator): Plugin {
  return createUnplugin(() => ({ ...rewriter(locator), esbuild: sourceFiles() })).esbuild();
}

function builderOf({ esbuild, initialOptions: options }: PluginBuild): Builder | undefined {
  // Without bundling, each task module stays a file in its place.
  if (!options.bundle) return undefined;
  const { absWorkingDir = ".", outdir, outfile, plugins = [] } = options;
  const quietly = { ...options, write: false, logLevel: "silent", sourcemap: false } as const;
  const isPlaced = (outdir ?? outfile) !== undefined && !options.publicPath;
  const format = options.format ?? (options.platform === "neutral" ? "esm" : "cjs");
  return {
    assetUrl: isPlaced ? `new URL(require("${ASSET}").default, ${ownUrlIn(format)})` : undefined,
    scan: (locator) =>
      esbuild.build({ ...quietly, plugins: nestedPlugins(plugins, rewriting(locator)) }),
    async link({ entry, locate, inline, watch }) {
      const setup = (build: PluginBuild): void =>
        build.onLoad({ filter: /./, namespace: "file" }, ({ path }) => void watch(path));
      const { outputFiles } = await esbuild.build({
        ...quietly,
        ...inline && { external: [], packages: "bundle" },
        entryPoints: undefined,
        stdin: { contents: entry, resolveDir: resolve(absWorkingDir) },
        outdir: undefined,
        // Relative externals are rewritten to be found from here.
        outfile: resolve(absWorkingDir, outdir ?? dirname(outfile ?? "."), ASSET),
        platform: "node",
        format: "esm",
        splitting: false,
        banner: {},
        footer: {},
        globalName: undefined,
        // The names that `withCommonJsGlobals` declares must keep their meaning.
        minify: false,
        minifyIdentifiers: false,
        legalComments: "eof",
        // What stands in for it in CommonJS is often declared by the banner.
        define: { ...options.define, "import.meta.url": "import.meta.url" },
        plugins: [
          { name: "watch", setup },
          ...nestedPlugins(plugins, rewriting(() => locate), inline),
        ],
      });
      const script = outputFiles.find(({ path }) => path.endsWith(ASSET))!;
      const assets = outputFiles.filter((file) => file !== script).map(({ path }) => path);
      return { code: withCommonJsGlobals(script.text), assets };
    },
  };
}
