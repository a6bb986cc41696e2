// When the pool's own thread looks for results.
//
//   IDLE --a job is offered--> POLLING --no job is out--> IDLE
//   POLLING --nothing came--> ASLEEP --a thread, a timer or an offer--> POLLING
//
// Polling runs in microtasks, so a caller that awaits a result goes on without a turn of the event
// loop. It gives way to the event loop after each slice.

import { type Clock, holdProcess, type Timer } from "../base/clock.ts";
import { TimeSlice } from "../base/time_slice.ts";
import type { Payload } from "../call/payload.ts";
import { listen, stopListening } from "./bell.ts";
import type { PoolSide } from "./pool_side.ts";
import { Spinner } from "./spin.ts";

const IDLE = 0;
const POLLING = 1;
const ASLEEP = 2;

/** How long timers and I/O may be kept waiting. The benchmark's "timers" and "io" rows show it. */
const SLICE_MS = 0.125;
/**
 * How long to spin when a processor is spare (the "round-trip" row), when the threads will soon wait
 * for this one ("hooks"), and when they have plenty to do ("work").
 */
const LONG_SPIN_MS = 0.05;
const SHORT_SPIN_MS = 0.006;
const BACKLOG_SPIN_MS = 0.002;

/** Microtasks from a result to the code that awaits it, which should not be kept behind a spin ("callers"). */
const HOPS = 4;
/** A task that comes alone is done within this many polls, and needs no slice. */
const POLLS_PER_READING = 4;
/** How late a result may be while results are collected in batches. See bell.ts. */
const BATCH_MS = 1;
/** After this long, a task that nobody has claimed wakes every thread. */
const UNCLAIMED_MS = 5;

const settled = Promise.resolve();

type Side = Pick<PoolSide<Payload>, "memory" | "waker" | "outstanding" | "observeClaims"> & {
  readonly ring: { readonly head: number; readonly backlog: number; readonly nextAsks: boolean };
};

export interface Collected {
  /** Takes in a round of results, and returns whether there were any. */
  readonly collect: () => boolean;
  /** The pool's thread has nothing to do for now. */
  rested(): void;
}

/** Collects a pool's results, and keeps the process and the pool alive while any is due. */
export class Collector {
  readonly #side: Side;
  readonly #clock: Clock;
  readonly #processors: number;
  readonly #pool: Collected;
  readonly #spinner: Spinner;
  readonly #slice: TimeSlice;

  #state = IDLE;
  #hops = 0;
  /** Since the last sleep or turn of the event loop. */
  #polls = 0;

  #awaitsTurn = false;

  #resultsFlow = false;
  /** Keeps the process alive. It is also the timer of `wakeAll`, while that is due. */
  #hold: Timer | undefined;
  #willWakeAll = false;
  #batchTimer: Timer | undefined;

  constructor(side: Side, clock: Clock, processors: number, pool: Collected) {
    this.#side = side;
    this.#clock = clock;
    this.#processors = processors;
    this.#pool = pool;
    this.#spinner = new Spinner(clock, pool.collect);
    this.#slice = new TimeSlice(clock, SLICE_MS, this.#afterTurn);
  }

  /** A thread has woken the pool. */
  woken(): void {
    if (this.#state === ASLEEP) this.#spinner.woke(this.#clock.now());
    this.wake();
  }

  /** Tasks may have left their slots with no thread to say so. */
  check(): void {
    if (this.#state === ASLEEP && this.#side.outstanding === 0) this.wake();
  }

  /** There may be something new to wait for, or to collect. */
  wake(): void {
    if (this.#state === POLLING) return;
    if (this.#state === ASLEEP) stopListening(this.#side.memory.words);
    this.#state = POLLING;
    this.#hops = 1;
    settled.then(this.#poll);
  }

  readonly #poll = (): void => {
    const side = this.#side;
    if (side.outstanding === 0) return this.#rest();
    if (++this.#polls % POLLS_PER_READING === 0 && this.#sliceIsOver(this.#clock.now())) {
      return;
    }
    if (this.#pool.collect()) this.#gotNews();
    else if (this.#hops > 0) this.#hops--;
    else {
      const now = this.#clock.now();
      if (this.#polls >= POLLS_PER_READING && this.#sliceIsOver(now)) return;
      if (!this.#spin(now) && this.#sleep()) return;
      this.#gotNews();
    }
    if (side.outstanding === 0) return this.#rest();
    settled.then(this.#poll);
  };

  #gotNews(): void {
    this.#resultsFlow = true;
    this.#hops = HOPS;
  }

  #sliceIsOver(now: number): boolean {
    return this.#awaitsTurn = this.#slice.isOver(now);
  }

  readonly #afterTurn = (): void => {
    this.#polls = 0;
    if (this.#awaitsTurn) {
      this.#awaitsTurn = false;
      this.#poll();
    }
  };

  #spin(now: number): boolean {
    this.#spinner.begin(now);
    const { waker, outstanding } = this.#side;

    if (this.#processors === 1) return false;
    const isSpare = Math.min(outstanding, waker.links.length) < this.#processors;
    if (isSpare) return this.#spinner.spin(LONG_SPIN_MS);
    return this.#spinner.spin(this.#hasBacklog ? BACKLOG_SPIN_MS : SHORT_SPIN_MS);
  }

  /** Whether the threads have work for a good while without this one. */
  get #hasBacklog(): boolean {
    const { ring, waker } = this.#side;
    return ring.backlog >= 4 * waker.links.length + 4 && !ring.nextAsks;
  }

  /** False if a result came just in time. bell.ts has the protocol. */
  #sleep(): boolean {
    const side = this.#side;
    const { ring, memory } = side;
    if (this.#resultsFlow && this.#hasBacklog) {
      // Early enough that the ring is filled again before the threads have emptied it.
      listen(memory.words, ring.head + (ring.backlog * 3 >>> 2) | 0);
      this.#batchTimer ??= this.#clock.setTimer(this.#endBatch, BATCH_MS, false);
    } else listen(memory.words);
    if (this.#pool.collect()) {
      stopListening(memory.words);
      return false;
    }
    if (ring.backlog > 0) side.waker.endNap();
    if (ring.backlog > 0 && !this.#willWakeAll) {
      this.#willWakeAll = true;
      this.#hold?.cancel();
      this.#hold = this.#clock.setTimer(this.#wakeAll, UNCLAIMED_MS, true);
    }
    this.#state = ASLEEP;
    this.#polls = 0;
    this.#resultsFlow = false;
    this.#hold ??= holdProcess(this.#clock, this);
    this.#pool.rested();
    return true;
  }

  readonly #endBatch = (): void => {
    this.#batchTimer = undefined;
    this.wake();
  };

  /** A thread that counts as awake may be kept by a timer that one of its tasks left behind. */
  readonly #wakeAll = (): void => {
    this.#willWakeAll = false;
    this.#hold = holdProcess(this.#clock, this);
    this.#side.observeClaims();
    if (this.#side.ring.backlog > 0) this.#side.waker.wakeAll();
  };

  #rest(): void {
    this.#state = IDLE;
    this.#hold?.cancel();
    this.#hold = undefined;
    this.#willWakeAll = false;
    this.#pool.rested();
  }
}
