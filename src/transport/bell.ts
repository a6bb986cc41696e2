// How the pool's thread sleeps and is woken.
//
// Pool:   store BELL, collect once more, sleep.
// Thread: finish a task or send a record, load BELL, and if it is set, clear it and ring.
// News from before the pool's store is found by its last collect. Later news sees the bell. Only
// the thread that clears it rings, and if that thread dies first, its exit wakes the pool.
//
// With a backlog the pool asks to be rung only from a position near its end, and sets itself a
// timer. One ring then serves many results, and the threads keep the processors.

import { BELL, BELL_FROM } from "./layout.ts";

const SILENT = 0;
const FOR_ANY = 1;
const FOR_LATE = 2;

/** The pool's step. With `from`, tasks before that position in the ring do not ring. */
export function listen(words: Int32Array, from?: number): void {
  if (from !== undefined) Atomics.store(words, BELL_FROM, from);
  Atomics.store(words, BELL, from === undefined ? FOR_ANY : FOR_LATE);
}

/** The pool's step. */
export function stopListening(words: Int32Array): void {
  Atomics.store(words, BELL, SILENT);
}

/** The thread's step: whether it must ring, for news of the task at `position` or in its mailbox. */
export function mustRing(words: Int32Array, position: number | undefined): boolean {
  const bell = Atomics.load(words, BELL);
  if (bell === SILENT) return false;
  if (
    bell === FOR_LATE && position !== undefined &&
    (position - Atomics.load(words, BELL_FROM) | 0) < 0
  ) {
    return false;
  }
  return Atomics.exchange(words, BELL, SILENT) !== SILENT;
}
