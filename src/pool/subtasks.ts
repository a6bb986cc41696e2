// The pool's side of work stealing. It passes each offered fork to a thread, and the outcome back.
//
// An idle thread gets one as a pinned job, so it passes no queue and no hook, and only while no task
// waits. A thread that is blocked in a join gets one as a reply, and runs it within its own task. It gets
// only those that descend from the fork that it waits for, or from a newer one of the same parent. In
// plain recursion those would have run on a deeper stack, and none of them waits for the joiner.

import { withoutStack } from "../base/errors.ts";
import { Call } from "../call/callable.ts";
import { newTarget } from "../call/target.ts";
import { interruption } from "../call/task_context.ts";
import { PINNED } from "../call/task_flags.ts";
import { encode, encodeThrown } from "../codec/encode.ts";
import { Job, type JobOwner } from "../future/job.ts";
import type { ForkMessage, Offered, Work } from "../transport/fork_messages.ts";
import { isNewer } from "../transport/offer_board.ts";
import type { Question } from "../transport/sender.ts";
import type { AllParts } from "./feeder.ts";
import { STOP } from "./lifecycle.ts";
import type { PinnedJobs } from "./pinned_jobs.ts";
import type { PoolThread } from "./pool_thread.ts";

interface Offer extends Offered {
  readonly question: Question<Job>;
  /** The job that it has been passed to, and whether that was made for it. */
  thief?: Job;
  hasOwnJob?: boolean;
  gavePromise?: boolean;
  /** The question of its thread, while that waits for it and has nothing to do. */
  waiter?: Question<Job>;
}

export class Subtasks {
  readonly #parts: AllParts & JobOwner;
  readonly #pinned: PinnedJobs;
  readonly #onWanted: () => void;
  /** By token, oldest first. */
  readonly #offers = new Map<number, Offer>();
  /** The running jobs that have made offers. */
  readonly #forkers = new Set<Job>();
  #isInUse = false;

  /** `onWanted` must have the pool look for offers once more. */
  constructor(parts: AllParts & JobOwner, pinned: PinnedJobs, onWanted: () => void) {
    this.#parts = parts;
    this.#pinned = pinned;
    this.#onWanted = onWanted;
  }

  /** Whether idle threads may yet get subtasks. */
  get areExpected(): boolean {
    return this.#forkers.size > 0 && this.#parts.lifecycle.state < STOP;
  }

  heard(question: Question<Job>, message: ForkMessage): void {
    if (message.kind === "offered") return this.#add({ ...message, question });
    const offer = this.#offers.get(message.token);
    if (offer === undefined) {
      if (message.kind === "waiting") this.#reply(question, undefined);
    } else if (message.kind === "ended") this.#close(offer, message.outcome);
    else if (message.kind === "cancelled") this.#stop(offer);
    else if (message.kind === "declined") this.#giveBack(offer);
    else {
      if (message.kind === "waiting") offer.waiter = question;
      else offer.gavePromise = true;
      if (offer.gavePromise) this.#tellWaiter(offer, "async");
    }
  }

  #add(offer: Offer): void {
    const { token, parent, question: { task, slot } } = offer;
    this.#isInUse = true;
    this.#forkers.add(task);
    this.#offers.set(token, offer);
    if (slot.isInterrupted() || parent !== 0 && !this.#offers.has(parent)) this.#stop(offer);
  }

  /** A job's subtasks are interrupted with it. */
  interrupted(job: Job): void {
    this.#parts.side.board.alert();
    this.#stopOffersOf(job);
  }

