// Gets jobs to threads. Every job goes into the ring, where any free thread claims the next. So does
// the head of a FIFO queue, which threads can then run ahead to while the pool's own thread is busy.
//
// A job that needs the pool before it can start (attachments, `beforeExecute`) is claimed first, and
// its thread asks. But an *assigned* job must start even if the caller blocks at once. So the pool
// finds out its thread and answers ahead, and if no thread has claimed it, picks one and hands it over.
// A new thread is handed its first job too, as in Java.

import type { Packet } from "../codec/encode.ts";
import { type Job, PENDING } from "../future/job.ts";
import { ASKS } from "../transport/layout.ts";
import type { PoolSlot } from "../transport/pool_slot.ts";
import type { Question } from "../transport/sender.ts";
import { READY } from "../transport/slot.ts";
import { Alarm } from "./alarm.ts";
import { ASSIGNED, placeOf, QUEUED } from "./ledger.ts";
import type { PoolParts } from "./pool_parts.ts";
import type { PoolThread } from "./pool_thread.ts";
import type { ThreadRoster } from "./thread_roster.ts";

/** A parked thread claims a job within this time, and even on a busy machine within the second. */
const USUAL_CLAIM_MS = 0.25;
const LATEST_CLAIM_MS = 20;
/** How long a thread may leave a job that it was handed, before an idle one gets it instead. */
const HANDED_MS = 5;

/** For the parts that act on both jobs and threads. */
export interface AllParts extends PoolParts {
  readonly roster: ThreadRoster;
  readonly feeder: Feeder;
}

/** What the feeder needs of its pool. */
export interface FeederEvents {
  /** A job is in a slot. */
  offered(job: Job): void;
  /** A job that has not started cannot. */
  failed(job: Job, error: unknown): void;
}

export class Feeder {
  readonly #parts: AllParts;
  readonly #events: FeederEvents;
  /** Assigned jobs that are in no slot, oldest first, as after their thread has died. */
  #unsent: Job[] = [];
  readonly #handedAlarm: Alarm;

  constructor(parts: AllParts, events: FeederEvents) {
    this.#parts = parts;
    this.#events = events;
    this.#handedAlarm = new Alarm(parts, () => this.#handAgain());
  }

  get unsent(): readonly Job[] {
    return this.#unsent;
  }

  /** The assigned jobs that no thread has. */
  threadless(): Job[] {
    const { side } = this.#parts;
    const jobs: Job[] = [];
    side.observeClaims();
    for (const { task } of side.ring) {
      if (placeOf(task!) === QUEUED) break;
      jobs.push(task!);
    }
    return [...jobs, ...this.#unsent];
  }

  /** Whether an assigned job lacks a place. The counts alone may say so while threads have run ahead. */
  get isOverbooked(): boolean {
    const { ledger, roster } = this.#parts;
    return ledger.active > roster.places && this.threadless().length > 0;
  }

  /** A job has been assigned. Its arguments are in `packet` if they are fresh. */
  assigned(job: Job, packet?: Packet): void {
    const slot = this.#parts.side.slotOf(job) ?? this.#offer(job, packet);
    if (needsThread(slot)) this.#findThreadAtOnce(job, slot);
  }

  /** A quick admission is no transition, and `beforeExecute` must not run in the middle of this. */
  #findThreadAtOnce(job: Job, slot: PoolSlot<Job> | undefined): void {
    this.#parts.effects.transition(() => this.#findThread(job, slot));
  }

