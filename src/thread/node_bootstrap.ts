import { sourceUrl } from "./backend.ts";
import { runScriptOfWorkerData } from "./entry_script.ts";
import { loadBuiltin } from "./load_builtin.ts";

const TSX_BY_NAME = /^(--import=)?tsx(\/esm)?$/;
const TSX_BY_URL = /^file:.*\/tsx\/dist\/loader\.mjs$/;

/**
 * The module that a `worker_threads` thread starts with, in order to load `url` or else run its
 * script. Node would refuse to start a file itself under `--input-type`, which threads inherit.
 */
export function nodeBootstrap(url: string | undefined, execArgv?: readonly string[]): URL {
  const enter = url === undefined
    ? runScriptOfWorkerData()
    : `await import(${JSON.stringify(url)});`;
  const tsx = tsxResolvesFrom(execArgv);
  if (tsx === undefined) return new URL(sourceUrl(enter));
  // On Node 20, tsx 4.23 registers itself in the main thread only, and only the ES module of its
  // API can register it here.
  return new URL(sourceUrl(`import { createRequire } from "node:module";
    import { pathToFileURL } from "node:url";
    const api = createRequire(${JSON.stringify(tsx)}).resolve("tsx/esm/api");
    (await import(pathToFileURL(api.replace(/cjs$/, "mjs")))).register();
    ${enter}`));
}

function tsxResolvesFrom(execArgv: readonly string[] | undefined): string | undefined {
  const process = loadBuiltin("node:process");
  const args = execArgv ?? process.execArgv;
  if (args.some((arg) => TSX_BY_NAME.test(arg))) return `${process.cwd()}/`;
  return args.find((arg) => TSX_BY_URL.test(arg));
}
