import { AsyncResource } from "node:async_hooks";
import { Backlog } from "../base/backlog.ts";
import { MAP_OPTIONS } from "../base/option_names.ts";
import { checkCount, checkOptional, checkOptionNames, wrongType } from "../base/validate.ts";
import { forgoPromise, type Task, toCall } from "../call/callable.ts";
import { cancelAll, Job, type JobWatcher, PENDING, SUCCESS } from "../future/job.ts";
import { checkSubmitOptions, type SubmitOptions } from "../future/submit_options.ts";
import type { Engine } from "../pool/engine.ts";
import { RUNNING } from "../pool/lifecycle.ts";
import type { MapOptions } from "./executor_service.ts";
import { MapWindow } from "./map_window.ts";
import { abortError, ENDED, NOT_YET, PullIterator } from "./pull_iterator.ts";

const LEFT = "the loop over its map() was left";

/** One item on its way through. */
class Entry<Item> implements JobWatcher {
  readonly item: Item;
  readonly index: number;
  /** Unset if no task could be made or sent for the item, and then `error` says why. */
  job: Job | undefined = undefined;
  error: unknown = undefined;
  readonly #onSettled: (entry: Entry<Item>, resultBytes: number) => void;

  constructor(
    item: Item,
    index: number,
    onSettled: (entry: Entry<Item>, resultBytes: number) => void,
  ) {
    this.item = item;
    this.index = index;
    this.#onSettled = onSettled;
  }

  jobSettled(_job: Job, resultBytes: number): void {
    this.#onSettled(this, resultBytes);
  }
}

/** The results, or the outcomes, of a task for each item of a source. */
export class TaskMap<Item, Out> extends PullIterator<Out> {
  readonly #engine: Engine;
  /** Sees each job before it is submitted, and gives the engine that it goes to. */
  readonly #engineFor: (item: Item, index: number, job: Job) => Engine;
  readonly #items: Iterable<Item> | AsyncIterable<Item>;
  readonly #toTask: (item: Item, index: number) => Task;
  readonly #options: SubmitOptions | undefined;
  readonly #transferOf: ((item: Item, index: number) => readonly object[]) | undefined;
  readonly #yieldsOutcomes: boolean;
  readonly #window: MapWindow;
  /** Items are submitted whenever there is room, and so amid the work of any other caller. */
  readonly #callersContext = new AsyncResource("TaskMap");
  /** What the reader gets next: every entry if ordered, and else those that have settled. */
  readonly #line = new Backlog<Entry<Item>>();
  /** If not ordered, the entries that have yet to settle. */
  readonly #unsettled: Set<Entry<Item>> | undefined;
  #source: Iterator<Item> | AsyncIterator<Item> | undefined;
  #isAsync = false;
  #taken = 0;
  #settled = 0;
  #read = 0;
  /** Whether the next item must wait: for the source to give one, or for the last to be let in. */
  #awaitsSource = false;
  #atDoor: Entry<Item> | undefined;
  /** Whether to take no more items, and whether the source needs no closing. */
  #isFed = false;
  #isSourceDone = false;
  /** What ends the loop once the entries before it have been read. */
  #failure: { error: unknown } | undefined;
  #misuse: TypeError | undefined;

  constructor(
    engine: Engine,
    items: Iterable<Item> | AsyncIterable<Item>,
    toTask: (item: Item, index: number) => Task,
    options: MapOptions,
    yieldsOutcomes: boolean,
    engineFor: (item: Item, index: number, job: Job) => Engine = () => engine,
  ) {
    super(engine.clock);
    const method = yieldsOutcomes ? "mapSettled()" : "map()";
    if (!(Symbol.iterator in Object(items) || Symbol.asyncIterator in Object(items))) {
      throw wrongType(`the items of ${method}`, items, "an iterable or an async iterable");
    }
    if (typeof toTask !== "function") {
      throw wrongType(`the second argument of ${method}`, toTask, "a function that gives a task");
    }
    checkOptionNames(options, MAP_OPTIONS, method);
    const { ordered, concurrency, ...rest } = options;
    if (typeof rest.transfer === "function") {
      this.#transferOf = rest.transfer;
      rest.transfer = undefined;
    }
    checkSubmitOptions(rest as SubmitOptions, method);
    checkOptional(ordered, "ordered", "boolean");
    if (concurrency !== undefined) checkCount(concurrency, "concurrency", 1);
    this.#engine = engine;
    this.#engineFor = engineFor;
    this.#items = items;
    this.#toTask = toTask;
    this.#options = Object.keys(rest).length > 0 ? rest as SubmitOptions : undefined;
    this.#yieldsOutcomes = yieldsOutcomes;
    this.#window = new MapWindow(engine.parallelism, concurrency, engine.clock);
    this.#unsettled = ordered === false ? new Set() : undefined;
  }

