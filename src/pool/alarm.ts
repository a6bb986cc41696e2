import type { Clock, Timer } from "../base/clock.ts";
import type { PoolParts } from "./pool_parts.ts";

/** A timer that leads to a transition. Unless it `holds` the process, it does not hold its pool either. */
export class Alarm {
  readonly #clock: Clock;
  readonly #holds: boolean;
  readonly #fire: () => void;
  #timer: Timer | undefined;
  #dueAt = Infinity;

  constructor({ settings, effects }: PoolParts, onDue: () => void, holds = false) {
    this.#clock = settings.clock;
    this.#holds = holds;
    this.#fire = () => {
      this.#timer = undefined;
      effects.transition(() => void onDue());
    };
  }

  get isSet(): boolean {
    return this.#timer !== undefined;
  }

  /** Has it go off within about `ms`. If it is set for earlier, that stands. */
  set(ms: number): void {
    const dueAt = this.#clock.now() + ms;
    if (this.isSet && this.#dueAt <= dueAt + 1) return;
    this.clear();
    this.#dueAt = dueAt;
    this.#timer = this.#clock.setTimer(
      this.#holds ? this.#fire : weakly(this.#fire),
      ms,
      this.#holds,
    );
  }

  clear(): void {
    this.#timer?.cancel();
    this.#timer = undefined;
  }
}

function weakly(callback: () => void): () => void {
  const weak = new WeakRef(callback);
  return () => weak.deref()?.();
}
