import { runOnCaller } from "../future/caller_run.ts";
import { type Clock, systemClock } from "../base/clock.ts";
import { logFailure } from "../future/failure_reports.ts";
import type { FutureTask } from "../future/future_task.ts";
import { type Job, PENDING } from "../future/job.ts";
import { captureArguments, keepPacket } from "../future/job_arguments.ts";
import { obeySignal } from "../future/job_signals.ts";
import { AbstractExecutorService } from "./abstract_executor_service.ts";
import { type Engine, refuseAfterShutdown } from "../pool/engine.ts";
import { Lifecycle, RUNNING, SHUTDOWN, STOP, TERMINATED } from "../pool/lifecycle.ts";

class DirectEngine implements Engine {
  readonly clock: Clock = systemClock;
  readonly lifecycle: Lifecycle = new Lifecycle(systemClock);
  readonly parallelism = 1;
  readonly #running = new Set<Job>();

  prepare(job: Job): void {
    if (job.args !== undefined) keepPacket(job, captureArguments(job));
  }

  submit(job: Job): void {
    if (this.lifecycle.state !== RUNNING) refuseAfterShutdown(job, "the direct executor");
    obeySignal(job);
    if (job.state !== PENDING) return;
    this.prepare(job);
    job.owner = this;
    runOnCaller(job);
  }

  runsOnCaller(job: Job): void {
    this.#running.add(job);
    job.watch(this);
  }

  enqueue(job: Job): boolean {
    this.submit(job);
    return true;
  }

  jobSettled(job: Job): void {
    this.#running.delete(job);
    this.#advance(this.lifecycle.state);
  }

  shutdown(): void {
    this.#advance(SHUTDOWN);
  }

  shutdownNow(): Job[] {
    this.#advance(STOP);
    for (const job of this.#running) job.extras!.interruptOnCaller!();
    return [];
  }

  #advance(state: number): void {
    this.lifecycle.advance(state !== RUNNING && this.#running.size === 0 ? TERMINATED : state);
  }

  report(error: unknown, threadName: string | undefined, task?: FutureTask): void {
    logFailure(error, { threadName, task });
  }

  // A job here never waits and is not counted, so these have nothing to do.
  count(): void {}
  release(): void {}
  surrender(): boolean {
    return false;
  }
}

/** Runs each task on the calling thread, with the same copying as a pool. */
export class DirectExecutor extends AbstractExecutorService {
  constructor() {
    super(new DirectEngine());
  }
}
