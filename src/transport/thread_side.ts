import { decode } from "../codec/decode.ts";
import type { Packet } from "../codec/encode.ts";
import { Region } from "../codec/region.ts";
import type { Definition } from "../call/target.ts";
import { UNWANTED } from "../call/task_flags.ts";
import type { Channel } from "../thread/thread.ts";
import { mustRing } from "./bell.ts";
import { NOT_IN_TABLE, readDefinition } from "./function_table.ts";
import { AWAKE, Gate, LEAVING, NAPPING, PARKED } from "./gate.ts";
import {
  ARGUMENT_BYTES,
  ARGUMENTS_AT,
  BODY_BYTES,
  CALL,
  CLAIMED,
  CREDIT,
  DISMISSED,
  FLAG_BITS,
  FLAG_MASK,
  IN_PARCEL,
  IN_SLOT,
  LAP,
  lapAt,
  MAILBOX_USED,
  MAILED,
  NOT_SHARED,
  PARCELS_POSTED,
  PARCELS_READ,
  RANK,
  RING_SLOTS,
  SCANNED,
  SHARED,
  slotAt,
  slotBase,
  STATE,
} from "./layout.ts";
import type { Parcel, SharedChange, ThreadStart } from "./messages.ts";
import { OutboxWriter, receiveOrMark, RESULT, SET_UP, Undecodable } from "./outbox.ts";

import { changeOf, claim, ID_MASK, idOf, phaseOf, READY, readyState, Slot } from "./slot.ts";

/** It bounds both their memory and the time that the pool spends on one batch of them. */
const MOST_UNREAD = 8192;

/** For a task whose function was in an unreadable parcel. It fails at its arguments, uncalled. */
const LOST_DEFINITION: Definition = { name: "unknown", source: "() => {}" };

/** A task that this thread has claimed. */
export class Claim {
  readonly slot: Slot;
  /** Its position in the ring, unless it was mailed. */
  readonly position: number | undefined;
  readonly functionId: number;
  readonly flags: number;
  /** What it needs besides its slot. It is let go when the arguments have been read. */
  parcel: Omit<Parcel, "ticket"> | undefined;

  constructor(slot: Slot, position: number | undefined, parcel: Claim["parcel"]) {
    const call = slot.words[slot.base + CALL];
    this.slot = slot;
    this.position = position;
    this.functionId = call >>> FLAG_BITS;
    this.flags = call & FLAG_MASK;
    this.parcel = parcel;
  }

  /** Whether the task has been cancelled since it was claimed. */
  get isUnwanted(): boolean {
    return (Atomics.load(this.slot.words, this.slot.base + CALL) & UNWANTED) !== 0;
  }
}

/** A thread's half of the protocol: it claims tasks, sends back what they give, and sleeps. */
export class ThreadSide {
  readonly #id: number;
  readonly #pool: Region;
  readonly #own: Region;
  readonly #channel: Channel & { ring(): void };
  readonly #gate: Gate;
  readonly #outbox: OutboxWriter;
  readonly #shared: Map<number, SharedArrayBuffer[]>;
  #claimsLeft: number;
  #position: number;
  /** The count of mail when the mailbox was last found empty. */
  #mailSeen = 0;
  /** A parcel that was received before its task was claimed. */
  #parcel: Parcel | undefined;
  #parcelsRead = 0;
  /** The last parcel that could not be read. Its ticket is lost with it. */
  #unreadable: Undecodable | undefined;
  #parked: Promise<unknown> | undefined;

  constructor(start: ThreadStart, channel: Channel & { ring(): void }) {
    this.#id = start.id;
    this.#pool = new Region(start.poolMemory);
    this.#own = new Region(start.threadMemory);
    this.#channel = channel;
    this.#gate = new Gate(this.#own.words);
    this.#outbox = new OutboxWriter(this.#own, channel);
    // The start data would otherwise keep these buffers for as long as the thread lives.
    this.#shared = new Map(start.shared.splice(0));
    this.#claimsLeft = start.quota;
    this.#position = Atomics.load(this.#pool.words, SCANNED);
  }

