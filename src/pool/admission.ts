// Java's admission: a new thread below the core size, an idle thread, the queue, a new thread below
// the maximum. Under "threads-first" the last two change places. Each freed place promotes the
// queue's head, and each bit of room lets in the job that has waited longest for some.

import type { Packet } from "../codec/encode.ts";
import { type Job, PENDING } from "../future/job.ts";
import { shutDownError } from "./engine.ts";
import type { AllParts, Feeder } from "./feeder.ts";
import { type Ledger, placeOf, QUEUED } from "./ledger.ts";
import { type Lifecycle, RUNNING } from "./lifecycle.ts";
import type { PoolSettings } from "./pool_settings.ts";
import type { ThreadRoster } from "./thread_roster.ts";

/** A job that gets a thread at once has this long to start, however short its `queueTimeout`. */
const PICK_UP_MS = 20;

export class Admission {
  readonly #settings: PoolSettings;
  readonly #lifecycle: Lifecycle;
  readonly #ledger: Ledger;
  readonly #roster: ThreadRoster;
  readonly #feeder: Feeder;

  constructor({ settings, lifecycle, ledger, roster, feeder }: AllParts) {
    this.#settings = settings;
    this.#lifecycle = lifecycle;
    this.#ledger = ledger;
    this.#roster = roster;
    this.#feeder = feeder;
  }

  /** Whether a job could go straight to a thread. */
  get hasIdlePlace(): boolean {
    return this.#ledger.active < this.#roster.places;
  }

  /** Whether `admit` is worth a try. */
  get hasRoom(): boolean {
    return this.#lifecycle.state === RUNNING &&
      (this.hasIdlePlace || this.#ledger.queue.remainingCapacity > 0 ||
        this.#roster.size < this.#settings.max);
  }

  /**
   * The two usual cases of `admit`, which run no user code and leave the pool in balance. So the
   * packet can go straight into shared memory. If this gives false, the job has kept it.
   */
  admitQuickly(job: Job, packet: Packet | undefined): boolean {
    const { queue, mayWait } = this.#ledger;
    const { core, max, threadsFirst, thread } = this.#settings;
    const { size } = this.#roster;
    if (this.#lifecycle.state === RUNNING && size >= core && mayWait === 0) {
      if (this.hasIdlePlace) {
        const isPlain = queue.isBuiltIn && !queue.delays && job.options.reader === undefined;
        if (isPlain && queue.size === 0) return this.#assign(job, packet);
      } else if (queue.fifo !== undefined) {
        const mayGrow = size < max && (threadsFirst || size === 0 || thread.quota !== Infinity);
        if (!mayGrow && this.#offer(job, packet)) return true;
      }
    }
    if (packet !== undefined) job.keep(packet);
    return false;
  }

  /** False if there is no room. */
  admit(job: Job): boolean {
    const roster = this.#roster;
    const { core, threadsFirst } = this.#settings;
    if (this.#lifecycle.state !== RUNNING) return false;
    if (this.#ledger.queue.delays) {
      // As in Java's scheduled pool, every job is queued, and each starts a core thread that is missing.
      if (roster.size < Math.max(core, 1)) roster.start(roster.size === 0);
      return this.#offer(job);
    }
    if (roster.size < core && this.#startThreadFor(job)) return true;
    this.promote();
    if (this.#giveToIdleThread(job) || threadsFirst && this.#startThreadFor(job)) return true;
    if (this.#offer(job)) {
      if (roster.size === 0) roster.start(true);
      return true;
    }
    if (this.#startThreadFor(job)) return true;
    // A pool with no thread is not full but broken.
    return roster.size === 0 && job.abort(roster.noThreadError(job.name));
  }

  /** Gives a job an idle thread or a place in the queue, whatever the run state. */
  readmit(job: Job): boolean {
    return this.#giveToIdleThread(job) || this.#offer(job);
  }

  #giveToIdleThread(job: Job): boolean {
    return this.hasIdlePlace && this.#ledger.queue.size === 0 && this.#assign(job, undefined);
  }

  #assign(job: Job, packet: Packet | undefined): true {
    this.#ledger.assign(job);
    job.startWaiting(PICK_UP_MS);
    this.#feeder.assigned(job, packet);
    return true;
  }

  #offer(job: Job, packet?: Packet): boolean {
    if (!this.#ledger.offer(job)) return false;
    if (job.state === PENDING) job.startWaiting();
    this.#feeder.queued(job, packet);
    return true;
  }

  #startThreadFor(job: Job): boolean {
    const roster = this.#roster;
    const thread = roster.size < this.#settings.max ? roster.start(roster.size === 0) : undefined;
    if (thread === undefined) return false;
    this.#ledger.assign(job);
    job.startWaiting(PICK_UP_MS);
    this.#feeder.handFirst(job, thread);
    return true;
  }

  /** Puts a periodic job back in the queue, between two runs. */
  requeue(job: Job): void {
    this.#offer(job);
  }

  /** Assigns queued jobs while there are idle places. */
  promote(): void {
    const ledger = this.#ledger;
    while (this.hasIdlePlace && ledger.queue.size > 0) {
      const job = ledger.poll();
      if (job === undefined) break;
      // A delayed job is always a little late, by its timer's doing and not for want of a thread.
      if (ledger.queue.delays) job.startWaiting(PICK_UP_MS);
      else if (job.deadline !== Infinity && job.deadline < job.clock.now() && job.expire()) {
        continue;
      }
      // One that has started after all is assigned already.
      if (placeOf(job) !== QUEUED) continue;
      ledger.assign(job, true);
      this.#feeder.assigned(job);
    }
  }

  /** Lets in the jobs that wait for room, as far as there is some. After a shutdown it refuses them. */
  letIn(): void {
    const ledger = this.#ledger;
    for (let job; (job = ledger.firstWaiting) !== undefined;) {
      try {
        if (this.#lifecycle.state !== RUNNING) throw shutDownError(job.name, this.#settings.label);
        if (!this.hasRoom || !this.admit(job)) return;
      } catch (error) {
        ledger.refuse(job);
        ledger.countRefusal();
        job.abort(error);
      }
    }
  }
}
