import { ThreadDeathError } from "../base/errors.ts";
import { currentCall } from "../future/callback_calls.ts";
import type { Job } from "../future/job.ts";
import type { AllParts } from "./feeder.ts";
import { KeepAlive } from "./keep_alive.ts";
import { RUNNING, STOP } from "./lifecycle.ts";
import type { PoolThread } from "./pool_thread.ts";
import { ReadyWaiters } from "./ready_waiters.ts";
import type { Subtasks } from "./subtasks.ts";

/** Decides when a pool starts, replaces and retires threads. */
export class Staffing {
  readonly keepAlive: KeepAlive;
  readonly readyWaiters: ReadyWaiters = new ReadyWaiters();
  readonly #parts: AllParts;
  readonly #subtasks: Subtasks;

  constructor(parts: AllParts, subtasks: Subtasks) {
    this.#subtasks = subtasks;
    this.#parts = parts;
    this.keepAlive = new KeepAlive(parts);
  }

  /** Whether a job waits that only another thread could take. */
  get isShortHanded(): boolean {
    const { ledger: { active, queue }, roster: { places }, feeder } = this.#parts;
    return active >= places && queue.size > 0 || feeder.isOverbooked;
  }

  /** Starts a thread if jobs wait and the pool may grow for them, and returns whether it did. */
  grow(): boolean {
    const { settings, feeder, roster } = this.#parts;
    if (roster.size >= settings.max || !this.isShortHanded) return false;
    // A job that was assigned has been promised a thread, even one above the core size.
    const mayGrow = settings.threadsFirst || feeder.isOverbooked ||
      roster.threads.filter((thread) => !thread.isWorn).length < Math.max(settings.core, 1);
    return mayGrow && roster.start(false) !== undefined;
  }

  /** Retires the threads that the pool has no more use for. */
  shrink(): void {
    const { lifecycle, roster } = this.#parts;
    if (roster.hasSurplus) roster.recount();
    if (roster.mayHaveSpent) this.#replaceSpent();
    if (roster.hasSurplus || lifecycle.state !== RUNNING) this.#retireNeedless();
  }

  /** The one way in which threads are recycled: by count, by memory or on demand. */
  #replaceSpent(): void {
    const { roster, feeder, side } = this.#parts;
    const spent = roster.threads.filter((thread) => thread.isSpent);
    // These claim no more, so their loads are now exact.
    if (spent.length > 0) side.observeClaims();
    roster.recount();
    for (const thread of spent.filter(({ places, pinned }) => places + pinned.size === 0)) {
      roster.retire(thread);
      // It may have made its last claim just as it was handed another job.
      for (const job of feeder.takeBackFrom(thread)) job.abort(lostArgumentsError(job));
      this.replace();
    }
  }

  #retireNeedless(): void {
    const { roster, feeder } = this.#parts;
    const isNeedless = (thread: PoolThread): boolean =>
      roster.canDoWithout(thread) && (roster.hasSurplus || this.#isWindingDown);
    if (roster.hasSurplus || roster.threads.some(isNeedless)) {
      feeder.pause(!roster.hasSurplus);
      const lastFirst = roster.threads.toReversed();
      for (const thread of lastFirst.sort((a, b) => Number(a.isReady) - Number(b.isReady))) {
        if (isNeedless(thread)) roster.retire(thread);
      }
    }
  }

  get #isWindingDown(): boolean {
    const { lifecycle: { state }, ledger } = this.#parts;
    if (state === RUNNING || ledger.queue.size > 0 || this.#subtasks.areExpected) return false;
    // The caller may give back a job whose module it has yet to load.
    return state >= STOP || [...ledger.lent].every((job) => job.timing?.startedAt !== undefined);
  }

  /** Starts a thread in place of one that has worked, as Java does. */
  replace(): void {
    const { lifecycle, settings, roster } = this.#parts;
    const isNeeded = lifecycle.state === RUNNING || lifecycle.state < STOP && this.isShortHanded;
    if (isNeeded && roster.size < settings.max) roster.start(false);
  }

  /** Starts a core thread ahead of need, and returns whether it did. */
  prestart(): boolean {
    const { effects, roster } = this.#parts;
    return effects.transition(() => this.#lacksCoreThread && roster.start(true) !== undefined);
  }

  /** Starts the core threads that are missing. False if one could not be started. */
  prestartAll(): boolean {
    while (this.prestart());
    return !this.#lacksCoreThread;
  }

  get #lacksCoreThread(): boolean {
    const { lifecycle, settings, roster } = this.#parts;
    return lifecycle.state === RUNNING && roster.size < settings.core;
  }

  /** Starts the core threads, and waits until every thread is set up. */
  ready(): Promise<void> {
    const { effects, roster, settings } = this.#parts;
    return effects.transition(() => {
      const ready = this.readyWaiters.wait(settings.clock, this);
      if (!this.prestartAll()) this.readyWaiters.reject(roster.noThreadError());
      return ready;
    });
  }

  /** Has every thread replaced. Waits until they have ended, and the new ones are set up. */
  recycle(): Promise<void> {
    const { effects, roster, feeder, settings } = this.#parts;
    return effects.transition(() => {
      const old = roster.all;
      for (const thread of old) thread.isRecycled = true;
      roster.recount();
      // Until it sees that it is off the ring, a thread could still claim what is there.
      feeder.pause();
      const awaited = currentCall()?.job === undefined ? old : old.filter(this.#hasNoCallbacks);
      const areGone = (): boolean => awaited.every((thread) => roster.isRidOf(thread));
      return this.readyWaiters.wait(settings.clock, this, areGone);
    });
  }

  /** A callback must not wait for the end of a thread that may be waiting for it. */
  readonly #hasNoCallbacks = ({ link }: PoolThread): boolean =>
    !this.#parts.side.taken.some(({ thread, task }) => thread === link.id && task!.callbacks);
}

function lostArgumentsError(job: Job): Error {
  return new ThreadDeathError(`Task "${job.name}" lost its arguments with a thread that retired`);
}

/** The error for a job that a thread's death has ended. */
export function lostThreadError(job: Job, death: ThreadDeathError): Error {
  const { message, exitCode, signal, cause } = death;
  const how = cause === undefined ? { exitCode, signal } : { exitCode, signal, cause };
  return new ThreadDeathError(`Task "${job.name}" lost its thread. ${message}`, how);
}
