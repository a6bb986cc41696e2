// A child process shares no memory with its pool. So the thread's half of the protocol runs here, on
// the pool's own thread, and relays each task that it claims.

import { Backlog } from "../base/backlog.ts";
import { systemClock } from "../base/clock.ts";
import type { Definition } from "../call/target.ts";
import { encode } from "../codec/encode.ts";
import type { Channel } from "../thread/thread.ts";
import type { Claim } from "../transport/claim.ts";
import { NOT_IN_TABLE } from "../transport/function_table.ts";
import type { ThreadStart } from "../transport/messages.ts";
import {
  decodeOrMark,
  FATAL,
  RESULT,
  SET_UP,
  STARTED,
  TEARDOWN_FAILED,
  Undecodable,
} from "../transport/outbox.ts";
import { RunLoop } from "../worker/run_loop.ts";
import type { Child } from "./child.ts";
import { FAILED, type Frame, LEAVE, LOAD, LOADED } from "./frames.ts";
import { type AheadRelay, Lookahead } from "./lookahead.ts";
import { RelayedRun, type RunRelay } from "./relayed_run.ts";
import type { Turnstile } from "./turnstile.ts";

const settled = Promise.resolve();

/** A LOAD that has not been answered. */
interface Load {
  readonly number: number;
  /** How many claims wait for it. They share it, so that they start in order. */
  waiters: number;
  hasStarted: boolean;
  readonly loaded: Promise<number>;
  readonly onAnswer: (answer: Frame) => void;
}

/** Stands in for one child process in its pool's shared memory. */
export class Relay extends RunLoop<number> implements RunRelay, AheadRelay {
  /** The pool's end. Its messages stay on this thread, so they need no copy. */
  readonly channel: Channel;
  readonly child: Child;
  readonly ahead: Lookahead | undefined;
  readonly #isShared: boolean;
  /** The tasks that the child has been sent, by id. */
  readonly #runs = new Map<number, RelayedRun>();
  readonly #loads = new Map<number, Load>();
  #lastId = 0;
  /** Whether the child has ever begun a task or been without one. */
  #isProven = false;

  constructor(
    start: ThreadStart,
    child: Child,
    turnstile: Turnstile | undefined,
    wakePool: () => void,
  ) {
    const [toRelay, toPool] = [new Backlog<object>(), new Backlog<object>()];
    const inside = { ...channelOf(toRelay, toPool), wakePool: () => void settled.then(wakePool) };
    // It only ever passes tasks on, which keeps no timer waiting.
    super(start, inside, systemClock, Infinity);
    this.channel = channelOf(toPool, toRelay);
    this.child = child;
    this.#isShared = start.concurrency > 1;
    this.ahead = turnstile && new Lookahead(this, turnstile);
  }

  /** See `Thread.notify`. */
  readonly notify = (slot?: number): void => {
    if (slot === undefined) return this.wake(0);
    for (const run of this.#runs.values()) if (run.slot === slot) run.passOnNews();
  };

  /** Acts on a frame of the child's. */
  hear(frame: Frame): void {
    const { kind, id, body } = frame;
    if (kind === SET_UP) {
      this.side.open();
      this.resume();
    } else if (kind === FATAL || kind === TEARDOWN_FAILED) {
      if (kind === FATAL) this.stop();
      this.side.notify(kind, body);
    } else if (kind === LOADED) {
      this.#loads.get(id)!.onAnswer(frame);
      this.#loads.delete(id);
    } else if (kind === STARTED && this.#loads.has(id)) this.#loads.get(id)!.hasStarted = true;
    else {
      const run = this.#runs.get(id);
      if (kind === RESULT) this.#runs.delete(id);
      this.#isProven = true;
      this.ahead?.heard(id, kind === RESULT);
      run?.hear(frame);
    }
  }

  /** The frames that came together have been heard, so one write can answer them. */
  heardAll(): void {
    if (this.ahead === undefined || this.isStopped) return;
    // A task that is still being prepared must not be overtaken.
    if (this.side.claimer.active === this.#runs.size) this.ahead.topUp();
    this.child.flush();
    // It must be parked, to hear of the claims that the pool takes back.
    this.wake(0);
  }

  sendAhead(claim: Claim, turn: number): number {
    const { definition, fn } = this.find(claim.functionId)!;
    return new RelayedRun(this, claim, definition.name, false).addAhead(fn, turn);
  }

  /**
   * The child has ended, and its last frames have been heard. What it surely never began is left for
   * another, if the child was proven. Otherwise each child that is started for that might end alike.
   */
  childEnded(unreadId: number | undefined): void {
    if (this.#isProven) {
      for (const { hasStarted, waiters } of this.#loads.values()) {
        if (!hasStarted) this.side.countLoad(-waiters);
      }
      for (const [id, run] of this.#runs) run.giveBackIfUnstarted(id === unreadId);
    }
    this.#runs.clear();
    this.#loads.clear();
  }

  poolTime(): number {
    return this.clock.now();
  }

  protected load(definition: Definition, { functionId, slot }: Claim): Promise<number> {
    // A function with no id is loaded for each task, so the child keeps it only by the task's slot.
    const number = functionId === NOT_IN_TABLE ? ~slot.number : functionId;
    const load = [...this.#loads.values()].find((load) => number > 0 && load.number === number) ??
      this.#sendLoad(number, definition);
    load.waiters++;
    return load.loaded;
  }

  #sendLoad(number: number, definition: Definition): Load {
    const id = this.#nextId();
    this.child.send(
      LOAD,
      { id, number },
      encode(definition, "a function", "", undefined, "process"),
    );
    const { promise: loaded, resolve, reject } = Promise.withResolvers<number>();
    function onAnswer({ flags, body: { region, offset, size } }: Frame): void {
      if ((flags & FAILED) === 0) return resolve(number);
      const error = decodeOrMark(region, offset, size);
      reject(error instanceof Undecodable ? error.error : error);
    }
    const load = { number, waiters: 0, hasStarted: false, loaded, onAnswer };
    this.#loads.set(id, load);
    return load;
  }

  protected newRun(claim: Claim, { name }: Definition): RelayedRun {
    this.ahead?.beganWork();
    const mayBeFollowed = this.#isShared ||
      this.ahead !== undefined && this.side.claimer.ringHasMore;
    return new RelayedRun(this, claim, name, mayBeFollowed);
  }

  sending(run: RelayedRun): number {
    const id = this.#nextId();
    this.#runs.set(id, run);
    return id;
  }

  unsent(id: number): void {
    this.#runs.delete(id);
  }

  #nextId(): number {
    return this.#lastId = this.#lastId % 2 ** 30 + 1;
  }

  protected get standsBy(): boolean {
    return false;
  }

  protected linger(): boolean {
    return false;
  }

  protected park(): boolean {
    this.#isProven ||= this.side.claimer.active === 0;
    return this.side.awaitNotify();
  }

  protected dismissed(): void {
    this.side.leave();
    this.child.send(LEAVE, {});
  }

  protected abandoned(): void {
    this.child.kill();
  }
}

function channelOf(incoming: Backlog<object>, outgoing: Backlog<object>): Channel {
  return {
    post: (message) => outgoing.push(message),
    receive: () => incoming.size > 0 ? incoming.shift() : undefined,
  };
}
