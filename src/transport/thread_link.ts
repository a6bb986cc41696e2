import { Region } from "../codec/region.ts";
import type { Thread } from "../thread/thread.ts";
import { Gate } from "./gate.ts";
import {
  DISMISSED,
  MAILBOX_USED,
  MAILED,
  PARCELS_POSTED,
  PARCELS_READ,
  RANK,
  RING_SLOTS,
  STATE,
} from "./layout.ts";
import type { Parcel, SharedChange } from "./messages.ts";
import { OutboxReader } from "./outbox.ts";
import { PoolSlot } from "./pool_slot.ts";
import { ID_MASK, readyState } from "./slot.ts";

/** The pool's end of one thread: its mailbox, its outbox and its gate. */
export class ThreadLink {
  readonly id: number;
  readonly thread: Thread;
  readonly name: string;
  readonly gate: Gate;
  readonly outbox: OutboxReader;
  /** How many jobs it holds: those mailed or seen to be claimed, until they are collected. */
  load = 0;
  /** How many jobs have left it, finished or lost. */
  completed = 0;
  /** Whether the pool has given up on it, so that whatever it runs is lost. */
  isSevered = false;
  /** Slots that it may still touch. */
  readonly abandoned: PoolSlot[] = [];
  readonly #memory: Region;
  readonly #mailbox: PoolSlot[] = [];
  #mailed = 0;
  /** The count of parcels up to the last that withdrew shared buffers, until it has been read. */
  #withdrawal: number | undefined = undefined;

  constructor(id: number, memory: SharedArrayBuffer, thread: Thread) {
    this.id = id;
    this.thread = thread;
    this.name = thread.name;
    this.#memory = new Region(memory);
    this.gate = new Gate(this.#memory.words);
    this.outbox = new OutboxReader(this.#memory, thread);
  }

  set rank(rank: number) {
    Atomics.store(this.#memory.words, RANK, rank);
  }

  mailSlot(number: number): PoolSlot {
    return this.#mailbox[number - RING_SLOTS];
  }

  /** The slot to fill next. There is one as long as the thread has room for a job. */
  vacancy(): PoolSlot {
    for (const slot of this.#mailbox) if (!slot.isHeld) return slot;
    const slot = new PoolSlot(this.#memory, RING_SLOTS + this.#mailbox.length);
    Atomics.store(this.#memory.words, MAILBOX_USED, this.#mailbox.push(slot));
    return slot;
  }

  /** Posts what the next task to be offered needs besides its slot. */
  post(contents: Omit<Parcel, "ticket">, transfer: readonly object[]): void {
    this.thread.post({ ticket: this.#mailed + 1 & ID_MASK, ...contents }, transfer);
    Atomics.add(this.#memory.words, PARCELS_POSTED, 1);
  }

  /** Shows the thread the slot that `vacancy` gave. */
  offer(slot: PoolSlot): void {
    this.#mailed = this.#mailed + 1 & ID_MASK;
    Atomics.store(slot.words, slot.base + STATE, slot.seen = readyState(this.#mailed));
    this.#signal(this.#mailed);
  }

  /** Mails a parcel that has no slot. False if the channel refuses it. */
  announce(change: SharedChange): boolean {
    try {
      this.post({ change }, []);
    } catch {
      return false;
    }
    if (change.withdrawn.length > 0) {
      this.#withdrawal = Atomics.load(this.#memory.words, PARCELS_POSTED);
    }
    this.#signal(this.#mailed = this.#mailed + 1 & ID_MASK);
    return true;
  }

  get hasReadWithdrawals(): boolean {
    const read = Atomics.load(this.#memory.words, PARCELS_READ);
    if ((read - (this.#withdrawal ?? read) | 0) >= 0) this.#withdrawal = undefined;
    return this.#withdrawal === undefined;
  }

  /** Tells the thread to claim no more, and to end. */
  dismiss(): void {
    this.#signal(DISMISSED);
  }

  #signal(mailed: number): void {
    Atomics.store(this.#memory.words, MAILED, mailed);
    this.gate.wake();
  }
}
