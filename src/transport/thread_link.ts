import type { Packet } from "../codec/encode.ts";
import type { Region } from "../codec/region.ts";
import type { Thread } from "../thread/thread.ts";
import {
  COMES_AFTER,
  DISMISSED,
  LOADS,
  MESSAGES_POSTED,
  OVERGROWN,
  OWN_SLOTS_USED,
  RANK,
  RING_SLOTS,
  STATE,
  UPDATES,
  UPDATES_SEEN,
} from "./layout.ts";
import type { Message, Reply } from "./messages.ts";
import { bufferOf, OutboxReader } from "./outbox.ts";
import { Parker } from "./parker.ts";
import { PoolSlot } from "./pool_slot.ts";
import { ReplyWriter } from "./replies.ts";
import { ID_MASK, readyState } from "./slot.ts";

/** The pool's end of one thread: its own slots, its channel, its outbox and its parker. */
export class ThreadLink<Task = unknown> {
  readonly id: number;
  readonly thread: Thread;
  readonly name: string;
  readonly memory: Region;
  readonly parker: Parker;
  readonly outbox: OutboxReader;
  readonly ownSlots: PoolSlot<Task>[] = [];
  /** Slots that the pool has given up, and that the thread may still touch. */
  readonly abandoned: PoolSlot<Task>[] = [];
  /** How many tasks it holds: those handed to it or seen to be claimed, until they are collected. */
  load = 0;
  /** How many tasks have left it, finished or lost. Pinned ones do not count. */
  completed = 0;
  readonly #replies: ReplyWriter;
  #updates = 0;
  #posted = 0;

  constructor(id: number, memory: Region, outbox: Region, thread: Thread) {
    this.id = id;
    this.thread = thread;
    this.name = thread.name;
    this.memory = memory;
    this.parker = new Parker(memory.words, thread.notify);
    this.outbox = new OutboxReader(memory.words, outbox, thread);
    this.#replies = new ReplyWriter(memory);
  }

  get updatesSeen(): number {
    return Atomics.load(this.memory.words, UPDATES_SEEN);
  }

  /** How many updates the thread has yet to act on. */
  get unseenUpdates(): number {
    return this.#updates - this.updatesSeen & ID_MASK;
  }

  get isLoading(): boolean {
    return Atomics.load(this.memory.words, LOADS) > 0;
  }

  get isOvergrown(): boolean {
    return Atomics.load(this.memory.words, OVERGROWN) !== 0;
  }

  setRank(rank: number): void {
    if (Atomics.exchange(this.memory.words, RANK, rank) !== rank) this.update();
  }

  /** The own slot to fill next. There is one as long as the thread has room for a task. */
  vacancy(): PoolSlot<Task> {
    for (const slot of this.ownSlots) if (!slot.isHeld) return slot;
    const slot = new PoolSlot<Task>(this.memory, RING_SLOTS + this.ownSlots.length);
    Atomics.store(this.memory.words, OWN_SLOTS_USED, this.ownSlots.push(slot));
    return slot;
  }

  /** Offers the slot that `vacancy` gave. The thread sees it at the next `update`. */
  offer(slot: PoolSlot<Task>, ringPosition: number): void {
    slot.ticket = this.#updates + 1 & ID_MASK;
    slot.words[slot.base + COMES_AFTER] = ringPosition;
    Atomics.store(slot.words, slot.base + STATE, slot.seen = readyState(slot.ticket));
  }

  /** Posts a message, and gives its number. If the channel refuses it, this throws. */
  post(message: Message, transfer?: readonly object[]): number {
    this.thread.post(message, transfer);
    Atomics.store(this.memory.words, MESSAGES_POSTED, this.#posted = this.#posted + 1 | 0);
    this.update();
    return this.#posted;
  }

  /** Sends a reply. If the channel refuses it, this throws. */
  reply(reply: Reply, packet: Packet): void {
    if (this.#replies.write(reply, packet)) return this.update();
    const { attachments } = packet;
    const bytes = bufferOf(packet);
    if (attachments !== undefined) this.post(attachments.values, attachments.transfer);
    this.post({ ...reply, bytes, hasAttachments: attachments !== undefined }, [bytes]);
  }

  /** Has the thread look at what has changed, before it claims anything that is offered later. */
  update(): void {
    if (this.#updates !== DISMISSED) this.#publish(this.#updates + 1 & ID_MASK);
  }

  /** Tells the thread to claim no more, and to end. */
  dismiss(): void {
    this.#publish(DISMISSED);
  }

  #publish(updates: number): void {
    Atomics.store(this.memory.words, UPDATES, this.#updates = updates);
    this.parker.wake();
  }
}
