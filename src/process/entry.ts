// The module that a child process starts with. Anywhere else, importing it does nothing.

import { enterChild } from "./child_inside.ts";
import { ChildServer } from "./child_server.ts";

/** The URL of this module. The npm package has its text here instead: see thread/entry_script.ts. */
export const CHILD_ENTRY: string = import.meta.url;

/** A module that the child preloads may have imported this one before it was known to be a child. */
export function enter(): void {
  enterChild((inside) => new ChildServer(inside).hear);
}

enter();
