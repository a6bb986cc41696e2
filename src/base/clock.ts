import { realNow as now, realTimers } from "./real_time.ts";

export { clockOrigin } from "./real_time.ts";

/** A callback that is due later. */
export interface Timer {
  cancel(): void;
}

/** All that the library knows of time, so that tests can step it. */
export interface Clock {
  /** Milliseconds on a scale that never goes back. */
  now(): number;
  /** Calls back after `ms`, of any length, and never early. `holds` keeps the process alive. */
  setTimer(callback: () => void, ms: number, holds: boolean): Timer;
  /** Calls back after the event loop has had a turn. */
  defer(callback: () => void): void;
  /** Blocks this thread for at most `ms`, while a word of shared memory holds `value`. */
  wait(words: Int32Array, index: number, value: number, ms: number): void;
}

const { setTimeout, clearTimeout, setImmediate } = realTimers;

/** Runtimes fire a longer timer at once. */
const LONGEST_TIMEOUT = 2 ** 31 - 1;

class SystemTimer implements Timer {
  #handle: ReturnType<typeof setTimeout> | undefined;

  constructor(callback: () => void, ms: number, holds: boolean) {
    const due = now() + ms;
    const arm = (left: number): void => {
      this.#handle = setTimeout(fire, Math.min(Math.ceil(left), LONGEST_TIMEOUT));
      if (!holds) this.#handle.unref();
    };
    const fire = (): void => {
      // Deno 2.5 may fire a timer that was cleared when it was due.
      if (this.#handle === undefined) return;
      const left = due - now();
      if (left > 0) arm(left);
      else callback();
    };
    arm(Math.max(ms, 0));
  }

  cancel(): void {
    clearTimeout(this.#handle);
    this.#handle = undefined;
  }
}

/** The runtime's own time. */
export const systemClock: Clock = {
  now,
  setTimer: (callback, ms, holds) => new SystemTimer(callback, ms, holds),
  defer: (callback) => void setImmediate(callback),
  wait: (words, index, value, ms) => void Atomics.wait(words, index, value, ms),
};

/** As `clock`, but input that has already come is read before a timer fires, and nothing blocks. */
export function inputFirst(clock: Clock): Clock {
  return {
    now: () => clock.now(),
    defer: (callback) => clock.defer(callback),
    wait() {},
    setTimer(callback, ms, holds) {
      let isCancelled = false;
      const timer = clock.setTimer(() => clock.defer(() => isCancelled || callback()), ms, holds);
      return {
        cancel() {
          isCancelled = true;
          timer.cancel();
        },
      };
    },
  };
}

/** Keeps the process alive, and `holder` from being collected, until it is cancelled. */
export function holdProcess(clock: Clock, holder: object): Timer {
  return clock.setTimer(() => holder, Infinity, true);
}

/** More turns of the event loop than any runtime takes to tell of a thread's end. */
const STEPS = 10;

/**
 * A limit on waiting for news that comes through the event loop. It passes in steps, so a time in
 * which this thread is too busy to hear the news counts as one step at most. It holds the process.
 */
export function setListeningTimer(clock: Clock, callback: () => void, ms: number): Timer {
  const step = (left: number): Timer =>
    clock.setTimer(left === 1 ? callback : () => timer = step(left - 1), ms / STEPS, true);
  let timer = step(STEPS);
  return { cancel: () => timer.cancel() };
}
