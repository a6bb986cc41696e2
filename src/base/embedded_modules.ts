// A build plugin can put the text of a module in place of its URL. The text is kept here, under a
// short URL that names no file, so that tasks, tables and messages carry only that URL.

import { Buffer } from "node:buffer";
import { pathToFileURL } from "node:url";

// Libraries are published with this form, so it must stay: `embedded:<name>,<text in base64>`.
// Base64 keeps the text from tools that replace words even within strings.
const SCHEME = "embedded:";
const FOLDER = "/@threadpool/embedded/";

/** An embedded module's URL, and its text in base64. */
export type EmbeddedModule = [url: string, base64: string];

interface Registry {
  readonly texts: Map<string, string>;
  readonly listeners: Set<(module: EmbeddedModule) => void>;
  /** In a pool's thread, takes the next module that the pool has sent. */
  receive?: () => EmbeddedModule | undefined;
}

const KEY = Symbol.for("@threadpool/executor.embedded");
const registry: Registry = (globalThis as { [KEY]?: Registry })[KEY] ??= {
  texts: new Map(),
  listeners: new Set(),
};

/** The location that stands for a module. `name` must be a path that no other text has. */
export function embed(name: string, text: string): string {
  return `${SCHEME}${name},${Buffer.from(text).toString("base64")}`;
}

/** Keeps the text of a location that `embed` made, and gives its URL. Any other gives `undefined`. */
export function keepEmbedded(location: unknown): string | undefined {
  if (typeof location !== "string" || !location.startsWith(SCHEME)) return undefined;
  const comma = location.indexOf(",");
  const fragment = location.includes("#") ? location.slice(location.indexOf("#")) : "";
  // A file URL, because bundlers' own helpers pass `import.meta.url` to `createRequire`.
  const url = pathToFileURL(FOLDER + location.slice(SCHEME.length, comma)).href;
  keep([url, location.slice(comma + 1, location.length - fragment.length)]);
  return url + fragment;
}

function keep(module: EmbeddedModule): void {
  if (registry.texts.has(module[0])) return;
  registry.texts.set(...module);
  for (const listener of registry.listeners) listener(module);
}

/** Calls `listener` with each module that is kept, now or later. Gives the function that stops it. */
export function watchEmbedded(listener: (module: EmbeddedModule) => void): () => void {
  for (const module of registry.texts) listener(module);
  registry.listeners.add(listener);
  return () => registry.listeners.delete(listener);
}

/** Says where this thread finds its pool's modules. Each is sent before any task can name it. */
export function receiveEmbeddedFrom(receive: () => EmbeddedModule | undefined): void {
  registry.receive = receive;
}

/** The text of the module at `url`, if that is an embedded one. */
export function embeddedText(url: string): string | undefined {
  if (!url.includes(FOLDER)) return undefined;
  for (let module; (module = registry.receive?.());) keep(module);
  const base64 = registry.texts.get(url);
  return base64 === undefined ? undefined : Buffer.from(base64, "base64").toString();
}
