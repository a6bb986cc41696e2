// A contestant is a module that exports `variants`: ways to use its pool, by name. Each variant
// overrides parts of `plain`, which is the pool on its default settings:
//
//   create(threads)   makes the pool
//   bind(pool, job)   returns (input) => promise, for an export of jobs.js
//   close(pool)       ends the pool
//   batch(pool, job)  optional: returns (inputs) => promise of all the results
//   ask(pool, n, fn)  optional: has a thread run `askInTurn` with a function of this one's
//   withJobs(url)     optional: returns the parts that differ when another module replaces jobs.js

export const OURS = "executor";

/** The baseline of the job-size sweep, which uses no pool. */
export const ONE_THREAD = "one-thread";

/** Each peer, with the runtimes that can start it. */
export const PEERS = {
  "piscina": ["node", "deno", "bun"],
  "tinypool": ["node", "deno", "bun"],
  "poolifier": ["node", "deno", "bun"],
  "poolifier-web-worker": ["deno", "bun"],
  "workerpool": ["node", "deno", "bun"],
};

/** Those that have one feature to compare, and enter only the rows that name them. */
export const SPECIALISTS = ["comlink", "by-hand", "jest-worker", "jdk"];

/** Loads a contestant by name or by file URL. `plain` says that it lacks the variant. */
export async function load(contestant, variant = "plain") {
  const own = !contestant.startsWith("file:");
  const { variants } = await import(own ? `./${contestant.replaceAll("-", "_")}.js` : contestant);
  const { plain } = variants;
  return { ...plain, ...variants[variant], bindPlain: plain.bind, plain: !(variant in variants) };
}
