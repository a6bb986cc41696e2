// One shared byte for each task, in which the thread that runs it says what it saw. It does not
// travel through the pool's transport, so it can testify against it.

export const STARTED = 1;
export const STARTED_AGAIN = 2;
export const ON_CALLER = 4;
export const SAW_INTERRUPT = 8;
export const WRONG_ARGUMENT = 16;
export const WRONG_CONTEXT = 32;
export const THREAD_OVERWORKED = 64;
export const STALE_STATE = 128;

export class Ledger {
  #entries;

  constructor(memory) {
    this.memory = memory;
    this.#entries = new Uint8Array(memory);
  }

  /** Touches every page, so that a ledger in use does not look like a leak. */
  static forTasks(count) {
    return new Ledger(new Uint8Array(new SharedArrayBuffer(count)).fill(0).buffer);
  }

  /** Returns whether the entry had that mark already. */
  mark(id, mark) {
    return (Atomics.or(this.#entries, id, mark) & mark) !== 0;
  }

  has(id, mark) {
    return (Atomics.load(this.#entries, id) & mark) !== 0;
  }
}
