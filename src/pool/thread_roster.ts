// A pool's threads. Only those in the first box count towards its size.
//
//   [ starting --is set up--> ready ] --retire--> leaving --ends--> gone
//   [ starting | ready ] --ends by itself--> gone
//   [ starting | ready ] | leaving --kill--> dying --ends--> gone
//   dying --outlives its stopTime--> written off --ends, if ever--> gone

import { setListeningTimer } from "../base/clock.ts";
import { messageOf, ThreadDeathError } from "../base/errors.ts";
import type { Job } from "../future/job.ts";
import type { ThreadExit, ThreadRequest } from "../thread/thread.ts";
import type { PackedCall } from "../transport/messages.ts";
import { LEAVING, STARTING } from "../transport/parker.ts";
import type { PoolSide } from "../transport/pool_side.ts";
import type { ThreadLink } from "../transport/thread_link.ts";
import { ENTRY_URL } from "../worker/entry.ts";
import { Alarm } from "./alarm.ts";
import type { Effects } from "./effects.ts";
import type { Ledger } from "./ledger.ts";
import type { PoolParts } from "./pool_parts.ts";
import type { PoolSettings } from "./pool_settings.ts";
import { PoolThread } from "./pool_thread.ts";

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

const OR_PROCESSES = 'or use a ChildProcessFactory (see "Threads or processes" in the manual)';

/** What the roster tells its pool. All but `woke` come only within a transition. */
export interface RosterEvents {
  woke(thread: PoolThread): void;
  /** Gives what a new thread must run after its `threadSetup`. */
  keptCalls(): Iterable<PackedCall>;
  launched(thread: PoolThread): void;
  /** A thread has ended, and what it sent last can be read only now. */
  ending(thread: PoolThread): void;
  /** A thread that took jobs has ended by itself, or is being killed. */
  threadLost(thread: PoolThread, death: ThreadDeathError): void;
  /** A thread runs no more code. */
  ended(thread: PoolThread): void;
  /** A thread could not be started at all. */
  startFailed(error: unknown): void;
  reportLater(error: unknown, job: undefined, threadName: string): void;
}

/** A pool that nobody can reach and that has no work is collected. Its threads then tear down. */
const dropped = new FinalizationRegistry<Map<ThreadLink, unknown>>((threads) => {
  for (const link of threads.keys()) link.dismiss();
});

export class ThreadRoster {
  /** Those that count, oldest first. */
  readonly threads: PoolThread[] = [];
  /** See spare_thread.ts. It counts towards no limit. */
  spare: PoolThread | undefined = undefined;
  largest = 0;
  /** Whether there are more threads than the maximum, which has been lowered. */
  hasSurplus = false;
  /** Whether a thread is spent, or may come to be by the jobs that it runs. */
  mayHaveSpent = false;
  readonly #side: PoolSide<Job>;
  readonly #settings: PoolSettings;
  readonly #effects: Effects;
  readonly #ledger: Ledger;
  readonly #events: RosterEvents;
  readonly #byLink = new Map<ThreadLink, PoolThread>();
  readonly #leaving = new Set<PoolThread>();
  readonly #dying = new Set<PoolThread>();
  /** Dying threads that still have their jobs. */
  readonly #yetToLose = new Set<PoolThread>();
  readonly #writtenOff = new Set<PoolThread>();
  /** The job that each killed thread was killed for, until that thread has ended. */
  readonly #stuck = new Map<PoolThread, Job>();
  #places = 0;
  #started = 0;
  #failedStarts = 0;
  #lastStartFailure: ThreadExit = {};
  readonly #retry: Alarm;
  #isStopping = false;

