import { type Clock, clockOrigin } from "../base/clock.ts";
import { NO_SLOT, type Payload } from "../call/payload.ts";
import type { Region } from "../codec/region.ts";
import type { Thread } from "../thread/thread.ts";
import { Arena } from "./arena.ts";
import {
  ASKS,
  FUNCTIONS_START_BYTE,
  OUTBOX_BYTES,
  POOL_BYTES,
  RING_SLOTS,
  STATE,
  THREAD_IDS,
  threadBytes,
} from "./layout.ts";
import { returnMemory, takeGrowingMemory, takeMemory } from "./memory.ts";
import type { ThreadSettings, ThreadStart } from "./messages.ts";
import { OfferBoard } from "./offer_board.ts";
import type { PoolSlot } from "./pool_slot.ts";
import { Ring } from "./ring.ts";
import { idOf, isBefore, phaseOf, PREPARING, READY, readyState, RUNNING } from "./slot.ts";
import { ThreadLink } from "./thread_link.ts";
import { Waker } from "./waker.ts";

/** A task's `slot` counts the ring's slots, and then this many for each thread's own. */
const MOST_OWN_SLOTS = 4096 + 1;
/** Arguments are copied quicker through memory that is still in the processor's cache. */
const CACHED_BYTES = 256 * 1024;

/** Some 10 µs, in which a thread that is awake makes its claim. The benchmark's "hooks" row gains by it. */
const CLAIM_LOOKS = 256;

export interface SlotEvents<Task> {
  /** A task has got a thread, or has lost it unstarted. */
  located(task: Task, threadName: string | undefined): void;
  /** A task was taken back from a thread that was preparing it. */
  preempted(task: Task, link: ThreadLink<Task>): void;
}

/** Which task is in which slot, and on which thread. sender.ts fills slots, and receiver.ts empties them. */
export class PoolSide<Task extends Payload> {
  readonly memory: Region = takeMemory(POOL_BYTES, FUNCTIONS_START_BYTE);
  readonly ring: Ring<Task> = new Ring(this.memory);
  readonly arena: Arena = new Arena();
  readonly waker: Waker = new Waker(this.memory);
  readonly board: OfferBoard = new OfferBoard(this.memory);
  /** By id. A thread keeps its id until it has ended. */
  readonly links: (ThreadLink<Task> | undefined)[] = [];
  /** Slots that were handed over or seen to be claimed, in the order that each thread took them. */
  readonly taken: PoolSlot<Task>[] = [];
  /** How many tasks are in slots. */
  outstanding = 0;
  readonly #clock: Clock;
  readonly #events: SlotEvents<Task>;

  constructor(clock: Clock, events: SlotEvents<Task>) {
    this.#clock = clock;
    this.#events = events;
  }

  /** Whether so much is in use that collecting would let more tasks into the ring, or reuse memory. */
  get isCrowded(): boolean {
    return this.outstanding > RING_SLOTS / 2 || this.arena.held > CACHED_BYTES;
  }

  /** Starts a thread, through `start`. It claims nothing from the ring until `letClaim` names it. */
  connect(settings: ThreadSettings, start: (data: ThreadStart) => Thread): ThreadLink<Task> {
    const free = this.links.indexOf(undefined);
    const id = free < 0 ? this.links.length : free;
    const bytes = threadBytes(settings.concurrency);
    const memory = takeMemory(bytes, bytes);
    const outbox = takeGrowingMemory(OUTBOX_BYTES);
    const thread = start({
      ...settings,
      id,
      poolMemory: this.memory.buffer as SharedArrayBuffer,
      arenaMemory: this.arena.memory.buffer as SharedArrayBuffer,
      threadMemory: memory.buffer as SharedArrayBuffer,
      outboxMemory: outbox.buffer as SharedArrayBuffer,
      clockOrigin: clockOrigin(),
    });
    const link = this.links[id] = new ThreadLink(id, memory, outbox, thread);
    Atomics.store(this.memory.words, THREAD_IDS, this.links.length);
    return link;
  }

  /** Says which threads claim from the ring. */
  letClaim(links: readonly ThreadLink[]): void {
    this.waker.links = links;
    if (this.ring.backlog > 0) this.waker.keepAwake(this.outstanding);
  }

  /** Frees what an ended thread had. Its tasks have been collected. */
  disconnect(link: ThreadLink<Task>): void {
    for (const slot of link.abandoned) this.free(slot);
    this.links[link.id] = undefined;
    returnMemory(link.memory);
    returnMemory(link.outbox.memory);
  }

  /** Lets go of the pool's memory. No task is in a slot, though abandoned threads may live. */
  close(): void {
    this.ring.clear();
    for (const memory of [this.memory, this.arena.memory]) {
      if (this.links.every((link) => link === undefined)) returnMemory(memory);
      memory.release();
    }
  }

  /** Records that a slot which has been filled holds `task`: in the ring, or as a thread's own. */
  hold(slot: PoolSlot<Task>, task: Task, link?: ThreadLink<Task>): void {
    slot.task = task;
    slot.isHeld = true;
    slot.wasAsked = slot.isGarbled = false;
    slot.answeredIn = undefined;
    task.slot = slot.number + (link === undefined ? 0 : link.id * MOST_OWN_SLOTS);
    this.outstanding++;
    if (link === undefined) return;
    this.taken.push(slot);
    this.#charge(slot, link);
  }

  slotOf({ slot: number }: Task): PoolSlot<Task> | undefined {
    if (number < RING_SLOTS) return number === NO_SLOT ? undefined : this.ring.slot(number);
    const own = number - RING_SLOTS;
    return this.links[Math.floor(own / MOST_OWN_SLOTS)]!.ownSlots[own % MOST_OWN_SLOTS];
  }

