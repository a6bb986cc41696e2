import { AsyncResource } from "node:async_hooks";
import { Backlog } from "../base/backlog.ts";
import { STREAM_OPTIONS } from "../base/option_names.ts";
import { checkCount } from "../base/validate.ts";
import { type Task, toCall } from "../call/callable.ts";
import { CANCELLED, Job, PENDING, SUCCESS } from "../future/job.ts";
import type { StreamReader } from "../future/job_options.ts";
import { checkSubmitOptions } from "../future/submit_options.ts";
import type { Engine } from "../pool/engine.ts";
import type { StreamOptions } from "./executor_service.ts";
import { abortError, ENDED, NOT_YET, PullIterator } from "./pull_iterator.ts";

const DEFAULT_WINDOW = 1024;
/** Credit wraps at 32 bits, and is compared by subtraction. */
const LARGEST_WINDOW = 2 ** 30;

/** The values that a generator task yields. */
export class TaskStream<T> extends PullIterator<T> implements StreamReader {
  credit = 0;
  reads = 0;
  #onCredit: (() => void) | undefined;
  /** The total weight of what has come. It wraps, as the credit does. */
  #received = 0;
  readonly #job: Job;
  readonly #window: number;
  readonly #values = new Backlog<T>();
  readonly #weights = new Backlog<number>();
  /** Weight that has been read, but not yet given back as credit. */
  #owed = 0;
  #isStarted = false;
  readonly #engine: Engine;
  readonly #signal: AbortSignal | undefined;
  /** The task belongs to whoever called `stream`, and not to its first reader. */
  readonly #callersContext = new AsyncResource("TaskStream");

  constructor(engine: Engine, task: Task, options: StreamOptions) {
    super(engine.clock);
    checkSubmitOptions(options, "stream()", STREAM_OPTIONS);
    const window = checkCount(options.highWaterMark ?? DEFAULT_WINDOW, "highWaterMark", 1);
    this.credit = this.#window = Math.min(window, LARGEST_WINDOW);
    this.#engine = engine;
    this.#signal = options.signal;
    const job = this.#job = new Job(toCall(task));
    job.configure(options, this);
    job.isRead = true;
    engine.prepare(job);
  }

  get isPaused(): boolean {
    return (this.credit - this.#received | 0) <= 0;
  }

  onCredit(listener: () => void): void {
    this.#onCredit = listener;
  }

  push(value: unknown, weight: number): void {
    if (this.#job.state !== PENDING) return;
    this.#received = this.#received + weight | 0;
    this.#values.push(value as T);
    this.#weights.push(weight);
    this.notify();
  }

  protected take(): T | typeof NOT_YET | typeof ENDED {
    const job = this.#job;
    // Not before the first read, or a stream that nobody reads would hold a thread for ever.
    if (!this.#isStarted) this.#start();
    if (this.#signal?.aborted) throw abortError("stream", this.#signal);
    if (job.state === CANCELLED) throw job.value;
    if (this.#values.size > 0) return this.#shift();
    if (job.state === PENDING) return NOT_YET;
    if (job.state === SUCCESS) return ENDED;
    throw job.value;
  }

  #start(): void {
    this.#isStarted = true;
    this.#job.watch({ jobSettled: () => this.notify() });
    this.#callersContext.runInAsyncScope(() => this.#engine.enqueue(this.#job, () => {}));
  }

  #shift(): T {
    const value = this.#values.shift();
    this.reads++;
    this.#owed += this.#weights.shift();
    // In batches, since each may wake the thread.
    if (this.#owed >= this.#window / 4) {
      this.credit = this.credit + this.#owed | 0;
      this.#owed = 0;
      this.#onCredit?.();
    }
    return value;
  }

  protected stop(): void {
    this.#job.cancel("its reader left the loop", true);
  }
}
