// Throws random operations at a pool on fakes. MODEL_SEED and MODEL_RUNS widen the search.

import assert from "node:assert/strict";
import process from "node:process";
import * as fc from "fast-check";
import {
  AbortPolicy,
  ArrayBlockingQueue,
  callback,
  CallerRunsPolicy,
  DiscardOldestPolicy,
  DiscardPolicy,
  FutureTask,
  LinkedBlockingQueue,
  PriorityBlockingQueue,
  registerClass,
  RejectedExecutionError,
  ScheduledThreadPoolExecutor,
  SynchronousQueue,
  ThreadPoolExecutor,
} from "../../mod.ts";
import { ATTACH_BYTES } from "../../src/codec/format.ts";
import { test } from "../support/test.js";
import { BATCH_MS, follow, KeyedPool, Rig, task } from "./rig.js";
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
  keyed: undefined,
};
const HANDLERS = {
  abort: () => new AbortPolicy(),
  discard: () => new DiscardPolicy(),
  discardOldest: () => new DiscardOldestPolicy(),
  callerRuns: () => new CallerRunsPolicy(),
  waits: () => (future, pool) => pool.enqueue(future).catch(() => {}),
};
const SHARED = new SharedArrayBuffer(16);
class Parcel {
  length = 3;
}
registerClass(Parcel);
/** One for each way that arguments travel. */
const CARGO = {
  slot: () => "",
  arena: () => "a".repeat(500),
  attached: () => new SharedArrayBuffer(8),
  repeated: () => SHARED,
  moved: () => new Uint8Array(ATTACH_BYTES),
  instance: () => new Parcel(),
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
  maxThreadMemory: rarely(Infinity, 1e9),
  keepAliveTime: oneOf(60_000, 20),
  allowCoreThreadTimeOut: rarely(false, true),
  hooks: rarely("none", "sync", "async", "reentrant"),
});