  #stopOffersOf(job: Job): void {
    if (!this.#forkers.has(job)) return;
    for (const offer of this.#offers.values()) if (offer.question.task === job) this.#stop(offer);
  }

  /** A job has left its thread, with that error if it failed. */
  finished(job: Job, error: unknown): void {
    if (!this.#isInUse) return;
    for (const offer of this.#offers.values()) {
      if (offer.thief === job && !this.#giveBack(offer)) this.#stop(offer, error);
    }
    this.#stopOffersOf(job);
    this.#forkers.delete(job);
  }

  /** Leaves a fork to its own thread. False if another has started it. */
  #giveBack(offer: Offer): boolean {
    const { board } = this.#parts.side;
    if (!board.takeBack(offer.token) && board.isTaken(offer.token)) return false;
    this.#close(offer, undefined);
    return true;
  }

  #stop(offer: Offer, error?: unknown): void {
    const { token, thief, question } = offer;
    error ??= withoutStack(interruption);
    this.#parts.sender.reply(question, true, encodeThrown(error));
    this.#remove(offer);
    if (offer.hasOwnJob) this.#parts.effects.add(() => thief!.cancel("its parent has ended", true));
    for (const child of this.#offers.values()) if (child.parent === token) this.#stop(child);
  }

  #close(offer: Offer, reply: unknown): void {
    try {
      this.#reply(offer.question, reply);
    } catch (refusal) {
      return this.#stop(offer, refusal);
    }
    this.#remove(offer);
  }

  #remove(offer: Offer): void {
    this.#parts.side.board.clear(offer.token);
    this.#offers.delete(offer.token);
    this.#tellWaiter(offer, undefined);
  }

  #tellWaiter(offer: Offer, reply: Work | "async" | undefined): void {
    if (offer.waiter !== undefined) this.#reply(offer.waiter, reply);
    offer.waiter = undefined;
  }

  #reply(question: Question<Job>, value: unknown): void {
    this.#parts.sender.reply(question, false, encode(value, "a fork", ""));
  }

  /** Passes offers to the threads that are free for them, and starts threads for the rest. */
  balance(): void {
    if (!this.#isInUse) return;
    const { side, side: { board }, feeder, roster } = this.#parts;
    side.observeClaims();
    const tasksWait = side.ring.backlog + feeder.unsent.length > 0;
    const idle = tasksWait ? [] : roster.idle();
    const waitedFor = [...this.#offers.values()].filter(({ waiter }) => waiter !== undefined);
    let starting = roster.threads.filter(({ isReady }) => !isReady).length;
    for (const offer of this.#offers.values()) {
      if (!board.isOpen(offer.token)) {
        // Its thread has taken it back.
        if (offer.thief === undefined || !board.isTaken(offer.token)) this.#drop(offer);
        continue;
      }
      if (offer.thief !== undefined) continue;
      const awaited = waitedFor.find((awaited) => awaited.waiter && this.#helps(offer, awaited));
      if (awaited !== undefined) {
        offer.thief = awaited.waiter!.task;
        this.#tellWaiter(awaited, workOf(offer));
      } else if (idle.length > 0) this.#pin(offer, idle.shift()!);
      else if (starting-- <= 0 && !tasksWait && this.#mayGrow) roster.start(false);
    }
    const isWanted = idle.length > 0 || waitedFor.some(({ waiter }) => waiter !== undefined) ||
      starting <= 0 && !tasksWait && this.#mayGrow;
    if (board.setWanted(isWanted) || !isWanted) return;
    board.alert();
    this.#onWanted();
  }

  #drop(offer: Offer): void {
    if (offer.thief === undefined) this.#offers.delete(offer.token);
    else if (!offer.hasOwnJob) this.#stop(offer);
  }

  /** A scheduled pool keeps to its core size. */
  get #mayGrow(): boolean {
    const { roster, settings, ledger, lifecycle } = this.#parts;
    const most = ledger.queue.delays ? settings.core : settings.max;
    return roster.size < most && lifecycle.state < STOP;
  }

  #helps(offer: Offer, awaited: Offer): boolean {
    if (offer.isAsync || offer.definition.module !== awaited.definition.module) return false;
    for (
      let above = this.#offers.get(offer.parent);
      above;
      above = this.#offers.get(above.parent)
    ) {
      const isSibling = above.question.task === awaited.question.task &&
        above.parent === awaited.parent;
      if (isSibling && !isNewer(awaited.token, above.token)) return true;
    }
    return false;
  }

  #pin(offer: Offer, thread: PoolThread): void {
    const job = new Job(
      new Call(newTarget({ ...offer.definition, isFork: true }), [workOf(offer)]),
    );
    const { task: owner } = offer.question;
    if (owner.options.onProgress) job.configure({ onProgress: (value) => owner.progress(value) });
    job.prepare(offer.context);
    job.isRead = true;
    job.addFlag(PINNED);
    job.giveTo(this.#parts);
    offer.thief = job;
    offer.hasOwnJob = true;
    this.#pinned.pin(job, thread);
  }
}

function workOf({ token, definition, args }: Offer): Work {
  return { token, definition, args };
}
