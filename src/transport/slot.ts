// One word says who has a slot's task. Every arrow is a compare-and-swap, so exactly one side wins
// each race, and an interrupt can never reach a thread's next task.
//
//   FREE --pool offers--> READY(ticket) --thread claims--> RUNNING(owner) --finishes--> DONE(owner)
//   READY --thread claims, but must load the function or ask first--> PREPARING(owner)
//   PREPARING --thread starts--> RUNNING
//   RUNNING --its child process is known to have ended first--> PREPARING
//   READY | PREPARING --pool takes back--> FREE
//   PREPARING | RUNNING --pool gives up on the thread--> ABANDONED(owner)
//   READY | PREPARING | RUNNING --pool interrupts--> the same, with the INTERRUPTED bit
//
// A ticket tells one filling of a slot from the next. A thread touches the arguments only while the
// slot is RUNNING, so a slot that was taken back can be filled again at once. So can a DONE one that
// has been read. An ABANDONED one waits until its thread has ended, which may yet write a result.

import type { Region } from "../codec/region.ts";
import { ARGUMENT_BYTES, ARGUMENTS_AT, BODY, CREDIT, IN_SLOT, slotBase, STATE } from "./layout.ts";

const FREE = 0;
export const READY = 1;
export const PREPARING = 2;
export const RUNNING = 3;
export const DONE = 4;
export const ABANDONED = 5;
const PHASE = 0b111;
const INTERRUPTED = 0b1000;
/** In DONE, the bit of INTERRUPTED says that the task threw. */
const THREW = INTERRUPTED;
/** In DONE, the size of a result in the slot, in units of 8 bytes. With 0 it is in the outbox. */
const RESULT_SHIFT = 4;
const RESULT_MASK = 0b1111;
/** The ticket of READY, or the owner of any later phase. */
const ID_SHIFT = 8;
/** Tickets and the count of updates wrap here, which keeps the word a small positive integer. */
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

/** Whether ticket `a` was issued before ticket `b`. */
export function isBefore(a: number, b: number): boolean {
  return (a - b & ID_MASK) > ID_MASK >>> 1;
}

export function ownedState(owner: number, phase: number): number {
  return owner << ID_SHIFT | phase;
}

/** The thread's step, from one state to the next. It keeps an interrupt. */
export function advance(words: Int32Array, base: number, from: number, to: number): boolean {
  const found = Atomics.compareExchange(words, base + STATE, from, to);
  // The bit is only ever set, so two tries cover every order.
  return found === from || found === (from | INTERRUPTED) &&
      Atomics.compareExchange(words, base + STATE, found, to | INTERRUPTED) === found;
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

  /** Whether the slot is in that state, interrupted or not. */
  isIn(state: number): boolean {
    return (this.load() & ~INTERRUPTED) === state;
  }

  /** The pool's step. Gives the state that it found, or `undefined` if the task has started. */
  takeBack(latestPhase: number = PREPARING): number | undefined {
    return this.#move(READY, latestPhase, FREE);
  }

  /** The pool's step. False if no thread has the task, or it has finished. */
  abandon(): boolean {
    return this.#move(PREPARING, RUNNING, ABANDONED) !== undefined;
  }

  /** The pool's step. It does nothing to a task that has finished. */
  interrupt(): void {
    for (;;) {
      const state = this.load();
      if (phaseOf(state) < READY || phaseOf(state) > RUNNING) return;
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
    const running = ownedState(owner, RUNNING);
    const done = ownedState(owner, DONE) | resultBytes >>> 3 << RESULT_SHIFT | (failed ? THREW : 0);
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

  #move(earliest: number, latest: number, to: number): number | undefined {
    for (;;) {
      const state = this.load();
      if (phaseOf(state) < earliest || phaseOf(state) > latest) return undefined;
      if (this.#swap(state, state & ~PHASE | to)) return state;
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
