// Work that splits itself, beside the plain code that does the same.
import { fork } from "@threadpool/executor";

export function fib(n) {
  if (n < 2) return n;
  const left = fork(fib, n - 1);
  return fib(n - 2) + left.join();
}

/** Counts the ways to finish a board, whose attacked squares are the bits of the last three. */
export function plainQueens(size, columns = 0, left = 0, right = 0) {
  const all = (1 << size) - 1;
  if (columns === all) return 1;
  let count = 0;
  for (let free = all & ~(columns | left | right); free !== 0; free &= free - 1) {
    const bit = free & -free;
    count += plainQueens(size, columns | bit, (left | bit) << 1, (right | bit) >> 1);
  }
  return count;
}

export function queens(size, forkedRows, columns = 0, left = 0, right = 0) {
  if (forkedRows === 0) return plainQueens(size, columns, left, right);
  const parts = [];
  for (let free = (1 << size) - 1 & ~(columns | left | right); free !== 0; free &= free - 1) {
    const bit = free & -free;
    parts.push(
      fork(queens, size, forkedRows - 1, columns | bit, (left | bit) << 1, (right | bit) >> 1),
    );
  }
  return parts.reduceRight((count, part) => count + part.join(), 0);
}

/** Merges two sorted runs of `source`, from `a` and from `b`, into `target` from `at`. */
function plainMerge(source, target, at, a, aEnd, b, bEnd) {
  while (a < aEnd || b < bEnd) {
    target[at++] = b === bEnd || a < aEnd && source[a] <= source[b] ? source[a++] : source[b++];
  }
}

/** Without this, the last merge alone would keep two threads under 1.8 times the speed of one. */
export function merge(source, target, at, a, aEnd, b, bEnd) {
  if (aEnd - a < 1_000_000) return plainMerge(source, target, at, a, aEnd, b, bEnd);
  const aSplit = a + aEnd >>> 1;
  let bSplit = b;
  for (let high = bEnd; bSplit < high;) {
    const middle = bSplit + high >>> 1;
    if (source[middle] < source[aSplit]) bSplit = middle + 1;
    else high = middle;
  }
  const lower = fork(merge, source, target, at, a, aSplit, b, bSplit);
  merge(source, target, at + aSplit - a + bSplit - b, aSplit, aEnd, bSplit, bEnd);
  lower.join();
}

/** Sorts a part of `target`. `source` starts as a copy of it, and serves as scratch memory. */
export function plainSort(source, target, from, to) {
  if (to - from < 2) return;
  const middle = from + to >>> 1;
  plainSort(target, source, from, middle);
  plainSort(target, source, middle, to);
  plainMerge(source, target, from, from, middle, middle, to);
}

export function sort(source, target, from, to) {
  if (to - from < 50_000) return plainSort(source, target, from, to);
  const middle = from + to >>> 1;
  const half = fork(sort, target, source, from, middle);
  sort(target, source, middle, to);
  half.join();
  merge(source, target, from, from, middle, middle, to);
}

/** Gives the sum of the iterations in those rows of a square image of the Mandelbrot set. */
export function mandelbrot(size, from, to) {
  let sum = 0;
  for (let pixel = from * size; pixel < to * size; pixel++) {
    const cx = pixel % size / size * 3 - 2;
    const cy = Math.floor(pixel / size) / size * 3 - 1.5;
    for (let x = 0, y = 0, left = 1000; left > 0 && x * x + y * y < 4; left--, sum++) {
      const next = x * x - y * y + cx;
      y = 2 * x * y + cy;
      x = next;
    }
  }
  return sum;
}

const cell = new Int32Array(new SharedArrayBuffer(4));

/** Splits its leaves one to four. Each blocks, and the result is the sum of their milliseconds. */
export function lopsided(leaves, ms) {
  if (leaves === 1) {
    const start = performance.now();
    Atomics.wait(cell, 0, 0, ms);
    return performance.now() - start;
  }
  const few = Math.ceil(leaves / 5);
  const part = fork(lopsided, few, ms);
  return lopsided(leaves - few, ms) + part.join();
}
