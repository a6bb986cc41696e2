// A pool's threads. Only those in the first box count towards its size.
//
//   [ starting --is set up--> ready ] --retire--> leaving --ends--> gone
//   [ starting | ready ] --ends by itself--> gone
//   [ starting | ready ] | leaving --kill--> dying --ends--> gone
//   dying --outlives its stopTime--> written off --ends, if ever--> gone

import { setListeningTimer, type Timer } from "../base/clock.ts";
import { messageOf, ThreadDeathError } from "../base/errors.ts";
import type { ThreadExit } from "../thread/thread.ts";
import { LEAVING, STARTING } from "../transport/gate.ts";
import type { PoolSide } from "../transport/pool_side.ts";
import type { ThreadLink } from "../transport/thread_link.ts";
import { ENTRY_URL } from "../worker/entry.ts";
import type { PoolSettings } from "./pool_settings.ts";

/** After this many threads in a row have died while starting, none is replaced. */
const MOST_FAILED_STARTS = 3;
/** How long a pool that still has working threads then waits before it tries again. */
const RETRY_MS = 1000;
/** With this many threads written off and still running, none is started. */
export const MOST_WRITTEN_OFF = 16;
/** The least time that a retired thread gets to notice. */
const NOTICE_MS = 1000;
/** How many times as long it then gets to end. On a busy machine, Bun takes seconds to free one. */
const ENDING_ROUNDS = 10;

/** One thread of a pool. */
export class PoolThread {
  readonly link: ThreadLink;
  isReady = false;
  /** Whether the pool has acted on `isReady`, which is set in the middle of reading records. */
  isGreeted = false;
  /** Places kept for jobs that are yet to be mailed. */
  reserved = 0;
  /** When it was last seen to have worked, and how many jobs it had completed then. */
  idleSince: number;
  completedWhenSeen = 0;
  /** The error that it said it was ending for. */
  fatal: { error: unknown } | undefined;
  /** Times its leaving or dying, and holds the process meanwhile. */
  timer: Timer | undefined;

  constructor(link: ThreadLink, now: number) {
    this.link = link;
    this.idleSince = now;
  }

  get load(): number {
    return this.link.load + this.reserved;
  }
}

/** What the roster tells its pool. */
export interface RosterEvents {
  rang(thread: PoolThread): void;
  /** A thread that counted towards the size has ended by itself, or is being killed. */
  lost(thread: PoolThread, death: ThreadDeathError): void;
  /** A thread runs no more code. */
  ended(thread: PoolThread): void;
  /** A thread could not be started at all. */
  startFailed(error: unknown): void;
  /** Something has changed that may let the pool grow or terminate. */
  changed(): void;
  report(error: unknown, threadName: string): void;
}

export class ThreadRoster {
  /** Those that count, oldest first. */
  readonly threads: PoolThread[] = [];
  largest = 0;
  /** How many jobs may be assigned. */
  places = 0;
  /** Whether there are more threads than the maximum, which has been lowered. */
  hasSurplus = false;
  readonly #side: PoolSide;
  readonly #settings: PoolSettings;
  readonly #events: RosterEvents;
  readonly #byLink = new Map<ThreadLink, PoolThread>();
  readonly #leaving = new Set<PoolThread>();
  readonly #dying = new Set<PoolThread>();
  readonly #writtenOff = new Set<PoolThread>();
  #started = 0;
  #failedStarts = 0;
  #lastStartFailure: ThreadExit = {};
  #retryTimer: Timer | undefined;
  #isStopping = false;

  constructor(side: PoolSide, settings: PoolSettings, events: RosterEvents) {
    this.#side = side;
    this.#settings = settings;
    this.#events = events;
  }

  get size(): number {
    return this.threads.length;
  }

  /** Whether no thread is left that termination waits for. */
  get isEmpty(): boolean {
    return this.size + this.#leaving.size + this.#dying.size === 0;
  }

  threadOf(link: ThreadLink): PoolThread {
    return this.#byLink.get(link)!;
  }

  /** Derives the fields that follow from the size and the maximum. */
  recount(): void {
    const { max, thread } = this.#settings;
    this.places = Math.min(this.size, max) * thread.concurrency;
    this.hasSurplus = this.size > max;
    this.largest = Math.max(this.largest, this.size);
  }

