import type { Timer } from "../base/clock.ts";
import type { Dispatcher } from "./dispatcher.ts";
import type { PoolSettings } from "./pool_settings.ts";
import type { PoolThread, ThreadRoster } from "./thread_roster.ts";

/**
 * Retires threads that have been idle for `keepAliveTime`. No clock is read per task: a thread
 * counts as idle from the first look after it last completed one.
 */
export class KeepAlive {
  readonly #roster: ThreadRoster;
  readonly #dispatcher: Dispatcher;
  readonly #settings: PoolSettings;
  readonly #onSwept: () => void;
  #timer: Timer | undefined;

  constructor(
    roster: ThreadRoster,
    dispatcher: Dispatcher,
    settings: PoolSettings,
    onSwept: () => void,
  ) {
    this.#roster = roster;
    this.#dispatcher = dispatcher;
    this.#settings = settings;
    this.#onSwept = onSwept;
  }

  /** How many threads may time out. As in Java, the last stays while any task is queued. */
  get #spare(): number {
    const { core, coreTimesOut, queue } = this.#settings;
    const spare = this.#roster.size - (coreTimesOut ? 0 : core);
    return spare > 0 && spare === this.#roster.size && queue.size > 0 ? spare - 1 : spare;
  }

  /** As `watch`, but cheap enough to call after every batch of results. */
  arm(): void {
    if (this.#timer === undefined) this.watch();
  }

  /** Notes which threads have worked, and sets the timer for the first that could time out. */
  readonly watch = (): void => {
    if (this.#spare <= 0) return;
    const { clock, keepAlive } = this.#settings;
    const now = clock.now();
    let earliest = Infinity;
    for (const thread of this.#roster.threads) {
      if (thread.link.completed !== thread.completedWhenSeen) thread.idleSince = now;
      thread.completedWhenSeen = thread.link.completed;
      if (thread.isReady && thread.load === 0) earliest = Math.min(earliest, thread.idleSince);
    }
    const left = earliest + keepAlive - now;
    if (left < Infinity) this.#timer ??= clock.setTimer(this.#sweep, left, false);
  };

  /** The settings have changed. Idle threads wait out the keep-alive from now, as in Java. */
  restart(): void {
    this.stop();
    const now = this.#settings.clock.now();
    for (const thread of this.#roster.threads) thread.idleSince = now;
    this.watch();
  }

  stop(): void {
    this.#timer?.cancel();
    this.#timer = undefined;
  }

  readonly #sweep = (): void => {
    this.#timer = undefined;
    const now = this.#settings.clock.now();
    const hasExpired = (thread: PoolThread): boolean =>
      thread.isReady && thread.load === 0 && thread.link.completed === thread.completedWhenSeen &&
      now - thread.idleSince >= this.#settings.keepAlive;
    if (this.#spare > 0 && this.#roster.threads.some(hasExpired)) {
      this.#dispatcher.pin();
      for (const thread of this.#roster.threads.filter(hasExpired).reverse()) {
        if (this.#spare > 0) this.#roster.retire(thread);
      }
      this.#onSwept();
    }
    this.watch();
  };
}
