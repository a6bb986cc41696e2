// Throws random operations at a pool on fakes. MODEL_SEED and MODEL_RUNS widen the search.

import assert from "node:assert/strict";
import process from "node:process";
import fc from "fast-check";
import {
  AbortPolicy,
  ArrayBlockingQueue,
  CallerRunsPolicy,
  DiscardOldestPolicy,
  DiscardPolicy,
  FutureTask,
  LinkedBlockingQueue,
  PriorityBlockingQueue,
  RejectedExecutionError,
  ScheduledThreadPoolExecutor,
  SynchronousQueue,
  ThreadPoolExecutor,
} from "../../mod.ts";
import { ATTACH_BYTES } from "../../src/codec/format.ts";
import { test } from "../support/test.js";
import { BATCH_MS, Rig, task } from "./rig.js";
import { Stack } from "./stack.js";

const seed = Number(process.env.MODEL_SEED ?? 20270104);
const numRuns = Number(process.env.MODEL_RUNS ?? 200);

const QUEUES = {
  linked: () => new LinkedBlockingQueue(),
  array: () => new ArrayBlockingQueue(2),
  synchronous: () => new SynchronousQueue(),
  priority: () => new PriorityBlockingQueue({ capacity: 4 }),
  stack: () => new Stack(3),
  delayed: undefined,
};
const HANDLERS = {
  abort: () => new AbortPolicy(),
  discard: () => new DiscardPolicy(),
  discardOldest: () => new DiscardOldestPolicy(),
  callerRuns: () => new CallerRunsPolicy(),
  waits: () => (future, pool) => pool.enqueue(future).catch(() => {}),
};
const SHARED = new SharedArrayBuffer(16);
/** One for each way that arguments travel. */
const CARGO = {
  slot: () => "",
  arena: () => "a".repeat(500),
  attached: () => new SharedArrayBuffer(8),
  repeated: () => SHARED,
  moved: () => new Uint8Array(ATTACH_BYTES),
};

const oneOf = fc.constantFrom;
const rarely = (usual, ...others) => oneOf(usual, usual, usual, ...others);
const index = fc.nat(11);

const configs = fc.record({
  core: fc.nat(3),
  extra: fc.nat(2),
  queue: oneOf(...Object.keys(QUEUES)),
  handler: oneOf(...Object.keys(HANDLERS)),
  growth: oneOf("queue-first", "threads-first"),
  concurrencyPerThread: rarely(1, 2, 3),
  maxTasksPerThread: rarely(Infinity, 1, 3),
  keepAliveTime: oneOf(60_000, 20),
  allowCoreThreadTimeOut: rarely(false, true),
  hooks: rarely("none", "sync", "async", "reentrant"),
});

const submission = {
  cargo: rarely("slot", ...Object.keys(CARGO)),
  priority: fc.nat(2),
  timeout: rarely(undefined, 30),
  queueTimeout: rarely(undefined, 30),
  delay: oneOf(0, 15, 40),
  repeats: rarely(false, true),
};

const operations = fc.array(
  fc.oneof(
    ...[
      [24, "submit", submission],
      [6, "enqueue", submission],
      [8, "cancel", { index, interrupt: fc.boolean() }],
      [5, "resize", { core: fc.nat(3), extra: fc.nat(2) }],
      [1, "prestart"],
      [1, "shutDown", { now: fc.boolean() }],
      [16, "step", { index }],
      [6, "stepAll"],
      [18, "end", { index, succeeds: rarely(true, false) }],
      [2, "slowLoads", { index }],
      [3, "die", { index }],
      [10, "turn"],
      [6, "advance", { ms: oneOf(1, 10, 25, 60, 1100) }],
      [6, "rest"],
    ].map(([weight, op, fields]) => ({
      weight,
      arbitrary: fc.record({ op: fc.constant(op), ...fields }, { noNullPrototype: true }),
    })),
  ),
  { maxLength: 80, size: "max" },
);

const pick = (list, index) => list[index % list.length];

/** A pool, the operations on it, and what must hold after each. */
class Trial {
  #config;
  #rig;
  #pool;
  /** By id: the Future, how it was submitted, its first outcome and what its thread gave. */
  #tasks = [];
  #startsSeen = 0;
  #terminations = 0;
  /** Faults that were seen inside hooks, where the pool would catch a throw. */
  #faults = [];

