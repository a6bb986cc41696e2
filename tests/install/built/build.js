// build.js TOOL [FLAG...]: builds src/ into out/ as a user of that tool would. It prints "built"
// after each build, or in watch mode "failed".
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import threadpool from "@threadpool/executor/plugin";

const flag = { type: "boolean", default: false };
const { positionals: [tool], values } = parseArgs({
  allowPositionals: true,
  options: {
    entry: { type: "string", default: "src/main.ts" },
    external: { type: "string", multiple: true, default: [] },
    bare: flag,
    inline: flag,
    cjs: flag,
    minify: flag,
    compile: flag,
    watch: flag,
  },
});
const { entry, external, bare, inline, cjs, minify, compile, watch } = values;
const plugins = bare ? [] : [threadpool[tool]({ inline })];
const format = cjs ? "cjs" : "esm";
const extension = cjs ? "cjs" : "mjs";
const file = `main.${extension}`;
const chunkFileNames = `chunks/[name]-[hash].${extension}`;

function report(failure) {
  if (failure && !watch) throw new Error(failure);
  console.log(failure ? "failed" : "built");
}

function reportEvent({ code, error }) {
  if (code === "ERROR" || code === "BUNDLE_END") report(error);
}

async function withRollup(api, start, options) {
  const output = { file: `out/${file}`, format, chunkFileNames };
  const config = { input: entry, external: [/^node:/, ...external], ...options };
  if (!watch) return (await start(config)).write(output);
  api.watch({ ...config, output }).on("event", reportEvent);
}

function withWebpack(webpack, typescript) {
  const library = { type: cjs ? "commonjs2" : "module" };
  const config = {
    mode: minify ? "production" : "development",
    devtool: false,
    target: "node",
    entry: resolve(entry),
    externals: external,
    externalsType: cjs ? "commonjs" : "module",
    experiments: { outputModule: !cjs },
    output: { path: resolve("out"), filename: file, module: !cjs, library },
    resolve: { extensionAlias: { ".js": [".ts", ".js"] } },
    module: { rules: [{ test: /\.ts$/, ...typescript }] },
    plugins,
    watch,
  };
  webpack(config, (error, stats) => {
    if (error) throw error;
    report((stats.hasErrors() || !bare && stats.hasWarnings()) && stats.toString());
  });
}

const TOOLS = {
  async esbuild() {
    const { build, context } = await import("esbuild");
    const setup = ({ onEnd }) => onEnd(({ errors }) => report(errors[0]?.text));
    const options = {
      // In a folder of its own, from which the task modules must still be found.
      entryPoints: { "bin/main": entry },
      outdir: "out",
      outExtension: { ".js": `.${extension}` },
      ...{ bundle: true, platform: "node", format, minify, external },
      logLevel: "silent",
      plugins: [...plugins, { name: "report", setup }],
    };
    await (watch ? (await context(options)).watch() : build(options));
  },

  bun: () =>
    Bun.build({
      ...{ entrypoints: [entry], target: "node", format, minify, external, plugins },
      ...compile
        ? { target: "bun", compile: { outfile: "out/main.exe" } }
        : { outdir: "out", naming: { entry: `bin/${file}` } },
    }),

  async rollup() {
    const [api, { nodeResolve }, { default: commonjs }, { default: typescript }] = await Promise
      .all([
        import("rollup"),
        import("@rollup/plugin-node-resolve"),
        import("@rollup/plugin-commonjs"),
        import("@rollup/plugin-typescript"),
      ]);
    const others = [nodeResolve(), commonjs(), typescript()];
    await withRollup(api, api.rollup, { plugins: [...plugins, ...others] });
  },

  async rolldown() {
    const api = await import("rolldown");
    await withRollup(api, api.rolldown, { platform: "node", plugins });
  },

  async vite() {
    const result = await (await import("vite")).build({
      logLevel: watch ? "silent" : "warn",
      plugins,
      ssr: { noExternal: true, external },
      build: {
        ...{ ssr: entry, outDir: "out", minify, watch: watch ? {} : null },
        rollupOptions: { output: { format, entryFileNames: file, chunkFileNames } },
      },
    });
    if (watch) result.on("event", reportEvent);
  },

  async webpack() {
    withWebpack((await import("webpack")).default, { loader: "ts-loader" });
  },

  async rspack() {
    const options = { jsc: { parser: { syntax: "typescript" }, target: "es2022" } };
    withWebpack((await import("@rspack/core")).rspack, { loader: "builtin:swc-loader", options });
  },
};

await TOOLS[tool]();
