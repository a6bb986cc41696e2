import type { Timer } from "../base/clock.ts";
import type { Job } from "../future/job.ts";
import { phaseOf, RUNNING } from "../transport/slot.ts";
import type { ThreadLink } from "../transport/thread_link.ts";
import { Alarm } from "./alarm.ts";
import type { AllParts } from "./feeder.ts";

/** How long a module that nobody waits for any more may block its thread as it loads. */
export const BLOCKING_LOAD_MS = 30_000;

/** Interrupts assigned jobs, and takes the thread of one that outlasts `interruptGrace`. */
export class Interrupter {
  readonly #parts: AllParts;
  readonly #timers = new Map<Job, Timer>();
  readonly #loadWatches = new Map<ThreadLink<Job>, Alarm>();
  readonly #onInterrupt: (job: Job) => void;

  constructor(parts: AllParts, onInterrupt: (job: Job) => void) {
    this.#onInterrupt = onInterrupt;
    this.#parts = parts;
  }

  interrupt(job: Job): void {
    if (this.#timers.has(job)) return;
    const { side, effects, feeder, settings: { clock, thread } } = this.#parts;
    // Its child may come to be killed, and must not have gone on to a task that it was sent ahead.
    feeder.recall();
    side.interrupt(job);
    this.#onInterrupt(job);
    const enforce = (): void => effects.transition(() => this.#enforce(job));
    this.#timers.set(job, clock.setTimer(enforce, thread.interruptGrace, true));
  }

  /** A job has gone into a slot, which must show an interrupt that came earlier. */
  offered(job: Job): void {
    if (this.#timers.size > 0 && this.#timers.has(job)) this.#parts.side.interrupt(job);
  }

  /** A job has left its thread. Returns whether it had been interrupted. */
  forget(job: Job): boolean {
    if (this.#timers.size === 0) return false;
    this.#timers.get(job)?.cancel();
    return this.#timers.delete(job);
  }

  #enforce(job: Job): void {
    const { side, roster, feeder, settings } = this.#parts;
    if (feeder.takeBack(job)) {
      return void job.cancel("the pool was stopped before its thread could start it");
    }
    const slot = side.slotOf(job)!;
    side.observeClaims();
    // Only once this is won can the thread be killed: it will never claim another task.
    if (!slot.abandon()) return;
    roster.kill(
      roster.threadOf(side.linkOf(slot)!),
      `task "${job.name}" was still running ${settings.thread.interruptGrace} ms after its interrupt`,
      job,
    );
  }

  /** A job was taken back from a thread that may be loading its module, and may never finish that. */
  watchLoad(link: ThreadLink<Job>, name: string): void {
    if (this.#loadWatches.has(link)) return;
    const { side, roster } = this.#parts;
    const seen = link.updatesSeen;
    // A thread that is not blocked shows it by acting on this.
    link.update();
    const alarm = new Alarm(this.#parts, () => {
      this.#loadWatches.delete(link);
      const thread = roster.threads.find((thread) => thread.link === link);
      if (thread === undefined || !link.isLoading) return;
      side.observeClaims();
      const runsTask = side.taken.some((slot) =>
        slot.thread === link.id && phaseOf(slot.load()) === RUNNING
      );
      if (runsTask || link.updatesSeen !== seen) return this.watchLoad(link, name);
      roster.kill(thread, `loading the module of "${name}" blocked it for ${BLOCKING_LOAD_MS} ms`);
    });
    this.#loadWatches.set(link, alarm);
    alarm.set(BLOCKING_LOAD_MS);
  }
}
