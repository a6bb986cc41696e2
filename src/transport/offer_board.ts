// Who runs a fork that has been offered. The offer itself goes through the pool, but one word of the
// pool's memory settles each race, so a thread never waits for the pool to have its own fork back.
//
//   0 --its thread posts--> token --another thread takes it, and runs it at once--> -token
//   token --its thread or the pool takes it back--> 0
//   -token --the pool passes on its outcome, or either cancels it--> 0

import { ALERTS, LAST_TOKEN, OFFER_WORDS, OFFERS, WANTED } from "./layout.ts";

const TOKEN_MASK = 2 ** 30 - 1;

function wordOf(token: number): number {
  return OFFERS + (token & OFFER_WORDS - 1);
}

export class OfferBoard {
  readonly #memory: { readonly words: Int32Array };

  constructor(poolMemory: { readonly words: Int32Array }) {
    this.#memory = poolMemory;
  }

  /** Whether any thread of the pool has ever made an offer. */
  get isInUse(): boolean {
    return Atomics.load(this.#memory.words, LAST_TOKEN) !== 0;
  }

  /** Gives the token of a new offer, or 0 if its word is taken. */
  post(): number {
    const token = (Atomics.add(this.#memory.words, LAST_TOKEN, 1) & TOKEN_MASK) + 1;
    return this.#swap(token, 0, token) ? token : 0;
  }

  isOpen(token: number): boolean {
    return Atomics.load(this.#memory.words, wordOf(token)) === token;
  }

  /** Whether a thread is running it, and should go on. */
  isTaken(token: number): boolean {
    return Atomics.load(this.#memory.words, wordOf(token)) === -token;
  }

  take(token: number): boolean {
    return this.#swap(token, token, -token);
  }

  takeBack(token: number): boolean {
    return this.#swap(token, token, 0);
  }

  /** Ends an offer, taken or not. */
  clear(token: number): void {
    if (!this.takeBack(token)) this.#swap(token, -token, 0);
  }

  /**
   * Says whether the pool has a thread for one more offer, and gives what was said before. A thread
   * that has sent offers says no, and wakes the pool if it had said yes. The pool, having said yes,
   * looks for offers once more.
   */
  setWanted(isWanted: boolean): boolean {
    return Atomics.exchange(this.#memory.words, WANTED, Number(isWanted)) !== 0;
  }

  /** Has every thread that forks look up at once: for an interrupt, or because an offer is wanted. */
  alert(): void {
    Atomics.add(this.#memory.words, ALERTS, 1);
  }

  #swap(token: number, expected: number, next: number): boolean {
    return Atomics.compareExchange(this.#memory.words, wordOf(token), expected, next) === expected;
  }
}

/** Whether offer `a` was made after offer `b`. */
export function isNewer(a: number, b: number): boolean {
  return a !== b && (a - b & TOKEN_MASK) < TOKEN_MASK / 2;
}
