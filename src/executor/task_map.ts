import { Backlog } from "../queue/backlog.ts";
import { type Task, toCall } from "../task/callable.ts";
import { CancellationError } from "../task/errors.ts";
import { cancelAll, Job, type JobWatcher, PENDING, READ, SUCCESS } from "../task/job.ts";
import { checkSubmitOptions, SUBMIT_OPTIONS, type SubmitOptions } from "../task/submit_options.ts";
import { checkCount, checkOptional, wrongType } from "../task/validate.ts";
import type { Engine } from "./engine.ts";
import type { MapOptions } from "./executor_service.ts";
import { RUNNING } from "./lifecycle.ts";
import { MapWindow } from "./map_window.ts";
import { ENDED, NOT_YET, PullIterator } from "./pull_iterator.ts";

const MAP_OPTIONS = [...SUBMIT_OPTIONS, "ordered", "concurrency"];

/** One item on its way through. */
class Entry<Item> implements JobWatcher {
  readonly item: Item;
  readonly index: number;
  /** Unset if no task could be made or sent for the item, and then `error` says why. */
  job: Job | undefined = undefined;
  error: unknown = undefined;
  readonly #onSettled: (entry: Entry<Item>) => void;

  constructor(item: Item, index: number, onSettled: (entry: Entry<Item>) => void) {
    this.item = item;
    this.index = index;
    this.#onSettled = onSettled;
  }

  jobSettled(): void {
    this.#onSettled(this);
  }
}

/** The results, or the outcomes, of a task for each item of a source. */
export class TaskMap<Item, Out> extends PullIterator<Out> {
  readonly #engine: Engine;
  readonly #items: Iterable<Item> | AsyncIterable<Item>;
  readonly #toTask: (item: Item, index: number) => Task;
  readonly #options: SubmitOptions | undefined;
  readonly #transferOf: ((item: Item, index: number) => readonly object[]) | undefined;
  readonly #yieldsOutcomes: boolean;
  readonly #window: MapWindow;
  /** What the reader gets next: every entry if ordered, and else those that have settled. */
  readonly #line = new Backlog<Entry<Item>>();
  /** If not ordered, the entries that have yet to settle. */
  readonly #unsettled: Set<Entry<Item>> | undefined;
  #source: Iterator<Item> | AsyncIterator<Item> | undefined;
  #isAsync = false;
  #taken = 0;
  #read = 0;
  /** Whether the next item must wait: for the source to give one, or for the last to be let in. */
  #awaitsSource = false;
  #atDoor: Entry<Item> | undefined;
  /** Whether to take no more items, and whether the source needs no closing. */
  #isFed = false;
  #isSourceDone = false;
  /** What ends the loop once the entries before it have been read. */
  #failure: { error: unknown } | undefined;

  constructor(
    engine: Engine,
    items: Iterable<Item> | AsyncIterable<Item>,
    toTask: (item: Item, index: number) => Task,
    options: MapOptions,
    yieldsOutcomes: boolean,
  ) {
    super();
    const method = yieldsOutcomes ? "mapSettled()" : "map()";
    if (!(Symbol.iterator in Object(items) || Symbol.asyncIterator in Object(items))) {
      throw wrongType(`the items of ${method}`, items, "an iterable or an async iterable");
    }
    if (typeof toTask !== "function") {
      throw wrongType(`the second argument of ${method}`, toTask, "a function that gives a task");
    }
    const { ordered, concurrency, ...rest } = options;
    if (typeof rest.transfer === "function") {
      this.#transferOf = rest.transfer;
      rest.transfer = undefined;
    }
    checkSubmitOptions(rest as SubmitOptions, method, MAP_OPTIONS);
    checkOptional(ordered, "ordered", "boolean");
    if (concurrency !== undefined) checkCount(concurrency, "concurrency", 1);
    this.#engine = engine;
    this.#items = items;
    this.#toTask = toTask;
    this.#options = Object.keys(rest).length > 0 ? rest as SubmitOptions : undefined;
    this.#yieldsOutcomes = yieldsOutcomes;
    this.#window = new MapWindow(engine.parallelism, concurrency);
    this.#unsettled = ordered === false ? new Set() : undefined;
  }

