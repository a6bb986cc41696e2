// A task bundle is one module that a build plugin makes of several task modules, so that they share
// their imports as they do in the source. Its default export maps a key for each one to a function
// that loads it, and `<bundle's URL>#task=<key>` is that module's location.

import { importing } from "./import_module.ts";

const MARK = "#task=";

/** What follows a bundle's URL to name the module that has this key. */
export function fragmentFor(key: string): string {
  return MARK + encodeURIComponent(key);
}

/**
 * Whether the code that runs now may be a task bundle's, as it loads. On a caller that runs a task
 * itself, that holds second copies of the program's classes.
 */
export function isBundleLoading(): boolean {
  return [...importing.keys()].some((location) => location.includes(MARK));
}

/** Splits a location into the URL to import and, if that is a task bundle, the module's key. */
export function splitLocation(location: string): [url: string, key?: string] {
  const at = location.indexOf(MARK);
  if (at < 0) return [location];
  return [location.slice(0, at), decodeURIComponent(location.slice(at + MARK.length))];
}