  linkOf({ thread }: PoolSlot<Task>): ThreadLink<Task> | undefined {
    return thread === undefined ? undefined : this.links[thread];
  }

  /** Interrupts a task, if it is in a slot. */
  interrupt(task: Task): void {
    const slot = this.slotOf(task);
    slot?.interrupt();
    this.#notifyOwner(slot);
  }

  /** Lets a stream run on, if it is in a slot. */
  grant(task: Task, credit: number): void {
    const slot = this.slotOf(task);
    slot?.grant(credit);
    this.#notifyOwner(slot);
  }

  #notifyOwner(slot: PoolSlot<Task> | undefined): void {
    if (slot === undefined) return;
    const state = slot.load();
    if (phaseOf(state) === RUNNING) this.links[idOf(state)]!.thread.notify?.(slot.number);
  }

  /** Charges each thread with the tasks that it has claimed from the ring. */
  observeClaims(): void {
    const { taken } = this;
    const known = taken.length;
    this.ring.scan(taken);
    for (let index = known; index < taken.length; index++) {
      this.#charge(taken[index], this.links[idOf(taken[index].seen)]!);
    }
  }

  #charge(slot: PoolSlot<Task>, link: ThreadLink<Task>): void {
    slot.thread = link.id;
    link.load++;
    this.#events.located(slot.task!, link.name);
  }

  /** Blocks for at most `ms` until a thread claims the slot. Only one with ASKS ends the wait early. */
  awaitClaim(slot: PoolSlot<Task>, ms: number): boolean {
    for (let looks = CLAIM_LOOKS; looks > 0 && slot.isUnclaimed; looks--) Atomics.pause();
    this.#clock.wait(slot.words, slot.base + STATE, readyState(slot.ticket), ms);
    this.observeClaims();
    return slot.thread !== undefined;
  }

  /**
   * Takes a task out of its slot, if it is in one, with its arguments. False if it has started, or
   * is in a phase after `latestPhase`.
   */
  takeBack(task: Task, latestPhase?: number): boolean {
    const slot = this.slotOf(task);
    if (slot === undefined) return true;
    const found = slot.takeBack(latestPhase);
    if (found === undefined) return false;
    if (phaseOf(found) === PREPARING) {
      const link = this.links[idOf(found)]!;
      // The thread must forget this claim before it makes another of the same slot.
      link.update();
      this.#events.preempted(task, link);
    }
    if (slot.thread !== undefined) {
      this.taken.splice(this.taken.lastIndexOf(slot), 1);
      this.#events.located(task, undefined);
    }
    task.rescue();
    this.empty(slot);
    this.free(slot);
    return true;
  }

  /**
   * Takes back the tasks in the ring that no thread has claimed, or only ahead, and gives them in order.
   * Until the next offer, each thread's load is exact.
   */
  takeBackUnclaimed(): Task[] {
    const { ring } = this;
    const tasks: Task[] = [];
    // From the end, so that no thread claims a task that was behind one taken back.
    for (let back = 1; back <= ring.backlog; back++) {
      const task = ring.offeredAt(ring.tail - back | 0)?.task;
      if (task === undefined) continue;
      if (!this.takeBack(task, READY)) break;
      tasks.push(task);
    }
    this.observeClaims();
    return [...this.#recall(), ...tasks.reverse()];
  }

  #recall(): Task[] {
    const slots = this.links.flatMap((link) => link?.thread.ahead?.recall() ?? [])
      .map((number) => this.ring.slot(number));
    const tasks = slots.sort((a, b) => isBefore(a.ticket, b.ticket) ? -1 : 1).map(({ task }) =>
      task!
    );
    for (const task of tasks) this.takeBack(task);
    return tasks;
  }

  get hasClaimsAhead(): boolean {
    return this.links.some((link) => link?.thread.ahead?.has());
  }

  /** Whether a thread has claimed the task ahead. Then only `takeBackUnclaimed` may take it back. */
  isClaimedAhead(task: Task): boolean {
    const slot = this.slotOf(task);
    if (slot === undefined) return false;
    const state = slot.load();
    return phaseOf(state) === PREPARING &&
      this.links[idOf(state)]!.thread.ahead?.has(slot.number) === true;
  }

  /** Takes back those of a lost thread's tasks for which it has run no code, and gives them. */
  takeBackFrom(link: ThreadLink<Task>): Task[] {
    this.observeClaims();
    return this.taken.filter((slot) => slot.thread === link.id).flatMap((slot) => {
      const task = slot.task!;
      // Loading the task's module may be what ended the thread, and would end the next one too.
      const mayBeLoading = link.isLoading &&
        ((slot.call & ASKS) === 0 || slot.answeredIn !== undefined);
      return this.takeBack(task, mayBeLoading ? READY : PREPARING) ? [task] : [];
    });
  }

  /** Parts a slot from its task, and from its thread. */
  empty(slot: PoolSlot<Task>): void {
    if (slot.thread !== undefined) this.links[slot.thread]!.load--;
    slot.task!.slot = NO_SLOT;
    slot.task = slot.thread = slot.outcome = undefined;
    this.outstanding--;
  }

  /** Lets an empty slot, and its arguments' memory, be used again. */
  free(slot: PoolSlot<Task>): void {
    if (slot.at >= 0) this.arena.free(slot.at, slot.argumentBytes);
    slot.isHeld = false;
  }

  /** The tasks that are in slots. */
  tasks(): Task[] {
    return [...this.taken, ...this.ring].map((slot) => slot.task!);
  }
}
