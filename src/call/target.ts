/** Says which function a task calls, in a form that any thread can load. */
export interface Definition {
  /** The export's name, or the function's own. */
  readonly name: string;
  /** The URL of the module that exports the function, unless it is sent as source. */
  readonly module?: string;
  readonly source?: string;
  /** Whether its task is to run another thread's fork of that function. */
  readonly isFork?: boolean;
}

/** A function that tasks call, shared by all the calls of it. */
export interface Target {
  readonly definition: Definition;
  /** The definition as JSON. */
  readonly key: string;
  /** The table that last looked this target up, and its answer. Saves a hash lookup per task. */
  lastTable: symbol | undefined;
  lastId: number;
}

/** Makes the target for a definition. */
export function newTarget(definition: Definition): Target {
  return { definition, key: JSON.stringify(definition), lastTable: undefined, lastId: 0 };
}

/** How many functions a cache by source holds. Programs can make them without end. */
const CACHED_SOURCES = 1024;

/** Adds to a cache that is keyed by source, and keeps it bounded. */
export function cacheBySource<T>(cache: Map<string, T>, source: string, value: T): T {
  if (cache.size >= CACHED_SOURCES) cache.clear();
  cache.set(source, value);
  return value;
}
