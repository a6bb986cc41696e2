// A thread's side of work stealing: it offers its oldest forks, and runs those of other threads.
//
// A thread in a long subtask can offer nothing, so it offers ahead of need, and takes back what nobody
// has wanted. Time pays for that: it earns an offer every other millisecond, and one that is taken costs
// nothing. So coarse forks are nearly all offered, and of tiny ones hardly any.

import type { Clock } from "../base/clock.ts";
import type { OnReply } from "../call/callback_stubs.ts";
import { callAs, type TaskFunction } from "../call/current_task.ts";
import type { ForkScope, Sharer } from "../call/fork_scope.ts";
import { unpack } from "../call/payload.ts";
import { ASYNC, type Fork, STOLEN } from "../call/subtask.ts";
import { FORKER, type Forking, type TaskContext } from "../call/task_context.ts";
import { loadFunction } from "../call/task_loader.ts";
import { encode, encodeArguments, encodeThrown, type Packet } from "../codec/encode.ts";
import type { Claim } from "../transport/claim.ts";
import {
  type ForkMessage,
  type Outcome,
  seal,
  unseal,
  type Work,
} from "../transport/fork_messages.ts";
import { ALERTS, WANTED } from "../transport/layout.ts";
import type { OfferBoard } from "../transport/offer_board.ts";
import type { ThreadSide } from "../transport/thread_side.ts";
import { hasStack, needStack } from "./stack_room.ts";

// What things cost, in milliseconds of the budget. Each is about a hundred times the time that it
// takes, which bounds what sharing adds to the benchmark's "fib" row.
const LOOK_COST = 0.02;
const OFFER_COST = 2;
const BYTES_PER_COST = 25_000;
/** What a thread may save up, and how far it may overdraw when the pool has an idle thread. */
const MOST_SAVED = 64;
const MOST_OWED = 32;
/** With no budget, it looks at the clock after at most this many forks and joins, or about this time. */
const LONGEST_STRIDE = 8192;
const STRIDE_MS = 0.25;
/**
 * How many forks of a task may be out for each thread, before one is idle: one to run, and one to go on
 * with while their own thread is in a long subtask. More would be ever smaller ones ("queens").
 */
const OFFERS_PER_THREAD = 2;
const MOST_OFFERED = 256;
/** A task's first forks are its largest, so they are offered whatever earlier tasks have spent. */
const FREE_OFFERS = 2;
/** The pool reads offers when it has a use for them, and otherwise in batches of this many. */
const OFFERS_PER_WAKE = 32;
/** Each subtask that runs within a join adds a few frames that plain recursion would not have. */
const MOST_NESTED = 32;
/** A reply ends a wait, so this only bounds one whose task is stopped with no word of it. */
const WAIT_MS = 100;

/** What a thread's tasks share. */
let budget = MOST_SAVED;
let lookedAt = 0;
let unannounced = 0;
let nested = 0;

/** A running task, as its forks need it. */
export interface SharingTask {
  readonly name: string;
  readonly context: unknown;
  readonly hasEnded: boolean;
  /** Gives the number of a new question. */
  nextQuestion(): number;
  /** The thread must go on looking for replies, once the task has moved on. */
  lookSoon(): void;
}

export class ForkSharer implements Sharer {
  readonly scopes: Set<ForkScope> = new Set();
  readonly #task: SharingTask;
  readonly #claim: Claim;
  readonly #side: ThreadSide;
  readonly #board: OfferBoard;
  readonly #clock: Clock;
  readonly #poolWords: Int32Array;
  /** A copy, which the task cannot change. */
  readonly #context: unknown;
  #alertsSeen = 0;
  #countdown = 0;
  #stride = 1;
  #offered = 0;
  #freeOffers = FREE_OFFERS;

  constructor(task: SharingTask, claim: Claim, side: ThreadSide, clock: Clock) {
    this.#task = task;
    this.#context = unpack(encode(task.context, "the context", task.name));
    this.#claim = claim;
    this.#side = side;
    this.#board = side.board;
    this.#clock = clock;
    this.#poolWords = side.poolWords;
  }

  /** Its load is plain, since an atomic one would add half to the cost of a fork. */
  isDue(): boolean {
    return --this.#countdown < 0 || this.#poolWords[ALERTS] !== this.#alertsSeen;
  }

  /** Has the next fork or join look for an interrupt. */
  alert(): void {
    this.#countdown = 0;
  }

  share(): void {
    // A subtask that gave a promise may outlive the task within which it started.
    if (this.#task.hasEnded) return;
    this.#alertsSeen = Atomics.load(this.#poolWords, ALERTS);
    const { claimer } = this.#side;
    if (claimer.hasUpdates && hasStack()) claimer.catchUp();
    const now = this.#clock.now();
    const elapsed = now - lookedAt;
    lookedAt = now;
    budget = Math.min(Math.max(budget - LOOK_COST, -MOST_OWED - OFFER_COST) + elapsed, MOST_SAVED);
    const isWanted = this.#poolWords[WANTED] !== 0;
    const floor = isWanted ? -MOST_OWED : 0;
    const before = unannounced;
    if (this.#mayOffer(floor)) {
      const ahead = OFFERS_PER_THREAD * this.#side.likelyThreads;
      this.#offerOldest(floor, isWanted ? MOST_OFFERED : ahead);
    }
    if (unannounced > before || unannounced > 0 && isWanted && hasStack()) this.#announce();
    this.#stride = elapsed < STRIDE_MS ? Math.min(2 * this.#stride, LONGEST_STRIDE) : 1;
    this.#countdown = this.#mayOffer(floor) ? 0 : this.#stride;
  }

  #mayOffer(floor: number): boolean {
    return budget > floor || this.#freeOffers > 0;
  }

