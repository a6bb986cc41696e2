import type { Clock } from "../base/clock.ts";
import type { OnReply } from "../call/callback_stubs.ts";
import type { Definition } from "../call/target.ts";
import { type CallbackAt, decode } from "../codec/decode.ts";
import type { Packet } from "../codec/encode.ts";
import { Region } from "../codec/region.ts";
import type { Channel } from "../thread/thread.ts";
import { mustWakePool } from "./bell.ts";
import type { Claim } from "./claim.ts";
import { Claimer } from "./claimer.ts";
import { readDefinition } from "./function_table.ts";
import { Inbox } from "./inbox.ts";
import {
  ARGUMENT_BYTES,
  ARGUMENTS_AT,
  ASKS,
  BODY_BYTES,
  CLAIMED,
  CREDIT,
  DEADLINE,
  IN_ANSWER,
  IN_SLOT,
  LOADS,
  SHARED_ID,
  SHARES,
  TALKS,
  THREAD_IDS,
  TICKS_PER_MS,
} from "./layout.ts";
import { type Delivery, MAY_START, type ThreadStart } from "./messages.ts";
import { ASKED, EXPIRED, OutboxWriter, RESULT, SET_UP, UNREADABLE } from "./outbox.ts";
import { OfferBoard } from "./offer_board.ts";
import { AWAKE, LEAVING, NAPPING, OCCUPIED, PARKED, Parker } from "./parker.ts";
import { KeptBuffers } from "./shared_buffers.ts";
import { changeOf } from "./slot.ts";

/** How much a pool's threads may have sent that it has not read. Each has an equal share. */
export const MOST_UNREAD_KIB = 64 * 1024;
/** A bound on one thread's small values of progress, and so on the time that they take to read. */
const MOST_UNREAD_RECORDS = 8192;

/** A thread's half of the protocol: it claims tasks, asks about them, sends what they give, and sleeps. */
export class ThreadSide {
  readonly claimer: Claimer;
  readonly inbox: Inbox;
  readonly board: OfferBoard;
  readonly #id: number;
  readonly #processors: number;
  readonly #pool: Region;
  readonly #arena: Region;
  readonly #own: Region;
  readonly #channel: Channel & { wakePool(): void };
  readonly #parker: Parker;
  readonly #outbox: OutboxWriter;
  readonly #buffers: KeptBuffers;
  #mostUnreadKib = MOST_UNREAD_KIB;
  #parked: Promise<unknown> | undefined;