  /**
   * False at a limit on replacing threads. A start that a caller has `asked` for is tried even after
   * failed ones, so that limit is no life sentence.
   */
  mayStart(asked: boolean): boolean {
    if (this.#writtenOff.size >= MOST_WRITTEN_OFF) return false;
    if (this.#failedStarts < MOST_FAILED_STARTS || asked) return true;
    this.#retryLater();
    return false;
  }

  /** Starts a thread, unless `mayStart` is false or the factory throws. */
  start(asked: boolean): PoolThread | undefined {
    if (!this.mayStart(asked)) return undefined;
    const { name, core, threadFactory, clock } = this.#settings;
    const index = this.#started + 1;
    try {
      const link = this.#side.connect(this.#settings.thread, (data) =>
        threadFactory.newThread({
          name: `${name}-thread-${index}`,
          index,
          core: this.size < core,
          entry: ENTRY_URL,
          data,
          onRing: () => this.#events.rang(this.threadOf(link)),
          onExit: (exit) => this.#exited(this.threadOf(link), exit),
        }));
      const thread = new PoolThread(link, clock.now());
      this.#started = index;
      this.#byLink.set(link, thread);
      this.threads.push(thread);
      this.recount();
      return thread;
    } catch (cause) {
      // A factory that throws once will throw again.
      this.#failedStarts = MOST_FAILED_STARTS;
      this.#lastStartFailure = { cause };
      this.#events.startFailed(cause);
      return undefined;
    }
  }

  /** The thread has been set up, which shows that starting threads works. */
  markReady(thread: PoolThread): void {
    thread.isReady = true;
    thread.idleSince = this.#settings.clock.now();
    this.#failedStarts = 0;
  }

  #retryLater(): void {
    this.#retryTimer ??= this.#settings.clock.setTimer(
      () => {
        this.#retryTimer = undefined;
        // With no working thread, the count must stand, so that the waiting tasks fail.
        if (this.threads.some((thread) => thread.isReady)) {
          this.#failedStarts = Math.min(this.#failedStarts, MOST_FAILED_STARTS - 1);
        }
        this.#events.changed();
      },
      RETRY_MS,
      false,
    );
  }

  /** The error for a task that is left with no thread. */
  noThreadError(taskName?: string): ThreadDeathError {
    const failure = taskName === undefined
      ? "Cannot start a thread"
      : `Cannot run task "${taskName}"`;
    if (this.#writtenOff.size >= MOST_WRITTEN_OFF) {
      return new ThreadDeathError(
        `${failure}: ${MOST_WRITTEN_OFF} threads of pool "${this.#settings.name}" ignored an interrupt and ` +
          `cannot be stopped, so no more are started; make tasks check currentTask().interrupted, or give them a timeout`,
      );
    }
    const exit = this.#lastStartFailure;
    return new ThreadDeathError(
      `${failure}: the threads of pool "${this.#settings.name}" fail to start: ${howItEnded(exit)}`,
      exit,
    );
  }

  /** Lets an idle thread run its teardown and end. */
  retire(thread: PoolThread): void {
    this.#remove(thread);
    this.#side.dismiss(thread.link);
    this.#leaving.add(thread);
    this.#watchLeaving(thread);
  }

  /** From now on, a thread's setup and teardown get only the grace that an interrupted task gets. */
  hurry(): void {
    this.#isStopping = true;
  }

  #watchLeaving(thread: PoolThread, roundsLeft = ENDING_ROUNDS): void {
    const { clock, thread: { interruptGrace } } = this.#settings;
    const wasStopping = this.#isStopping;
    const before = thread.link.gate.load();
    thread.timer = setListeningTimer(
      clock,
      () => {
        const state = thread.link.gate.load();
        // Setup and teardown may take their time. Code that a task left behind may not.
        const isEnding = state === LEAVING && this.#settings.thread.teardown === undefined;
        const isOwnCode = state === LEAVING && !isEnding || state === STARTING ||
          before === STARTING;
        if (isOwnCode && !wasStopping) this.#watchLeaving(thread);
        else if (isEnding && roundsLeft > 0) this.#watchLeaving(thread, roundsLeft - 1);
        else this.kill(thread, "it did not end in time after the pool retired it");
      },
      Math.max(interruptGrace === Infinity ? 0 : interruptGrace, NOTICE_MS),
    );
  }

  /** Ends a thread by force. `reason` completes the sentence "Thread … was stopped: ". */
  kill(thread: PoolThread, reason: string): void {
    if (this.#dying.has(thread) || this.#writtenOff.has(thread)) return;
    const { link } = thread;
    thread.timer?.cancel();
    this.#dying.add(thread);
    thread.timer = setListeningTimer(
      this.#settings.clock,
      () => this.#writeOff(thread),
      link.thread.stopTime,
    );
    const death = new ThreadDeathError(`Thread "${link.name}" was stopped: ${reason}`);
    link.thread.terminate();
    if (this.#leaving.delete(thread)) return this.#events.report(death, link.name);
    this.#remove(thread);
    this.#events.lost(thread, death);
  }

  #writeOff(thread: PoolThread): void {
    const { name } = thread.link;
    this.#dying.delete(thread);
    this.#writtenOff.add(thread);
    this.#events.report(
      new ThreadDeathError(
        `Thread "${name}" was abandoned: this runtime cannot stop its code, which goes on until it returns; ` +
          `make the task check currentTask().interrupted, or give it a timeout`,
      ),
      name,
    );
    this.#events.rang(thread);
    this.#events.changed();
  }

  #exited(thread: PoolThread, exit: ThreadExit): void {
    const { link } = thread;
    thread.timer?.cancel();
    this.#side.hear(link);
    if (thread.fatal !== undefined) exit = { cause: thread.fatal.error };
    const death = (): ThreadDeathError =>
      new ThreadDeathError(`Thread "${link.name}" ended: ${howItEnded(exit)}`, exit);
    if (this.#remove(thread)) {
      if (!thread.isReady) {
        this.#failedStarts++;
        this.#lastStartFailure = exit;
      }
      this.#events.lost(thread, death());
    } else if (this.#leaving.delete(thread) && exit.cause !== undefined) {
      this.#events.report(death(), link.name);
    }
    this.#dying.delete(thread);
    this.#writtenOff.delete(thread);
    this.#events.ended(thread);
    this.#side.collect();
    this.#side.disconnect(link);
    this.#byLink.delete(link);
    this.#events.changed();
  }

  #remove(thread: PoolThread): boolean {
    const index = this.threads.indexOf(thread);
    if (index < 0) return false;
    this.threads.splice(index, 1);
    this.recount();
    return true;
  }
}

function howItEnded({ exitCode, cause }: ThreadExit): string {
  if (cause !== undefined) return messageOf(cause);
  return exitCode === undefined ? "it exited" : `it exited with code ${exitCode}`;
}
