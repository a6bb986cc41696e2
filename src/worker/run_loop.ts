import { AsyncResource } from "node:async_hooks";
import type { Clock, Timer } from "../base/clock.ts";
import { setIdle, type TaskFunction } from "../call/current_task.ts";
import type { Definition } from "../call/target.ts";
import { idleContext, type TaskContext } from "../call/task_context.ts";
import { loadFunction } from "../call/task_loader.ts";
import { memoryTest } from "../thread/memory_use.ts";
import type { ThreadInside } from "../thread/thread.ts";
import type { Claim } from "../transport/claim.ts";
import { NOT_IN_TABLE } from "../transport/function_table.ts";
import { EXPIRES } from "../transport/layout.ts";
import type { ThreadStart } from "../transport/messages.ts";
import { ThreadSide } from "../transport/thread_side.ts";
import { stealing } from "./fork_sharer.ts";
import { Idler } from "./idler.ts";
import { type TaskThread, ThreadRun } from "./thread_run.ts";

/** How long the thread works before the timers and I/O that tasks left behind get a turn. */
const SLICE_MS = 1;
/** Reading the clock costs as much as a tiny task. */
const TASKS_PER_READING = 16;
/** How long a thread that has tasks leaves the next to an idle one, which may be kept by a timer. */
const DEFER_MS = 20;
/** Microtasks from a reply to the code that awaits it, which should not be kept behind a spin. */
const HOPS = 4;

const settled = Promise.resolve();

interface Loaded {
  readonly id: number;
  readonly definition: Definition;
  readonly fn: TaskFunction;
}

/** How a run loop ends. */
export interface LoopEnds {
  /** The pool dismissed the idle thread. */
  dismissed(): void;
  /** The pool gave up on one of its tasks, or one had to be stopped. */
  abandoned(): void;
}

/** Claims and runs tasks until the thread is dismissed. */
export class RunLoop implements TaskThread {
  readonly name: string;
  readonly side: ThreadSide;
  readonly clock: Clock;
  readonly idleContext: TaskContext;
  readonly isShared: boolean;
  readonly isOvergrown: (() => boolean) | undefined;
  /** An async context that is no task's. */
  readonly #scope = new AsyncResource("RunLoop");
  readonly #inside: ThreadInside;
  readonly #start: ThreadStart;
  readonly #clockSkew: number;
  readonly #ends: LoopEnds;
  readonly #idler: Idler;
  readonly #functions = new Map<number, Loaded>();
  #lastLoaded: Loaded | undefined;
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

  constructor(inside: ThreadInside, clock: Clock, clockSkew: number, ends: LoopEnds) {
    this.#start = inside.data as ThreadStart;
    this.name = inside.name;
    this.side = new ThreadSide(this.#start, inside, clock, (id) => this.#find(id) !== undefined);
    this.idleContext = idleContext(inside.name);
    this.isShared = this.#start.concurrency > 1;
    const { memoryLimit } = this.#start;
    this.isOvergrown = memoryLimit === Infinity ? undefined : memoryTest(memoryLimit);
    this.#inside = inside;
    this.clock = clock;
    this.#clockSkew = clockSkew;
    this.#ends = ends;
    this.#idler = new Idler(this.side, clock, this.#start.processors);
    setIdle(this.idleContext);
  }

  /** Starts the loop, or goes on with it after a turn of the event loop. */
  readonly resume = (): void => {
    const now = this.clock.now();
    // A turn that was booked from an I/O event comes before any timer, so async tasks get another.
    const owesTurn = !this.#followsTurn && this.side.claimer.active > 0 &&
      now - this.#sliceBegan > SLICE_MS;
    this.#followsTurn = true;
    this.#sliceBegan = now;
    if (owesTurn) return this.#giveTurn();
    this.#isWorking = false;
    this.#work();
  };

  /** Claims no more tasks. */
  stop(): void {
    this.#isStopped = true;
  }

  poolTime(): number {
    return this.clock.now() + this.#clockSkew;
  }

  runTimed(body: () => void, timeout: number): boolean {
    const limit = timeout + this.#start.interruptGrace;
    if (this.#inside.runWithin !== undefined && limit < Infinity) {
      return this.#inside.runWithin(body, limit);
    }
    body();
    return true;
  }

  lookSoon(): void {
    if (this.#hops === 0) settled.then(this.#hop);
    this.#hops = HOPS;
  }

  readonly #hop = (): void => {
    if (--this.#hops > 0) settled.then(this.#hop);
    else this.#scope.runInAsyncScope(this.#work, this);
  };

  taskEnded(delivered: boolean): void {
    if (delivered) return this.#work();
    this.stop();
    this.#ends.abandoned();
  }

  readonly #onWake = (): void => {
    const now = this.#sliceBegan = this.clock.now();
    this.#idler.woke(now);
    this.#work();
  };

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
      if ((isReadingDue || active > 0) && this.clock.now() - this.#sliceBegan > SLICE_MS) {
        return this.#giveTurn();
      }
      const claim = this.#idler.standsBy ? undefined : side.claim(active > 0);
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
        this.#ends.dismissed();
      } else {
        const now = this.clock.now();
        if (now - this.#sliceBegan > SLICE_MS) return this.#giveTurn();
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
    const { claimer, inbox } = this.side;
    if (claimer.hasDeferred) return this.#defers(now);
    const tasks = this.#sinceIdle;
    this.#sinceIdle = 0;
    if (
      claimer.active === 0
        ? this.#idler.linger(now, tasks)
        : inbox.askers === claimer.active && this.#idler.awaitAnswer(now, inbox.hasPreparing)
    ) {
      return false;
    }
    return this.#isParked = this.side.park(this.#onWake);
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

  #find(id: number): Loaded | undefined {
    if (this.#lastLoaded?.id !== id) this.#lastLoaded = this.#functions.get(id);
    return this.#lastLoaded;
  }

  /** The pool may take the task back until its function has loaded, and the load then goes on. */
  readonly #load = (claim: Claim): void => {
    const id = claim.functionId;
    const { side } = this;
    const start = (run: () => void): void => side.claimer.start(claim) ? run() : this.#work();
    const known = this.#find(id);
    if (known !== undefined) return start(() => this.#begin(claim, known)?.call(known.fn));
    const definition = side.definitionOf(claim);
    const onLoaded = (found: TaskFunction): void => {
      const fn = definition.isFork ? stealing(found) : found;
      const loaded = { id, definition, fn };
      side.countLoad(-1);
      if (id !== NOT_IN_TABLE) this.#functions.set(id, loaded);
      start(() => this.#begin(claim, loaded)?.call(fn));
    };
    const onError = (error: unknown): void => {
      side.countLoad(-1);
      start(() => new ThreadRun(this, claim, definition).fail(error));
    };
    let fn: TaskFunction | Promise<TaskFunction>;
    side.countLoad(1);
    try {
      fn = loadFunction(definition);
    } catch (error) {
      return onError(error);
    }
    if (typeof fn === "function") onLoaded(fn);
    else fn.then(onLoaded, onError);
  };

  /** Gives the run of a task that has started, unless it is overdue and so ends here. */
  #begin(claim: Claim, { definition }: Loaded): ThreadRun | undefined {
    if ((claim.flags & EXPIRES) === 0 || !this.side.isOverdue(claim, this.poolTime())) {
      return new ThreadRun(this, claim, definition);
    }
    this.taskEnded(this.side.finish(claim, true, undefined, 0));
  }
}
