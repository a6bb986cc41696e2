// Finds where a module names task modules, and puts other locations there.

import { statSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { mask } from "./mask.ts";

/** Gives the expression for the built location of the task module whose source is `file`. */
export type Locate = (file: string) => string | Promise<string>;

/** The files that may name task modules. */
export const SCRIPT = /\.[cm]?[jt]sx?$/;

const pattern = (text: TemplateStringsArray, ...parts: string[]): string =>
  String.raw(text, ...parts).replaceAll(" ", "\\s*");

const OWN_URL = pattern`import\.meta\.url`;
const QUOTED = "[\"'`]\\s+[\"'`]";
const LOCATION = [
  OWN_URL,
  pattern`(?:import\.meta|require)\.resolve \( (?<resolved>${QUOTED}) ,? \)`,
  pattern`new URL \( (?<joined>${QUOTED}) , ${OWN_URL} ,? \)(?: \.href)?`,
].join("|");
const TYPE_ARGUMENTS = pattern`<(?:(?!> \()[^])*>`;

/** Rewrites each `taskModule(…)` of the module at `path`. Gives `undefined` if there is none. */
export async function rewriteReferences(
  code: string,
  path: string,
  locate: Locate,
): Promise<string | undefined> {
  const masked = mask(code);
  let result = "";
  let copied = 0;
  for (const call of masked.matchAll(callPattern(masked))) {
    const { location: [start, end], resolved, joined } = call.indices!.groups!;
    const unquoted = ([from, to]: number[]): string => textOf(code.slice(from + 1, to - 1));
    const file = joined
      ? fileAt(unquoted(joined), path)
      : resolved
      ? resolveFile(unquoted(resolved), path)
      : path;
    if (file === undefined) continue;
    // No line moves, so the source maps of other tools stay right.
    const lineEnds = code.slice(start, end).replace(/[^\n]/g, "");
    result += code.slice(copied, start) + await locate(file) + lineEnds;
    copied = end;
  }
  return copied === 0 ? undefined : result + code.slice(copied);
}

function callPattern(masked: string): RegExp {
  const aliases = [...masked.matchAll(/\btaskModule\s*(?:as\s|:)\s*([\w$]+)\s*[,}]/g)];
  const names = ["taskModule", ...aliases.map(([, name]) => name.replaceAll("$", "\\$"))].join("|");
  // Compilers call an import as `(0, executor.taskModule)(…)`.
  const callee = pattern`(?<![\w$])(?:${names}) \)? (?:${TYPE_ARGUMENTS})?`;
  return new RegExp(pattern`${callee} \( (?<location>${LOCATION}) ,? \)`, "dg");
}

/** The value of a string literal. Compilers write letters beyond ASCII as escapes. */
function textOf(literal: string): string {
  return literal.replace(
    /\\(?:u\{(\w+)\}|u(\w{4})|x(\w\w)|(.))/g,
    (_, point, unit, byte, other) =>
      other ?? String.fromCodePoint(parseInt(point ?? unit ?? byte, 16)),
  );
}

function resolveFile(specifier: string, importer: string): string | undefined {
  if (isBuiltin(specifier)) return undefined;
  const isPath = /^\.{0,2}\//.test(specifier) || URL.canParse(specifier);
  const file = isPath ? fileAt(specifier, importer) : undefined;
  try {
    return file ?? createRequire(importer).resolve(specifier);
  } catch {
    // It may name a file that only the output has. If not, its tasks fail with the reason.
    return undefined;
  }
}

/** The source file at a relative URL. TypeScript lets `jobs.js` name `jobs.ts`. */
function fileAt(relativeUrl: string, importer: string): string | undefined {
  const url = new URL(relativeUrl, pathToFileURL(importer));
  if (url.protocol !== "file:") return undefined;
  const path = fileURLToPath(url);
  return [path, path.replace(/js(x?)$/, "ts$1"), path.replace(/js$/, "tsx"), `${path}.ts`]
    .find((file) => statSync(file, { throwIfNoEntry: false })?.isFile());
}