  protected take(): Out | typeof NOT_YET | typeof ENDED {
    const signal = this.#options?.signal;
    if (signal?.aborted) throw abortError(signal);
    this.#feed();
    const entry = this.#line.peek();
    if (entry !== undefined && entry.job?.state !== PENDING) {
      this.#line.shift();
      this.#read++;
      return this.#present(entry);
    }
    if (this.#read < this.#taken || !this.#isFed) {
      if (this.#taken - this.#read >= this.#window.size && this.#window.widen()) this.#feed();
      // A task may have run within that call.
      return this.#line.size > 0 && this.#line.peek()!.job?.state !== PENDING
        ? this.take()
        : NOT_YET;
    }
    if (this.#failure !== undefined) throw this.#failure.error;
    return ENDED;
  }

  #present({ item, index, job, error }: Entry<Item>): Out {
    if (job?.state === SUCCESS) {
      return (this.#yieldsOutcomes
        ? { item, index, status: "fulfilled", value: job.value }
        : job.value) as Out;
    }
    const reason = job === undefined ? error : job.error();
    if (this.#yieldsOutcomes) return { item, index, status: "rejected", reason } as Out;
    throw reason;
  }

  protected stop(): void {
    this.#isFed = true;
    this.#options?.signal?.removeEventListener("abort", this.#resume);
    const entries = this.#unsettled === undefined ? this.#line.toArray() : [...this.#unsettled];
    cancelAll(entries.flatMap((entry) => entry.job ?? []), "the loop over its map() was left");
    if (this.#source === undefined || this.#isSourceDone) return;
    // Not awaited, since a source that is stuck in `next` would keep the reader from leaving.
    new Promise((resolve) => resolve(this.#source!.return?.())).catch((error) =>
      this.#engine.report(error, undefined)
    );
  }

  #feed(): void {
    while (!this.#isFed && !this.#awaitsSource && this.#atDoor === undefined) {
      if (this.#taken - this.#read >= this.#window.size) return;
      let step;
      try {
        step = (this.#source ?? this.#open()).next();
      } catch (error) {
        return this.#sourceFailed(error);
      }
      if (!this.#isAsync) this.#accept(step as IteratorResult<Item>);
      else {
        this.#awaitsSource = true;
        Promise.resolve(step).then(this.#arrive, this.#sourceFailed);
      }
    }
  }

  #open(): Iterator<Item> | AsyncIterator<Item> {
    const items = this.#items as Iterable<Item> & AsyncIterable<Item>;
    this.#options?.signal?.addEventListener("abort", this.#resume);
    this.#isAsync = items[Symbol.asyncIterator] !== undefined;
    return this.#source = this.#isAsync ? items[Symbol.asyncIterator]() : items[Symbol.iterator]();
  }

  readonly #arrive = (step: IteratorResult<Item>): void => {
    this.#awaitsSource = false;
    if (!this.#isFed) this.#accept(step);
    this.#feed();
    this.notify();
  };

  readonly #sourceFailed = (error: unknown): void => {
    this.#isSourceDone = this.#isFed = true;
    this.#failure ??= { error };
    this.notify();
  };

  #accept(step: IteratorResult<Item>): void {
    if (step.done) return void (this.#isSourceDone = this.#isFed = true);
    const entry = new Entry(step.value, this.#taken++, this.#onSettled);
    if (this.#unsettled === undefined) this.#line.push(entry);
    else this.#unsettled.add(entry);
    try {
      const job = new Job(toCall(this.#toTask(entry.item, entry.index)));
      job.flags |= READ;
      if (this.#options !== undefined) job.configure(this.#options);
      if (this.#transferOf !== undefined) {
        job.extend().transfer = this.#transferOf(entry.item, entry.index);
      }
      if (!this.#engine.enqueue(job, this.#onAdmitted)) this.#atDoor = entry;
      this.#window.weigh(job);
      entry.job = job;
      job.watch(entry);
    } catch (error) {
      entry.error = error;
      if (this.#engine.lifecycle.state !== RUNNING) this.#failure = { error };
      this.#onSettled(entry);
    }
  }

  readonly #onAdmitted = (): void => {
    this.#atDoor = undefined;
    Promise.resolve().then(this.#resume);
  };

  readonly #resume = (): void => {
    if (!this.#options?.signal?.aborted) this.#feed();
    this.notify();
  };

  readonly #onSettled = (entry: Entry<Item>): void => {
    if (this.#unsettled?.delete(entry)) this.#line.push(entry);
    if (entry.job?.state === SUCCESS) this.#window.weigh(entry.job);
    else if (!this.#yieldsOutcomes || this.#failure !== undefined) this.#isFed = true;
    if (this.#atDoor === entry) this.#onAdmitted();
    this.notify();
  };
}

function abortError(signal: AbortSignal): CancellationError {
  return new CancellationError("The map was cancelled: its signal was aborted", {
    cause: signal.reason,
  });
}
