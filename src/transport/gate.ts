// How threads sleep and are woken. Each has its own word, so a wake-up goes to a known thread.
//
//   STARTING --thread is set up--> AWAKE
//   AWAKE --thread finds no work--> PARKED | NAPPING --either side--> AWAKE
//   any --thread accepts its dismissal--> LEAVING
//
// Thread: store PARKED, add to PARKS, look for work once more, wait while the gate says PARKED.
// Pool:   offer the task, load PARKS, and if it has moved, look at the gates again.
// If the pool's load misses the thread's add, the task was offered before the thread's last look,
// which finds it. Otherwise the pool sees PARKED and changes it, so the wait ends or never begins.
// PARKS is compared only for equality, so its wrap is harmless.
//
// A doze is parking with the event loop stopped, for a short time. The pool cannot tell them apart.
//
// A nap is a short wait that ends by itself, so the pool counts a napping thread as awake. That
// spares it a system call per task when tasks are too small to be worth a second thread.

import { GATE, PARKS } from "./layout.ts";
import { changeOf } from "./slot.ts";

export const STARTING = 0;
export const AWAKE = 1;
export const PARKED = 2;
export const NAPPING = 3;
export const LEAVING = 4;

/** One thread's gate. `words` is its memory. */
export class Gate {
  readonly #words: Int32Array;

  constructor(words: Int32Array) {
    this.#words = words;
  }

  load(): number {
    return Atomics.load(this.#words, GATE);
  }

  /** The thread's step. */
  set(state: number): void {
    Atomics.store(this.#words, GATE, state);
  }

  /** The thread's step, before its last look for work. */
  announceParking(poolWords: Int32Array): void {
    this.set(PARKED);
    Atomics.add(poolWords, PARKS, 1);
  }

  /** The thread's step, after its last look. Gives `undefined` if it has been woken already. */
  whileParked(): Promise<unknown> | undefined {
    return changeOf(this.#words, GATE, PARKED);
  }

  /** The thread's step, after its last look, with its event loop stopped. False if it is woken. */
  outlasts(state: number, ms: number): boolean {
    return Atomics.wait(this.#words, GATE, state, ms) === "timed-out";
  }

  /** The pool's step: wakes the thread if it is in that state. */
  wakeFrom(state: number): boolean {
    if (Atomics.compareExchange(this.#words, GATE, state, AWAKE) !== state) return false;
    Atomics.notify(this.#words, GATE);
    return true;
  }

  /** The pool's step: wakes the thread from any sleep. */
  wake(): boolean {
    const state = this.load();
    return (state === PARKED || state === NAPPING) && this.wakeFrom(state);
  }
}