  /** A task whose function `isLoaded` can start at its claim. */
  constructor(
    start: ThreadStart,
    channel: Channel & { wakePool(): void },
    clock: Clock,
    isLoaded: (functionId: number) => boolean,
  ) {
    const own = this.#own = new Region(start.threadMemory);
    this.#id = start.id;
    this.#processors = start.processors;
    this.#pool = new Region(start.poolMemory);
    this.board = new OfferBoard(this.#pool);
    this.#arena = new Region(start.arenaMemory);
    this.#channel = channel;
    this.#parker = new Parker(own.words);
    this.#outbox = new OutboxWriter(own.words, new Region(start.outboxMemory), channel);
    this.#buffers = new KeptBuffers(clock, () => this.claimer.ringHasBacklog);
    this.inbox = new Inbox(own, channel, this.#buffers, (number, error) => {
      this.notify(UNREADABLE, error, number);
    });
    this.claimer = new Claimer(start, this.#pool, own, this.inbox, isLoaded);
  }

  /** About how far threads have claimed in the ring. */
  get claimed(): number {
    return this.#pool.words[CLAIMED];
  }

  get poolWords(): Int32Array {
    return this.#pool.words;
  }

  /** About how many threads the pool has, or may soon have. */
  get likelyThreads(): number {
    return Math.max(this.#pool.words[THREAD_IDS], this.#processors);
  }

  /** Whether the pool has as much to read as it should. */
  get isFarAhead(): boolean {
    return this.#outbox.isAhead(MOST_UNREAD_RECORDS, this.#mostUnreadKib);
  }

  /** Tells the pool that the thread is set up. */
  open(): void {
    this.#parker.set(AWAKE);
    this.notify(SET_UP);
  }

  /** Tells the pool that the thread has seen its dismissal. */
  leave(): void {
    this.#parker.set(LEAVING);
  }

  /** Sends a record about the thread itself. The pool may not be listening, so this always wakes it. */
  notify(kind: number, packet?: Packet, detail = 0): void {
    this.#outbox.send(kind, undefined, detail, packet);
    this.#channel.wakePool();
  }

  /** See `Claimer.claim`. A thread whose results pile up unread takes nothing from the ring. */
  claim(defers = false): Claim | undefined {
    return this.claimer.claim(!this.#outbox.isFull(this.#mostUnreadKib), defers);
  }

  get #usesRing(): boolean {
    const { hasRoom, isOnRing } = this.claimer;
    return hasRoom && isOnRing && !this.#outbox.isFull(this.#mostUnreadKib);
  }

  /** Whether `claim` or the inbox has anything to look at. It takes nothing. */
  mayHaveWork(): boolean {
    const { claimer } = this;
    return this.#usesRing && claimer.ringHasMore || claimer.hasUpdates ||
      claimer.hasHanded && claimer.hasRoom || this.inbox.hasAnswer;
  }

  /**
   * Asks the pool something for a task that is preparing, TALKS or forks. `number` tells its questions apart.
   * The answer comes from `claim` or `inbox.answerNext`, so the run loop must go on looking.
   */
  ask(
    claim: Claim,
    number: number,
    packet: Packet | undefined,
    onAnswer: OnReply,
  ): void {
    if (this.askQuietly(claim, number, packet, onAnswer)) this.wakePoolNow();
  }

  /** As `ask`, but it lets the pool sleep, and may want no answer. False if that has come already. */
  askQuietly(
    claim: Claim,
    number: number,
    packet: Packet | undefined,
    onAnswer?: OnReply,
  ): boolean {
    claim.questions ??= new Map();
    if (onAnswer !== undefined && !this.inbox.expect(claim, number, onAnswer)) return false;
    try {
      this.send(claim, ASKED, number, packet);
    } catch (refusal) {
      claim.questions.delete(number);
      throw refusal;
    }
    return true;
  }

  /** Wakes the pool, if it sleeps, whatever batch it waits for. */
  wakePoolNow(): void {
    if (mustWakePool(this.#pool.words, undefined)) this.#channel.wakePool();
  }

  /** Blocks a running task for at most `ms`, until the pool has news, and takes that in. */
  awaitUpdate(ms: number): void {
    this.#parker.set(OCCUPIED);
    if (!this.claimer.hasUpdates) this.#parker.outlasts(OCCUPIED, ms);
    this.unpark();
    this.claimer.catchUp();
  }

  /** Calls back once a preparing claim has all that its slot does not hold: now, or from the inbox. */
  gather(claim: Claim, onGathered: (claim: Claim) => void): void {
    const { slot: { words, base }, flags } = claim;
    const attached = (flags & SHARES) === 0
      ? undefined
      : this.#buffers.get(words[base + SHARED_ID]);
    const gathered = (_failed: boolean, delivery: unknown): void => {
      claim.delivery = delivery as Delivery;
      onGathered(claim);
    };
    if (attached !== undefined || (flags & (ASKS | SHARES)) === 0 || claim.isPermitted) {
      gathered(false, { attached });
    } else this.ask(claim, MAY_START, undefined, gathered);
  }

  /** Tells the pool that so many loads of a module have begun, or if it is negative, have ended. */
  countLoad(change: number): void {
    Atomics.add(this.#own.words, LOADS, change);
  }

  definitionOf({ functionId, delivery }: Claim): Definition {
    return delivery?.definition ?? readDefinition(this.#pool, functionId);
  }

  /** Whether it is too late to call a task that EXPIRES, at that time on the pool's clock. */
  isOverdue({ slot: { words, base } }: Claim, now: number): boolean {
    return (now * TICKS_PER_MS - words[base + DEADLINE] | 0) > 0;
  }

  readArguments(claim: Claim, callbackAt?: CallbackAt): unknown[] {
    return this.passArguments(claim, decode, callbackAt) as unknown[];
  }

  /** Passes a task's encoded arguments to `read`. It can be done once. */
  passArguments(claim: Claim, read: typeof decode, callbackAt?: CallbackAt): unknown {
    const { slot, delivery } = claim;
    claim.delivery = undefined;
    const at = slot.words[slot.base + ARGUMENTS_AT];
    const size = slot.words[slot.base + ARGUMENT_BYTES];
    const attached = delivery?.attached;
    if (at === IN_SLOT) return read(slot.region, slot.body, size, attached, callbackAt);
    if (at === IN_ANSWER) return read(new Region(delivery!.bytes!), 0, size, attached, callbackAt);
    this.#arena.reach(at + size);
    return read(this.#arena, at, size, attached, callbackAt);
  }

  /** Sends a record about a task. */
  send(claim: Claim, kind: number, detail: number, packet?: Packet): void {
    this.#outbox.send(kind, claim, detail, packet);
    this.#mostUnreadKib = MOST_UNREAD_KIB / this.#pool.words[THREAD_IDS] | 0;
  }

  /** Wakes the pool, if it sleeps, for what has been sent. */
  wakePool(claim: Claim): void {
    if (mustWakePool(this.#pool.words, claim.position)) this.#channel.wakePool();
  }

  /**
   * Gives a task's outcome to the pool: with no `packet`, that it was overdue. False if the pool has
   * abandoned the task, and the thread.
   */
  finish(claim: Claim, failed: boolean, packet: Packet | undefined, endedAt: number): boolean {
    const { slot } = claim;
    const offset = slot.resultOffset();
    let size = 0;
    if (packet === undefined) this.send(claim, EXPIRED, 0);
    else if (
      offset + packet.size > slot.body + BODY_BYTES || packet.attachments !== undefined ||
      (claim.flags & TALKS) !== 0 || claim.questions !== undefined
    ) this.send(claim, RESULT, endedAt, packet);
    else {
      size = packet.size;
      packet.copyTo(slot.region, offset);
    }
    this.claimer.release(claim);
    if (!slot.finish(this.#id, failed, size)) {
      this.claimer.stop();
      return false;
    }
    this.wakePool(claim);
    return true;
  }

  /** Resolves when a stream that has sent that much may go on. Gives `undefined` if it may now. */
  awaitCredit(claim: Claim, sent: number): Promise<void> | undefined {
    const { slot } = claim;
    for (;;) {
      const { credit } = claim;
      if ((credit - sent | 0) > 0 || slot.isInterrupted()) return undefined;
      const change = changeOf(slot.words, slot.base + CREDIT, credit);
      if (change !== undefined) return change.then(() => this.awaitCredit(claim, sent));
    }
  }

  /** Blocks a task that sends records faster than the pool takes it in, until an interrupt. */
  keepPace(claim: Claim): void {
    while (
      !claim.slot.isInterrupted() &&
      this.#outbox.waitForReader(MOST_UNREAD_RECORDS, this.#mostUnreadKib)
    );
  }

  /**
   * Sleeps for `ms`, with the event loop stopped, whatever the ring holds. False if an update or the
   * pool cut it short.
   */
  nap(ms: number): boolean {
    this.#parker.set(NAPPING);
    const isWhole = !this.claimer.hasUpdates && this.#parker.outlasts(NAPPING, ms);
    this.unpark();
    return isWhole;
  }

  /** Sleeps for at most `ms`, with the event loop stopped. True if there may be work. */
  doze(ms: number): boolean {
    const state = this.#announceSleep();
    const isWoken = state === AWAKE || !this.#parker.outlasts(state, ms);
    this.unpark();
    return isWoken;
  }

  /**
   * Sleeps, with the event loop running, and calls `onWake` when there may be work. False if there
   * may be some now, and then it does not call.
   */
  park(onWake: () => void): boolean {
    const state = this.#announceSleep();
    if (state !== AWAKE) {
      // An async task that ends makes the thread look for work while its last wait still stands.
      this.#parked ??= this.#parker.waitWhile(state)?.then(() => {
        this.#parked = undefined;
        onWake();
      });
      if (this.#parked !== undefined) return true;
    }
    this.unpark();
    return false;
  }

  /** As `park`, for a thread that the pool wakes through `Thread.notify`. */
  awaitNotify(): boolean {
    if (this.#announceSleep() !== AWAKE) return true;
    this.unpark();
    return false;
  }

  /** Gives the state to sleep in, or AWAKE if the last look finds a reason not to. */
  #announceSleep(): number {
    const usesRing = this.#usesRing;
    const state = usesRing ? PARKED : OCCUPIED;
    this.#parker.announce(state, this.#pool.words);
    if (this.claimer.active === 0) this.claimer.showIdle(usesRing);
    return this.mayHaveWork() || this.#usesRing !== usesRing ? AWAKE : state;
  }

  /** The thread is looking for work, whatever woke it. */
  unpark(): void {
    this.#parker.set(AWAKE);
  }
}
