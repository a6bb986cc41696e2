// When the pool's own thread looks for results.
//
//   IDLE --a job is offered--> POLLING --no job is out--> IDLE
//   POLLING --nothing came--> ASLEEP --a ring, a timer or an offer--> POLLING
//
// Polling runs in microtasks, so a caller that awaits a result goes on without a turn of the event
// loop. It gives way to the event loop after each slice.

import { type Clock, holdProcess, type Timer } from "../task/clock.ts";
import { listen, stopListening } from "./bell.ts";
import type { PoolSide } from "./pool_side.ts";
import { spin, Spinner } from "./spin.ts";

const IDLE = 0;
const POLLING = 1;
const ASLEEP = 2;

const SLICE_MS = 0.25;
/** How long to spin when a processor is spare, and otherwise. */
const LONG_SPIN_MS = 0.05;
const SHORT_SPIN_MS = 0.002;

/** Microtasks from a result to the code that awaits it, which should not be kept behind a spin. */
const HOPS = 4;
/** A power of two. */
const POLLS_PER_READING = 4;
/** How late a result may be while results are collected in batches. */
const BATCH_MS = 1;
/** After this long, a task that nobody has claimed wakes every thread. */
const NUDGE_MS = 5;

const settled = Promise.resolve();

/** Collects a pool's results, and keeps the process alive while any is due. */
export class Collector {
  readonly #side: PoolSide;
  readonly #clock: Clock;
  readonly #processors: number;
  readonly #onRest: () => void;
  readonly #spinner: Spinner;
  readonly #collect = (): boolean => this.#side.collect();
  #state = IDLE;
  #hops = 0;
  #polls = 0;
  /** When the event loop last had a turn. Unset while it is having one. */
  #sliceBegan: number | undefined;
  #awaitsTurn = false;

  #resultsFlow = false;
  #hold: Timer | undefined;
  #batchTimer: Timer | undefined;
  #nudgeTimer: Timer | undefined;

  constructor(side: PoolSide, clock: Clock, processors: number, onRest: () => void) {
    this.#side = side;
    this.#clock = clock;
    this.#processors = processors;
    this.#onRest = onRest;
    this.#spinner = new Spinner(clock, LONG_SPIN_MS, this.#collect);
  }

  /** There may be something new to wait for, or to collect. */
  wake(): void {
    if (this.#state === POLLING) return;
    if (this.#state === ASLEEP) {
      stopListening(this.#side.memory.words);
      this.#spinner.woke(this.#clock.now());
    }
    this.#state = POLLING;
    this.#hops = 1;
    settled.then(this.#poll);
  }

  readonly #poll = (): void => {
    const side = this.#side;
    if (side.outstanding === 0) return this.#rest();
    if ((++this.#polls & POLLS_PER_READING - 1) === 0 && this.#sliceIsOver(this.#clock.now())) {
      return;
    }
    if (side.collect()) this.#gotNews();
    else if (this.#hops > 0) this.#hops--;
    else {
      const now = this.#clock.now();
      if (this.#sliceIsOver(now) || !this.#spin(now) && this.#sleep()) return;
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
    if (this.#sliceBegan === undefined) {
      this.#sliceBegan = now;
      this.#clock.defer(this.#afterTurn);
    }
    return this.#awaitsTurn = now - this.#sliceBegan > SLICE_MS;
  }

  readonly #afterTurn = (): void => {
    this.#sliceBegan = undefined;
    if (this.#awaitsTurn) {
      this.#awaitsTurn = false;
      this.#poll();
    }
  };

  #spin(now: number): boolean {
    this.#spinner.begin(now);
    if (this.#processors === 1) return false;
    const side = this.#side;
    const isSpare = Math.min(side.outstanding, side.waker.threads) < this.#processors;
    return isSpare ? this.#spinner.spin() : spin(this.#clock, now, SHORT_SPIN_MS, this.#collect);
  }

  /** False if a result came just in time. bell.ts has the protocol. */
  #sleep(): boolean {
    const side = this.#side;
    const { ring, waker, memory } = side;
    const { backlog } = ring;
    if (this.#resultsFlow && backlog >= 4 * waker.threads + 4) {
      // Early enough that the ring is filled again before the threads have emptied it.
      listen(memory.words, ring.head + (backlog * 3 >>> 2) | 0);
      this.#batchTimer ??= this.#clock.setTimer(this.#endBatch, BATCH_MS, false);
    } else listen(memory.words);
    if (side.collect()) {
      stopListening(memory.words);
      return false;
    }
    if (ring.backlog > 0) {
      waker.endNaps(ring.backlog);
      this.#nudgeTimer ??= this.#clock.setTimer(this.#nudge, NUDGE_MS, false);
    }
    this.#state = ASLEEP;

    this.#resultsFlow = false;
    this.#hold ??= holdProcess(this.#clock);
    this.#onRest();
    return true;
  }

  readonly #endBatch = (): void => {
    this.#batchTimer = undefined;
    this.wake();
  };

  /** A thread that counts as awake may be kept by a timer that one of its tasks left behind. */
  readonly #nudge = (): void => {
    this.#nudgeTimer = undefined;
    this.#side.observeClaims();
    if (this.#side.ring.backlog > 0) this.#side.waker.wakeAll();
  };

  #rest(): void {
    this.#state = IDLE;
    this.#hold?.cancel();
    this.#hold = undefined;
    this.#onRest();
  }
}
