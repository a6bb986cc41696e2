// A task keeps its thread while it awaits a callback, and the callback may await a task that needs a
// thread. A spare thread takes most such tasks. For any other, this follows who waits for whom, across
// pools too, and rejects the task that would close a circle.

import { RejectedExecutionError } from "../base/errors.ts";
import { PINNED, WAITS_FOR_CALLER } from "../call/task_flags.ts";
import { type CallbackCall, callsOf } from "../future/callback_calls.ts";
import { type Job, PENDING } from "../future/job.ts";
import { Alarm } from "./alarm.ts";
import type { AllParts } from "./feeder.ts";
import type { PinnedJobs } from "./pinned_jobs.ts";
import type { PoolThread } from "./pool_thread.ts";

/** A circle can also close with no submit, as when the pool shrinks. It is found within this time. */
const RECHECK_MS = 100;

/** The pending jobs that each call has submitted, and that it is taken to await. */
const awaitedBy = new WeakMap<CallbackCall, Map<Job, Deadlocks>>();

/** Of the threads that a search has met: true for those on its path, and false for those that can move. */
type Findings = Map<PoolThread, boolean>;

type Wait = [job: Job, by: CallbackCall];

export class Deadlocks {
  readonly #parts: AllParts;
  readonly #pinned: PinnedJobs;
  /** The jobs that calls are waiting for: those to check at the next balance, and at the alarm. */
  #unchecked: Wait[] = [];
  readonly #checked: Wait[] = [];
  readonly #alarm: Alarm;

  constructor(parts: AllParts, pinned: PinnedJobs) {
    this.#parts = parts;
    this.#pinned = pinned;
    this.#alarm = new Alarm(parts, () => {
      this.#unchecked = [...this.#checked.splice(0), ...this.#unchecked];
    });
  }

  /** A job has been submitted from within a callback. */
  submitted(job: Job, call: CallbackCall): void {
    if (call.job === undefined || job.state !== PENDING || !job.isHeld || job.isOnCaller) return;
    const awaited = awaitedBy.get(call) ?? new Map();
    awaitedBy.set(call, awaited.set(job, this));
    job.watch({ jobSettled: () => awaited.delete(job) });
    this.#parts.effects.transition(() => this.#unchecked.push([job, call]));
  }

  balance(): void {
    if (this.#unchecked.length === 0) return;
    const waits = this.#unchecked.splice(0).filter(([job, call]) =>
      call.job && job.state === PENDING
    );
    const findings: Findings = new Map();
    // The latest is the one that has closed a circle.
    for (const [job, call] of waits.toReversed()) {
      if (!this.#waitsForThread(job) || !this.#isStuck(job, findings)) continue;
      job.abort(deadlockError(job, call.job!, this.#parts.settings.label));
    }
    for (const wait of waits) this.#checked.push(wait);
    if (waits.length > 0) this.#alarm.set(RECHECK_MS);
  }

  #waitsForThread(job: Job): boolean {
    const { side, settings } = this.#parts;
    if (job.state !== PENDING || job.timing?.dueAt! > settings.clock.now()) return false;
    return !job.isOnCaller && (side.slotOf(job)?.isUnclaimed ?? true);
  }

  /** Whether a job of this pool can never end. */
  #isStuck(job: Job, findings: Findings): boolean {
    if (!this.#waitsForThread(job)) return this.#awaitsStuck(job, findings);
    if ((job.flags & (WAITS_FOR_CALLER | PINNED)) === 0 && this.#canHaveSpare) return false;
    const only = this.#pinned.threadOf(job);
    const threads = only === undefined ? this.#parts.roster.threads : [only];
    return threads.length > 0 && threads.every((thread) => this.#isHeldForGood(thread, findings));
  }

  /** A spare thread starts only when tasks hold every place, and a pinned job is none. */
  get #canHaveSpare(): boolean {
    const { settings, roster } = this.#parts;
    const callsBack = ({ pinned: [job] }: PoolThread): boolean =>
      job && callsOf(job)?.open.size! > 0;
    return settings.allowsSpare && !roster.threads.some(callsBack);
  }

  #awaitsStuck(job: Job, findings: Findings): boolean {
    for (const call of callsOf(job)?.open ?? []) {
      for (const [awaited, pool] of awaitedBy.get(call) ?? []) {
        if (pool.#isStuck(awaited, findings)) return true;
      }
    }
    return false;
  }

  #isHeldForGood(thread: PoolThread, findings: Findings): boolean {
    if (findings.has(thread)) return findings.get(thread)!;
    const { side } = this.#parts;
    side.observeClaims();
    const running = side.taken.filter((slot) => slot.thread === thread.link.id && !slot.isUnclaimed)
      .map((slot) => slot.task!);
    findings.set(thread, true);
    const stuck = running.filter((job) => this.#awaitsStuck(job, findings));
    const isHeld = stuck.some((job) => thread.pinned.has(job)) ||
      stuck.length >= Math.max(thread.places, 1);
    // That it is held rests on what has been assumed of the path, which may yet prove wrong.
    if (isHeld) findings.delete(thread);
    else findings.set(thread, false);
    return isHeld;
  }
}

function deadlockError(job: Job, caller: Job, pool: string): Error {
  return new RejectedExecutionError(
    `Cannot run "${job.name}": a callback of "${caller.name}" submitted it, and the threads of ` +
      `${pool} that could run it are held until such callbacks return; submit it to another pool`,
  );
}