  protected take(): Out | typeof NOT_YET | typeof ENDED {
    const signal = this.#options?.signal;
    if (signal?.aborted) throw abortError("map", signal);
    if (this.#taken - this.#read < this.#window.lowWater) this.#feed();
    if (!this.#hasNext) {
      this.#feed();
      const isFull = this.#taken - this.#read >= this.#window.size;
      if (isFull && !this.#hasNext && this.#window.widen(this.#taken, this.#settled)) this.#feed();
    }
    // Within those calls the loop may have been left, or a task may have run.
    if (this.isOver) return ENDED;
    if (this.#hasNext) {
      this.#read++;
      return this.#present(this.#line.shift());
    }
    if (this.#read < this.#taken || !this.#isFed) return NOT_YET;
    if (this.#failure !== undefined) throw this.#failure.error;
    return ENDED;
  }

  get #hasNext(): boolean {
    const entry = this.#line.peek();
    return entry !== undefined && entry.job?.state !== PENDING;
  }

  #present({ item, index, job, error }: Entry<Item>): Out {
    if (job?.state === SUCCESS) {
      return (this.#yieldsOutcomes
        ? { item, index, status: "fulfilled", value: job.value }
        : job.value) as Out;
    }
    const reason = job === undefined ? error : job.value;
    if (!this.#yieldsOutcomes || error !== undefined && error === this.#misuse) throw reason;
    return { item, index, status: "rejected", reason } as Out;
  }

  protected stop(): void {
    this.#isFed = true;
    this.#options?.signal?.removeEventListener("abort", this.#resume);
    const entries = this.#unsettled === undefined ? this.#line.toArray() : [...this.#unsettled];
    cancelAll(entries.flatMap((entry) => entry.job ?? []), LEFT);
    if (this.#source === undefined || this.#isSourceDone) return;
    // Not awaited, since a source that is stuck in `next` would keep the reader from leaving.
    new Promise((resolve) => resolve(this.#source!.return?.())).catch((error) =>
      this.#engine.report(error)
    );
  }

  get #wantsItem(): boolean {
    return !this.#isFed && !this.#awaitsSource && this.#atDoor === undefined &&
      this.#taken - this.#read < this.#window.size;
  }

  #feed(): void {
    if (this.#wantsItem) this.#callersContext.runInAsyncScope(this.#takeItems);
  }

  readonly #takeItems = (): void => {
    try {
      while (this.#wantsItem && !this.#options?.signal?.aborted) {
        const step = (this.#source ?? this.#open()).next();
        if (!this.#isAsync) this.#accept(step as IteratorResult<Item>);
        else {
          this.#awaitsSource = true;
          Promise.resolve(step).then(this.#arrive, this.#sourceFailed);
        }
      }
    } catch (error) {
      this.#sourceFailed(error);
    }
  };

  #open(): Iterator<Item> | AsyncIterator<Item> {
    const items = this.#items as Iterable<Item> & AsyncIterable<Item>;
    this.#options?.signal?.addEventListener("abort", this.#resume);
    this.#isAsync = items[Symbol.asyncIterator] !== undefined;
    return this.#source = this.#isAsync ? items[Symbol.asyncIterator]() : items[Symbol.iterator]();
  }

  readonly #arrive = (step: IteratorResult<Item>): void => {
    this.#awaitsSource = false;
    try {
      this.#accept(step);
    } catch (error) {
      return this.#sourceFailed(error);
    }
    this.#takeItems();
    this.notify();
  };

  readonly #sourceFailed = (error: unknown): void => {
    this.#isSourceDone = this.#isFed = true;
    this.#failure ??= { error };
    this.notify();
  };

  /** Throws only if `step` is no iterator result. */
  #accept(step: IteratorResult<Item>): void {
    if (step.done) return void (this.#isSourceDone = this.#isFed = true);
    if (this.#isFed) return;
    const entry = new Entry(step.value, this.#taken++, this.#onSettled);
    if (this.#unsettled === undefined) this.#line.push(entry);
    else this.#unsettled.add(entry);
    try {
      const task = this.#toTask(entry.item, entry.index);
      if (task instanceof Promise) this.#refusePromise(task);
      const job = new Job(toCall(task));
      job.isRead = true;
      if (this.#options !== undefined) job.configure(this.#options);
      if (this.#transferOf !== undefined) {
        const moved = { transfer: this.#transferOf(entry.item, entry.index) };
        checkSubmitOptions(moved, "map()");
        job.configure(moved);
      }
      const engine = this.#engineFor(entry.item, entry.index, job);
      if (!engine.enqueue(job, this.#onAdmitted)) this.#atDoor = entry;
      this.#window.weigh(job.size + (job.attachments?.bytes ?? 0));
      entry.job = job;
      job.watch(entry);
      // The user's function may have left the loop, which did not see this job.
      if (this.isOver) job.cancel(LEFT, true);
    } catch (error) {
      entry.error = error;
      if (this.#engine.lifecycle.state !== RUNNING) this.#failure = { error };
      this.#onSettled(entry, 0);
    }
  }

  /** The fault is the function's and not the item's, so it ends `mapSettled` too. */
  #refusePromise(promise: unknown): never {
    forgoPromise(promise);
    this.#misuse = new TypeError(
      "Cannot map an item to a promise: the function must return a task, such as jobs.fib(n), and " +
        "neither be async nor submit it; to await something for each item, do so in an async " +
        "source, such as an async generator that yields the items",
    );
    this.#isFed = true;
    throw this.#misuse;
  }

  readonly #onAdmitted = (): void => {
    this.#atDoor = undefined;
    Promise.resolve().then(this.#resume);
  };

  readonly #resume = (): void => {
    this.#feed();
    this.notify();
  };

  readonly #onSettled = (entry: Entry<Item>, resultBytes: number): void => {
    this.#settled++;
    if (this.#unsettled?.delete(entry)) this.#line.push(entry);
    if (entry.job?.state === SUCCESS) this.#window.weigh(resultBytes);
    else if (!this.#yieldsOutcomes || this.#failure !== undefined) this.#isFed = true;
    if (this.#atDoor === entry) this.#onAdmitted();
    this.notify();
  };
}
