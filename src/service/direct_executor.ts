import { type Clock, systemClock } from "../base/clock.ts";
import type { Task } from "../call/callable.ts";
import { runOnCaller } from "../future/caller_run.ts";
import { logFailure, reportTo } from "../future/failure_reports.ts";
import { type Job, type JobOwner, PENDING } from "../future/job.ts";
import { obeySignal } from "../future/job_signals.ts";
import { type Engine, refuseAfterShutdown } from "../pool/engine.ts";
import { Ledger } from "../pool/ledger.ts";
import { Lifecycle, RUNNING, SHUTDOWN, STOP } from "../pool/lifecycle.ts";
import { AbstractExecutorService, engineOf } from "./abstract_executor_service.ts";
import { Broadcast } from "./broadcast.ts";
import type { BroadcastOptions, StatefulExecutorService } from "./executor_service.ts";

const LABEL = "the direct executor";

class DirectEngine implements Engine, JobOwner {
  readonly clock: Clock = systemClock;
  readonly lifecycle: Lifecycle = new Lifecycle(systemClock);
  readonly parallelism = 1;
  readonly #ledger = new Ledger();

  prepare(job: Job): void {
    job.prepare();
  }

  submit(job: Job): void {
    if (this.lifecycle.state !== RUNNING) refuseAfterShutdown(job, LABEL);
    obeySignal(job);
    if (job.state !== PENDING) return;
    job.prepare();
    job.giveTo(this);
    runOnCaller(job);
  }

  enqueue(job: Job): boolean {
    this.submit(job);
    return true;
  }

  lend(job: Job, interrupt: () => void): boolean {
    this.#ledger.lend(job, interrupt);
    return true;
  }

  holdBack(): boolean {
    return false;
  }

  settled(job: Job): void {
    this.#ledger.settle(job);
    this.#advance(RUNNING);
  }

  shutdown(): void {
    this.#advance(SHUTDOWN);
  }

  shutdownNow(): Job[] {
    this.#advance(STOP);
    for (const job of this.#ledger.lent) job.interruptRun();
    return [];
  }

  #advance(state: number): void {
    this.lifecycle.advance(state);
    if (this.#ledger.isEmpty) this.lifecycle.terminate();
  }

  report(error: unknown, job?: Job, isUnread?: boolean): void {
    reportTo(logFailure, error, { threadName: job?.threadName, task: job }, isUnread);
  }
}

/** Runs each task on the calling thread, with the same copying as a pool. */
export class DirectExecutor extends AbstractExecutorService implements StatefulExecutorService {
  constructor() {
    super(new DirectEngine());
  }

  broadcast<T>(task: Task<T>, options: BroadcastOptions = {}): Promise<T[]> {
    return new Broadcast<T>(engineOf(this), task, options).once(LABEL);
  }

  /** The calling thread cannot be replaced, so its modules keep their state. */
  recycle(): Promise<void> {
    return Promise.resolve();
  }
}
