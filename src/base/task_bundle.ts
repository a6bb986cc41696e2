// A task bundle is one module that a build plugin makes of several task modules, so that they share
// their imports as they do in the source. Its default export maps a key for each one to a function
// that loads it, and `<bundle's URL>#task=<key>` is that module's location.

import { importing } from "./import_module.ts";

const MARK = "#task=";

/** What follows a bundle's URL to name the module that has this key. */
export function fragmentFor(key: string): string {
  return MARK + encodeURIComponent(key);
}

/** The names that code outside task bundles has registered classes under. */
const OWN_NAMES = Symbol.for("@threadpool/executor.own-names");
const ownNames = (globalThis as { [OWN_NAMES]?: Set<string> })[OWN_NAMES] ??= new Set();

/**
 * Whether the code that runs now may register a class under that name. On a caller that runs a task
 * itself, a task bundle brings second copies of the program's classes, and the program's `instanceof`
 * must go on working.
 */
export function mayTakeName(name: string): boolean {
  if (isBundleLoading()) return !ownNames.has(name);
  ownNames.add(name);
  return true;
}

/** Whether the code that runs now may be the top level of a task bundle's. */
export function isBundleLoading(): boolean {
  return [...importing.keys()].some((location) => location.includes(MARK));
}

/** Splits a location into the URL to import and, if that is a task bundle, the module's key. */
export function splitLocation(location: string): [url: string, key?: string] {
  const at = location.indexOf(MARK);
  if (at < 0) return [location];
  return [location.slice(0, at), decodeURIComponent(location.slice(at + MARK.length))];
}
