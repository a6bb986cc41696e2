// Makes task bundles, whose form is in base/task_bundle.ts. The bundler in use does the linking, so
// that its aliases, defines and loaders reach task modules as they reach the rest of the program.

import { createHash } from "node:crypto";
import { basename, relative } from "node:path";
import { embed } from "../base/embedded_modules.ts";
import { fragmentFor } from "../base/task_bundle.ts";
import type { Locate } from "./references.ts";

/** What a bundler is asked to make one ES module of. */
export interface LinkRequest {
  /** The text of the entry module, which imports by absolute paths. */
  readonly entry: string;
  /** What stands for each task module that the linked code names. */
  readonly locate: Locate;
  /** Whether to bundle even what the build marks as external. */
  readonly inline: boolean;
  /** Takes each file that is read, so that an edit starts a new build even if this one fails. */
  watch(path: string): void;
}

/** One ES module. */
export interface Linked {
  readonly code: string;
  /** The files that it needs beside it, and that the bundler has not written. */
  readonly assets: readonly string[];
}

/** A bundler's way to link. */
export type Link = (request: LinkRequest) => Promise<Linked>;

/** Gives linked CommonJS its globals. A bundle declares its own with `var`, so none can clash. */
export function withCommonJsGlobals(code: string): string {
  if (!/\b(require|__filename|__dirname)\b/.test(code)) return code;
  // In this form, tools that trace a program's files follow the calls of `require`.
  return `import { createRequire as __threadpoolCreateRequire } from "node:module"; ` +
    `var require = __threadpoolCreateRequire(import.meta.url), ` +
    `__filename = require("node:url").fileURLToPath(import.meta.url), ` +
    `__dirname = require("node:path").dirname(__filename);\n${code}`;
}

/** A bundle's own URL, under a name that no bundler replaces with a path of the build machine. */
const OWN_URL = "__threadpoolBundleUrl";

/** A task module's key. It is relative, so that the output holds no path of the build machine. */
function keyOf(file: string): string {
  return relative(".", file).replaceAll("\\", "/");
}

/** The expression for the location of `file`, given that for the URL of its bundle. */
export function locationIn(bundleUrl: string, file: string): string {
  return `${bundleUrl} + ${JSON.stringify(fragmentFor(keyOf(file)))}`;
}

/** The expression by which a file of the output gets its own URL, in the output's format. */
export function ownUrlIn(format: string | undefined): string {
  return format === "esm" ? "import.meta.url" : 'require("node:url").pathToFileURL(__filename)';
}

/** A few characters that stand for `text` in a file's name. */
export function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 12);
}

/** The text of the entry module of a bundle of these task modules. */
export function entryFor(files: Iterable<string>): string {
  const loaders = [...files].sort().map((file) =>
    `${JSON.stringify(keyOf(file))}: () => import(${JSON.stringify(file)})`
  );
  return `export default { ${loaders} };`;
}

/** Gives the text of a bundle of task modules, and of those that their code names in turn. */
export async function bundleTasks(
  link: Link,
  files: Iterable<string>,
  inline: boolean,
  watch: LinkRequest["watch"],
): Promise<string> {
  const known = new Set(files);
  function locate(file: string): string {
    known.add(file);
    return locationIn(OWN_URL, file);
  }
  for (;;) {
    const { size } = known;
    const linked = await link({ entry: entryFor(known), locate, inline, watch });
    if (linked.assets.length > 0) throw needsAssets(known, linked.assets);
    if (known.size > size) continue;
    return `const ${OWN_URL} = import.meta.url; ${linked.code}`;
  }
}

/** Gives the expression for a task module that is embedded, and has its sources watched. */
export async function embedTask(
  link: Link,
  file: string,
  watcher: { addWatchFile(path: string): void },
): Promise<string> {
  const code = await bundleTasks(link, [file], true, (path) => watcher.addWatchFile(path));
  const name = `${digest(code)}/${basename(file).replace(/[^\w.-]/g, "_")}`;
  return JSON.stringify(embed(name, code) + fragmentFor(keyOf(file)));
}

function needsAssets(files: Set<string>, assets: readonly string[]): Error {
  return new Error(
    `Cannot bundle ${[...files].map(keyOf).join(", ")}: the result would need ` +
      `${assets.map((path) => basename(path)).join(", ")} beside it; import such a file as text ` +
      `or bytes, or mark its package as external and do not use inline`,
  );
}
