import { isAbsolute } from "node:path";
import type { UnpluginBuildContext, UnpluginOptions } from "unplugin";
import { type Locate, rewriteReferences, SCRIPT } from "./references.ts";

/** The plugin's name, by which a nested build leaves the outer one's plugin out. */
export const NAME = "threadpool";

/** Says what stands for each task module, in the module that a bundler is transforming. */
export type Locator = (context: UnpluginBuildContext) => Locate | undefined;

/** The part of the plugin that every bundler shares. */
export function rewriter(locator: Locator): UnpluginOptions {
  return {
    name: NAME,
    transform: {
      filter: { id: new RegExp(SCRIPT.source.replace(/\$$/, "(\\?|$)")), code: "taskModule" },
      async handler(code, id) {
        const path = id.replace(/\?[^/\\]*$/, "");
        const locate = isAbsolute(path) ? locator(this) : undefined;
        // After a throw, esbuild would forget the files that it has been asked to watch.
        const rewritten = locate && await rewriteReferences(code, path, locate)
          .catch((error) => void this.error(error));
        return rewritten === undefined ? undefined : { code: rewritten, map: null };
      },
    },
  };
}
