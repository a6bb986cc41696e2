import { encode, encodeThrown, type Packet } from "../codec/encode.ts";
import { type Job, ON_CALLER, PENDING, REPEATS } from "./job.ts";
import {
  captureArguments,
  dropArguments,
  keepPacket,
  readArguments,
  unpack,
} from "./job_arguments.ts";
import {
  callTask,
  currentThreadName,
  type Invocation,
  type TaskFunction,
} from "../call/current_task.ts";
import { weightOf } from "../call/stream_source.ts";
import { openEnvelope, REPORTS_PROGRESS } from "../call/task_flags.ts";
import { explainFailure, loadFunctionNow } from "../call/task_loader.ts";

/** Runs a job on this thread, with the same copying in and out as on another. */
export function runOnCaller(job: Job): void {
  new CallerRun(job).start();
}

class CallerRun implements Invocation {
  readonly threadName: string = currentThreadName();
  readonly sharesThread = true;
  context: unknown;
  readonly #job: Job;
  #interrupted = false;
  #onInterrupt: (() => void) | undefined;
  #transfer: object[] | undefined;
  #sent = 0;

  constructor(job: Job) {
    this.#job = job;
  }

  get name(): string {
    return this.#job.name;
  }

  get flags(): number {
    return this.#job.flags;
  }

  start(): void {
    const job = this.#job;
    job.place = ON_CALLER;
    job.stopLimit();
    job.extend().interruptOnCaller = () => {
      this.#interrupted = true;
      this.#onInterrupt?.();
      job.extras!.reader?.onCredit?.();
    };
    job.owner?.runsOnCaller?.(job);
    try {
      if (job.args !== undefined) keepPacket(job, captureArguments(job));
      const loaded = loadFunctionNow(job.target.definition);
      if (typeof loaded === "function") this.#call(loaded);
      else loaded.then((fn) => this.#callLate(fn)).catch((error) => this.#fail(error));
    } catch (error) {
      this.#fail(error);
    }
  }

  /** The caller has gone on meanwhile, and may have been left with a whole batch beside idle threads. */
  #callLate(fn: TaskFunction): void {
    if (!this.#job.owner?.takeBack?.(this.#job)) this.#call(fn);
  }

  #call(fn: TaskFunction): void {
    const job = this.#job;
    if (job.state !== PENDING) return this.#finish(false, undefined);
    const args = readArguments(job, (job.flags & REPEATS) !== 0);
    if ((job.flags & REPEATS) === 0) dropArguments(job);
    this.context = openEnvelope(args, job.flags).context;
    job.threadName = this.threadName;
    job.extras!.startedAt = job.clock.now();
    job.startRunning();
    const result = callTask(this, fn, args);
    if (!(result instanceof Promise)) return this.#succeed(result);
    result.then((value) => this.#succeed(value)).catch((error) => this.#fail(error));
  }

  #succeed(value: unknown): void {
    this.#finish(true, unpack(this.#encode(value, "the result")));
  }

  #fail(error: unknown): void {
    this.#job.threadName = this.threadName;
    this.#finish(false, unpack(encodeThrown(explainFailure(this.#job.target.definition, error))));
  }

  #finish(succeeded: boolean, value: unknown): void {
    this.#job.extras!.endedAt = this.#job.clock.now();
    this.#job.finish(succeeded, value);
  }

  #encode(value: unknown, what: string): Packet {
    const transfer = this.#transfer;
    this.#transfer = undefined;
    return encode(value, what, this.#job.name, transfer);
  }

  isInterrupted(): boolean {
    return this.#interrupted;
  }

  onInterrupt(listener: () => void): void {
    this.#onInterrupt = listener;
  }

  progress(value: unknown): void {
    if ((this.#job.flags & REPORTS_PROGRESS) === 0) return;
    this.#job.progress(unpack(encode(value, "the progress", this.#job.name)));
  }

  transfer(objects: object[]): void {
    (this.#transfer ??= []).push(...objects);
  }

  emit(value: unknown): Promise<void> | undefined {
    const reader = this.#job.extras!.reader!;
    const packet = this.#encode(value, "a value");
    const weight = weightOf(packet);
    this.#sent = this.#sent + weight | 0;
    reader.push(unpack(packet), weight);
    const mayGoOn = (): boolean => this.#interrupted || (reader.credit - this.#sent | 0) > 0;
    if (mayGoOn()) return undefined;
    return new Promise((resolve) => reader.onCredit = () => void (mayGoOn() && resolve()));
  }
}
