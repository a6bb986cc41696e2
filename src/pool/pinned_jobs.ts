// A *pinned* job is one thread's share of a broadcast, or a fork that it is to run. Like `threadSetup` it is no task of the pool's:
// it is in no count and passes no hook. A thread that has any is off the ring and is handed nothing
// else, so whatever is submitted later finds them done. It gets them one at a time, in order.

import type { Job } from "../future/job.ts";
import type { PackedCall } from "../transport/messages.ts";
import type { AllParts } from "./feeder.ts";
import type { PoolThread } from "./pool_thread.ts";

/** A broadcast that will be kept if it succeeds. It sees to each thread that starts meanwhile. */
export interface Undecided {
  replays(): PackedCall[];
  launched(thread: PoolThread): void;
}

export class PinnedJobs {
  /** What a new thread runs after its `threadSetup`, by the name that it is kept under. */
  readonly kept: Map<string, PackedCall> = new Map();
  readonly undecided: Set<Undecided> = new Set();
  readonly #parts: AllParts;
  readonly #threads = new Map<Job, PoolThread>();

  constructor(parts: AllParts) {
    this.#parts = parts;
  }

  /** Those that have yet to be handed to their threads. */
  get unsent(): Job[] {
    return [...this.#threads.keys()].filter((job) => this.#parts.side.slotOf(job) === undefined);
  }

  threadOf(job: Job): PoolThread | undefined {
    return this.#threads.get(job);
  }

  pin(job: Job, thread: PoolThread): void {
    this.#parts.ledger.pin(job);
    this.#threads.set(job, thread);
    thread.pinned.add(job);
    this.#parts.roster.recount();
  }

  /** The job has ended, or will never start. */
  unpin(job: Job): void {
    this.#threads.get(job)!.pinned.delete(job);
    this.#threads.delete(job);
    this.#parts.roster.recount();
  }

  /** Hands each thread its next one. */
  balance(): void {
    if (this.#threads.size === 0) return;
    const { roster, side, feeder } = this.#parts;
    for (const thread of roster.all) {
      const [next] = thread.pinned;
      if (next !== undefined && side.slotOf(next) === undefined) feeder.handPinned(next, thread);
    }
  }
}
