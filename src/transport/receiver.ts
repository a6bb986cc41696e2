// Takes in what threads have done, a round at a time. Each thread's results, records and questions
// are passed on in the order in which it made them.

import { PINNED } from "../call/task_flags.ts";
import { RING_SLOTS, TALKS } from "./layout.ts";
import { MAY_START } from "./messages.ts";
import {
  ASKED,
  decodeOrMark,
  EXPIRED,
  PROGRESS,
  RESULT,
  STARTED,
  Undecodable,
  UNREADABLE,
} from "./outbox.ts";
import { OCCUPIED } from "./parker.ts";
import type { PoolSide } from "./pool_side.ts";
import type { PoolSlot } from "./pool_slot.ts";
import type { Question, Sendable, Sender } from "./sender.ts";
import { ABANDONED, DONE, phaseOf, PREPARING, resultBytesOf, RUNNING, threw } from "./slot.ts";
import type { ThreadLink } from "./thread_link.ts";

/** A round decodes about this much, so that the caller can use and drop it before more comes. */
export const ROUND_KIB = 1024;

/** What the receiver passes on. None of these may run user code, or change a slot. */
export interface ReceiverEvents<Task> {
  /** The task's function returned or threw. `endedAt` is known only for a TIMED task. */
  finished(task: Task, succeeded: boolean, value: unknown, bytes: number, endedAt: number): void;
  /** Its deadline had passed when a thread was about to call it. */
  expired(task: Task): void;
  /** Its thread ended, or was given up, under it. */
  lost(task: Task, link: ThreadLink<Task>, endedAt: number | undefined): void;
  /** The function of a TIMED task was called at that time. */
  started(task: Task, at: number, isRunning: boolean): void;
  /** It has sent PROGRESS, or YIELDED a value. */
  sent(task: Task, kind: number, detail: number, value: unknown): void;
  /** Something that was sent to it or by it could not be read. */
  garbled(task: Task, error: unknown): void;
  asked(question: Question<Task>, value: unknown): void;
  /** Runs `effect` after the listeners of what has been passed on so far. */
  afterwards(effect: () => void): void;
  /** The thread has sent a record about itself. */
  notified(link: ThreadLink<Task>, kind: number, value: unknown): void;
}

export class Receiver<Task extends Sendable> {
  /** Whether the last round left finished tasks for the next. */
  isBehind = false;
  readonly #side: PoolSide<Task>;
  readonly #sender: Sender<Task>;
  readonly #events: ReceiverEvents<Task>;
  /** Threads that the pool has given up on. Whatever they run is lost. */
  readonly #givenUp = new Set<number | undefined>();
  /** The threads whose outboxes have been read since they were last given back their room. */
  readonly #readFrom: ThreadLink<Task>[] = [];
  #hasRead = false;
  /** Slots of which this round has passed on a record, whose listener runs after the round. */
  readonly #heard = new Set<PoolSlot<Task>>();

  constructor(side: PoolSide<Task>, sender: Sender<Task>, events: ReceiverEvents<Task>) {
    this.#side = side;
    this.#sender = sender;
    this.#events = events;
  }

  /** Collects all the tasks that a thread has, and any that it goes on to claim, finished or lost. */
  giveUp(link: ThreadLink<Task>): void {
    this.#givenUp.add(link.id);
    while (this.collect(Infinity) && link.load > 0);
  }

  /** The thread has ended. */
  forget(link: ThreadLink<Task>): void {
    this.giveUp(link);
    this.#givenUp.delete(link.id);
  }

