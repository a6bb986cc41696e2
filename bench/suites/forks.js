// Work that splits itself, beside the JDK and beside the plain code on one thread.
import { check, openPool } from "../rounds.js";

export const defaults = { heats: 3, hangSeconds: 180 };

const JOBS = new URL("../fork_jobs.js", import.meta.url);

async function time(run, verify, prepare = () => {}) {
  prepare();
  const start = performance.now();
  const result = await run();
  const ms = performance.now() - start;
  verify(result);
  return ms;
}

/** Gives what `round` does in as many rounds as fit in `ms`, and at least three, least first. */
async function repeat(ms, round) {
  const values = [];
  for (const end = performance.now() + ms; values.length < 3 || performance.now() < end;) {
    values.push(await round());
  }
  return values.sort((a, b) => a - b);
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
  const round = () => time(() => pool.submit(jobs.fib(32)), (result) => check(result, 2178309));
  return { value: (await repeat(2000, round))[0] };
}

/**
 * A row in which `work` gives the plain code, the same on a pool, a check and a reset. The two take
 * turns, since the machine's pace changes from one process to the next.
 */
const speedUp = (id, title, work) => ({
  id,
  title,
  unit: "of plain",
  entrants: ["executor"],
  limit: 0.555,
  async measure(_row, { contestant }) {
    const { plain, pooled, verify, prepare } = work();
    const [functions, [pool, jobs]] = [await import(JOBS.href), await open(contestant, 2)];
    const ways = [() => pooled(pool, jobs), () => plain(functions)];
    const round = async () =>
      await time(ways[0], verify, prepare) / await time(ways[1], verify, prepare);
    await round();
    const shares = await repeat(3000, round);
    const value = shares[shares.length >> 1];
    return { value, notes: { "times as fast": 1 / value } };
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
  const [least] = await repeat(2000, () => time(() => pool.submit(jobs.lopsided(1000, 10)), note));
  return { value: least / ideal };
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
    unit: "ms",
    target: { node: 1, deno: 1, bun: 1 },
  },
  { ...speedUp("apart", "Two equal tasks, with no fork", twoAtOnce), limit: undefined },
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
