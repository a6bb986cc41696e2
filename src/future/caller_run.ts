import { AsyncLocalStorage } from "node:async_hooks";
import { encode, encodeThrown, type Packet } from "../codec/encode.ts";
import { type Job, ON_CALLER, PENDING, REPEATS } from "./job.ts";
import {
  captureArguments,
  dropArguments,
  keepPacket,
  readArguments,
  unpack,
} from "./job_arguments.ts";
import { drainInto, type StreamSink, weightOf } from "../call/stream_source.ts";
import {
  CALLER_THREAD,
  HostedContext,
  running,
  type TaskContext,
  type TaskHost,
} from "../call/task_context.ts";
import { openEnvelope, REPORTS_PROGRESS, STREAMS } from "../call/task_flags.ts";
import { explainFailure, loadFunction, type TaskFunction } from "../call/task_loader.ts";

/** Runs a job on this thread, with the same copying in and out as on another. */
export function runOnCaller(job: Job): void {
  new CallerRun(job).start();
}

class CallerRun implements TaskHost, StreamSink {
  readonly threadName: string = running.only?.threadName ?? CALLER_THREAD;
  context: unknown;
  readonly #job: Job;
  #interrupted = false;
  #onInterrupt: (() => void) | undefined;
  #transfer: object[] | undefined;
  #sent = 0;

  constructor(job: Job) {
    this.#job = job;
  }

  start(): void {
    const job = this.#job;
    job.place = ON_CALLER;
    job.threadName = this.threadName;
    job.stopLimit();
    job.extend().interruptOnCaller = () => {
      this.#interrupted = true;
      this.#onInterrupt?.();
      job.extras!.reader?.onCredit?.();
    };
    job.owner?.runsOnCaller?.(job);
    try {
      if (job.args !== undefined) keepPacket(job, captureArguments(job));
      const loaded = loadFunction(job.target.definition);
      if (typeof loaded === "function") this.#call(loaded);
      else loaded.then((fn) => this.#call(fn)).catch((error) => this.#fail(error));
    } catch (error) {
      this.#fail(error);
    }
  }

  #call(fn: TaskFunction): void {
    const job = this.#job;
    if (job.state !== PENDING) return this.#finish(false, undefined);
    const args = readArguments(job, (job.flags & REPEATS) !== 0);
    if ((job.flags & REPEATS) === 0) dropArguments(job);
    this.context = openEnvelope(args, job.flags).context;
    job.extras!.startedAt = job.clock.now();
    job.startRunning();
    const context = new HostedContext(this);
    const result = (running.storage ??= new AsyncLocalStorage<TaskContext>()).run(context, () => {
      const returned = fn.apply(context, args);
      return (job.flags & STREAMS) === 0 ? returned : drainInto(this, context, job.name, returned);
    });
    if (typeof (result as PromiseLike<unknown> | undefined)?.then !== "function") {
      this.#succeed(result);
    } else {Promise.resolve(result).then((value) => this.#succeed(value)).catch((error) =>
        this.#fail(error)
      );}
  }

  #succeed(value: unknown): void {
    this.#finish(true, unpack(this.#encode(value, "the result")));
  }

  #fail(error: unknown): void {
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
