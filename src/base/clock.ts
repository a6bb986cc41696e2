import timers from "node:timers";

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
}

// Captured at load, because users' tests replace them.
const { setTimeout, clearTimeout, setImmediate } = timers;
const now: () => number = performance.now.bind(performance);
const { timeOrigin } = performance;
const wallNow = Date.now;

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
      const left = due - now();
      if (left > 0) arm(left);
      else callback();
    };
    arm(Math.max(ms, 0));
  }

  cancel(): void {
    clearTimeout(this.#handle);
  }
}

/** The runtime's own time. */
export const systemClock: Clock = {
  now,
  setTimer: (callback, ms, holds) => new SystemTimer(callback, ms, holds),
  defer: (callback) => void setImmediate(callback),
};

/** Keeps the process alive until it is cancelled. */
export function holdProcess(clock: Clock): Timer {
  return clock.setTimer(() => {}, Infinity, true);
}

/**
 * The wall time at which this thread's `now()` was 0. Each thread may have its own origin, so two
 * threads compare these to read each other's times.
 */
export function clockOrigin(): number {
  // `timeOrigin` is the finer figure, but it goes stale when the machine sleeps or its date is set.
  const measured = wallNow() - now();
  return Math.abs(measured - timeOrigin) > 2 ? measured : timeOrigin;
}