  constructor(config) {
    const { core, extra, queue, handler, growth, hooks, ...options } = this.#config = config;
    const isScheduler = queue === "delayed";
    this.#rig = new Rig({
      ...options,
      ...isScheduler ? {} : { workQueue: QUEUES[queue](), growth },
      corePoolSize: core,
      maximumPoolSize: Math.max(1, core + extra),
      rejectedExecutionHandler: HANDLERS[handler](),
      interruptGrace: 50,
    }, this.#withHooks(isScheduler ? ScheduledThreadPoolExecutor : ThreadPoolExecutor, hooks));
    this.#pool = this.#rig.pool;
  }

  #withHooks(Base, hooks) {
    class Pool extends Base {}
    Pool.prototype.terminated = () => void this.#terminations++;
    if (hooks === "none") return Pool;
    let calls = 0;
    const hook = () => {
      if (hooks === "async") return new Promise((resolve) => this.#rig.clock.defer(resolve));
      try {
        if (hooks === "reentrant" && ++calls < 12) this.#reenter(calls);
      } catch (error) {
        this.#faults.push(error);
      }
    };
    Object.assign(Pool.prototype, { beforeExecute: hook, afterExecute: hook });
    return Pool;
  }

  #reenter(call) {
    if (call % 3 === 0) this.cancel({ index: call, interrupt: true });
    else if (call % 5 === 0) this.resize({ core: call % 2, extra: 1 });
    else if (call % 2 === 0) this.submit({ cargo: "slot", priority: 0, delay: 0 });
  }

  #newTask({ cargo, priority, timeout, queueTimeout }) {
    const record = { id: this.#tasks.length, cargo: CARGO[cargo](), starts: 0 };
    this.#tasks.push(record);
    const options = { timeout, queueTimeout };
    if (this.#config.queue === "priority") options.priority = priority;
    const isPlain = Object.values(options).every((value) => value === undefined);
    return [record, task(record.id, record.cargo), isPlain ? undefined : options];
  }

  #track(record, future) {
    record.future = future;
    future.catch(() => {});
  }

  submit(how) {
    const [record, call, options] = this.#newTask(how);
    const pool = this.#pool;
    try {
      if (this.#config.queue !== "delayed") this.#track(record, pool.submit(call, options));
      else if (!how.repeats) this.#track(record, pool.schedule(call, how.delay, options));
      else {
        record.repeats = true;
        const series = { ...options, continueOnError: how.priority > 0 };
        this.#track(record, pool.scheduleWithFixedDelay(call, how.delay, 200, series));
      }
    } catch (error) {
      if (!(error instanceof RejectedExecutionError)) throw error;
      record.wasRefused = true;
    }
  }

  enqueue(how) {
    const [record, call, options] = this.#newTask(how);
    this.#track(record, new FutureTask(call, options));
    this.#pool.enqueue(record.future).catch(() => {});
  }

  cancel({ index, interrupt }) {
    const future = pick(this.#tasks, index)?.future;
    if (future === undefined) return;
    const wasPending = !future.isDone;
    assert.equal(future.cancel(interrupt), wasPending);
  }

  resize({ core, extra }) {
    this.#pool.reconfigure({ corePoolSize: core, maximumPoolSize: Math.max(1, core + extra) });
  }

  prestart() {
    this.#pool.prestartCoreThread();
  }

  shutDown({ now }) {
    if (!now) return this.#pool.shutdown();
    for (const future of this.#pool.shutdownNow()) {
      const record = this.#tasks.find((record) => record.future === future);
      record.wasRefused = !record.repeats;
      assert(future.isCancelled, "a drained task is cancelled");
    }
  }

  step({ index }) {
    pick(this.#rig.factory.alive, index)?.step();
  }

  stepAll() {
    this.#rig.factory.stepAll();
  }

  end({ index, succeeds }) {
    const run = pick(this.#rig.factory.runs, index);
    if (run === undefined) return;
    const [id] = run.args;
    const isDelivered = succeeds ? run.finish(id) : run.fail(new RangeError(`task ${id}`));
    if (isDelivered) this.#tasks[id].gave = succeeds ? "result" : "error";
  }

  die({ index }) {
    pick(this.#rig.factory.alive, index)?.exit({ exitCode: 1 });
  }

  /** Has a thread hold the tasks that it claims, uncalled, until the next rest. */
  slowLoads({ index }) {
    const thread = pick(this.#rig.factory.alive, index);
    if (thread !== undefined) thread.loads = true;
  }

  turn() {
    return this.#rig.clock.turn();
  }

  advance({ ms }) {
    return this.#rig.clock.advance(ms);
  }

  /** Lets everything move that can, and checks what holds only then. */
  async rest() {
    const { factory, clock } = this.#rig;
    const pool = this.#pool;
    for (const thread of factory.alive) thread.endLoads();
    await this.#rig.advance(BATCH_MS);
    const isDue = (future) => (future.getDelay?.() ?? 0) < -BATCH_MS || !("getDelay" in future);
    const waits = [...pool.queue].some(isDue) || pool.activeCount > factory.runs.length;
    if (waits && pool.poolSize <= pool.maximumPoolSize) {
      const { concurrencyPerThread, maxTasksPerThread } = this.#config;
      const startsOn = (thread) => factory.started.filter((run) => run.thread === thread).length;
      // A thread that has used up its tasks makes way for a new one, as far as the maximum allows.
      const mayGrow = pool.poolSize < pool.maximumPoolSize &&
        factory.alive.every((thread) =>
          startsOn(thread) >= maxTasksPerThread && thread.runs.length < concurrencyPerThread
        );
      const free = factory.alive.filter((thread) =>
        thread.runs.length < concurrencyPerThread &&
        (mayGrow || startsOn(thread) < maxTasksPerThread)
      );
      assert.deepEqual(free.map(({ name }) => name), [], "no task waits while a thread is free");
    }
    assert(pool.activeCount >= factory.runs.length, "each running task is active");
    const isPending = this.#tasks.some(({ future }) => future?.isDone === false);
    if (isPending) assert(clock.holdsProcess, "a pending task holds the process");
    else if (pool.activeCount === 0) assert(!clock.holdsProcess, "an idle pool holds nothing");
    for (const { id, gave, future, repeats } of this.#tasks) {
      if (gave && !repeats) assert(future.isDone, `task ${id} ended, so it is done`);
    }
  }

  /** Checks what holds at any moment. */
  check() {
    const rig = this.#rig;
    if (this.#faults.length > 0) throw this.#faults[0];
    rig.assertStats();
    for (const run of rig.factory.started.slice(this.#startsSeen)) this.#checkStart(run);
    this.#startsSeen = rig.factory.started.length;
    for (const record of this.#tasks) this.#checkOutcome(record);
    for (const future of this.#pool.queue) assert(!future.isDone, "a queued task is pending");
    for (const { args: [id], isInterrupted } of rig.factory.runs) {
      const { future, repeats } = this.#tasks[id];
      const mayBe = future.isDone || repeats || this.#pool.state === "STOP";
      assert(mayBe || !isInterrupted, `task ${id} was not to be interrupted`);
    }
    assert.equal(this.#terminations, this.#pool.isTerminated ? 1 : 0);
  }

  #checkStart({ args: [id, cargo], thread }) {
    const record = this.#tasks[id];
    assert(++record.starts === 1 || record.repeats, `task ${id} runs only once`);
    assert.equal(cargo.length ?? cargo.byteLength, record.cargo.length ?? record.cargo.byteLength);
    assert(thread.runs.length <= this.#config.concurrencyPerThread);
    // A task that was cancelled before this operation began must not have started in it.
    assert(record.state === undefined, `task ${id} started after it was ${record.state}`);
  }

  #checkOutcome(record) {
    const { id, future, starts, gave } = record;
    if (record.wasRefused) assert.equal(starts, 0, `task ${id} was refused, so it never runs`);
    if (future === undefined) return;
    if (record.state !== undefined) assert.equal(future.state, record.state);
    if (!future.isDone) return;
    record.state = future.state;
    if (future.state === "SUCCESS") {
      assert.equal(future.resultNow(), id);
      assert(future.threadName === "main" ? starts === 0 : gave === "result");
    } else if (future.state === "FAILED") {
      const { name, message } = future.exceptionNow();
      if (name === "RangeError") assert.equal(message, `task ${id}`);
      else assert.match(name, /^(ThreadDeath|Timeout|RejectedExecution)Error$/, message);
    }
  }

  /** Lets every task end. All must settle with no help from `shutdown`, and then the pool must end. */
  async finish() {
    const rig = this.#rig;
    const isOwed = ({ future, repeats }) => future?.isDone === false && !repeats;
    for (let round = 0; round < 200 && this.#tasks.some(isOwed); round++) {
      await this.rest();
      this.check();
      if (rig.factory.runs.length === 0) await rig.advance(100);
      while (rig.factory.runs.length > 0) this.end({ index: 0, succeeds: true });
    }
    assert.deepEqual(this.#tasks.filter(isOwed).map(({ id }) => id), [], "every Future settles");
    for (const thread of rig.factory.alive) thread.endLoads();
    this.#pool.shutdown();
    for (let round = 0; round < 20 && !this.#pool.isTerminated; round++) {
      await rig.advance(20);
      while (rig.factory.runs.length > 0) this.end({ index: 0, succeeds: true });
    }
    this.check();
    const strange = rig.reports.splice(0).filter(({ name }) =>
      !/^(ThreadDeath|Timeout|Range)/.test(name)
    );
    assert.deepEqual(strange, []);
    rig.futures = this.#tasks.flatMap(({ future }) => future ?? []);
    await rig.end();
  }
}

test("no sequence of operations loses, repeats or strands a task, or keeps a pool from ending", () => {
  const property = fc.asyncProperty(configs, operations, async (config, operations) => {
    const trial = new Trial(config);
    for (const operation of operations) {
      // Awaiting each would give the pool's microtasks a turn between any two operations.
      const pending = trial[operation.op](operation);
      if (pending !== undefined) await pending;
      trial.check();
    }
    await trial.finish();
  });
  return fc.assert(property, { seed, numRuns });
});
