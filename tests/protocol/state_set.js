/** A set of 64-bit hashes, each given as two halves. A Map of as many is several times slower. */
export class StateSet {
  size = 0;
  #halves = new Int32Array(1 << 12);

  /** False if the hash was there already. */
  add(low, high) {
    // A low half of 0 marks an empty place.
    low ||= 1;
    const halves = this.#halves;
    const mask = halves.length - 2;
    let place = high & mask;
    for (; halves[place] !== 0; place = place + 2 & mask) {
      if (halves[place] === low && halves[place + 1] === high) return false;
    }
    halves[place] = low;
    halves[place + 1] = high;
    if (++this.size > halves.length >>> 2) this.#grow();
    return true;
  }

  #grow() {
    const old = this.#halves;
    this.#halves = new Int32Array(4 * old.length);
    this.size = 0;
    for (let place = 0; place < old.length; place += 2) {
      if (old[place] !== 0) this.add(old[place], old[place + 1]);
    }
  }
}
