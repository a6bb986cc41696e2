// A task may use a pool of its own. But each thread runs a task module's top-level code again, so
// a pool that is made there is made again in each of its own threads, and so on until memory runs
// out. A thread therefore knows its ancestry, and refuses to start threads that would repeat it.

import { importing } from "../base/import_module.ts";
import { loadBuiltin } from "./load_builtin.ts";
import { RUNTIME } from "./runtime.ts";

/** How many pools may be nested, the program's own included. */
const DEEPEST = 4;

/** How a pool's thread came to be started. */
export interface Ancestry {
  /** How many pools lie between the program and the thread. */
  readonly depth: number;
  /** The URL of the program's main module, if it has one. */
  readonly main: string | undefined;
  /** The task modules whose top-level code made one of those pools. */
  readonly makers: readonly string[];
}

// It is global because a task module may import another copy of the library.
const KEY = Symbol.for("@threadpool/executor.ancestry");
const thread = globalThis as { [KEY]?: Ancestry };

/** Makes this a pool's thread with that ancestry. */
export function inherit(ancestry: Ancestry): void {
  thread[KEY] = ancestry;
}

/** The task modules whose top-level code may be what runs now, if this is a pool's thread. */
export function modulesLoading(): readonly string[] {
  return thread[KEY] === undefined ? [] : [...importing.keys()];
}

/** The ancestry of a new thread of a pool that `makers` made. Throws if it would be endless. */
export function descend(makers: readonly string[]): Ancestry {
  const own = thread[KEY];
  if (own === undefined) return { depth: 1, main: mainModule(), makers };
  if (own.main !== undefined && importing.has(own.main)) {
    throw new Error(
      `Cannot start a thread: ${own.main} is both the program and a task module, so each thread ` +
        `runs the program again; move the tasks to a module of their own, or put the code that ` +
        `uses the pool under if (import.meta.main)`,
    );
  }
  const repeated = makers.find((module) => own.makers.includes(module));
  if (repeated !== undefined) {
    throw new Error(
      `Cannot start a thread: ${repeated} makes a pool as it loads, so each thread of that pool ` +
        `makes another, without end; call a subtask directly or submit it from the program, and ` +
        `put code that is only for the program under if (import.meta.main)`,
    );
  }
  if (own.depth >= DEEPEST) {
    throw new Error(
      `Cannot start a thread: pools are already nested ${own.depth} deep, each in a task of the ` +
        `last; call a subtask directly or submit it from the program`,
    );
  }
  return { ...own, depth: own.depth + 1, makers: [...own.makers, ...makers] };
}

/** The URL of the program's main module, if it has one, whichever thread asks. */
export function mainModule(): string | undefined {
  if (thread[KEY] !== undefined) return thread[KEY].main;
  if (RUNTIME === "Deno") return Reflect.get(globalThis, "Deno").mainModule;
  const path = loadBuiltin("node:process").argv[1];
  return path && loadBuiltin("node:url").pathToFileURL(path).href;
}