  /** Whether the pool has no more use for this thread. */
  get isDismissed(): boolean {
    return Atomics.load(this.#own.words, MAILED) === DISMISSED;
  }

  /** This thread's place in the order in which the pool wakes threads. */
  get rank(): number {
    return this.#own.words[RANK];
  }

  /** About how far threads have claimed in the ring. */
  get claimed(): number {
    return this.#pool.words[CLAIMED];
  }

  /** Tells the pool that the thread is set up. */
  open(): void {
    this.#gate.set(AWAKE);
    this.notify(SET_UP);
  }

  /** Tells the pool that the thread has seen its dismissal. */
  leave(): void {
    this.#gate.set(LEAVING);
  }

  /** Sends a record about the thread itself. The pool may not be listening, so this always rings. */
  notify(kind: number, packet?: Packet): void {
    this.#outbox.send(kind, 0, 0, packet);
    this.#channel.ring();
  }

  /** Takes the next task, if there is one for this thread. */
  claim(): Claim | undefined {
    const words = this.#pool.words;
    while (this.#claimsLeft > 0) {
      const position = this.#position;
      const base = slotBase(slotAt(position));
      // The ring is read before the mail. So a task that was offered after this thread was mailed
      // or dismissed is never claimed ahead of that, and the pool knows what the thread holds.
      const lap = Atomics.load(words, base + LAP);
      const mailed = Atomics.load(this.#own.words, MAILED);
      if (mailed !== this.#mailSeen) {
        if (mailed === DISMISSED) return undefined;
        const mail = this.#claimMail(mailed);
        if (mail !== undefined) return mail;
      } else if (lap === lapAt(position)) {
        if (claim(words, base, readyState(position), this.#id)) {
          words[CLAIMED] = this.#position = position + 1 | 0;
          this.#claimsLeft--;
          const id = words[base + SHARED];
          const parcel = id === NOT_SHARED ? undefined : { attached: this.#shared.get(id) };
          return new Claim(new Slot(this.#pool, slotAt(position)), position, parcel);
        }
        const ahead = words[CLAIMED] - position | 0;
        this.#position = position + (ahead > 0 && ahead <= RING_SLOTS ? ahead : 1) | 0;
      } else if (lap === lapAt(position - RING_SLOTS)) return undefined;
      else this.#position = Atomics.load(words, SCANNED);
    }
    return undefined;
  }

  /** Whether `claim` has anything to look at. It takes nothing. */
  mayHaveWork(): boolean {
    const position = this.#position;
    const lap = Atomics.load(this.#pool.words, slotBase(slotAt(position)) + LAP);
    const mailed = Atomics.load(this.#own.words, MAILED);
    if (this.#claimsLeft === 0) return mailed === DISMISSED;
    return mailed !== this.#mailSeen || lap !== lapAt(position - RING_SLOTS);
  }

  /** Claims the oldest of the first `mailed` tasks, or notes that none is left. */
  #claimMail(mailed: number): Claim | undefined {
    const words = this.#own.words;
    const end = RING_SLOTS + Atomics.load(words, MAILBOX_USED);
    let oldest = -1;
    let oldestState = 0;
    for (let number = RING_SLOTS; number < end; number++) {
      const state = Atomics.load(words, slotBase(number) + STATE);
      if (phaseOf(state) !== READY || isBefore(mailed, idOf(state))) continue;
      if (oldest >= 0 && isBefore(idOf(oldestState), idOf(state))) continue;
      oldest = number;
      oldestState = state;
    }
    if (oldest < 0) {
      this.#mailSeen = mailed;
      this.#takeParcel(mailed);
      return undefined;
    }
    if (!claim(words, slotBase(oldest), oldestState, this.#id)) return undefined;
    this.#claimsLeft--;
    return new Claim(new Slot(this.#own, oldest), undefined, this.#takeParcel(idOf(oldestState)));
  }

  /** Gives the parcel of that ticket, if it has one. Earlier ones were taken back, and are dropped. */
  #takeParcel(ticket: number): Parcel | undefined {
    while (
      this.#parcelsRead !== Atomics.load(this.#own.words, PARCELS_POSTED) ||
      this.#parcel !== undefined
    ) {
      if (this.#parcel === undefined) {
        const received = receiveOrMark<Parcel>(this.#channel);
        Atomics.store(this.#own.words, PARCELS_READ, this.#parcelsRead = this.#parcelsRead + 1 | 0);
        if (received instanceof Undecodable) {
          this.#unreadable = received;
          continue;
        }
        this.#parcel = received;
      }
      const parcel = this.#parcel;
      if (isBefore(ticket, parcel.ticket)) break;
      this.#parcel = undefined;
      if (parcel.change !== undefined) this.#apply(parcel.change);
      else if (parcel.ticket === ticket) return parcel;
    }
    return undefined;
  }

  #apply({ added, withdrawn }: SharedChange): void {
    for (const [id, buffers] of added) this.#shared.set(id, buffers);
    for (const id of withdrawn) this.#shared.delete(id);
  }

  definitionOf({ functionId, parcel }: Claim): Definition {
    if (functionId === NOT_IN_TABLE && parcel === undefined) return LOST_DEFINITION;
    return parcel?.definition ?? readDefinition(this.#pool, functionId);
  }

  readArguments(claimed: Claim): unknown[] {
    const { slot, parcel } = claimed;
    claimed.parcel = undefined;
    try {
      return this.#decodeArguments(slot, parcel);
    } catch (error) {
      // A task that misses its parcel is the one whose parcel could not be read.
      throw parcel === undefined ? this.#unreadable?.error ?? error : error;
    }
  }

  #decodeArguments(slot: Slot, parcel: Claim["parcel"]): unknown[] {
    const at = slot.words[slot.base + ARGUMENTS_AT];
    const size = slot.words[slot.base + ARGUMENT_BYTES];
    if (at === IN_SLOT) return decode(slot.region, slot.body, size, parcel?.attached) as unknown[];
    if (at !== IN_PARCEL) return decode(this.#pool, at, size, parcel?.attached) as unknown[];
    return decode(
      new Region(parcel!.bytes!),
      0,
      parcel!.bytes!.byteLength,
      parcel!.attached,
    ) as unknown[];
  }

  /** Sends a record about a running task. */
  send(claimed: Claim, kind: number, detail: number, packet?: Packet): void {
    this.#outbox.send(kind, claimed.slot.number, detail, packet);
  }

  /** Wakes the pool, if it sleeps, for what has been sent. */
  ring(claimed: Claim): void {
    if (mustRing(this.#pool.words, claimed.position)) this.#channel.ring();
  }

  /** Gives a task's outcome to the pool. False if the pool has abandoned the task, and the thread. */
  finish(claimed: Claim, failed: boolean, packet: Packet): boolean {
    const { slot } = claimed;
    const offset = slot.resultOffset();
    const fits = offset + packet.size <= slot.body + BODY_BYTES && packet.attachments === undefined;
    const size = fits ? packet.size : 0;
    if (fits) packet.copyTo(slot.region, offset);
    else this.send(claimed, RESULT, packet.size + (packet.attachments?.bytes ?? 0), packet);
    if (!slot.finish(this.#id, failed, size)) {
      this.#claimsLeft = 0;
      return false;
    }
    this.ring(claimed);
    return true;
  }

  /** Resolves when a stream that has sent that much may go on. Gives `undefined` if it may now. */
  awaitCredit(claimed: Claim, sent: number): Promise<void> | undefined {
    const { slot } = claimed;
    for (;;) {
      const credit = Atomics.load(slot.words, slot.base + CREDIT);
      if ((credit - sent | 0) > 0 || slot.isInterrupted()) return undefined;
      const change = changeOf(slot.words, slot.base + CREDIT, credit);
      if (change !== undefined) return change.then(() => this.awaitCredit(claimed, sent));
    }
  }

  /** Blocks a task that reports progress faster than the pool takes it in, until an interrupt. */
  keepPace(claimed: Claim): void {
    while (!claimed.slot.isInterrupted() && this.#outbox.waitForReader(MOST_UNREAD));
  }

  /**
   * Sleeps for `ms`, with the event loop stopped, whatever the ring holds. False if mail or the pool
   * cut it short.
   */
  nap(ms: number): boolean {
    this.#gate.set(NAPPING);
    const isWhole = Atomics.load(this.#own.words, MAILED) === this.#mailSeen &&
      this.#gate.outlasts(NAPPING, ms);
    this.#gate.set(AWAKE);
    return isWhole;
  }

  /** Sleeps for at most `ms`, with the event loop stopped. True if there may be work. */
  doze(ms: number): boolean {
    this.#gate.announceParking(this.#pool.words);
    const isWoken = this.mayHaveWork() || !this.#gate.outlasts(PARKED, ms);
    this.unpark();
    return isWoken;
  }

  /**
   * Sleeps, with the event loop running, and calls `onWake` when there may be work. False if there
   * may be some now, and then it does not call.
   */
  park(onWake: () => void): boolean {
    this.#gate.announceParking(this.#pool.words);
    if (!this.mayHaveWork()) {
      // An async task that ends makes the thread look for work while its last wait still stands.
      this.#parked ??= this.#gate.whileParked()?.then(() => {
        this.#parked = undefined;
        onWake();
      });
      if (this.#parked !== undefined) return true;
    }
    this.unpark();
    return false;
  }

  /** The thread is looking for work, whatever woke it. */
  unpark(): void {
    this.#gate.set(AWAKE);
  }
}

/** Whether ticket `a` was issued before ticket `b`. */
function isBefore(a: number, b: number): boolean {
  return (a - b & ID_MASK) > ID_MASK >>> 1;
}
