import type { Clock } from "../base/clock.ts";
import { setIdle, type TaskFunction } from "../call/current_task.ts";
import type { Definition } from "../call/target.ts";
import { idleContext, type TaskContext } from "../call/task_context.ts";
import { loadFunction } from "../call/task_loader.ts";
import type { ThreadInside } from "../thread/thread.ts";
import { NOT_IN_TABLE } from "../transport/function_table.ts";
import type { ThreadStart } from "../transport/messages.ts";
import type { Claim, ThreadSide } from "../transport/thread_side.ts";
import { Idler } from "./idler.ts";
import { TaskRun, type TaskThread } from "./task_run.ts";

/** How long the thread works before the timers and I/O that tasks left behind get a turn. */
const SLICE_MS = 1;
/** Reading the clock costs as much as a tiny task. */
const TASKS_PER_READING = 16;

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
  readonly idleContext: TaskContext;
  readonly isShared: boolean;
  readonly #inside: ThreadInside;
  readonly #start: ThreadStart;
  readonly #clock: Clock;
  readonly #clockSkew: number;
  readonly #ends: LoopEnds;
  readonly #idler: Idler;
  readonly #functions = new Map<number, Loaded>();
  #lastLoaded: Loaded | undefined;
  #active = 0;
  #sinceIdle = 0;
  #sliceBegan = 0;
  /** Whether the loop is on the stack, has a turn booked, or has ended: it needs no other call. */
  #isClaimed = false;
  /** Whether it has not waited since its last turn. */
  #followsTurn = false;
  #isParked = false;
  #isStopped = false;

  constructor(
    inside: ThreadInside,
    side: ThreadSide,
    clock: Clock,
    clockSkew: number,
    ends: LoopEnds,
  ) {
    this.name = inside.name;
    this.side = side;
    this.idleContext = idleContext(inside.name);
    this.#inside = inside;
    this.#start = inside.data as ThreadStart;
    this.isShared = this.#start.concurrency > 1;
    this.#clock = clock;
    this.#clockSkew = clockSkew;
    this.#ends = ends;
    this.#idler = new Idler(side, clock, this.#start.processors);
    setIdle(this.idleContext);
  }

  /** Starts the loop, or goes on with it after a turn of the event loop. */
  readonly resume = (): void => {
    const now = this.#clock.now();
    // A turn that was booked from an I/O event comes before any timer, so async tasks get another.
    const owesTurn = !this.#followsTurn && this.#active > 0 && now - this.#sliceBegan > SLICE_MS;
    this.#followsTurn = true;
    this.#sliceBegan = now;
    if (owesTurn) return this.#clock.defer(this.resume);
    this.#isClaimed = false;
    this.#work();
  };

  /** Claims no more tasks. */
  stop(): void {
    this.#isStopped = true;
  }

  poolTime(): number {
    return this.#clock.now() + this.#clockSkew;
  }

  runTimed(body: () => void, timeout: number): boolean {
    const limit = timeout + this.#start.interruptGrace;
    if (this.#inside.runWithin !== undefined && limit < Infinity) {
      return this.#inside.runWithin(body, limit);
    }
    body();
    return true;
  }

  taskEnded(delivered: boolean): void {
    this.#active--;
    if (delivered) return this.#work();
    this.stop();
    this.#ends.abandoned();
  }

  readonly #onWake = (): void => {
    const now = this.#sliceBegan = this.#clock.now();
    this.#idler.woke(now);
    this.#work();
  };

  #work(): void {
    if (this.#isClaimed) return;
    this.#isClaimed = true;
    if (this.#isParked) this.side.unpark();
    this.#isParked = false;
    if (this.#workUntilWait()) this.#clock.defer(this.resume);
    else this.#isClaimed = this.#followsTurn = false;
  }

  /** True if there is more to do after a turn of the event loop. */
  #workUntilWait(): boolean {
    const { side } = this;
    const { concurrency } = this.#start;
    while (this.#active < concurrency && !this.#isStopped) {
      const isReadingDue = this.#sinceIdle % TASKS_PER_READING === TASKS_PER_READING - 1;
      if (isReadingDue) this.#sinceIdle++;
      // An async task that waits on this thread must not wait for a whole batch of long tasks.
      if ((isReadingDue || this.#active > 0) && this.#clock.now() - this.#sliceBegan > SLICE_MS) {
        return true;
      }
      const claim = this.#idler.standsBy ? undefined : side.claim();
      if (claim !== undefined) {
        const before = this.#active++;
        this.#sinceIdle++;
        const loaded = this.#findLoaded(claim.functionId);
        if (loaded === undefined) this.#loadAndRun(claim);
        else new TaskRun(this, claim, loaded.definition).call(loaded.fn);
        // An async task gets a turn before the next is claimed, which also lets other threads share.
        if (this.#active > before && this.#active < concurrency) return true;
      } else if (side.isDismissed) {
        this.stop();
        this.#ends.dismissed();
      } else {
        const now = this.#clock.now();
        if (now - this.#sliceBegan > SLICE_MS) return true;
        const tasks = this.#sinceIdle;
        this.#sinceIdle = 0;
        if (this.#active === 0 && this.#idler.linger(now, tasks)) continue;
        this.#isParked = side.park(this.#onWake);
        if (this.#isParked) break;
      }
    }
    return false;
  }

  #findLoaded(id: number): Loaded | undefined {
    if (this.#lastLoaded?.id !== id) this.#lastLoaded = this.#functions.get(id);
    return this.#lastLoaded;
  }

  #loadAndRun(claim: Claim): void {
    const id = claim.functionId;
    const definition = this.side.definitionOf(claim);
    const run = new TaskRun(this, claim, definition);
    const call = (fn: TaskFunction): void => {
      if (id !== NOT_IN_TABLE) this.#functions.set(id, { id, definition, fn });
      // The pool has no use for the outcome, but the slot must be given back.
      if (claim.isUnwanted) run.fail(undefined);
      else run.call(fn);
    };
    try {
      const loaded = loadFunction(definition);
      if (typeof loaded === "function") call(loaded);
      else loaded.then(call, (error) => run.fail(error));
    } catch (error) {
      run.fail(error);
    }
  }
}
