import type { Timer } from "../base/clock.ts";
import { INTERRUPTED, type Job } from "../future/job.ts";
import type { PoolSide } from "../transport/pool_side.ts";
import { PoolSlot } from "../transport/pool_slot.ts";
import type { ThreadLink } from "../transport/thread_link.ts";
import type { PoolSettings } from "./pool_settings.ts";
import type { ThreadRoster } from "./thread_roster.ts";

/** Interrupts assigned jobs, and takes the thread of one that outlasts `interruptGrace`. */
export class Interrupter {
  readonly #side: PoolSide;
  readonly #roster: ThreadRoster;
  readonly #settings: PoolSettings;
  readonly #dropUnstarted: (job: Job) => boolean;
  readonly #timers = new Map<Job, Timer>();
  /** The job that each killed thread was killed for, until that thread has ended. */
  readonly #stuck = new Map<ThreadLink, Job>();

  constructor(
    side: PoolSide,
    roster: ThreadRoster,
    settings: PoolSettings,
    dropUnstarted: (job: Job) => boolean,
  ) {
    this.#side = side;
    this.#roster = roster;
    this.#settings = settings;
    this.#dropUnstarted = dropUnstarted;
  }

  /** Jobs that have lost their thread, which may be running them still. */
  get stuckJobs(): Iterable<Job> {
    return this.#stuck.values();
  }

  interrupt(job: Job): void {
    if ((job.flags & INTERRUPTED) !== 0) return;
    job.flags |= INTERRUPTED;
    if (job.carrier instanceof PoolSlot) job.carrier.interrupt();
    const { clock, thread } = this.#settings;
    this.#timers.set(job, clock.setTimer(() => this.#enforce(job), thread.interruptGrace, true));
  }

  /** An interrupted job has left its thread. */
  forget(job: Job): void {
    this.#timers.get(job)?.cancel();
    this.#timers.delete(job);
  }

  threadEnded(link: ThreadLink): void {
    this.#stuck.delete(link);
  }

  #enforce(job: Job): void {
    if (this.#dropUnstarted(job)) return;
    const slot = job.carrier as PoolSlot;
    this.#side.observeClaims();
    // Only once this is won can the thread be killed: it will never claim another task.
    if (!slot.abandon()) return;
    const link = slot.link!;
    this.#stuck.set(link, job);
    this.#roster.kill(
      this.#roster.threadOf(link),
      `task "${job.name}" was still running ${this.#settings.thread.interruptGrace} ms after its interrupt`,
    );
  }
}
