// Makes a module of a text, in the way that leaves each runtime's stack traces short.

import { Buffer } from "node:buffer";
import { RUNTIME } from "./runtime.ts";

interface BunBuilder {
  module(name: string, load: () => { contents: string; loader: "js" }): void;
}

// A specifier is one instance of its module, so every copy of the library must use the same.
const KEY = Symbol.for("@threadpool/executor.text-modules");
const specifiers = (globalThis as { [KEY]?: Map<string, string> })[KEY] ??= new Map();

/** The specifier by which this thread imports `text`, as a module whose `import.meta.url` is `url`. */
export function specifierOfText(url: string, text: string): string {
  if (!specifiers.has(url)) {
    const ownUrl = `Object.defineProperty(import.meta, "url", { value: ${JSON.stringify(url)} });`;
    specifiers.set(url, define(url.slice(url.indexOf("@threadpool/")), ownUrl + text));
  }
  return specifiers.get(url)!;
}

function define(name: string, contents: string): string {
  // Deno and Bun ignore a module's sourceURL, and would show a data: URL in each frame.
  if (RUNTIME === "Deno") {
    return URL.createObjectURL(new Blob([contents], { type: "text/javascript" }));
  }
  if (RUNTIME === "Bun") {
    const setup = (build: BunBuilder) => build.module(name, () => ({ contents, loader: "js" }));
    Reflect.get(globalThis, "Bun").plugin({ name, setup });
    return name;
  }
  const named = Buffer.from(`${contents}\n//# sourceURL=${name}`);
  return `data:text/javascript;base64,${named.toString("base64")}`;
}