  #findThread(job: Job, slot: PoolSlot<Job> | undefined): void {
    if (slot === undefined) this.#place(job);
    else this.#answerAhead(slot);
  }

  /** A job has been queued. Threads may run ahead to it, if they may to all those before it. */
  queued(job: Job, packet: Packet | undefined): void {
    if (this.#nextToRunAhead() !== job) packet && job.keep(packet);
    else if (this.#offer(job, packet) !== undefined) this.#parts.ledger.queue.fifo!.advanceCursor();
  }

  /** Gives a job to that thread, which takes it before anything else, unless it has pinned jobs. */
  handFirst(job: Job, thread: PoolThread): void {
    if (thread.hasRoom) this.#hand(job, thread, true);
    else this.assigned(job);
  }

  handPinned(job: Job, thread: PoolThread): void {
    this.#hand(job, thread, true);
  }

  /** Sends the assigned jobs that wait for a slot, and offers as much of the queue as the ring holds. */
  refill(): void {
    if (this.#unsent.length > 0) { for (const job of this.#unsent.splice(0)) this.#resend(job); }
    // Only now, so that a new thread finds its first job before the ring's.
    this.#parts.roster.letNewThreadsClaim();
    for (let job; (job = this.#nextToRunAhead()) !== undefined && this.#offer(job);) {
      this.#parts.ledger.queue.fifo!.advanceCursor();
    }
  }

  #nextToRunAhead(): Job | undefined {
    const { ledger, roster } = this.#parts;
    // With more threads than places, they would run more jobs at once than the maximum allows.
    return roster.hasSurplus ? undefined : ledger.queue.fifo?.atCursor();
  }

  #offer(job: Job, packet?: Packet): PoolSlot<Job> | undefined {
    if (this.#unsent.length > 0) return void (packet && job.keep(packet));
    const slot = this.#parts.sender.offer(job, this.#parts.hooks.vets(job), packet);
    if (slot !== undefined) this.#events.offered(job);
    return slot;
  }

  /** A thread that has just been started takes a waiting job as its first. */
  #resend(job: Job): void {
    const thread = this.#parts.roster.threads.find((thread) => thread.isNew && thread.hasRoom);
    if (thread !== undefined) return this.#hand(job, thread, true);
    const slot = this.#offer(job);
    // A transition here would call for another balance, which may take the job back and resend it.
    if (needsThread(slot)) this.#findThread(job, slot);
  }

  /** For a job that the ring has no room for. */
  #place(job: Job): void {
    this.#parts.side.observeClaims();
    const thread = this.#unsent.length === 0 ? this.#parts.roster.freest() : undefined;
    if (thread === undefined) this.#unsent.push(job);
    else this.#hand(job, thread, false);
  }

  #hand(job: Job, thread: PoolThread, goesFirst: boolean): void {
    const { sender, hooks } = this.#parts;
    const slot = sender.handOver(job, hooks.vets(job), thread.link, goesFirst);
    this.#events.offered(job);
    if ((slot.call & ASKS) !== 0) this.#answerAhead(slot);
    if (slot.answeredIn === undefined) thread.link.update();
    if (!goesFirst) this.#handedAlarm.set(HANDED_MS);
  }

  #answerAhead(slot: PoolSlot<Job>): void {
    const { side, sender, roster, hooks } = this.#parts;
    const job = slot.task!;
    side.observeClaims();
    if (slot.thread === undefined) {
      // A thread that looks idle may be kept by a timer that a task left behind. So if the choice
      // is costly to undo, or other jobs are in the ring, a thread's own claim is worth a wait.
      const hasChoice = (hooks.vets(job) || job.movesMemory) && roster.size > 1;
      if (hasChoice || side.ring.backlog > 1) this.#awaitClaim(slot);
    }
    if (slot.thread === undefined) {
      // A thread could be claiming a later job at this moment, which would then overtake this one.
      const thread = side.ring.last === slot ? roster.freest() : undefined;
      if (thread !== undefined && side.takeBack(job, READY)) return this.#hand(job, thread, false);
      side.observeClaims();
    }
    const link = side.linkOf(slot);
    // What moves cannot be had back, so it is not sent to a thread that may yet fail to start.
    if (link === undefined || job.movesMemory && !roster.threadOf(link).isReady) return;
    const question = sender.startQuestion(slot);
    if (question !== undefined) this.asked(question);
  }

  /** Blocks for a moment until a slot is claimed, if a thread is idle that could. */
  #awaitClaim(slot: PoolSlot<Job>): void {
    const { side, roster } = this.#parts;
    if (roster.idle().length === 0 || side.awaitClaim(slot, USUAL_CLAIM_MS)) return;
    side.waker.wakeAll();
    for (let ms = 0; ms < LATEST_CLAIM_MS && roster.idle().length > 0; ms++) {
      if (side.awaitClaim(slot, 1)) return;
    }
  }

  /** Moves jobs from threads that have not taken them to threads that are idle. */
  #handAgain(): void {
    const { side, roster } = this.#parts;
    side.observeClaims();
    for (const { link, isReady, pinned } of roster.threads) {
      for (const slot of isReady ? link.ownSlots : []) {
        const job = slot.task;
        if (job === undefined || !job.hasArguments || !slot.isUnclaimed || pinned.has(job)) {
          continue;
        }
        const idle = roster.idle().find((thread) => thread.link.unseenUpdates === 0);
        const moves = idle !== undefined && side.ring.backlog === 0 && side.takeBack(job, READY);
        if (moves) this.#hand(job, idle, false);
        else this.#handedAlarm.set(HANDED_MS);
      }
    }
  }

  /** Answers "May I start?", after `beforeExecute`. */
  asked(question: Question<Job>): void {
    const { sender, hooks } = this.#parts;
    const { task: job, link } = question;
    const fail = (error: unknown): void => this.#events.failed(job, error);
    const letStart = (): void => {
      try {
        sender.letStart(question);
      } catch (error) {
        fail(error);
      }
    };
    if (hooks.vets(job)) {
      hooks.before(
        job,
        link.name,
        () => !sender.isOpen(question),
        letStart,
        fail,
      );
    } else letStart();
  }

  /** Makes sure that a job does not start. False if it has. */
  takeBack(job: Job): boolean {
    const { side } = this.#parts;
    if (side.isClaimedAhead(job)) this.recall();
    if (this.#unsent.length > 0) this.#unsent = this.#unsent.filter((other) => other !== job);
    return side.takeBack(job);
  }

  /** Takes back the jobs that threads have claimed ahead and have not started, if there are any. */
  recall(): void {
    const { side, effects } = this.#parts;
    if (side.hasClaimsAhead) effects.transition(() => this.pause());
  }

  /**
   * Empties the ring until the next `refill`, so that a thread whose load is 0 is surely idle. If it is
   * to `choose` among idle threads, they first get a moment to claim what is there.
   */
  pause(choose = false): void {
    const { side, ledger, roster } = this.#parts;
    side.observeClaims();
    const { last } = side.ring;
    if (choose && last !== undefined && roster.idle().length > 1) this.#awaitClaim(last);
    const mayBeOvertaken = side.hasClaimsAhead && ledger.queue.fifo !== undefined;
    const jobs = side.takeBackUnclaimed();
    const firstQueued = jobs.find((job) => placeOf(job) === QUEUED);
    if (firstQueued !== undefined) ledger.queue.fifo!.rewindCursor(firstQueued);
    // These are running ahead of the counts.
    for (const job of side.tasks()) if (placeOf(job) === QUEUED) ledger.assign(job);
    // A job that waited in one child may have lost its place to a later one in another.
    for (const job of mayBeOvertaken ? jobs.toReversed() : []) {
      const isOusted = placeOf(job) === ASSIGNED && ledger.active > roster.places;
      if (isOusted && job.state === PENDING) ledger.unassign(job);
    }
    this.#unsent = [...jobs.filter((job) => placeOf(job) !== QUEUED), ...this.#unsent];
  }

  /**
   * The jobs that a departed thread never started go to others, except those whose arguments were moved to
   * it and are gone too, which are returned. Its pinned jobs stay its own.
   */
  takeBackFrom(thread: PoolThread): Job[] {
    const { side, ledger } = this.#parts;
    if (thread.link.thread.ahead?.has()) this.recall();
    const jobs = side.takeBackFrom(thread.link).filter((job) => !thread.pinned.has(job));
    for (const job of jobs) if (placeOf(job) === QUEUED) ledger.assign(job);
    // They are older than what waits in the ring, and must keep their turn.
    if (jobs.length > 0) this.pause();
    this.#unsent = [...jobs.filter((job) => job.hasArguments), ...this.#unsent];
    return jobs.filter((job) => !job.hasArguments);
  }
}

/** Whether the pool must know an assigned job's thread before the job can start. */
function needsThread(slot: PoolSlot<Job> | undefined): boolean {
  return slot === undefined || (slot.call & ASKS) !== 0;
}
