import { NAPPING, PARKED, STARTING } from "./gate.ts";
import { PARKS } from "./layout.ts";
import type { ThreadLink } from "./thread_link.ts";

/**
 * Decides which threads to wake for the ring. While at least as many threads are awake as there are
 * jobs out, each unclaimed job has an awake thread with nothing else to do. Threads are woken in one
 * order, so a light load keeps to the first and the last can time out. gate.ts has the protocol.
 */
export class Waker {
  /** The threads that may yet claim a job, in the order in which they are woken. */
  readonly links: ThreadLink[] = [];
  readonly #words: Int32Array;

  #parks = 0;
  /** How many of the links have been looked at since a thread last parked, and how many are awake. */
  #looked = 0;
  #awake = 0;

  constructor(poolWords: Int32Array) {
    this.#words = poolWords;
  }

  get threads(): number {
    return this.links.length;
  }

  add(link: ThreadLink): void {
    link.rank = this.links.push(link) - 1;
  }

  remove(link: ThreadLink): void {
    const index = this.links.indexOf(link);
    if (index < 0) return;
    this.links.splice(index, 1);
    for (let rank = index; rank < this.links.length; rank++) this.links[rank].rank = rank;
    this.#looked = this.#awake = 0;
  }

  /** Sees to it that `jobs` threads are awake, or all of them. Call it after the offer. */
  cover(jobs: number): void {
    const parks = Atomics.load(this.#words, PARKS);
    if (parks !== this.#parks) {
      this.#parks = parks;
      this.#looked = this.#awake = 0;
    }
    while (this.#awake < jobs && this.#looked < this.links.length) {
      const { gate } = this.links[this.#looked++];
      const state = gate.load();
      if (state === PARKED) gate.wakeFrom(PARKED);
      if (state !== STARTING) this.#awake++;
    }
  }

  /** Cuts short the naps of the first `count` threads. */
  endNaps(count: number): void {
    for (let rank = 0; rank < count && rank < this.links.length; rank++) {
      const { gate } = this.links[rank];
      if (gate.load() === NAPPING) gate.wakeFrom(NAPPING);
    }
  }

  wakeAll(): void {
    for (const { gate } of this.links) gate.wake();
  }
}
