import type { Timer } from "../base/clock.ts";
import type { ThreadDeathError } from "../base/errors.ts";
import { NO_SLOT } from "../call/payload.ts";
import type { Job } from "../future/job.ts";
import type { ThreadSettings } from "../transport/messages.ts";
import type { ThreadLink } from "../transport/thread_link.ts";

/** One thread of a pool. */
export class PoolThread {
  readonly link: ThreadLink<Job>;
  /** Whether it has yet to be let claim from the ring, so that its first job can still be chosen. */
  isNew = true;
  /** Whether it has been set up. */
  isReady = false;
  /** When it was last seen to have worked, and how many jobs it had completed then. */
  idleSince: number;
  completedWhenSeen = 0;
  /** The error that it said it was ending for. */
  fatal: { error: unknown } | undefined;
  /** How it was lost, and whether a job or a caller has been told so. */
  death: ThreadDeathError | undefined;
  isDeathKnown = false;
  /** Times its leaving or dying, and holds the process meanwhile. */
  timer: Timer | undefined;
  /** See pinned_jobs.ts, which writes it. */
  readonly pinned: Set<Job> = new Set();
  /** Whether `recycle` has been called in its time. */
  isRecycled = false;
  readonly #hasMemoryLimit: boolean;
  readonly #concurrency: number;
  readonly #quota: number;

  constructor(link: ThreadLink<Job>, settings: ThreadSettings, now: number) {
    const { concurrency, quota, memoryLimit } = settings;
    this.link = link;
    this.idleSince = now;
    this.#concurrency = concurrency;
    this.#quota = quota;
    this.#hasMemoryLimit = memoryLimit !== Infinity;
  }

  /** Whether it is to get no more jobs, and to be replaced when it has finished those that it has. */
  get isSpent(): boolean {
    return this.isRecycled || this.link.completed >= this.#quota ||
      this.#hasMemoryLimit && this.link.isOvergrown;
  }

  get takesJobs(): boolean {
    return this.pinned.size === 0 && !this.isSpent;
  }

  /** How many jobs it holds, but for a pinned one. */
  get load(): number {
    if (this.pinned.size === 0) return this.link.load;
    const [next] = this.pinned;
    return this.link.load - (next.slot === NO_SLOT ? 0 : 1);
  }

  /** How many jobs it may hold, which is fewer near its end. */
  get places(): number {
    const most = this.isSpent ? this.load : this.#concurrency;
    return Math.min(most, this.#quota - this.link.completed);
  }

  get isWorn(): boolean {
    return this.places < this.#concurrency || this.isSpent;
  }

  get hasRoom(): boolean {
    return this.takesJobs && this.link.load < this.places;
  }

  get isIdle(): boolean {
    return this.isReady && this.link.load === 0;
  }
}
