/** A user's own FIFO queue, with the method names that both piscina and this library ask for. */
export class ArrayQueue {
  #tasks = [];
  remainingCapacity = Infinity;

  get size() {
    return this.#tasks.length;
  }
  offer(task) {
    this.#tasks.push(task);
    return true;
  }
  poll() {
    return this.#tasks.shift();
  }
  remove(task) {
    const index = this.#tasks.indexOf(task);
    if (index >= 0) this.#tasks.splice(index, 1);
    return index >= 0;
  }
  [Symbol.iterator]() {
    return this.#tasks.values();
  }

  push(task) {
    this.offer(task);
  }
  shift() {
    return this.poll() ?? null;
  }
}
