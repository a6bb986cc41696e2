import { LARGEST_BLOCK_BYTES } from "../codec/format.ts";
import type { Region } from "../codec/region.ts";
import { PAGE_BYTES, PAGES } from "./layout.ts";
import { takeGrowingMemory } from "./memory.ts";

/**
 * Hands out the pool's shared memory for arguments that do not fit a slot. A page is filled from
 * its start and is used again when all that was put in it has been freed. A larger block has a run
 * of pages to itself. Only the pool calls it.
 */
export class Arena {
  readonly memory: Region = takeGrowingMemory(PAGES * PAGE_BYTES);
  readonly #blocks: number[] = new Array(PAGES).fill(0);
  /** How many bytes are handed out. */
  held = 0;
  #page = 0;
  #used = 0;

  /** Gives a byte offset in `memory`, or -1 if there is no room. */
  allocate(size: number): number {
    if (size > LARGEST_BLOCK_BYTES) return -1;
    if (this.#used + size > PAGE_BYTES) {
      const free = this.#findFree(Math.ceil(size / PAGE_BYTES));
      if (free < 0) return -1;
      this.#page = free;
      this.#used = 0;
    }
    const offset = this.#page * PAGE_BYTES + this.#used;
    this.memory.reach(offset + size);
    this.#used += size;
    this.#count(this.#page, size, 1);
    return offset;
  }

  free(offset: number, size: number): void {
    this.#count(Math.floor(offset / PAGE_BYTES), size, -1);
  }

  #count(page: number, size: number, change: number): void {
    this.held += size * change;
    for (let left = size; left > 0; left -= PAGE_BYTES) this.#blocks[page++] += change;
  }

  /** The lowest run, so that a light load keeps to little memory, which stays in the cache. */
  #findFree(pages: number): number {
    for (let page = 0, run = 0; page < PAGES; page++) {
      run = this.#blocks[page] === 0 ? run + 1 : 0;
      if (run === pages) return page + 1 - pages;
    }
    return -1;
  }
}
