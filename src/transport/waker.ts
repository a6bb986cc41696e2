import type { Region } from "../codec/region.ts";
import { IDLE, IDLE_WORDS, OFF_THE_RING, PARKS } from "./layout.ts";
import { NAPPING, PARKED, STARTING } from "./parker.ts";
import type { ThreadLink } from "./thread_link.ts";

/**
 * Lets threads claim from the ring, and decides which to wake for it. While at least as many are
 * awake as there are tasks in slots, each unclaimed task has an awake thread with nothing else to do.
 * Threads are woken in one order, so a light load keeps to the first and the last can time out.
 * parker.ts has the protocol.
 */
export class Waker {
  readonly #memory: Region;
  #links: readonly ThreadLink[] = [];
  #parks = 0;
  /** How many of the links have been looked at since a thread last parked, and how many are awake. */
  #looked = 0;
  #awake = 0;

  constructor(poolMemory: Region) {
    this.#memory = poolMemory;
  }

  /** The threads that claim from the ring, in the order in which they are woken. */
  get links(): readonly ThreadLink[] {
    return this.#links;
  }

  set links(links: readonly ThreadLink[]) {
    const staying = new Set(links);
    for (const link of this.#links.filter((link) => !staying.has(link))) {
      link.setRank(OFF_THE_RING);
      Atomics.store(this.#memory.words, IDLE + link.id % IDLE_WORDS, 0);
    }
    links.forEach((link, index) => link.setRank(index + 1));
    this.#links = links;
    this.#looked = this.#awake = 0;
  }

  /** Sees to it that `count` threads are awake, or all of them. Call it after the offer. */
  keepAwake(count: number): void {
    const parks = Atomics.load(this.#memory.words, PARKS);
    if (parks !== this.#parks) {
      this.#parks = parks;
      this.#looked = this.#awake = 0;
    }
    while (this.#awake < count && this.#looked < this.#links.length) {
      const { parker } = this.#links[this.#looked++];
      const state = parker.load();
      if (state === PARKED) parker.wakeFrom(PARKED);
      if (state !== STARTING) this.#awake++;
    }
  }

  /** The pool's thread is leaving its processor, so one thread that naps can have it. */
  endNap(): void {
    this.#links.find(({ parker }) => parker.load() === NAPPING)?.parker.wakeFrom(NAPPING);
  }

  wakeAll(): void {
    for (const { parker } of this.#links) parker.wake();
  }
}
