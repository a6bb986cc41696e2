// The forks of a scope that have yet to be joined, in the order of their numbers. The newest are three
// entries each on a stack, which is all that most ever need. Anything else that is asked of them first
// gives them records, at the end of a doubly linked list.

import { Fork, PENDING, type Site } from "./subtask.ts";

const SITE = 0;
const VALUE = 1;
const NUMBER = 2;
const ENTRIES = 3;

export class ForkList {
  /** The number of the newest fork so far. */
  count = 0;
  /** It begins with the entries of a fork 0, so that it always has a top. */
  readonly #stack: unknown[] = [undefined, undefined, 0];
  #top = 0;
  /** Joins the two ends of the list. Its number is 0. */
  readonly #ends = new Fork(undefined!, undefined);
  /** The last of the list that has been offered. */
  #offered = this.#ends;
  /** The records, or primitive results, that their handles have yet to ask for, by the numbers that those know. */
  readonly #unclaimed = new Map<number, unknown>();

  constructor() {
    this.#ends.previous = this.#ends.next = this.#ends;
  }

  /** Gives the fork's number. */
  push(site: Site, value: unknown): number {
    const stack = this.#stack;
    const top = this.#top + ENTRIES;
    stack[top + SITE] = site;
    stack[top + VALUE] = value;
    this.#top = top;
    return stack[top + NUMBER] = ++this.count;
  }

  /** The site of that fork, if it is on top of the stack. */
  siteIfTop(number: number): Site | undefined {
    const stack = this.#stack;
    return stack[this.#top + NUMBER] === number ? stack[this.#top + SITE] as Site : undefined;
  }

  /** Gives the arguments of the top fork. */
  pop(): unknown {
    const top = this.#top;
    const value = this.#stack[top + VALUE];
    this.#stack[top + VALUE] = 0;
    this.#top = top - ENTRIES;
    return value;
  }

  hasAfter(base: number): boolean {
    return this.#stack[this.#top + NUMBER] as number > base || this.#ends.previous!.number > base;
  }

  /** Gives a handle its record, or the primitive result that has replaced that, once. */
  claim(number: number): unknown {
    this.#emptyStack();
    const outcome = this.#unclaimed.get(number);
    this.#unclaimed.delete(number);
    return outcome;
  }

  /** A fork has given a primitive. Most that are never joined give `undefined`, which takes no room. */
  keepResultOnly({ number, value }: Fork): void {
    if (value === undefined) this.#unclaimed.delete(number);
    else if (this.#unclaimed.has(number)) this.#unclaimed.set(number, value);
  }

  /** The newest fork that passes the test, of those numbered after `base`. */
  findAfter(base: number, test: (fork: Fork) => boolean): Fork | undefined {
    this.#emptyStack();
    for (let fork = this.#ends.previous!; fork.number > base; fork = fork.previous!) {
      if (test(fork)) return fork;
    }
    return undefined;
  }

  /** Newest first. */
  listAfter(base: number): Fork[] {
    const forks: Fork[] = [];
    this.findAfter(base, (fork) => forks.push(fork) === 0);
    return forks;
  }

  /** Whether there is a fork that has been neither offered nor started. */
  get hasMoreToOffer(): boolean {
    for (let next; (next = this.#offered.next!) !== this.#ends; this.#offered = next) {
      if (next.state === PENDING) return true;
    }
    return this.#top > 0;
  }

  /** Gives the oldest of those, once `hasMoreToOffer` has found it. */
  nextToOffer(): Fork {
    this.#emptyStack();
    return this.#offered = this.#offered.next!;
  }

  /** Makes sure that a fork is in the list, if need be as the newest. */
  add(fork: Fork): void {
    if (fork.next !== undefined) return;
    this.#emptyStack();
    fork.number = ++this.count;
    this.#append(fork);
  }

  remove(fork: Fork): void {
    const { previous, next } = fork;
    if (next === undefined) return;
    previous!.next = next;
    next.previous = previous;
    if (this.#offered === fork) this.#offered = previous!;
    // A record that its task keeps must not keep its neighbours.
    fork.previous = fork.next = undefined;
  }

  #emptyStack(): void {
    if (this.#top === 0) return;
    const stack = this.#stack;
    for (let at = ENTRIES; at <= this.#top; at += ENTRIES) {
      const number = stack[at + NUMBER] as number;
      // An earlier call may have come this far and run out of stack.
      if (number <= this.#ends.previous!.number) continue;
      const fork = new Fork(stack[at + SITE] as Site, stack[at + VALUE], number);
      this.#unclaimed.set(number, fork);
      this.#append(fork);
      stack[at + VALUE] = 0;
    }
    this.#top = 0;
  }

  #append(fork: Fork): void {
    const ends = this.#ends;
    fork.previous = ends.previous;
    fork.next = ends;
    ends.previous = ends.previous!.next = fork;
  }
}