  /**
   * Does one round, and returns whether there was anything in it.
   *
   * Claims are observed before any state is loaded. So a thread that has claimed a later slot is seen
   * to have finished its earlier ones.
   */
  collect(mostKib: number): boolean {
    const { taken } = this.#side;
    this.#side.observeClaims();
    const count = taken.length;
    this.#hasRead = false;
    if (this.#heard.size > 0) this.#heard.clear();
    let kib = 0;
    let kept = 0;
    let index = 0;
    for (; index < count && kib <= mostKib; index++) {
      const slot = taken[index];
      if (phaseOf(slot.seen) !== DONE) {
        if (this.#givenUp.size > 0 && this.#givenUp.has(slot.thread)) slot.abandon();
        slot.seen = slot.load();
      }
      const phase = phaseOf(slot.seen);
      if (phase < DONE) {
        taken[kept++] = slot;
        // Any task may fork, but a pool whose tasks never do need not listen for that.
        const talks = phase === PREPARING ||
          phase === RUNNING && ((slot.call & TALKS) !== 0 || this.#side.board.isInUse);
        if (talks) this.#read(this.#side.linkOf(slot)!, mostKib);
      } else if (resultBytesOf(slot.seen) > 0) this.#finishFromSlot(slot);
      else if (this.#readToEnd(slot, mostKib)) kib += this.#finishFromOutbox(slot);
      else break;
    }
    this.isBehind = index < count;
    if (this.#hasRead) this.#events.afterwards(this.#release);
    if (kept === index) return this.#hasRead;
    while (index < taken.length) taken[kept++] = taken[index++];
    while (taken.length > kept) taken.pop();
    return true;
  }

  /** False if the slot must wait for the next round, as it does until its progress has been heard. */
  #readToEnd(slot: PoolSlot<Task>, mostKib: number): boolean {
    const link = this.#side.linkOf(slot)!;
    const isLost = phaseOf(slot.seen) === ABANDONED;
    while (slot.outcome === undefined && this.#read(link, isLost ? Infinity : mostKib));
    return (isLost || slot.outcome !== undefined) && !this.#heard.has(slot);
  }

  #finishFromSlot(slot: PoolSlot<Task>): void {
    const { seen } = slot;
    const size = resultBytesOf(seen);
    const value = decodeOrMark(slot.region, slot.resultOffset(), size);
    this.#finish(this.#vacate(slot), seen, value, size, 0);
  }

  /** Gives the size of the result. */
  #finishFromOutbox(slot: PoolSlot<Task>): number {
    const { seen, outcome } = slot;
    const link = this.#side.linkOf(slot)!;
    const task = this.#vacate(slot);
    if (outcome === undefined || phaseOf(seen) === ABANDONED) {
      this.#events.lost(task, link, outcome?.endedAt);
    } else if (outcome.kind === EXPIRED) this.#events.expired(task);
    else this.#finish(task, seen, outcome.value, outcome.kib * 1024, outcome.endedAt);
    return outcome?.kib ?? 0;
  }

  #finish(task: Task, state: number, value: unknown, bytes: number, endedAt: number): void {
    if (value instanceof Undecodable) this.#events.finished(task, false, value.error, 0, endedAt);
    else this.#events.finished(task, !threw(state), value, bytes, endedAt);
  }

  #vacate(slot: PoolSlot<Task>): Task {
    const side = this.#side;
    const task = slot.task!;
    const link = side.linkOf(slot)!;
    if (slot.outcome?.kind === EXPIRED) task.rescue();
    else task.drop();
    if ((slot.call & PINNED) === 0) link.completed++;
    side.empty(slot);
    if (phaseOf(slot.seen) === ABANDONED) link.abandoned.push(slot);
    else side.free(slot);
    return task;
  }

  /** Reads all that a thread has sent, for when it has no task that a round would read it for. */
  readAll(link: ThreadLink<Task>): void {
    while (this.#read(link, Infinity));
    this.#events.afterwards(this.#release);
  }

  /**
   * Reads about `mostKib` of a thread's outbox. It stops after a record that ends a task, and only
   * then returns true, so that nothing overtakes that task's end.
   */
  #read(link: ThreadLink<Task>, mostKib: number): boolean {
    const { outbox } = link;
    for (let kib = 0, hasCounted = false; kib <= mostKib; kib += outbox.kib) {
      if (outbox.unread === 0) {
        if (hasCounted || outbox.count() === 0) break;
        hasCounted = true;
        // A record may be about a claim that has not been seen yet.
        this.#side.observeClaims();
      }
      this.#hasRead = true;
      if (!this.#readFrom.includes(link)) this.#readFrom.push(link);
      this.#passOn(link, outbox.next());
      if (outbox.kind === RESULT || outbox.kind === EXPIRED) return true;
    }
    return false;
  }

  /** Progress counts as unread until its listener has had it, so this comes after those. */
  readonly #release = (): void => {
    for (let link; (link = this.#readFrom.pop()) !== undefined;) {
      // The memory of a thread that has ended may be another's by now.
      if (this.#side.links[link.id] !== link) continue;
      if (link.outbox.release() && link.parker.load() === OCCUPIED) link.parker.wakeFrom(OCCUPIED);
    }
  };

  #passOn(link: ThreadLink<Task>, value: unknown): void {
    const { kind, slot: number, ticket, kib, detail } = link.outbox;
    if (kind === UNREADABLE) return this.#failAnswered(link, detail, value);
    if (kind > ASKED) return this.#events.notified(link, kind, value);
    const slot = number < RING_SLOTS
      ? this.#side.ring.slot(number)
      : link.ownSlots[number - RING_SLOTS];
    const { task } = slot;
    if (task === undefined || slot.ticket !== ticket) return;
    if (kind <= EXPIRED) return void (slot.outcome = { kind, value, kib, endedAt: detail });
    if (kind === PROGRESS || value instanceof Undecodable) this.#heard.add(slot);
    if (slot.isGarbled) return;
    slot.isGarbled = value instanceof Undecodable;
    if (value instanceof Undecodable) this.#events.garbled(task, value.error);
    else if (kind === STARTED) this.#events.started(task, detail, phaseOf(slot.load()) === RUNNING);
    else if (kind !== ASKED) this.#events.sent(task, kind, detail, value);
    else {
      const question = detail === MAY_START
        ? this.#sender.startQuestion(slot)
        : { task, link, slot, ticket, number: detail };
      if (question !== undefined) this.#events.asked(question, value);
    }
  }

  #failAnswered(link: ThreadLink<Task>, message: number, error: unknown): void {
    const slot = this.#side.taken.find(({ thread, answeredIn }) =>
      thread === link.id && answeredIn === message
    );
    if (slot !== undefined) this.#events.garbled(slot.task!, error);
  }
}
