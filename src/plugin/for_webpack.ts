// webpack and Rspack link task modules in a child compiler, which has the parent's loaders. Unless
// they are embedded, it runs once, when the parent has found them all.

import { Buffer } from "node:buffer";
import { posix } from "node:path";
import type { UnpluginOptions } from "unplugin";
import {
  bundleTasks,
  digest,
  embedTask,
  type Link,
  locationIn,
  withCommonJsGlobals,
} from "./bundle_tasks.ts";
import type { Locate } from "./references.ts";
import { NAME, rewriter } from "./rewriter.ts";

// deno-lint-ignore no-explicit-any
type Native = any; // The two share one API, and neither is a dependency whose types could name it.

/** A name in the entries' folder. Next.js traces no package from a file in that of the chunks. */
function besideEntries({ options: { output } }: Native, name: string): string {
  const folder = typeof output.filename === "string" ? posix.dirname(output.filename) : ".";
  return folder.includes("[") ? name : posix.join(folder, name);
}

/** The plugin for one compiler of webpack or Rspack. */
export function forWebpack(inline: boolean, compiler: Native): UnpluginOptions {
  /** What stands for task modules in each child compiler that is running, by its name. */
  const children = new Map<string, Locate>();
  const found = new Set<string>();
  /** The layer of a module that names a task module. Next.js decides by it what to bundle. */
  let layer: string | undefined;
  /** In watch mode, makes each build's URL a new one, which a running thread loads afresh. */
  let version = "";
  let buildCount = 0;
  // Several compilers may write to one folder.
  const { name, entry } = compiler.options;
  const ownName = `threadpool-tasks-${digest(`${name} ${Object.keys(entry)}`)}.mjs`;
  const fileName = (): string => besideEntries(compiler, ownName);

  const linkIn = (compilation: Native): Link => async ({ entry, locate, inline, watch }) => {
    // A child's name is the key of its cache, so names are used again.
    let name = NAME;
    while (children.has(name)) name += "+";
    const filename = besideEntries(compiler, `${NAME}.js`);
    children.set(name, locate);
    const child = await compileChild(compilation, { name, filename, layer }, entry, inline)
      .finally(() => children.delete(name));
    for (const path of child.fileDependencies) watch(path);
    if (child.errors.length > 0) throw child.errors[0];
    const assets: Native[] = child.getAssets().filter(({ info }: Native) => info.sourceFilename);
    if (!inline) {
      for (const { name, source, info } of assets) compilation.emitAsset(name, source, info);
    }
    const script = child.getAsset(filename).source.source();
    return {
      code: withCommonJsGlobals(
        `var module = {};\n${script}\nexport default (await module.exports).default;`,
      ),
      assets: inline ? assets.map(({ name }) => name) : [],
    };
  };

  async function emitBundle(compilation: Native): Promise<void> {
    if (found.size === 0) return;
    const watch = (path: string): void => compilation.fileDependencies.add(path);
    const code = await bundleTasks(linkIn(compilation), found, false, watch);
    // A second minifying would rename `require`, which tools that trace a program's files look for.
    const source = new compiler.webpack.sources.RawSource(code);
    compilation.emitAsset(fileName(), source, { minimized: true });
    // Next.js deploys only the files that belong to a chunk.
    for (const chunk of compilation.chunks) chunk.auxiliaryFiles.add?.(fileName());
  }

  compiler.hooks.thisCompilation.tap(NAME, (compilation: Native) => {
    found.clear();
    if (compiler.watchMode) version = `?build=${++buildCount}`;
    const stage = compiler.webpack.Compilation.PROCESS_ASSETS_STAGE_ADDITIONAL;
    compilation.hooks.processAssets.tapPromise(
      { name: NAME, stage },
      // Unlike a throw, an error in the list leaves a watcher running.
      () => emitBundle(compilation).catch((error) => void compilation.errors.push(error)),
    );
  });

  return {
    ...rewriter((context) => (file) => {
      const { compiler: current, compilation, loaderContext } = context
        .getNativeBuildContext!() as Native;
      // A result from the cache would not tell the next build of this task module.
      loaderContext.cacheable(false);
      const locateInChild = children.get(current.name);
      if (locateInChild !== undefined) return locateInChild(file);
      layer = loaderContext._module.layer ?? undefined;
      if (inline) return embedTask(linkIn(compilation), file, context);
      found.add(file);
      // webpack would take a bare string in `new URL` for a source file.
      const path = `String(${JSON.stringify(fileName() + version)})`;
      return locationIn(`new URL(${path}, __webpack_base_uri__)`, file);
    }),
    // After the loaders that check types, which know nothing of what is written here.
    enforce: "post",
  };
}

/** Compiles `entry` to one CommonJS script, and gives the compilation. */
function compileChild(
  parent: Native,
  { name, filename, layer }: { name: string; filename: string; layer: string | undefined },
  entry: string,
  inline: boolean,
): Promise<Native> {
  const { webpack, context, options: { externals, externalsType, output } } = parent.compiler;
  const library = { type: "commonjs2" };
  const child = parent.createChildCompiler(name, {
    filename,
    publicPath: "",
    module: false,
    iife: true,
    chunkFormat: "commonjs",
    chunkLoading: "require",
    asyncChunks: false,
    library,
  }, []);
  // Rspack 2.4 mixes up the modules that a child takes from an earlier one's cache.
  if (webpack.rspackVersion) child.options.cache = false;
  const source = `data:text/javascript;base64,${Buffer.from(entry).toString("base64")}`;
  const plugins = [
    new webpack.node.NodeTemplatePlugin(),
    new webpack.node.NodeTargetPlugin(),
    // In webpack 5.114, a child inherits half of the parent's kind of library, and needs the rest.
    ...[...new Set([library.type, ...output.enabledLibraryTypes])]
      .map((type) => new webpack.library.EnableLibraryPlugin(type)),
    new webpack.EntryPlugin(context, source, { name: NAME, filename, library, layer }),
  ];
  if (externals && !inline) {
    const type = /^(module|import)/.test(externalsType) ? "import" : "commonjs";
    plugins.push(new webpack.ExternalsPlugin(type, externals));
  }
  for (const plugin of plugins) plugin.apply(child);
  return new Promise((resolve, reject) => {
    child.compile((error: unknown, compilation: Native) => {
      if (error) reject(error);
      else resolve(compilation);
    });
  });
}
