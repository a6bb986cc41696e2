import type { Timer } from "../base/clock.ts";
import type { ThreadDeathError } from "../base/errors.ts";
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
  readonly #concurrency: number;
  readonly #quota: number;

  constructor(link: ThreadLink<Job>, { concurrency, quota }: ThreadSettings, now: number) {
    this.link = link;
    this.idleSince = now;
    this.#concurrency = concurrency;
    this.#quota = quota;
  }

  /** How many jobs it may hold, which is fewer near the end of `maxTasksPerThread`. */
  get places(): number {
    return Math.min(this.#concurrency, this.#quota - this.link.completed);
  }

  get isWorn(): boolean {
    return this.places < this.#concurrency;
  }

  get hasRoom(): boolean {
    return this.link.load < this.places;
  }

  get isIdle(): boolean {
    return this.isReady && this.link.load === 0;
  }
}
