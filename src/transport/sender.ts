// Puts tasks into slots, and answers threads' questions.
//
// A slot holds bytes. What only a port can carry stays with the pool until it knows the thread: the
// slot is marked ASKS, and the thread that claims it waits for the answer to "May I start?".

import { isArrayBuffer } from "node:util/types";
import type { Clock } from "../base/clock.ts";
import type { Payload } from "../call/payload.ts";
import { STREAMS } from "../call/task_flags.ts";
import type { Packet } from "../codec/encode.ts";
import { LARGEST_BLOCK_BYTES } from "../codec/format.ts";
import { FunctionTable, NOT_IN_TABLE } from "./function_table.ts";
import {
  ARGUMENT_BYTES,
  ARGUMENTS_AT,
  ASKS,
  BODY_BYTES,
  CALL,
  CREDIT,
  DEADLINE,
  EXPIRES,
  FLAG_BITS,
  IN_ANSWER,
  IN_SLOT,
  PERMIT,
  RING_SLOTS,
  SHARED_ID,
  SHARES,
  TICKS_PER_MS,
} from "./layout.ts";
import { type Delivery, MAY_START } from "./messages.ts";
import type { PoolSide } from "./pool_side.ts";
import type { PoolSlot } from "./pool_slot.ts";
import { BufferList, REPOST_MS } from "./shared_buffers.ts";
import type { ThreadLink } from "./thread_link.ts";

/** A deadline wraps at 32 bits. One that is further off than this is left to the pool's timer. */
const LATEST_DEADLINE_MS = 2 ** 30 / TICKS_PER_MS;
/** Unread messages keep their buffers alive, so a thread in a long task is not sent ever more. */
const MOST_UNSEEN_UPDATES = 16;

/** A task, as the transport knows it. */
export interface Sendable extends Payload {
  /** The time on the pool's clock after which it must not start, or `Infinity`. */
  readonly deadline: number;
  /** For a stream: how far it may run. */
  readonly credit: number;
}

/** A thread's question about one of its tasks. It lapses when the task leaves that slot. */
export interface Question<Task> {
  readonly task: Task;
  readonly link: ThreadLink<Task>;
  readonly slot: PoolSlot<Task>;
  readonly ticket: number;
  readonly number: number;
}

export class Sender<Task extends Sendable> {
  readonly #side: PoolSide<Task>;
  readonly #clock: Clock;
  readonly #functions: FunctionTable;
  readonly #bufferLists = new BufferList();
  #lastListId = 0;

  constructor(side: PoolSide<Task>, clock: Clock) {
    this.#side = side;
    this.#clock = clock;
    this.#functions = new FunctionTable(side.memory);
  }

  /**
   * Offers a task to any free thread, and gives its slot, unless there is no room for it yet. Its
   * arguments are in `packet` if they are fresh, and the task has them either way.
   */
  offer(task: Task, mustAsk: boolean, packet?: Packet): PoolSlot<Task> | undefined {
    const side = this.#side;
    // With most slots held by running tasks, the search for a free one would be long.
    const slot = side.taken.length > RING_SLOTS / 2 ? undefined : side.ring.vacancy();
    const at = slot === undefined ? IN_ANSWER : this.#allocate(task.size);
    if (slot === undefined || at === IN_ANSWER && task.size <= LARGEST_BLOCK_BYTES) {
      if (packet !== undefined) task.keep(packet);
      return undefined;
    }
    this.#fill(slot, task, at, mustAsk, side.waker.links, packet);
    side.hold(slot, task);
    side.ring.offer(slot);
    side.waker.keepAwake(side.outstanding);
    return slot;
  }

