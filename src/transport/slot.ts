// One word says who has a slot's task. Every arrow out of READY or RUNNING is a compare-and-swap,
// so exactly one side wins each race, and an interrupt can never reach a thread's next task.
//
//   FREE    --pool offers------> READY(ticket)
//   READY   --thread claims----> RUNNING(owner)     READY   --pool takes back--> FREE
//   RUNNING --thread finishes--> DONE(owner)        RUNNING --pool abandons----> ABANDONED(owner)
//   READY | RUNNING --pool interrupts--> the same, with the INTERRUPTED bit
//
// The pool fills a DONE slot again once it has read it. An ABANDONED one waits until its thread has
// ended, because that thread may still read its arguments or write a result.

import type { Region } from "../codec/region.ts";
import { ARGUMENT_BYTES, ARGUMENTS_AT, BODY, CREDIT, IN_SLOT, slotBase, STATE } from "./layout.ts";

const FREE = 0;
export const READY = 1;
export const RUNNING = 2;
export const DONE = 3;
export const ABANDONED = 4;
const PHASE = 0b111;
const INTERRUPTED = 0b1000;
/** In DONE, the bit of INTERRUPTED says that the task threw. */
const THREW = INTERRUPTED;
/** In DONE, the size of a result in the slot, in units of 8 bytes. With 0 it is in the outbox. */
const RESULT_SHIFT = 4;
const RESULT_MASK = 0b1111;
/** The ticket of READY, or the owner of any later phase. */
const ID_SHIFT = 8;
/** Tickets and the count of mail wrap here, which keeps the word a small positive integer. */
export const ID_MASK = (1 << 22) - 1;

export function phaseOf(state: number): number {
  return state & PHASE;
}

export function idOf(state: number): number {
  return state >>> ID_SHIFT;
}

export function threw(state: number): boolean {
  return (state & THREW) !== 0;
}

export function resultBytesOf(state: number): number {
  return (state >>> RESULT_SHIFT & RESULT_MASK) * 8;
}

export function readyState(ticket: number): number {
  return (ticket & ID_MASK) << ID_SHIFT | READY;
}

/** The thread's step. `ready` is the state that it expects. */
export function claim(words: Int32Array, base: number, ready: number, owner: number): boolean {
  const running = owner << ID_SHIFT | ready & INTERRUPTED | RUNNING;
  return Atomics.compareExchange(words, base + STATE, ready, running) === ready;
}

/** A slot, as either side sees it. */
export class Slot {
  readonly region: Region;
  readonly words: Int32Array;
  readonly number: number;
  readonly base: number;

  constructor(region: Region, number: number) {
    this.region = region;
    this.words = region.words;
    this.number = number;
    this.base = slotBase(number);
  }

  /** The byte offset of the slot's body. */
  get body(): number {
    return (this.base + BODY) * Int32Array.BYTES_PER_ELEMENT;
  }

  /** The byte offset of a result in the slot. The arguments stay whole, for the pool may yet read them. */
  resultOffset(): number {
    const { words, base } = this;
    return this.body + (words[base + ARGUMENTS_AT] === IN_SLOT ? words[base + ARGUMENT_BYTES] : 0);
  }

  load(): number {
    return Atomics.load(this.words, this.base + STATE);
  }

  /** The pool's step. False if a thread has claimed the task. */
  takeBack(): boolean {
    return this.#move(READY, FREE);
  }

  /** The pool's step. False if the thread has finished the task. */
  abandon(): boolean {
    return this.#move(RUNNING, ABANDONED);
  }

  /** The pool's step. It does nothing to a task that has finished. */
  interrupt(): void {
    for (;;) {
      const state = this.load();
      if (phaseOf(state) !== READY && phaseOf(state) !== RUNNING) return;
      if (this.#swap(state, state | INTERRUPTED)) break;
    }
    this.wakeWatchers();
    // A paused stream waits for this word to change.
    this.grant(Atomics.load(this.words, this.base + CREDIT) + 1);
  }

  /** The pool's step: lets a stream run on. */
  grant(credit: number): void {
    Atomics.store(this.words, this.base + CREDIT, credit);
    Atomics.notify(this.words, this.base + CREDIT);
  }

  /** The thread's step. False if the pool has abandoned the task. */
  finish(owner: number, failed: boolean, resultBytes: number): boolean {
    const running = owner << ID_SHIFT | RUNNING;
    const done = owner << ID_SHIFT | resultBytes >>> 3 << RESULT_SHIFT | (failed ? THREW : 0) |
      DONE;
    // The bit is only ever set, so two tries cover every order.
    return this.#swap(running, done) || this.#swap(running | INTERRUPTED, done);
  }

  /** For the thread that runs the task. */
  isInterrupted(): boolean {
    return asksToStop(this.load());
  }

  /** For the thread that runs the task: resolves on an interrupt, or on `wakeWatchers`. */
  watch(): Promise<unknown> | undefined {
    const state = this.load();
    return asksToStop(state) ? undefined : changeOf(this.words, this.base + STATE, state);
  }

  wakeWatchers(): void {
    Atomics.notify(this.words, this.base + STATE);
  }

  #move(from: number, to: number): boolean {
    for (;;) {
      const state = this.load();
      if (phaseOf(state) !== from) return false;
      if (this.#swap(state, state & ~PHASE | to)) return true;
    }
  }

  #swap(expected: number, next: number): boolean {
    return Atomics.compareExchange(this.words, this.base + STATE, expected, next) === expected;
  }
}

function asksToStop(state: number): boolean {
  return (state & INTERRUPTED) !== 0 || phaseOf(state) === ABANDONED;
}

/** Resolves when the word is notified. Gives `undefined` if it no longer holds `value`. */
export function changeOf(
  words: Int32Array,
  index: number,
  value: number,
): Promise<unknown> | undefined {
  const wait = Atomics.waitAsync(words, index, value);
  return wait.async ? wait.value : undefined;
}
