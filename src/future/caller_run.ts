import type { OnReply } from "../call/callback_stubs.ts";
import { currentThreadName, type TaskFunction } from "../call/current_task.ts";
import { Invocation } from "../call/invocation.ts";
import { unpack } from "../call/payload.ts";
import { REPEATS } from "../call/task_flags.ts";
import { loadFunctionNow } from "../call/task_loader.ts";
import type { CallbackAt } from "../codec/decode.ts";
import type { Packet } from "../codec/encode.ts";
import { runCallback } from "./callback_calls.ts";
import { type Job, PENDING } from "./job.ts";

/** Runs a job on this thread, with the same copying in and out as on another, if its owner lends it. */
export function runOnCaller(job: Job): void {
  if (job.state === PENDING && !job.isOnCaller) new CallerRun(job).start();
}

class CallerRun extends Invocation {
  readonly threadName: string = currentThreadName();
  readonly sharesThread = true;
  readonly #job: Job;
  #isInterrupted = false;
  readonly #onInterrupt: (() => void)[] = [];
  /** Lets a paused stream go on, if it may. */
  #resume: (() => void) | undefined;
  #outcome: [succeeded: boolean, value: unknown] = [false, undefined];

  constructor(job: Job) {
    super(job.target.definition);
    this.#job = job;
  }

  get flags(): number {
    return this.#job.flags;
  }

  start(): void {
    const job = this.#job;
    if (job.owner === undefined) job.runOnCaller(this.#interrupt);
    else if (!job.owner.lend(job, this.#interrupt)) return;
    job.options.reader?.onCredit(() => this.#resume?.());
    let loaded: TaskFunction | Promise<TaskFunction>;
    try {
      job.prepare();
      loaded = loadFunctionNow(job.target.definition);
    } catch (error) {
      return this.fail(error);
    }
    if (typeof loaded === "function") this.#callUnlessDone(loaded);
    else loaded.then((fn) => this.#callLate(fn), (error) => this.fail(error));
  }

  /** The caller has gone on meanwhile, and may have been left with a whole batch beside idle threads. */
  #callLate(fn: TaskFunction): void {
    if (!this.#job.owner?.takeBack?.(this.#job)) this.#callUnlessDone(fn);
  }

  #callUnlessDone(fn: TaskFunction): void {
    if (this.#job.state === PENDING) this.call(fn);
    else this.afterEnd();
  }

  readonly #interrupt = (): void => {
    this.#isInterrupted = true;
    for (const listener of this.#onInterrupt) listener();
    this.#resume?.();
  };

  protected begin(callbackAt: CallbackAt | undefined): unknown[] {
    const job = this.#job;
    const args = job.read((job.flags & REPEATS) !== 0, callbackAt);
    job.drop();
    job.threadName = this.threadName;
    job.started(job.clock.now(), true);
    return args;
  }

  protected end(failed: boolean, outcome: Packet): void {
    this.#job.threadName = this.threadName;
    this.#outcome = [!failed, unpack(outcome)];
  }

  protected override afterEnd(): void {
    const job = this.#job;
    job.runOnCaller(undefined);
    job.finish(...this.#outcome, 0, job.clock.now());
  }

  isInterrupted(): boolean {
    return this.#isInterrupted;
  }

  onInterrupt(listener: () => void): void {
    this.#onInterrupt.push(listener);
  }

  callBack(call: Packet, onReply: OnReply): void {
    const args = unpack(call) as unknown[];
    runCallback(this.#job, args, (failed, outcome) => onReply(failed, unpack(outcome)));
  }

  protected sendProgress(encode: () => Packet): void {
    this.#job.progress(unpack(encode()));
  }

  protected sendValue(value: Packet, weight: number, total: number): Promise<void> | undefined {
    const job = this.#job;
    job.options.reader?.push(unpack(value), weight);
    const mayGoOn = (): boolean => this.#isInterrupted || (job.credit - total | 0) > 0;
    if (mayGoOn()) return undefined;
    return new Promise((resolve) => this.#resume = () => void (mayGoOn() && resolve()));
  }
}
