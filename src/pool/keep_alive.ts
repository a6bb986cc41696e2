import type { Timer } from "../base/clock.ts";
import type { Effects } from "./effects.ts";
import type { Feeder } from "./feeder.ts";
import type { Ledger } from "./ledger.ts";
import type { PoolSettings } from "./pool_settings.ts";
import type { PoolThread } from "./pool_thread.ts";
import type { ThreadRoster } from "./thread_roster.ts";

interface KeepAliveParts {
  readonly settings: PoolSettings;
  readonly ledger: Ledger;
  readonly effects: Effects;
  readonly roster: ThreadRoster;
  readonly feeder: Feeder;
}

/**
 * Retires threads that have been idle for `keepAliveTime`. No clock is read per task: a thread
 * counts as idle from the first look after it last completed one.
 */
export class KeepAlive {
  readonly #parts: KeepAliveParts;
  readonly #onTimer = KeepAlive.#sweeperOf(new WeakRef(this));
  #timer: Timer | undefined;

  constructor(parts: KeepAliveParts) {
    this.#parts = parts;
  }

  /** The timer must not keep an idle pool from being collected. */
  static #sweeperOf(weak: WeakRef<KeepAlive>): () => void {
    return () => {
      const keepAlive = weak.deref();
      if (keepAlive !== undefined) keepAlive.#sweep();
    };
  }

  /** How many threads may time out. As in Java, the last stays while any task is queued. */
  get #excess(): number {
    const { settings: { core, coreTimesOut }, roster: { size }, ledger } = this.#parts;
    const excess = size - (coreTimesOut ? 0 : core);
    return excess > 0 && excess === size && ledger.queue.size > 0 ? excess - 1 : excess;
  }

  /** As `watch`, but cheap enough to call after every batch of results. */
  arm(): void {
    if (this.#timer === undefined) this.watch();
  }

  /** Notes which threads have worked, and sets the timer for the first that could time out. */
  watch(): void {
    if (this.#excess <= 0) return;
    const { settings: { clock, keepAlive }, roster } = this.#parts;
    const now = clock.now();
    let earliest = Infinity;
    for (const thread of roster.threads) {
      if (thread.link.completed !== thread.completedWhenSeen) thread.idleSince = now;
      thread.completedWhenSeen = thread.link.completed;
      const isFree = thread.isReady && roster.canDoWithout(thread);
      if (isFree) earliest = Math.min(earliest, thread.idleSince);
    }
    const left = earliest + keepAlive - now;
    if (left < Infinity) this.#timer ??= clock.setTimer(this.#onTimer, left, false);
  }

  /** The settings have changed. Idle threads wait out the keep-alive from now, as in Java. */
  restart(): void {
    this.stop();
    const now = this.#parts.settings.clock.now();
    for (const thread of this.#parts.roster.threads) thread.idleSince = now;
  }

  stop(): void {
    this.#timer?.cancel();
    this.#timer = undefined;
  }

  #sweep(): void {
    const { settings, roster, feeder, effects } = this.#parts;
    const now = settings.clock.now();
    const hasExpired = (thread: PoolThread): boolean =>
      this.#excess > 0 && thread.isIdle && thread.link.completed === thread.completedWhenSeen &&
      now - thread.idleSince >= settings.keepAlive &&
      roster.canDoWithout(thread);
    this.#timer = undefined;
    effects.transition(() => {
      if (roster.threads.some(hasExpired)) feeder.pause(true);
      for (const thread of roster.threads.toReversed()) {
        if (hasExpired(thread)) roster.retire(thread);
      }
    });
  }
}
