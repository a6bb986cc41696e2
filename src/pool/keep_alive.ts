import { Alarm } from "./alarm.ts";
import type { AllParts } from "./feeder.ts";
import type { PoolThread } from "./pool_thread.ts";

/**
 * Retires threads that have been idle for `keepAliveTime`. No clock is read per task: a thread
 * counts as idle from the first look after it last completed one.
 */
export class KeepAlive {
  readonly #parts: AllParts;
  readonly alarm: Alarm;

  constructor(parts: AllParts) {
    this.#parts = parts;
    this.alarm = new Alarm(parts, () => this.#sweep());
  }

  /** How many threads may time out. As in Java, the last stays while any task is queued. */
  get #excess(): number {
    const { settings: { core, coreTimesOut }, roster: { size }, ledger } = this.#parts;
    const excess = size - (coreTimesOut ? 0 : core);
    return excess > 0 && excess === size && ledger.queue.size > 0 ? excess - 1 : excess;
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
    if (left < Infinity) this.alarm.set(left);
  }

  /** The settings have changed. Idle threads wait out the keep-alive from now, as in Java. */
  restart(): void {
    this.alarm.clear();
    const now = this.#parts.settings.clock.now();
    for (const thread of this.#parts.roster.threads) thread.idleSince = now;
  }

  #sweep(): void {
    const { settings, roster, feeder } = this.#parts;
    const now = settings.clock.now();
    const hasExpired = (thread: PoolThread): boolean =>
      this.#excess > 0 && thread.isIdle && thread.link.completed === thread.completedWhenSeen &&
      now - thread.idleSince >= settings.keepAlive &&
      roster.canDoWithout(thread);
    if (roster.threads.some(hasExpired)) feeder.pause(true);
    for (const thread of roster.threads.toReversed()) if (hasExpired(thread)) roster.retire(thread);
  }
}