  #offerOldest(floor: number, most: number): void {
    for (const scope of this.scopes) {
      for (;;) {
        if (!this.#mayOffer(floor) || this.#offered >= most || this.#side.isFarAhead) return;
        if (!scope.list.hasMoreToOffer) break;
        if (!hasStack()) return;
        this.#offer(scope.list.nextToOffer(), scope);
      }
    }
  }

  #announce(): void {
    if (!this.#board.setWanted(false) && unannounced < OFFERS_PER_WAKE) return;
    unannounced = 0;
    this.#side.wakePoolNow();
  }

  #offer(fork: Fork, scope: ForkScope): void {
    const { definition, isAsync } = fork.site;
    const packet = encodeArguments(fork.args, definition.name);
    const cost = OFFER_COST + packet.size / BYTES_PER_COST;
    const args = seal(packet);
    budget -= cost;
    this.#freeOffers--;
    // Until the pool has read one offer, it does not say that it wants any.
    unannounced += this.#board.isInUse ? 1 : OFFERS_PER_WAKE;
    const token = this.#board.post();
    if (token === 0) return;
    const context = this.#context;
    fork.question = this.#ask(
      { kind: "offered", token, parent: scope.token, definition, isAsync, args, context },
      (failed, reply) => {
        budget += cost;
        this.#forget(fork);
        if (failed) scope.settle(fork, true, reply);
        else if (reply === undefined) scope.giveBack(fork);
        else {
          fork.gavePromise = (reply as Outcome).gavePromise;
          scope.settle(fork, ...open(reply as Outcome));
        }
      },
    );
    fork.token = token;
    this.#offered++;
  }

  #forget(fork: Fork): void {
    this.#claim.questions!.delete(fork.question);
    fork.token = 0;
    this.#offered--;
  }

  takeBack(fork: Fork): boolean {
    const isBack = this.#board.takeBack(fork.token);
    if (isBack) this.#forget(fork);
    return isBack;
  }

  cancel(fork: Fork): void {
    const { token } = fork;
    needStack();
    this.#board.clear(token);
    this.#forget(fork);
    this.#tell({ kind: "cancelled", token });
  }

  waitFor(fork: Fork, scope: ForkScope): void {
    const side = this.#side;
    needStack();
    let work: Work | undefined;
    let isWaiting = true;
    const onReply: OnReply = (_failed, reply) => {
      if (reply === "async" && fork.state === STOLEN) fork.state = ASYNC;
      if (typeof reply !== "object") return;
      work = reply as Work;
      if (!isWaiting || nested >= MOST_NESTED) this.#tell({ kind: "declined", token: work.token });
    };
    this.#ask({ kind: "waiting", token: fork.token }, onReply);
    side.wakePoolNow();
    while (fork.state === STOLEN && work === undefined && !scope.context.interrupted) {
      side.awaitUpdate(WAIT_MS);
    }
    isWaiting = false;
    this.#countdown = 0;
    if (work !== undefined && nested < MOST_NESTED) this.#help(work, scope);
  }

  /** The pool gives a waiting thread only work that is in a module which it has loaded. */
  #help(work: Work, scope: ForkScope): void {
    const [child] = scope.child(() => this.#task.hasEnded || !this.#board.isTaken(work.token));
    const fn = loadFunction(work.definition) as TaskFunction;
    nested++;
    try {
      callAs(child.context, false, () => this.steal(child, fn, work));
    } finally {
      nested--;
    }
  }

  /** Runs another thread's fork as all of `scope`, unless that thread has taken it back. */
  steal(scope: ForkScope, fn: TaskFunction, { token, args, definition }: Work): unknown {
    if (!this.#board.take(token)) return undefined;
    let gavePromise = false;
    const end = (failed: boolean, packet: Packet): void =>
      this.#tell({ kind: "ended", token, outcome: { failed, gavePromise, value: seal(packet) } });
    const succeed = (value: unknown): void =>
      end(false, encode(value, "the result", definition.name));
    const fail = (error: unknown): void => end(true, encodeThrown(error));
    scope.token = token;
    try {
      const result = scope.call(fn, unseal(args) as unknown[]);
      if (!(result instanceof Promise)) return succeed(result);
      gavePromise = true;
      this.#tell({ kind: "async", token });
      return result.then(succeed).catch(fail);
    } catch (error) {
      return fail(error);
    }
  }

  #ask(message: ForkMessage, onReply: OnReply): number {
    const number = this.#task.nextQuestion();
    this.#side.askQuietly(this.#claim, number, encode(message, "a fork", ""), (failed, reply) => {
      onReply(failed, reply);
      this.#task.lookSoon();
    });
    this.#task.lookSoon();
    return number;
  }

  #tell(message: ForkMessage): void {
    this.#side.askQuietly(this.#claim, this.#task.nextQuestion(), encode(message, "a fork", ""));
    this.#side.wakePoolNow();
  }
}

function open({ failed, value }: Outcome): [failed: boolean, value: unknown] {
  try {
    return [failed, unseal(value)];
  } catch (error) {
    return [true, error];
  }
}

/** Makes the function of the job by which the pool gives an idle thread a fork of `fn`. */
export function stealing(fn: TaskFunction): TaskFunction {
  return function (this: TaskContext, work: unknown): unknown {
    const scope = (this as Forking)[FORKER] as ForkScope;
    return (scope.sharer as ForkSharer).steal(scope, fn, work as Work);
  };
}
