import type { Clock } from "./clock.ts";

/** Times work that goes on in microtasks, which would otherwise keep timers and I/O waiting. */
export class TimeSlice {
  readonly #clock: Clock;
  readonly #ms: number;
  readonly #onTurn: () => void;
  /** Unset once the event loop has had a turn. */
  #began: number | undefined;

  /** `onTurn` is called at the turn of the event loop that ends each slice. */
  constructor(clock: Clock, ms: number, onTurn: () => void) {
    this.#clock = clock;
    this.#ms = ms;
    this.#onTurn = onTurn;
  }

  /** Whether it is time to give way. The first call since a turn begins a slice. */
  isOver(now: number): boolean {
    if (this.#began === undefined) {
      this.#began = now;
      this.#clock.defer(this.#end);
    }
    return now - this.#began > this.#ms;
  }

  readonly #end = (): void => {
    this.#began = undefined;
    this.#onTurn();
  };
}
