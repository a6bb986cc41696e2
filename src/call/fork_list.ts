// The forks of a scope that have yet to be joined, in the order of their numbers. The newest are on a
// stack, which is all that most ever need. Anything else that is asked of them first moves them to the
// end of a doubly linked list.

import { Fork, PENDING, type Site } from "./subtask.ts";

export class ForkList {
  /** The top of the stack. */
  top: Fork | undefined = undefined;
  /** The number of the newest fork so far. */
  count = 0;
  /** Joins the two ends of the list. Its number is 0. */
  readonly #ends = new Fork(undefined!, undefined, 0, undefined);
  /** The last of the list that has been offered. */
  #offered = this.#ends;

  constructor() {
    this.#ends.previous = this.#ends.listing.next = this.#ends;
  }

  push(site: Site, value: unknown): Fork {
    return this.top = new Fork(site, value, ++this.count, this.top);
  }

  pop(fork: Fork): void {
    this.top = fork.previous;
    // A fork that its task keeps must not keep all those below it.
    fork.previous = undefined;
  }

  hasAfter(base: number): boolean {
    return (this.top ?? this.#ends.previous!).number > base;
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
    for (let next; (next = this.#offered.listing.next!) !== this.#ends; this.#offered = next) {
      if (next.state === PENDING) return true;
    }
    return this.top !== undefined;
  }

  /** Gives the oldest of those, once `hasMoreToOffer` has found it. */
  nextToOffer(): Fork {
    this.#emptyStack();
    return this.#offered = this.#offered.listing.next!;
  }

  /** Makes sure that a fork is in the list, if need be as the newest. */
  add(fork: Fork): void {
    this.#emptyStack();
    if (fork.listing.next !== undefined) return;
    fork.number = ++this.count;
    this.top = fork;
    this.#emptyStack();
  }

  remove(fork: Fork): void {
    this.#emptyStack();
    const { previous, listing, listing: { next } } = fork;
    if (next === undefined) return;
    previous!.listing.next = next;
    next.previous = previous;
    if (this.#offered === fork) this.#offered = previous!;
    fork.previous = listing.next = undefined;
  }

  #emptyStack(): void {
    if (this.top === undefined) return;
    const forks: Fork[] = [];
    // Whatever could run out of stack comes first.
    for (let fork: Fork | undefined = this.top; fork; fork = fork.previous) forks.push(fork);
    const listings = forks.map((fork) => fork.listing);
    const ends = this.#ends;
    const last = ends.previous!;
    last.listing.next = forks[forks.length - 1];
    forks[forks.length - 1].previous = last;
    for (let index = 0; index < forks.length; index++) {
      listings[index].next = index === 0 ? ends : forks[index - 1];
    }
    ends.previous = this.top;
    this.top = undefined;
  }
}
