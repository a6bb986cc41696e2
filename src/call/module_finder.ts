// Imports a task module from wherever a build has put it, and explains one that a build has lost.

import { embeddedText } from "../base/embedded_modules.ts";
import { messageOf } from "../base/errors.ts";
import { type Exports, importModule } from "../base/import_module.ts";
import { splitLocation } from "../base/task_bundle.ts";
import { isFile } from "../thread/files.ts";
import { mainModule } from "../thread/nesting.ts";
import { specifierOfText } from "../thread/text_modules.ts";
import { adviceFor, SOME_BUNDLER, toolThatBuilt } from "./build_tools.ts";

const TYPESCRIPT = /\.([cm]?)tsx?(?=$|[?#])/;

/** Node's codes for TypeScript that it does not run. */
const CANNOT_RUN = /^ERR_(UNKNOWN_FILE_EXTENSION|UNSUPPORTED_.*TYPE)/;

/** How the runtimes fail on a source file that lacks its imports or its package.json. */
const OUT_OF_PLACE =
  /Cannot find (module|package)|Module not found|outside a module|token 'export'/;

/** Imports the task module at `location`. */
export async function importTaskModule(location: string): Promise<Exports> {
  const [url, key] = splitLocation(location);
  if (key === undefined) return await importFile(url);
  return await importModule(location, async () => {
    const text = embeddedText(url);
    const bundle = await importModule(text === undefined ? url : specifierOfText(url, text));
    return (bundle.default as Record<string, () => Promise<Exports>>)[key]();
  }).catch((cause) => {
    if (embeddedText(url) !== undefined || isFile(url) !== false) throw cause;
    throw lost(key, `the build wrote it to ${url}, which is gone`, cause, BUNDLED_AGAIN);
  });
}

/** The JavaScript that `tsc` has made of a TypeScript module, if it lies in that module's place. */
export function compiledFrom(url: string): string | undefined {
  const compiled = url.replace(TYPESCRIPT, ".$1js");
  return compiled !== url && isFile(compiled) ? compiled : undefined;
}

const BUNDLED_AGAIN = "deploy that file with the program, or if the output is bundled again, " +
  "give the plugin { inline: true }";

async function importFile(url: string): Promise<Exports> {
  try {
    return await importModule(url);
  } catch (cause) {
    const isMissing = isFile(url) === false;
    const isUnusable = isMissing || CANNOT_RUN.test(String(Object(cause).code));
    const compiled = isUnusable ? compiledFrom(url) : undefined;
    if (compiled !== undefined) return await importModule(compiled);
    // Vite takes a .ts file that it finds in `new URL` for a video, and makes a data: URL of it.
    const isCopy = url.startsWith("data:video/") || OUT_OF_PLACE.test(messageOf(cause));
    throw isUnusable || isCopy ? explain(url, isMissing, cause) : cause;
  }
}

function explain(url: string, isMissing: boolean, cause: unknown): unknown {
  const tool = toolThatBuilt(mainModule(), url);
  if (tool === undefined) {
    const advice = `check the path, or if a bundler built the program, ${adviceFor(SOME_BUNDLER)}`;
    return isMissing ? lost(url, "there is no such file", cause, advice) : cause;
  }
  const fault = isMissing
    ? `there is no such file, and ${tool.name} probably left it behind`
    : `${messageOf(cause).slice(0, 300)}; ${tool.name} probably copied it without building it`;
  return lost(url.replace(/^(data:.*?)[;,].*/s, "$1"), fault, cause, adviceFor(tool));
}

function lost(name: string, fault: string, cause: unknown, advice: string): Error {
  const error = new Error(`Cannot load the task module ${name}: ${fault}; ${advice}`, { cause });
  return Object.assign(error, { code: "ERR_MODULE_NOT_FOUND" });
}