const submission = {
  cargo: rarely("slot", ...Object.keys(CARGO)),
  // What its callback does, if it has one.
  callback: rarely(undefined, "returns", "submits", "nests", "broadcasts"),
  key: fc.nat(3),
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
      [4, "broadcast", { keep: oneOf(undefined, "a", "b"), timeout: rarely(undefined, 30) }],
      [2, "recycle"],
      [8, "callBack", { index }],
      [1, "shutDown", { now: fc.boolean() }],
      [16, "step", { index }],
      [6, "stepAll"],
      [18, "end", { index, succeeds: rarely(true, false), outgrows: rarely(false, true) }],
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
  /** Each broadcast's outcome and the threads that it must cover, and the outcomes of `recycle`. */
  #broadcasts = [];
  #recyclings = [];
  #startsSeen = 0;
  #terminations = 0;
  /** Faults that were seen inside hooks, where the pool would catch a throw. */
  #faults = [];

  constructor(config) {
    if (config.queue === "keyed") return void this.#openKeyed(config);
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

  #openKeyed(config) {
    const { core, handler, maxTasksPerThread, maxThreadMemory } = config;
    this.#config = { ...config, handler: handler === "callerRuns" ? "abort" : handler };
    this.#rig = new Rig({
      corePoolSize: Math.max(core, 1),
      queueCapacity: 2,
      rejectedExecutionHandler: HANDLERS[this.#config.handler](),
      interruptGrace: 50,
      maxTasksPerThread,
      maxThreadMemory,
    }, KeyedPool);
    this.#pool = this.#rig.pool;
  }

  get #isKeyed() {
    return this.#config.queue === "keyed";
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

  #newTask({ cargo, priority, timeout, queueTimeout, callback: act, key }) {
    const record = { id: this.#tasks.length, cargo: CARGO[cargo](), starts: 0 };
    this.#tasks.push(record);
    record.broadcastsBefore = this.#broadcasts.length;
    record.oldThreads = this.#recyclings.at(-1)?.oldThreads ?? 0;
    const options = { timeout, queueTimeout };
    if (this.#config.queue === "priority") options.priority = priority;
    const isPlain = Object.values(options).every((value) => value === undefined);
    const callbacks = act === undefined ? [] : [callback(() => this.#act(act, key))];
    record.key = this.#isKeyed ? { key } : undefined;
    return [record, task(record.id, record.cargo, ...callbacks), isPlain ? undefined : options];
  }

  #act(act, key) {
    if (act === "broadcasts") return this.broadcast({}, true);
    if (act === "returns") return;
    const nested = act === "nests" ? "returns" : undefined;
    this.submit({ cargo: "slot", priority: 0, delay: 0, key: key + 1, callback: nested });
    return this.#tasks.at(-1).future;
  }

  #track(record, future) {
    record.future = future;
    future.catch(() => {});
  }

  submit(how) {
    const [record, call, options] = this.#newTask(how);
    const pool = this.#pool;
    try {
      if (this.#config.queue !== "delayed") {
        this.#track(
          record,
          pool.submit(call, record.key ? { ...options, ...record.key } : options),
        );
      } else if (!how.repeats) this.#track(record, pool.schedule(call, how.delay, options));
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
    record.mayWait = true;
    this.#pool.enqueue(record.future, record.key).catch(() => {});
  }

  cancel({ index, interrupt }) {
    const future = pick(this.#tasks, index)?.future;
    if (future === undefined) return;
    const wasPending = !future.isDone;
    assert.equal(future.cancel(interrupt), wasPending);
  }

  resize({ core, extra }) {
    if (this.#isKeyed) return;
    this.#pool.reconfigure({ corePoolSize: core, maximumPoolSize: Math.max(1, core + extra) });
  }

  prestart() {
    this.#pool.prestartCoreThread?.();
  }

  broadcast(options, isAwaited) {
    if (this.#config.handler === "callerRuns") return;
    const id = `broadcast ${this.#broadcasts.length}`;
    const promise = this.#pool.broadcast(task(id), {
      keep: options.keep,
      timeout: options.timeout,
    });
    const threads = this.#rig.factory.alive.filter((thread) => !thread.isDismissed);
    this.#broadcasts.push({
      id,
      keep: options.keep,
      threads,
      outcome: follow(promise),
      answered: new Set(),
    });
    if (isAwaited) return promise;
  }

  recycle() {
    const oldThreads = this.#rig.threads.length;
    this.#recyclings.push({ oldThreads, outcome: follow(this.#pool.recycle()) });
  }

  callBack({ index }) {
    const run = pick(this.#rig.factory.runs.filter(({ args }) => args.length === 3), index);
    if (run !== undefined) (run.calls ??= []).push(run.callBack());
  }

  shutDown({ now }) {
    if (!now) return this.#pool.shutdown();
    for (const future of this.#pool.shutdownNow()) {
      const record = this.#tasks.find((record) => record.future === future) ?? {};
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

  end({ index, succeeds, outgrows }) {
    const run = pick(this.#rig.factory.runs, index);
    if (run === undefined) return;
    const [id] = run.args;
    if (outgrows && this.#config.maxThreadMemory < Infinity) run.thread.outgrow();
    const isDelivered = succeeds ? run.finish(id) : run.fail(new RangeError(`task ${id}`));
    if (typeof id === "string") this.#broadcastOf(id).answered.add(run.thread);
    else if (isDelivered) this.#tasks[id].gave = succeeds ? "result" : "error";
  }

  #broadcastOf(id) {
    return this.#broadcasts.find((broadcast) => broadcast.id === id);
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
    const { activeCount, poolSize, maximumPoolSize } = pool.stats();
    const isTask = ({ args: [id] }) => typeof id === "number";
    const running = factory.runs.filter(isTask).length;
    // A task of a keyed pool does wait for its own thread.
    const waits = !this.#isKeyed && ([...pool.queue].some(isDue) || activeCount > running);
    if (waits && poolSize <= maximumPoolSize) {
      const { concurrencyPerThread, maxTasksPerThread } = this.#config;
      const startsOn = (thread) =>
        factory.started.filter((run) => run.thread === thread && isTask(run)).length;
      // A thread that has used up its tasks makes way for a new one, as far as the maximum allows.
      const mayGrow = pool.poolSize < pool.maximumPoolSize &&
        factory.alive.every((thread) =>
          startsOn(thread) >= maxTasksPerThread && thread.runs.length < concurrencyPerThread
        );
      const free = factory.alive.filter((thread) =>
        thread.isOnRing &&
        thread.runs.length < concurrencyPerThread &&
        (mayGrow || startsOn(thread) < maxTasksPerThread)
      );
      assert.deepEqual(free.map(({ name }) => name), [], "no task waits while a thread is free");
    }
    assert(activeCount >= running, "each running task is active");
    const isPending = this.#tasks.some(({ future }) => future?.isDone === false) ||
      this.#awaitsThreads;
    if (isPending) assert(clock.holdsProcess, "a pending task holds the process");
    else if (factory.runs.length + activeCount === 0) {
      assert(!clock.holdsProcess, "an idle pool holds nothing");
    }
    for (const { id, gave, future, repeats } of this.#tasks) {
      if (gave && !repeats) assert(future.isDone, `task ${id} ended, so it is done`);
    }
  }

  get #awaitsThreads() {
    return [...this.#broadcasts, ...this.#recyclings].some(({ outcome }) =>
      outcome.state === "pending"
    );
  }

  /** Checks what holds at any moment. */
  check() {
    const rig = this.#rig;
    if (this.#faults.length > 0) throw this.#faults[0];
    rig.assertStats();
    for (const run of rig.factory.started.slice(this.#startsSeen)) this.#checkStart(run);
    this.#startsSeen = rig.factory.started.length;
    for (const record of this.#tasks) this.#checkOutcome(record);
    for (const future of this.#pool.queue ?? []) assert(!future.isDone, "a queued task is pending");
    for (const { args: [id], isInterrupted } of rig.factory.runs) {
      if (typeof id === "string") continue;
      const { future, repeats } = this.#tasks[id];
      const mayBe = future.isDone || repeats || this.#pool.state === "STOP";
      assert(mayBe || !isInterrupted, `task ${id} was not to be interrupted`);
    }
    if (this.#isKeyed) return;
    assert.equal(this.#terminations, this.#pool.isTerminated ? 1 : 0);
  }

  #checkStart({ args: [id, cargo], thread }) {
    if (typeof id === "string") {
      const earlier = this.#rig.factory.started.filter((run) =>
        run.thread === thread && run.args[0] === id
      );
      return assert.equal(earlier.length, 1, `${id} runs once on ${thread.name}`);
    }
    const record = this.#tasks[id];
    this.#checkThread(record, thread);
    assert.equal(cargo.constructor, record.cargo.constructor);
    assert(++record.starts === 1 || record.repeats, `task ${id} runs only once`);
    assert.equal(cargo.length ?? cargo.byteLength, record.cargo.length ?? record.cargo.byteLength);
    assert(thread.runs.length <= this.#config.concurrencyPerThread);
    // A task that was cancelled before this operation began must not have started in it.
    assert(record.state === undefined, `task ${id} started after it was ${record.state}`);
  }

  /** What a task may expect of its thread, for all that came before its submit. */
  #checkThread(record, thread) {
    const { id, broadcastsBefore, oldThreads, key, mayWait } = record;
    assert(this.#rig.threads.indexOf(thread) >= oldThreads, `task ${id} has a recycled thread`);
    // Whether a broadcast succeeds is known only at the end.
    const broadcasts = this.#broadcasts.slice(0, broadcastsBefore);
    record.missed = broadcasts.filter((broadcast, index) => {
      const isKept = broadcast.keep !== undefined &&
        !this.#broadcasts.slice(index + 1).some(({ keep }) => keep === broadcast.keep);
      const isOwed = isKept || broadcast.threads.includes(thread);
      return isOwed && !broadcast.answered.has(thread) && !thread.replayed.includes(broadcast.id);
    });
    if (key === undefined || mayWait || this.#config.handler === "waits") return;
    const overtaking = this.#tasks.slice(id + 1).find((later) =>
      later.key.key === key.key && later.starts > 0
    );
    assert.equal(overtaking?.id, undefined, `task ${id} keeps its turn among those of its key`);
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
    for (let round = 0; round < 200 && (this.#tasks.some(isOwed) || this.#awaitsThreads); round++) {
      await this.rest();
      this.check();
      // A task that has called back goes on only when it has the reply.
      const isFree = ({ calls = [] }) => calls.every(({ state }) => state !== "pending");
      if (!rig.factory.runs.some(isFree)) await rig.advance(100);
      this.check();
      for (let index; (index = rig.factory.runs.findIndex(isFree)) >= 0;) {
        this.end({ index, succeeds: true });
      }
    }
    assert(!this.#awaitsThreads, "every broadcast and recycling settles");
    for (const { id, missed = [] } of this.#tasks) {
      const succeeded = missed.filter(({ outcome }) => outcome.state === "fulfilled");
      assert.deepEqual(succeeded.map(({ id }) => id), [], `task ${id} follows earlier broadcasts`);
    }
    assert.deepEqual(this.#tasks.filter(isOwed).map(({ id }) => id), [], "every Future settles");
    for (const thread of rig.factory.alive) thread.endLoads();
    this.#pool.shutdown();
    for (let round = 0; round < 20 && !this.#pool.isTerminated; round++) {
      await rig.advance(20);
      while (rig.factory.runs.length > 0) this.end({ index: 0, succeeds: true });
    }
    this.check();
    const strange = rig.reports.splice(0).filter(({ name, message }) =>
      !/^(ThreadDeath|Timeout|Range)/.test(name) && !message.includes("callback has not returned")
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