  /**
   * Offers a task to one thread, which has room for it. The thread sees it at its next update. Unless
   * the task `goesFirst`, a thread with more room takes what is in the ring before it.
   */
  handOver(
    task: Task,
    mustAsk: boolean,
    link: ThreadLink<Task>,
    goesFirst: boolean,
  ): PoolSlot<Task> {
    const slot = link.vacancy();
    const links = [...new Set([...this.#side.waker.links, link])];
    this.#fill(slot, task, this.#allocate(task.size), mustAsk, links, undefined);
    this.#side.hold(slot, task, link);
    const { head, tail } = this.#side.ring;
    link.offer(slot, goesFirst ? head : tail);
    return slot;
  }

  #allocate(size: number): number {
    if (size <= BODY_BYTES) return IN_SLOT;
    const offset = this.#side.arena.allocate(size);
    return offset < 0 ? IN_ANSWER : offset;
  }

  #fill(
    slot: PoolSlot<Task>,
    task: Task,
    at: number,
    mustAsk: boolean,
    links: readonly ThreadLink[],
    packet: Packet | undefined,
  ): void {
    const { words, base } = slot;
    if (at === IN_SLOT) task.moveTo(slot.region, slot.body, packet);
    else if (at !== IN_ANSWER) task.moveTo(this.#side.arena.memory, at, packet);
    else if (packet !== undefined) task.keep(packet);
    const functionId = this.#functions.idOf(task.target);
    let flags = task.flags;
    if (mustAsk || at === IN_ANSWER || functionId === NOT_IN_TABLE) flags |= ASKS;
    else if (task.attachments !== undefined) {
      flags |= this.#share(slot, task.attachments.values, links);
    }
    if ((flags & ASKS) !== 0) words[base + PERMIT] = 0;
    if ((flags & STREAMS) !== 0) words[base + CREDIT] = task.credit;
    const { deadline } = task;
    if (deadline !== Infinity && deadline - this.#clock.now() < LATEST_DEADLINE_MS) {
      words[base + DEADLINE] = Math.ceil(deadline * TICKS_PER_MS) | 0;
      flags |= EXPIRES;
    }
    words[base + CALL] = slot.call = functionId << FLAG_BITS | flags;
    words[base + ARGUMENT_BYTES] = slot.argumentBytes = task.size;
    words[base + ARGUMENTS_AT] = slot.at = at;
  }

  /** Gives SHARES if the threads that may take the slot keep these attachments, and otherwise ASKS. */
  #share(slot: PoolSlot<Task>, attached: unknown[], links: readonly ThreadLink[]): number {
    const list = BufferList.find(this.#bufferLists, attached);
    // It costs a message for each thread, so it waits until asking has cost as many.
    if (list === undefined || ++list.uses <= links.length) return ASKS;
    const now = this.#clock.now();
    if (now - list.postedAt > REPOST_MS) {
      list.id ||= this.#lastListId = this.#lastListId % 2 ** 30 + 1;
      list.postedAt = now;
      list.postedTo = new WeakSet();
    }
    for (const link of links) {
      if (list.postedTo!.has(link)) continue;
      if (link.load > 0 && link.unseenUpdates > MOST_UNSEEN_UPDATES) continue;
      try {
        link.post({ id: list.id, buffers: attached as SharedArrayBuffer[] });
      } catch {
        // If the answer cannot be posted either, that fails the task with the reason.
        return ASKS;
      }
      list.postedTo!.add(link);
    }
    slot.words[slot.base + SHARED_ID] = list.id;
    return SHARES;
  }

  /** The question "May I start?" of a slot whose thread is known, unless it has come up before. */
  startQuestion(slot: PoolSlot<Task>): Question<Task> | undefined {
    if (slot.wasAsked) return undefined;
    slot.wasAsked = true;
    const link = this.#side.linkOf(slot)!;
    return { task: slot.task!, link, slot, ticket: slot.ticket, number: MAY_START };
  }

  isOpen({ task, slot, ticket }: Question<Task>): boolean {
    return slot.task === task && slot.ticket === ticket;
  }

  /** Answers a running task's question, unless that has lapsed. It throws if the channel refuses. */
  reply(question: Question<Task>, failed: boolean, outcome: Packet): void {
    const { link, slot, ticket, number } = question;
    if (this.isOpen(question)) link.reply({ slot: slot.number, ticket, number, failed }, outcome);
  }

  /** Answers "May I start?" with all that the slot does not hold. What is moved cannot be had back. */
  letStart(question: Question<Task>): void {
    const { task, slot, link, ticket, number } = question;
    const isInTable = slot.call >>> FLAG_BITS !== NOT_IN_TABLE;
    if (isInTable && slot.at !== IN_ANSWER && task.attachments === undefined) {
      slot.answeredIn = "no message";
      Atomics.store(slot.words, slot.base + PERMIT, 1);
      return link.update();
    }
    // An idle thread that has not claimed the task is kept by something. With a copy, another can have it.
    const sendsCopy = slot.isUnclaimed && link.load === 1 && this.#side.waker.links.length > 1 &&
      (task.attachments?.transfer.every(isArrayBuffer) ?? true);
    const moves = task.movesMemory && !sendsCopy;
    const transfer = moves ? [...task.attachments?.transfer ?? []] : [];
    const bytes = slot.at === IN_ANSWER ? task.toBuffer(moves) : undefined;
    if (bytes !== undefined) transfer.push(bytes);
    const definition = isInTable ? undefined : task.target.definition;
    const value: Delivery = { definition, bytes, attached: task.attachments?.values };
    slot.answeredIn = link.post({ slot: slot.number, ticket, number, value }, transfer);
    // A thread that is served from this one takes nothing away, so another can still have the task.
    if (moves && link.thread.notify === undefined) task.drop();
  }
}
