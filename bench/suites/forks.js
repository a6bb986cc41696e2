// Work that splits itself, beside the JDK and beside the plain code on one thread. Each figure is the
// least of the rounds that fit in 2 s, of which there are at least three.
import { check, openPool } from "../rounds.js";

export const defaults = { heats: 3, unit: "ms", hangSeconds: 180 };

const JOBS = new URL("../fork_jobs.js", import.meta.url);
const everywhere = (target) => ({ node: target, deno: target, bun: target });

async function leastTime(run, verify, prepare = () => {}) {
  let least = Infinity;
  for (
    let round = 0, end = performance.now() + 2000;
    round < 3 || performance.now() < end;
    round++
  ) {
    prepare();
    const start = performance.now();
    const result = await run();
    least = Math.min(least, performance.now() - start);
    verify(result);
  }
  return { value: least };
}

async function open(contestant, threads) {
  const { taskModule } = await import("@threadpool/executor");
  return [await openPool(contestant, threads), taskModule(JOBS)];
}

async function fib(_row, { contestant }) {
  if (contestant.timeFib !== undefined) {
    const timed = contestant.timeFib(32);
    if (timed !== undefined) check(timed[0], 2178309);
    return timed === undefined ? { skipped: true } : { value: timed[1] };
  }
  const [pool, jobs] = await open(contestant, 2);
  return leastTime(() => pool.submit(jobs.fib(32)), (result) => check(result, 2178309));
}

/** A row in which `work` gives the plain code, the same on a pool, a check and a reset. */
const speedUp = (id, title, work) => ({
  id,
  title,
  entrants: ["executor", "one-thread"],
  against: "one-thread",
  target: everywhere(1.8),
  async measure(_row, { contestant }) {
    const { plain, pooled, verify, prepare } = work();
    if (contestant.ask === undefined) {
      const functions = await import(JOBS.href);
      return leastTime(() => plain(functions), verify, prepare);
    }
    const [pool, jobs] = await open(contestant, 2);
    return leastTime(() => pooled(pool, jobs), verify, prepare);
  },
});

const queens = () => ({
  plain: ({ plainQueens }) => plainQueens(14),
  pooled: (pool, jobs) => pool.submit(jobs.queens(14, 4)),
  verify: (count) => check(count, 365596),
});

function sort() {
  const length = 1e7;
  const [source, target] = [0, 1].map(() => new Float64Array(new SharedArrayBuffer(8 * length)));
  return {
    plain: ({ plainSort }) => plainSort(source, target, 0, length),
    pooled: (pool, jobs) => pool.submit(jobs.sort(source, target, 0, length)),
    prepare() {
      for (let i = 0, x = 1; i < length; i++) source[i] = target[i] = x = x * 48271 % 2147483647;
    },
    verify: () => check(target.every((x, i) => i === 0 || target[i - 1] < x), true),
  };
}

const mandelbrot = () => ({
  plain: ({ mandelbrot }) => [mandelbrot(1000, 0, 1000)],
  pooled: (pool, jobs) =>
    pool.mapRange(1000, (from, to) => jobs.mandelbrot(1000, from, to)).toArray(),
  verify: (sums) => check(sums.reduce((a, b) => a + b), 172811063),
});

async function lopsided(_row, { contestant }) {
  const [pool, jobs] = await open(contestant, 16);
  let ideal = Infinity;
  const note = (blockedMs) => ideal = Math.min(ideal, blockedMs / 16);
  const { value } = await leastTime(() => pool.submit(jobs.lopsided(1000, 10)), note);
  return { value: value / ideal };
}

/** Shows what two threads can gain on this machine, with no work to share. */
const twoAtOnce = () => ({
  plain: ({ plainQueens }) => [plainQueens(13), plainQueens(13)],
  pooled: (pool, jobs) => Promise.all([0, 1].map(() => pool.submit(jobs.plainQueens(13)))),
  verify: (counts) => check(counts, [73712, 73712]),
});

export const rows = [
  {
    id: "fib",
    title: "fib(32), forking at each call",
    measure: fib,
    entrants: ["executor", "jdk"],
    against: "jdk",
    target: everywhere(1),
  },
  { ...speedUp("apart", "Two equal tasks, with no fork", twoAtOnce), target: undefined },
  speedUp("queens", "14 queens", queens),
  speedUp("sort", "Merge sort of 10 million", sort),
  speedUp("mandelbrot", "Mandelbrot by mapRange", mandelbrot),
  {
    id: "lopsided",
    title: "1,000 leaves on 16 threads",
    unit: "× ideal",
    measure: lopsided,
    entrants: ["executor"],
    limit: 1.2,
  },
];
