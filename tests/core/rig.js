import assert from "node:assert/strict";
import { callable, callback, Executors, ThreadPoolExecutor } from "../../mod.ts";
import { MACHINE } from "../../src/pool/pool_settings.ts";
import { FakeClock } from "../support/fake_clock.js";
import { FakeThreadFactory } from "../support/fake_thread.js";

export const MONTH = 31 * 24 * 60 * 60 * 1000;
/** How late a pool with a long queue may see a result. */
export const BATCH_MS = 1;

function echo(id) {
  return id;
}

/** A task that is known by its first argument, and gives it back if it runs on the caller. */
export function task(id, ...rest) {
  return callable(echo, id, ...rest);
}

/** The whole numbers from `from` up to, and not including, `to`. */
export function range(from, to) {
  return Array.from({ length: to - from }, (_, index) => from + index);
}

/** Has one thread run all that it can claim, with no turn for the pool, and gives how many. */
export function runAhead(thread) {
  let count = 0;
  for (let run; (run = thread.claim()); count++) run.finish(run.args[0]);
  return count;
}

/** Gives an object that shows a promise's `state`, and its result or error as `value`. */
export function follow(promise) {
  const shown = { state: "pending" };
  const show = (state) => (value) => Object.assign(shown, { state, value });
  promise.then(show("fulfilled"), show("rejected"));
  return shown;
}

/** Stands for a class in a rig, and makes a keyed pool of `corePoolSize` threads. */
export function KeyedPool({ corePoolSize, ...options }) {
  return Executors.newKeyedThreadPool(corePoolSize, options);
}

/** A pool on fake threads and a fake clock. It holds no real thread or timer, so it needs no closing. */
export class Rig {
  /** What has reached the `uncaughtExceptionHandler`. */
  reports = [];
  /** The Futures that `submit` gave, by id. */
  futures = [];

  constructor(options = {}, Pool = ThreadPoolExecutor, clock = new FakeClock()) {
    this.clock = clock;
    this.factory = new FakeThreadFactory(clock);
    this.threads = this.factory.threads;
    this.pool = new Pool({
      name: "rig",
      corePoolSize: 1,
      threadFactory: this.factory,
      uncaughtExceptionHandler: (error) => this.reports.push(error),
      ...options,
      // With one processor the pool does not spin for results, which could never come.
      [MACHINE]: { clock, processors: 1 },
    });
  }

  /** Submits the task with the next id. */
  submit(options, ...rest) {
    const future = this.pool.submit(task(this.futures.length, ...rest), options);
    this.futures.push(future);
    return future;
  }

  submitMany(count) {
    return range(0, count).map(() => this.submit());
  }

  /** Submits a task with a callback, and gives its id. By default the callback never returns. */
  submitCaller(id, fn = () => new Promise(() => {}), options) {
    this.pool.execute(task(id, callback(fn)), options);
    return id;
  }

  /** Has a task call its callback once it has started, and follows that call. */
  async callBack(id) {
    await this.settle();
    const call = this.run(id).callBack();
    await this.settle();
    return call;
  }

  broadcast(id, options) {
    return follow(this.pool.broadcast(task(id), options));
  }

  /** The ids of the tasks that one thread has started, in that order. */
  startedOn(index) {
    const runs = this.factory.started.filter((run) => run.thread === this.threads[index]);
    return runs.map((run) => run.args[0]);
  }

  /** The ids of the tasks that threads are running, sorted. */
  get running() {
    return this.factory.runs.map((run) => run.args[0]).sort((a, b) => a - b);
  }

  /** The ids of the tasks that threads have started, in that order. */
  get started() {
    return this.factory.started.map((run) => run.args[0]);
  }

  get queued() {
    return [...this.pool.queue].map((future) => this.futures.indexOf(future));
  }

  /** The first letter of each Future's state. */
  get states() {
    return this.futures.map((future) => future.state[0]).join("");
  }

  run(id) {
    const run = this.factory.runs.find((run) => run.args[0] === id);
    assert(run !== undefined, `task ${id} is not running`);
    return run;
  }

  settle() {
    return this.factory.settle();
  }

  /** Lets time pass, with threads that move as soon as they can. */
  advance(ms) {
    return this.clock.advance(ms, () => this.settle());
  }

  /** Lets a task start if it can, and return its id. */
  async finish(id) {
    await this.settle();
    this.run(id).finish(id);
    await this.settle();
  }

  /** Lets every task that can start return its id. */
  async finishAll() {
    await this.settle();
    while (this.factory.runs.length > 0) {
      do for (const run of this.factory.runs) run.finish(run.args[0]); while (
        this.factory.stepAll()
      );
      await this.settle();
    }
  }

  /** Asserts that the counts of `stats()` add up, and that they have these values. */
  assertStats(expected = {}) {
    const stats = this.pool.stats();
    const { queued, running, succeeded, failed, cancelled, rejected } = stats;
    const parts = [queued, running, succeeded, failed, cancelled, rejected];
    assert(parts.every((count) => count >= 0), JSON.stringify(stats));
    assert.equal(parts.reduce((a, b) => a + b), stats.submitted, JSON.stringify(stats));
    assert.deepEqual(stats, { ...stats, ...expected });
  }

  /** Finishes what is left, and asserts that the pool ends with nothing lost, held or reported. */
  async end() {
    this.pool.shutdown();
    await this.finishAll();
    assert.equal(this.pool.state, "TERMINATED");
    assert.doesNotMatch(this.states, /P/);
    this.assertStats({ queued: 0, running: 0, activeCount: 0, poolSize: 0 });
    assert.deepEqual(this.factory.alive.map((thread) => thread.name), []);
    assert.equal(this.clock.holdsProcess, false);
    assert.deepEqual(this.reports, []);
  }

  /** Takes the reports so far, as messages. */
  takeReports() {
    return this.reports.splice(0).map((error) => error.message);
  }
}
