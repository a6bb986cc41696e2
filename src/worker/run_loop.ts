import { AsyncResource } from "node:async_hooks";
import type { Clock, Timer } from "../base/clock.ts";
import type { TaskFunction } from "../call/current_task.ts";
import type { Definition } from "../call/target.ts";
import type { Channel } from "../thread/thread.ts";
import type { Claim } from "../transport/claim.ts";
import { NOT_IN_TABLE } from "../transport/function_table.ts";
import { EXPIRES } from "../transport/layout.ts";
import type { ThreadStart } from "../transport/messages.ts";
import { ThreadSide } from "../transport/thread_side.ts";

/** Reading the clock costs as much as a tiny task. */
const TASKS_PER_READING = 16;
/** How long a thread that has tasks leaves the next to an idle one, which may be kept by a timer. */
const DEFER_MS = 20;
/** Microtasks from a reply to the code that awaits it, which should not be kept behind a spin. */
const HOPS = 4;

const settled = Promise.resolve();

interface Loaded<Fn> {
  readonly id: number;
  readonly definition: Definition;
  readonly fn: Fn;
}

/** A task that has started. */
export interface Run<Fn> {
  call(fn: Fn): void;
  /** Ends it with the error that its function's load gave. */
  fail(error: unknown): void;
}

/**
 * Claims and starts tasks until the thread is dismissed. A subclass says where they run, and how it
 * waits for more. `Fn` is a loaded function, or the number by which a child process knows one.
 */
export abstract class RunLoop<Fn extends TaskFunction | number> {
  readonly side: ThreadSide;
  readonly clock: Clock;
  /** An async context that is no task's. */
  readonly #scope = new AsyncResource("RunLoop");
  readonly #sliceMs: number;
  readonly #functions = new Map<number, Loaded<Fn>>();
  #lastLoaded: Loaded<Fn> | undefined;
  #sinceIdle = 0;
  #sliceBegan = 0;
  /** Whether the loop is on the stack or has a turn booked, and so needs no other call. */
  #isWorking = false;
  /** Whether it has gone on ever since a turn that it booked. */
  #followsTurn = false;
  #isParked = false;
  #isStopped = false;
  /** The position in the ring that it has left to an idle thread, and since when. */
  #deferred = { position: NaN, since: 0 };
  #deferTimer: Timer | undefined;
  /** How many microtasks the loop is still to let pass. */
  #hops = 0;

  /** After working for `sliceMs`, it gives the event loop a turn. */
  constructor(
    start: ThreadStart,
    channel: Channel & { wakePool(): void },
    clock: Clock,
    sliceMs: number,
  ) {
    this.side = new ThreadSide(start, channel, clock, (id) => this.find(id) !== undefined);
    this.clock = clock;
    this.#sliceMs = sliceMs;
  }

  /** The time on the pool's clock. */
  abstract poolTime(): number;
  protected abstract load(definition: Definition, claim: Claim): Fn | Promise<Fn>;
  protected abstract newRun(claim: Claim, definition: Definition): Run<Fn>;
  /** Whether it should wait again before it claims anything. */
  protected abstract get standsBy(): boolean;
  /** Waits a moment, after running that many `tasks`. False if it is time to park. */
  protected abstract linger(now: number, tasks: number): boolean;
  /** Sleeps until `wake` is called. False if there may be work now. */
  protected abstract park(): boolean;
  /** The pool dismissed the idle thread. */
  protected abstract dismissed(): void;
  /** The pool gave up on one of its tasks, or one had to be stopped. */
  protected abstract abandoned(): void;

  /** Starts the loop, or goes on with it after a turn of the event loop. */
  readonly resume = (): void => {
    const now = this.clock.now();
    // A turn that was booked from an I/O event comes before any timer, so async tasks get another.
    const owesTurn = !this.#followsTurn && this.side.claimer.active > 0 &&
      now - this.#sliceBegan > this.#sliceMs;
    this.#followsTurn = true;
    this.#sliceBegan = now;
    if (owesTurn) return this.#giveTurn();
    this.#isWorking = false;
    this.#work();
  };

  protected get isStopped(): boolean {
    return this.#isStopped;
  }

  /** Claims no more tasks. */
  stop(): void {
    this.#isStopped = true;
  }

