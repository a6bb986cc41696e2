/** A user's own queue: last in, first out. */
export class Stack {
  tasks = [];

  constructor(capacity = Infinity) {
    this.capacity = capacity;
  }

  get size() {
    return this.tasks.length;
  }

  get remainingCapacity() {
    return this.capacity - this.size;
  }

  offer(task) {
    return this.remainingCapacity > 0 && this.tasks.push(task) > 0;
  }

  poll() {
    return this.tasks.pop();
  }

  remove(task) {
    const index = this.tasks.indexOf(task);
    return index >= 0 && this.tasks.splice(index, 1).length > 0;
  }

  [Symbol.iterator]() {
    return this.tasks.toReversed().values();
  }
}
