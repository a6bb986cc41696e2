// webpack, Rspack and Bun's CommonJS output replace `import.meta.url` with the URL of the source
// file. A task module that is found from there loads on the machine that built the program, and
// nowhere else. So it is refused there too.

import { isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";
import { readText } from "../thread/files.ts";
import { adviceFor, toolThatBuilt } from "./build_tools.ts";

/** The URLs of source files that are written in each script which has been looked at. */
const bakedInto = new Map<string, string[]>();

/** Throws if the code that called `callee` has `url` from a path that a bundler wrote into it. */
export function refuseBakedPath(url: string, callee: (...args: never) => unknown): void {
  const script = url.startsWith("file:") ? scriptThatCalled(callee) : undefined;
  // What lies beside a script is deployed with it.
  if (script === undefined || url.startsWith(folderOf(script))) return;
  if (!bakedInto.has(script)) bakedInto.set(script, findBakedUrls(script));
  if (!bakedInto.get(script)!.some((source) => url.startsWith(folderOf(source)))) return;
  const tool = toolThatBuilt(script);
  if (tool === undefined) return;
  throw new Error(
    `Cannot use ${url} as a task module: it is a path of the build machine, which ${tool.name} ` +
      `wrote into ${script}; ${adviceFor(tool)}`,
  );
}

function findBakedUrls(script: string): string[] {
  return readText(script).match(/(?<=["'`])file:\/\/\/[^"'`\s]+\.[cm]?[jt]sx?(?=["'`])/g) ?? [];
}

function folderOf(url: string): string {
  return url.slice(0, url.lastIndexOf("/") + 1);
}

function scriptThatCalled(callee: (...args: never) => unknown): string | undefined {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const trace: { stack?: string } = {};
  // Unlike the text of a stack, a frame names the script even where there is a source map.
  Reflect.set(Error, "prepareStackTrace", (_: Error, [frame]: NodeJS.CallSite[]) => {
    return frame?.getFileName() ?? "";
  });
  Reflect.set(Error, "stackTraceLimit", 1);
  Error.captureStackTrace(trace, callee);
  const name = String(trace.stack);
  Reflect.set(Error, "prepareStackTrace", prepareStackTrace);
  Reflect.set(Error, "stackTraceLimit", stackTraceLimit);
  if (name.startsWith("file:")) return name;
  return isAbsolute(name) ? pathToFileURL(name).href : undefined;
}
