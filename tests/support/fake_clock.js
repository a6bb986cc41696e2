import { setImmediate } from "node:timers";

/** A `Clock` whose time and event loop move only when a test moves them. */
export class FakeClock {
  #now = 0;
  /** In the order that they were set, which breaks ties. */
  #timers = new Set();
  #deferred = [];

  now() {
    return this.#now;
  }

  setTimer(callback, ms, holds) {
    const timer = { callback, due: this.#now + Math.max(ms, 0), holds };
    this.#timers.add(timer);
    return { cancel: () => void this.#timers.delete(timer) };
  }

  defer(callback) {
    this.#deferred.push(callback);
  }

  /** No other thread could end the wait. */
  wait() {}

  /** Whether a timer would keep the process alive. */
  get holdsProcess() {
    return [...this.#timers].some((timer) => timer.holds);
  }

  /** How many timers are set. */
  get timers() {
    return this.#timers.size;
  }

  /** Runs microtasks and deferred callbacks until there are none. No timer fires. */
  async turn() {
    for (;;) {
      await new Promise((resolve) => setImmediate(resolve));
      if (this.#deferred.length === 0) return;
      for (const callback of this.#deferred.splice(0)) callback();
    }
  }

  /** Lets time pass while this thread is busy: no timer fires. */
  block(ms) {
    this.#now += ms;
  }

  /** Lets time pass. Each timer fires at its own time, and `settle` runs before and after it. */
  async advance(ms, settle = () => this.turn()) {
    const end = this.#now + ms;
    for (;;) {
      await settle();
      const timer = this.#firstDueBy(end);
      if (timer === undefined) break;
      this.#timers.delete(timer);
      this.#now = Math.max(this.#now, timer.due);
      timer.callback();
    }
    this.#now = Math.max(this.#now, end);
  }

  #firstDueBy(end) {
    let first;
    for (const timer of this.#timers) {
      if (timer.due <= end && (first === undefined || timer.due < first.due)) first = timer;
    }
    return first;
  }
}
