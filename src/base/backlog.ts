/** A first-in, first-out list. `Array.prototype.shift` is slow on long arrays. */
export class Backlog<T> {
  #items: (T | undefined)[] = [];
  #head = 0;

  get size(): number {
    return this.#items.length - this.#head;
  }

  push(item: T): void {
    this.#items.push(item);
  }

  peek(): T | undefined {
    return this.#items[this.#head];
  }

  /** Takes the oldest item, of a list that is not empty. */
  shift(): T {
    const item = this.#items[this.#head];
    this.#items[this.#head++] = undefined;
    if (this.#head >= 1024 && this.#head >= this.size) {
      this.#items = this.#items.slice(this.#head);
      this.#head = 0;
    }
    return item as T;
  }

  toArray(): T[] {
    return this.#items.slice(this.#head) as T[];
  }
}