  /** A task has asked something or been answered. The loop looks for more once it has moved on. */
  lookSoon(): void {
    if (this.#hops === 0) settled.then(this.#hop);
    this.#hops = HOPS;
  }

  readonly #hop = (): void => {
    if (--this.#hops > 0) settled.then(this.#hop);
    else this.#scope.runInAsyncScope(this.#work, this);
  };

  /** A task has left the thread. If it was not `delivered`, the thread must end. */
  taskEnded(delivered: boolean): void {
    if (delivered) return this.#work();
    this.stop();
    this.abandoned();
  }

  protected wake(now: number): void {
    this.#sliceBegan = now;
    this.#work();
  }

  // Tasks are called from here directly, since each frame under one is a line for its errors to format.
  #work(): void {
    if (this.#isWorking) return;
    const { side } = this;
    const { claimer, inbox } = side;
    this.#isWorking = true;
    if (this.#isParked) side.unpark();
    this.#isParked = false;
    while (!this.#isStopped && this.#hops === 0) {
      const { active } = claimer;
      // Only the end of a task can give a full thread more to do, unless it waits for the pool.
      if (active > 0 && !claimer.hasRoom && inbox.waiting.size === 0) break;
      const isReadingDue = this.#sinceIdle % TASKS_PER_READING === TASKS_PER_READING - 1;
      if (isReadingDue) this.#sinceIdle++;
      // An async task that waits on this thread must not wait for a whole batch of long tasks.
      if ((isReadingDue || active > 0) && this.clock.now() - this.#sliceBegan > this.#sliceMs) {
        return this.#giveTurn();
      }
      const claim = this.standsBy ? undefined : side.claim(active > 0);
      if (claim !== undefined) {
        this.#sinceIdle++;
        const loaded = this.#lastLoaded!;
        if (claim.isPreparing) side.gather(claim, this.#load);
        else this.#begin(claim, loaded)?.call(loaded.fn);
        while (inbox.answerNext());
        // An async task gets a turn before the next is claimed.
        if (claimer.active > active && claimer.hasRoom) return this.#giveTurn();
      } else if (inbox.answerNext() || this.#hops > 0) continue;
      else if (claimer.isDismissed) {
        this.stop();
        this.dismissed();
      } else {
        const now = this.clock.now();
        if (now - this.#sliceBegan > this.#sliceMs) return this.#giveTurn();
        if (this.#waits(now)) break;
      }
    }
    this.#isWorking = this.#followsTurn = false;
  }

  /** Goes on after a turn of the event loop. */
  #giveTurn(): void {
    this.clock.defer(this.resume);
  }

  /** There is nothing to claim. True if the loop will be called again, and false to look again now. */
  #waits(now: number): boolean {
    if (this.side.claimer.hasDeferred) return this.#defers(now);
    const tasks = this.#sinceIdle;
    this.#sinceIdle = 0;
    return !this.linger(now, tasks) && (this.#isParked = this.park());
  }

  #defers(now: number): boolean {
    const { claimer } = this.side;
    const { position } = claimer;
    if (this.#deferred.position !== position) this.#deferred = { position, since: now };
    if (now - this.#deferred.since > DEFER_MS) {
      claimer.forgetIdle();
      return false;
    }
    this.#deferTimer?.cancel();
    this.#deferTimer = this.clock.setTimer(() => this.#work(), 1, true);
    return true;
  }

  protected find(id: number): Loaded<Fn> | undefined {
    if (this.#lastLoaded?.id !== id) this.#lastLoaded = this.#functions.get(id);
    return this.#lastLoaded;
  }

  /** The pool may take the task back until its function has loaded, and the load then goes on. */
  readonly #load = (claim: Claim): void => {
    const id = claim.functionId;
    const { side } = this;
    const start = (run: () => void): void => side.claimer.start(claim) ? run() : this.#work();
    const known = this.find(id);
    if (known !== undefined) return start(() => this.#begin(claim, known)?.call(known.fn));
    const definition = side.definitionOf(claim);
    const onLoaded = (fn: Fn): void => {
      const loaded = { id, definition, fn };
      side.countLoad(-1);
      if (id !== NOT_IN_TABLE) this.#functions.set(id, loaded);
      start(() => this.#begin(claim, loaded)?.call(fn));
    };
    const onError = (error: unknown): void => {
      side.countLoad(-1);
      start(() => this.newRun(claim, definition).fail(error));
    };
    let fn: Fn | Promise<Fn>;
    side.countLoad(1);
    try {
      fn = this.load(definition, claim);
    } catch (error) {
      return onError(error);
    }
    if (typeof fn === "object") fn.then(onLoaded, onError);
    else onLoaded(fn);
  };

  /** Gives the run of a task that has started, unless it is overdue and so ends here. */
  #begin(claim: Claim, { definition }: Loaded<Fn>): Run<Fn> | undefined {
    if ((claim.flags & EXPIRES) === 0 || !this.side.isOverdue(claim, this.poolTime())) {
      return this.newRun(claim, definition);
    }
    this.taskEnded(this.side.finish(claim, true, undefined, 0));
  }
}