  constructor(parts: PoolParts, events: RosterEvents) {
    const { side, settings, effects, ledger } = parts;
    this.#retry = new Alarm(parts, () => this.#allowRetry());
    this.#side = side;
    this.#settings = settings;
    this.#effects = effects;
    this.#ledger = ledger;
    this.#events = events;
    dropped.register(this, this.#byLink);
  }

  get size(): number {
    return this.threads.length;
  }

  /** Those that count, and the spare. */
  get all(): PoolThread[] {
    return this.spare === undefined ? [...this.threads] : [...this.threads, this.spare];
  }

  get sizeWithSpare(): number {
    return this.size + (this.spare === undefined ? 0 : 1);
  }

  /** How many jobs may be assigned. */
  get places(): number {
    return this.spare === undefined ? this.#places : this.#places + this.spare.load;
  }

  /** Whether no thread is left that termination waits for. */
  get isEmpty(): boolean {
    return this.sizeWithSpare + this.#leaving.size + this.#dying.size === 0;
  }

  /** Whether a thread has ended, or has been written off. */
  isRidOf(thread: PoolThread): boolean {
    return this.#byLink.get(thread.link) !== thread || this.#writtenOff.has(thread);
  }

  /** Jobs that have lost their thread, which may be running them still. */
  get stuckJobs(): Iterable<Job> {
    return this.#stuck.values();
  }

  threadOf(link: ThreadLink): PoolThread {
    return this.#byLink.get(link)!;
  }

  /** Whether a thread holds no job, and the others have a place for each that is assigned. */
  canDoWithout(thread: PoolThread): boolean {
    if (thread.link.load + thread.pinned.size > 0) return false;
    const all = this.hasSurplus ? placesOf(this.threads) : this.places;
    return all - thread.places >= this.#ledger.active;
  }

  /** The threads that jobs may go to. Surplus ones take only those that were assigned before. */
  get #takers(): PoolThread[] {
    const takesAll = !this.hasSurplus || this.#ledger.active > this.places;
    return takesAll ? this.threads : this.threads.slice(0, this.#settings.max);
  }

  idle(): PoolThread[] {
    return this.#takers.filter((thread) => thread.isIdle && thread.hasRoom);
  }

  /** The thread with room that would start a job soonest. */
  freest(): PoolThread | undefined {
    const cost = ({ link, isReady }: PoolThread): number =>
      link.load + (isReady ? 0 : this.#settings.thread.concurrency);
    let best: PoolThread | undefined;
    for (const thread of this.#takers) {
      if (thread.hasRoom && (best === undefined || cost(thread) < cost(best))) best = thread;
    }
    return best;
  }

  /** Derives the fields that follow from the threads and the maximum. */
  recount(): void {
    this.hasSurplus = this.size > this.#settings.max;
    const { quota, memoryLimit } = this.#settings.thread;
    this.mayHaveSpent = Math.min(quota, memoryLimit) !== Infinity ||
      this.all.some((thread) => thread.isSpent);
    this.largest = Math.max(this.largest, this.sizeWithSpare);
    this.#places = placesOf(this.threads.slice(0, this.#settings.max));
    const links = this.#takers.filter((thread) => !thread.isNew && thread.takesJobs)
      .map((thread) => thread.link);
    const claiming = this.#side.waker.links;
    if (links.length !== claiming.length || links.some((link, rank) => link !== claiming[rank])) {
      this.#side.letClaim(links);
    }
  }

  letNewThreadsClaim(): void {
    if (!this.threads.at(-1)?.isNew) return;
    for (const thread of this.threads) thread.isNew = false;
    this.recount();
  }

  /**
   * Starts a thread, unless a limit on replacing them is reached or the factory throws. A start that a
   * caller has `asked` for is tried even after failed ones, so that limit is no life sentence.
   */
  start(asked: boolean): PoolThread | undefined {
    const thread = this.#launch(asked);
    if (thread !== undefined) this.threads.push(thread);
    this.recount();
    return thread;
  }

  startSpare(): void {
    this.spare = this.#launch(false);
    this.recount();
  }

  #launch(asked: boolean): PoolThread | undefined {
    if (this.#writtenOff.size >= MOST_WRITTEN_OFF) return undefined;
    if (this.#failedStarts >= MOST_FAILED_STARTS && !asked) return void this.#retry.set(RETRY_MS);
    const { name, core, threadFactory, clock, thread: threadSettings } = this.#settings;
    const index = this.#started + 1;
    const setup = [...threadSettings.setup, ...this.#events.keptCalls()];
    try {
      const link = this.#side.connect(
        { ...threadSettings, setup },
        (data) =>
          threadFactory.newThread({
            name: `${name}-thread-${index}`,
            index,
            core: this.size < core,
            entry: ENTRY_URL,
            data,
            ...ThreadRoster.#listeners(new WeakRef(this), data.id),
          }),
      );
      const thread = new PoolThread(link, threadSettings, clock.now());
      this.#started = index;
      this.#byLink.set(link, thread);
      this.#events.launched(thread);
      return thread;
    } catch (cause) {
      // A factory that throws once will throw again.
      this.#failedStarts = MOST_FAILED_STARTS;
      this.#lastStartFailure = { cause };
      this.#events.startFailed(cause);
      return undefined;
    }
  }

  /** A thread's port holds these, and must not keep an idle pool from being collected. */
  static #listeners(
    weak: WeakRef<ThreadRoster>,
    id: number,
  ): Pick<ThreadRequest, "onWake" | "onExit"> {
    let hasEnded = false;
    const tell = (act: (roster: ThreadRoster, thread: PoolThread) => void): void => {
      const roster = hasEnded ? undefined : weak.deref();
      if (roster !== undefined) act(roster, roster.threadOf(roster.#side.links[id]!));
    };
    return {
      onWake: () => tell((roster, thread) => roster.#events.woke(thread)),
      onExit: (exit) =>
        tell((roster, thread) => {
          hasEnded = true;
          roster.#effects.transition(() => roster.#exited(thread, exit));
        }),
    };
  }

  /** The thread has been set up, which shows that starting threads works. */
  markReady(thread: PoolThread): void {
    thread.isReady = true;
    thread.idleSince = this.#settings.clock.now();
    this.#failedStarts = 0;
  }

  #allowRetry(): void {
    // With no working thread, the count must stand, so that the waiting tasks fail.
    if (this.threads.some((thread) => thread.isReady)) {
      this.#failedStarts = Math.min(this.#failedStarts, MOST_FAILED_STARTS - 1);
    }
  }

  /** The error for a task that is left with no thread. */
  noThreadError(taskName?: string): ThreadDeathError {
    const failure = taskName === undefined
      ? "Cannot start a thread"
      : `Cannot run task "${taskName}"`;
    if (this.#writtenOff.size >= MOST_WRITTEN_OFF) {
      return new ThreadDeathError(
        `${failure}: ${MOST_WRITTEN_OFF} threads of pool "${this.#settings.name}" ignored an interrupt and ` +
          `cannot be stopped, so no more are started; make tasks check currentTask().interrupted, give them a timeout, ${OR_PROCESSES}`,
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
    const before = thread.link.parker.load();
    thread.timer = setListeningTimer(
      clock,
      () => {
        const state = thread.link.parker.load();
        // Setup and teardown may take their time. Code that a task left behind may not.
        const isEnding = state === LEAVING && this.#settings.thread.teardown === undefined;
        const isOwnCode = state === LEAVING && !isEnding || state === STARTING ||
          before === STARTING;
        if (isOwnCode && !wasStopping) this.#watchLeaving(thread);
        else if (isEnding && roundsLeft > 0) this.#watchLeaving(thread, roundsLeft - 1);
        else {this.#effects.transition(() =>
            this.kill(thread, "it did not end in time after the pool retired it")
          );}
      },
      Math.max(interruptGrace === Infinity ? 0 : interruptGrace, NOTICE_MS),
    );
  }

  /** Ends a thread by force. `reason` completes the sentence "Thread … was stopped: ". */
  kill(thread: PoolThread, reason: string, stuckJob?: Job): void {
    if (stuckJob !== undefined) this.#stuck.set(thread, stuckJob);
    if (this.#dying.has(thread) || this.#writtenOff.has(thread)) return;
    const { link } = thread;
    thread.timer?.cancel();
    this.#dying.add(thread);
    thread.timer = setListeningTimer(
      this.#settings.clock,
      () => this.#effects.transition(() => this.#writeOff(thread)),
      link.thread.stopTime,
    );
    const death = new ThreadDeathError(`Thread "${link.name}" was stopped: ${reason}`);
    link.thread.terminate();
    if (this.#leaving.delete(thread)) return this.#events.reportLater(death, undefined, link.name);
    this.#remove(thread);
    thread.death = death;
    // Which of its other tasks a child process had started is known only once it has ended.
    if (link.thread.notify !== undefined && link.load > 1) this.#yetToLose.add(thread);
    else this.#events.threadLost(thread, death);
  }

  #loseIfDue(thread: PoolThread): void {
    if (this.#yetToLose.delete(thread)) this.#events.threadLost(thread, thread.death!);
  }

  #writeOff(thread: PoolThread): void {
    const { name } = thread.link;
    this.#dying.delete(thread);
    this.#writtenOff.add(thread);
    this.#loseIfDue(thread);
    this.#events.reportLater(
      new ThreadDeathError(
        `Thread "${name}" was abandoned: this runtime cannot stop its code, which goes on until it returns; ` +
          `make the task check currentTask().interrupted, give it a timeout, ${OR_PROCESSES}`,
      ),
      undefined,
      name,
    );
    // The bell may have been cleared by the thread, which was then stopped before it woke the pool.
    this.#events.woke(thread);
  }

  #exited(thread: PoolThread, exit: ThreadExit): void {
    const { link } = thread;
    thread.timer?.cancel();
    this.#events.ending(thread);
    this.#loseIfDue(thread);
    if (thread.fatal !== undefined) exit = { cause: thread.fatal.error };
    const death = (): ThreadDeathError =>
      new ThreadDeathError(`Thread "${link.name}" ended: ${howItEnded(exit)}`, exit);
    if (this.#remove(thread)) {
      if (!thread.isReady) {
        this.#failedStarts++;
        this.#lastStartFailure = exit;
      }
      this.#events.threadLost(thread, thread.death = death());
    } else if (this.#leaving.delete(thread) && exit.cause !== undefined) {
      this.#events.reportLater(death(), undefined, link.name);
    }
    this.#dying.delete(thread);
    this.#writtenOff.delete(thread);
    this.#stuck.delete(thread);
    this.#events.ended(thread);
    this.#side.disconnect(link);
    this.#byLink.delete(link);
  }

  #remove(thread: PoolThread): boolean {
    const index = this.threads.indexOf(thread);
    if (thread === this.spare) this.spare = undefined;
    else if (index < 0) return false;
    else this.threads.splice(index, 1);
    thread.link.dismiss();
    this.recount();
    return true;
  }
}

function placesOf(threads: PoolThread[]): number {
  return threads.reduce((sum, thread) => sum + thread.places, 0);
}

function howItEnded({ exitCode, signal, cause }: ThreadExit): string {
  if (cause !== undefined) return messageOf(cause);
  if (signal !== undefined) return `it was ended by ${signal}`;
  return exitCode === undefined ? "it exited" : `it exited with code ${exitCode}`;
}
