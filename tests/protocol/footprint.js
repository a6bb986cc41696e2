import { MOST_CELLS } from "./machine.js";

const touchedBit = (cell) => 2 * cell;
const writtenBit = (cell) => 2 * cell + 1;

/** The cells that an actor touches in its step from some point, and in all that may follow. */
export class Footprint {
  /** What the actor may yet touch and write, as a set of bits. */
  #future = new Int32Array(MOST_CELLS / 16);
  /** The bits which, in another actor's future, make the order of this step matter. */
  #conflicts = [];
  /** The footprints of the points before this one. */
  #earlier = [];
  #beginsStep;

  constructor(beginsStep) {
    this.#beginsStep = beginsStep;
  }

  addAccess(cell, writes) {
    this.#conflicts.push(writes ? touchedBit(cell) : writtenBit(cell));
    this.addToFuture(cell, writes);
  }

  addToFuture(cell, writes) {
    this.#future[cell >>> 4] |= 1 << touchedBit(cell) | (writes ? 1 << writtenBit(cell) : 0);
  }

  comesAfter(footprint) {
    this.#earlier.push(footprint);
  }

  /** Passes on what this holds to all that come before it, and tells `onGrown` of each change. */
  spreadBack(onGrown) {
    for (const stack = [this]; stack.length > 0;) {
      const later = stack.pop();
      for (const earlier of later.#earlier) {
        if (!earlier.#absorb(later)) continue;
        onGrown(earlier);
        stack.push(earlier);
      }
    }
  }

  #absorb(later) {
    let hasGrown = false;
    for (let index = 0; index < this.#future.length; index++) {
      hasGrown ||= (later.#future[index] & ~this.#future[index]) !== 0;
      this.#future[index] |= later.#future[index];
    }
    if (later.#beginsStep) return hasGrown;
    const added = later.#conflicts.filter((bit) => !this.#conflicts.includes(bit));
    this.#conflicts.push(...added);
    return hasGrown || added.length > 0;
  }

  /** Whether this step has the same effect before and after all that `other` may yet do. */
  commutesWith(other) {
    for (const bit of this.#conflicts) if (other.#future[bit >>> 5] & 1 << bit) return false;
    return true;
  }
}
