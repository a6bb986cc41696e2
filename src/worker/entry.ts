/**
 * The module that a pool's threads start with. Anywhere else, importing it does nothing.
 *
 * A program that bundles JSR's source builds it as a file of its own, and gives that file to its
 * thread factory as `workerUrl`. The npm package carries it as text, and needs no such file.
 *
 * @module
 */

import { systemClock } from "../base/clock.ts";
import { enterThread } from "../thread/thread_inside.ts";
import { ThreadLoop } from "./thread_loop.ts";

/** The URL of this module, which a thread starts with unless its factory has a `workerUrl`. */
export const ENTRY_URL: string = import.meta.url;

enterThread((inside) => new ThreadLoop(inside, systemClock).serve());
