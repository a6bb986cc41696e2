/** A seeded source of choices: a Weyl sequence, scrambled. */
export class Random {
  #state;

  constructor(seed) {
    this.#state = scramble(seed);
  }

  /** An integer from 0 up to, but without, `limit`. */
  below(limit) {
    this.#state = this.#state + 0x9e3779b9 | 0;
    return Math.floor(scramble(this.#state) / 2 ** 32 * limit);
  }

  between(least, most) {
    return least + this.below(most - least + 1);
  }

  oneIn(count) {
    return this.below(count) === 0;
  }

  pick(choices) {
    return choices[this.below(choices.length)];
  }
}

function scramble(bits) {
  bits = Math.imul(bits ^ bits >>> 16, 0x85ebca6b);
  bits = Math.imul(bits ^ bits >>> 13, 0xc2b2ae35);
  return (bits ^ bits >>> 16) >>> 0;
}
