// How threads sleep and are woken. Each has its own word, so a wake-up goes to a known thread.
//
//   STARTING --thread is set up--> AWAKE
//   AWAKE --thread has nothing to do--> PARKED | OCCUPIED | NAPPING --either side--> AWAKE
//   any --thread accepts its dismissal--> LEAVING
//
// Thread: store PARKED, add to PARKS, look for work once more, wait while the word says PARKED.
// Pool:   offer the task, load PARKS, and if it has moved, look at the threads' words again.
// If the pool's load misses the thread's add, the task was offered before the thread's last look,
// which finds it. Otherwise the pool sees PARKED and changes it, so the wait ends or never begins.
// PARKS is compared only for equality, so its wrap is harmless.
//
// An OCCUPIED thread can take no task, so only an update or room in its outbox wakes it. For those
// the pool always looks at its word, and PARKS plays no part.
//
// A nap is a short wait that ends by itself, so the pool counts a napping thread as awake. That
// spares it a system call per task when tasks are too small to be worth a second thread. It ends
// one nap early when it goes to sleep itself with a task unclaimed.

import { PARKER, PARKS } from "./layout.ts";
import { changeOf } from "./slot.ts";

export const STARTING = 0;
export const AWAKE = 1;
export const PARKED = 2;
export const OCCUPIED = 3;
export const NAPPING = 4;
export const LEAVING = 5;

/** One thread's word. `words` is its memory. */
export class Parker {
  readonly #words: Int32Array;
  readonly #notify: (() => void) | undefined;

  /** See `Thread.notify`. */
  constructor(words: Int32Array, notify?: () => void) {
    this.#words = words;
    this.#notify = notify;
  }

  load(): number {
    return Atomics.load(this.#words, PARKER);
  }

  /** The thread's step. */
  set(state: number): void {
    Atomics.store(this.#words, PARKER, state);
  }

  /** The thread's step, before its last look for work. */
  announce(state: number, poolWords: Int32Array): void {
    this.set(state);
    if (state === PARKED) Atomics.add(poolWords, PARKS, 1);
  }

  /** The thread's step, after its last look. Gives `undefined` if it has been woken already. */
  waitWhile(state: number): Promise<unknown> | undefined {
    return changeOf(this.#words, PARKER, state);
  }

  /** The thread's step, after its last look, with its event loop stopped. False if it is woken. */
  outlasts(state: number, ms: number): boolean {
    return Atomics.wait(this.#words, PARKER, state, ms) === "timed-out";
  }

  /** The pool's step: wakes the thread if it is in that state. */
  wakeFrom(state: number): void {
    if (Atomics.compareExchange(this.#words, PARKER, state, AWAKE) !== state) return;
    if (this.#notify === undefined) Atomics.notify(this.#words, PARKER);
    else this.#notify();
  }

  /** The pool's step: wakes the thread from any sleep. One that changes its state looks again. */
  wake(): void {
    const state = this.load();
    if (state > AWAKE && state < LEAVING) this.wakeFrom(state);
  }
}
