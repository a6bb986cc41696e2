import { ARENA_START_BYTE, PAGE_BYTES, PAGES } from "./layout.ts";

/**
 * Hands out the pool's shared memory for arguments that do not fit a slot. A page is filled from
 * its start and is used again when all that was put in it has been freed. Only the pool calls it.
 */
export class Arena {
  readonly #blocks: number[] = new Array(PAGES).fill(0);
  /** Whether the last search for a free page failed. */
  isFull = false;
  #page = 0;
  #used = 0;

  /** Gives a byte offset in pool memory, or -1 if there is no room. */
  allocate(size: number): number {
    if (size > PAGE_BYTES) return -1;
    if (this.#used + size > PAGE_BYTES) {
      // The lowest page, so that a light load keeps to little memory, which stays in the cache.
      const free = this.#blocks.indexOf(0);
      this.isFull = free < 0;
      if (this.isFull) return -1;
      this.#page = free;
      this.#used = 0;
    }
    const offset = ARENA_START_BYTE + this.#page * PAGE_BYTES + this.#used;
    this.#used += size;
    this.#blocks[this.#page]++;
    return offset;
  }

  free(offset: number): void {
    this.#blocks[Math.floor((offset - ARENA_START_BYTE) / PAGE_BYTES)]--;
  }
}
