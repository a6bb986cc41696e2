import { isAbsolute } from "node:path";
import { pathToFileURL, URL as RuntimeUrl } from "node:url";
import { describe } from "./validate.ts";

/** Gives the URL of a module that is named by a URL, a URL string or an absolute path. */
export function toModuleUrl(location: string | URL, what: string): string {
  // Under jsdom the global URL is not the runtime's, and a location may be of either class.
  if ([URL, RuntimeUrl].some((type) => location instanceof type)) return (location as URL).href;
  if (typeof location === "string") {
    // Paths come first, because a Windows drive letter parses as a URL scheme.
    if (isAbsolute(location)) return pathToFileURL(location).href;
    if (URL.canParse(location)) return new URL(location).href;
  }
  throw new TypeError(
    `Cannot use ${describe(location)} as ${what}: it must be a URL or an absolute path, ` +
      `such as import.meta.resolve("./jobs.ts")`,
  );
}
