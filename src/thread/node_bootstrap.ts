import { sourceUrl } from "./backend.ts";
import { runScriptOfWorkerData } from "./entry_script.ts";

/**
 * The module that a `worker_threads` thread starts with, in order to load `url` or else run its
 * script. Node would refuse to start a file itself under `--input-type`, which threads inherit.
 */
export function nodeBootstrap(url: string | undefined): URL {
  const enter = url === undefined
    ? runScriptOfWorkerData()
    : `await import(${JSON.stringify(url)});`;
  return new URL(sourceUrl(enter));
}
