// How the pool's thread sleeps and is woken.
//
// Pool:   set BELL, collect once more, sleep.
// Thread: finish a task or send a record, load BELL, and if it is set, clear it and wake the pool.
// What was done before the pool set the bell is found by its last collect. What is done later sees
// the bell. Only the thread that clears it wakes the pool, and if that thread dies first, its exit
// does.
//
// With a backlog, the pool sets a batch bell: it is woken only by tasks from a position near the
// backlog's end, or by a timer of its own. One wake-up then serves many results, and the threads keep
// the processors. That makes the benchmark's "work" row 1.3 times as fast.

import { BELL, BELL_FROM } from "./layout.ts";

const SILENT = 0;
const FOR_ANY = 1;
const FOR_BATCH = 2;

/** The pool's step. With `from`, tasks before that position in the ring do not wake it. */
export function listen(words: Int32Array, from?: number): void {
  if (from !== undefined) Atomics.store(words, BELL_FROM, from);
  Atomics.store(words, BELL, from === undefined ? FOR_ANY : FOR_BATCH);
}

/** The pool's step. */
export function stopListening(words: Int32Array): void {
  Atomics.store(words, BELL, SILENT);
}

/** The thread's step: whether it must wake the pool. With no `position`, no batch holds it back. */
export function mustWakePool(words: Int32Array, position: number | undefined): boolean {
  const bell = Atomics.load(words, BELL);
  if (bell === SILENT) return false;
  if (
    bell === FOR_BATCH && position !== undefined &&
    (position - Atomics.load(words, BELL_FROM) | 0) < 0
  ) {
    return false;
  }
  return Atomics.exchange(words, BELL, SILENT) !== SILENT;
}
