import { cancelAll, CANCELLED, type Job, type JobWatcher, PENDING } from "./job.ts";

const REASON = "its signal was aborted";

/** The jobs that share a signal. One listener serves them all, since each costs the signal O(n). */
class SignalGroup implements JobWatcher {
  readonly #signal: AbortSignal;
  readonly #jobs = new Set<Job>();

  constructor(signal: AbortSignal) {
    this.#signal = signal;
  }

  add(job: Job): void {
    if (this.#jobs.has(job)) return;
    if (this.#jobs.size === 0) this.#signal.addEventListener("abort", this.#abort);
    this.#jobs.add(job);
    job.watch(this);
  }

  jobSettled(job: Job): void {
    // A job that is cancelled and left to run can still be interrupted by its signal.
    if (job.state === CANCELLED && job.isHeld && !this.#signal.aborted) return job.watchRun(this);
    this.#jobs.delete(job);
    if (this.#jobs.size === 0) this.#signal.removeEventListener("abort", this.#abort);
  }

  readonly #abort = (): void => {
    for (const job of this.#jobs) if (job.state !== PENDING) job.interruptRun();
    cancelAll([...this.#jobs], REASON, { cause: this.#signal.reason });
  };
}

const groups = new WeakMap<AbortSignal, SignalGroup>();

/** Cancels a job when its `signal` aborts, or now if it has. */
export function obeySignal(job: Job): void {
  const { signal } = job.options;
  if (signal === undefined) return;
  if (signal.aborted) return void job.cancel(REASON, true, { cause: signal.reason });
  let group = groups.get(signal);
  if (group === undefined) groups.set(signal, group = new SignalGroup(signal));
  group.add(job);
}
