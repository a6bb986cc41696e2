// One pool, and all that a program can do to it, in a seeded order.
import assert from "node:assert/strict";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import {
  AbortPolicy,
  ArrayBlockingQueue,
  callback,
  CallerRunsPolicy,
  DiscardOldestPolicy,
  DiscardPolicy,
  Executors,
  FutureTask,
  LinkedBlockingQueue,
  PriorityBlockingQueue,
  SynchronousQueue,
  taskModule,
  ThreadPoolExecutor,
} from "@threadpool/executor";
import { DEADLY_ACTS } from "./audit.js";
import { FORMS, isPayload, makePayload } from "./payloads.js";
import { openLedger } from "./tasks.js";

const tasks = taskModule(new URL("./tasks.js", import.meta.url));

const GRACE_MS = 50;
/** No step issues more tasks than this. */
export const LARGEST_STEP = 3000;
/** Producers pause while this many tasks are open. It is more than the ring holds. */
const MOST_OPEN = 5000;

const MILD_ACTS = "return throw spin await sleep reject report ask fork desert".split(" ");

const QUEUES = {
  linked: () => new LinkedBlockingQueue(),
  array: () => new ArrayBlockingQueue(64),
  synchronous: () => new SynchronousQueue(),
  priority: () => new PriorityBlockingQueue({ capacity: 2000 }),
};
const POLICIES = {
  abort: AbortPolicy,
  discard: DiscardPolicy,
  discardOldest: DiscardOldestPolicy,
  callerRuns: CallerRunsPolicy,
};

/** The settings that a pool has unless told otherwise. */
export const DEFAULT_PLAN = {
  queue: "linked",
  policy: "abort",
  growth: "threads-first",
  concurrency: 1,
  quota: Infinity,
  memory: Infinity,
  hooks: "none",
  timing: false,
  context: false,
};

export function randomPlan(random) {
  return {
    queue: random.pick(["linked", "linked", "keyed", ...Object.keys(QUEUES)]),
    policy: random.pick(Object.keys(POLICIES)),
    growth: random.pick(["threads-first", "queue-first"]),
    concurrency: random.pick([1, 1, 1, 2, 8]),
    quota: random.pick([Infinity, Infinity, 500]),
    memory: random.pick([Infinity, Infinity, 40e6]),
    hooks: random.pick(["none", "none", "none", "sync", "async"]),
    timing: random.oneIn(4),
    context: random.oneIn(4),
  };
}

export class Storm {
  // The weather: what the audit must know to tell a fair failure from a fault.
  isShutdown = false;
  isStopped = false;
  #random;
  #audit;
  #plan;
  #pool;
  #lastId;
  #terminations = 0;
  /** The number of the last broadcast, and of the last that every thread has or will have run. */
  #broadcasts = 0;
  #version = 0;
  /** With hooks, the ticket of each Future that they may be called for. */
  #hooked = new Map();
  /** Readers and timers that are still at work. */
  #chores = new Set();
  #steps;

  constructor(plan, random, audit, ledger) {
    const isKeyed = plan.queue === "keyed";
    if (isKeyed) {
      const policy = plan.policy === "callerRuns" ? "abort" : plan.policy;
      plan = { ...plan, policy, concurrency: 1, hooks: "none" };
    }
    this.#plan = plan;
    this.#random = random;
    this.#audit = audit;
    const isBounded = plan.queue !== "linked";
    this.refuses = isBounded && plan.policy === "abort";
    this.discards = isBounded && plan.policy.startsWith("discard");
    this.sharesThreads = plan.concurrency > 1;
    const limits = { quota: plan.quota, concurrency: plan.concurrency, grace: GRACE_MS };
    openLedger(ledger.memory, limits);
    const options = {
      rejectedExecutionHandler: new POLICIES[plan.policy](),
      concurrencyPerThread: plan.concurrency,
      maxTasksPerThread: plan.quota,
      maxThreadMemory: plan.memory,
      timing: plan.timing,
      context: plan.context ? () => this.#lastId : undefined,
      interruptGrace: GRACE_MS,
      threadSetup: tasks.openLedger(ledger.memory, limits),
      // Every Future is read, so only news of threads may come here.
      uncaughtExceptionHandler: (error, { task }) =>
        this.#check(() => {
          if (task !== undefined || error?.name !== "ThreadDeathError") throw error;
        }),
    };
    this.#pool = isKeyed
      ? Executors.newKeyedThreadPool(random.between(1, 3), { ...options, queueCapacity: 64 })
      : new (this.#poolClass())({
        ...options,
        ...this.#sizes(),
        workQueue: QUEUES[plan.queue](),
        growth: plan.growth,
      });
    this.#steps = [
      [10, () => this.#burst(random.oneIn(100) ? LARGEST_STEP : random.between(1, 60))],
      [30, () => this.#submit(this.#varied())],
      [12, () => this.#disturb(this.#varied())],
      [2, () => this.#interrupt(random.pick(["obey", "poll"]))],
      [4, () => this.#chore(this.#enqueue(this.#varied()))],
      [2, () => this.#chore(this.#map())],
      [2, () => this.#chore(this.#stream())],
      [1, () => this.#chore(this.#broadcast())],
      [6, () => this.#checkCounts()],
    ].flatMap(([weight, step]) => new Array(weight).fill(step));
  }

  describe() {
    const { state, runningTasks } = this.#pool;
    return { plan: this.#plan, state, stats: this.#pool.stats(), runningTasks };
  }

  /** Takes random steps until `count` more tasks have been issued. None of them kills a thread. */
  async blow(count) {
    const random = this.#random;
    for (const end = this.#audit.issued + count; this.#audit.issued < end;) {
      random.pick(this.#steps)();
      if (random.oneIn(8)) await (random.oneIn(20) ? sleep(1) : random.oneIn(2) && nextTurn());
      while (this.#audit.open.size > MOST_OPEN) await sleep(1);
    }
  }

  /** Sends a task that ends its thread. */
  kill() {
    const ticket = this.#varied();
    ticket.act = this.#random.pick(DEADLY_ACTS);
    this.#chore(this.#enqueue(ticket));
  }

  /** Sends a task that must be stopped by force. */
  jam() {
    this.#interrupt(this.#random.pick(["hang", "block"]));
  }

  recycle() {
    this.#chore(this.#pool.recycle().catch((error) => assert(this.isStopped, error)));
  }

  resize() {
    if (this.#plan.queue === "keyed") return;
    this.#pool.reconfigure(this.#sizes());
    if (this.#random.oneIn(3)) this.#pool.prestartCoreThread();
  }

  shutdown() {
    this.isShutdown = true;
    this.#pool.shutdown();
  }

  shutdownNow() {
    this.isShutdown = this.isStopped = true;
    const drained = new Set(this.#pool.shutdownNow());
    for (const ticket of this.#audit.open) ticket.mustNotStart ||= drained.has(ticket.future);
  }

  /** Waits until the pool is at rest, and audits all that has happened. */
  async calm() {
    const pool = this.#pool;
    // No timer waits here: while a task is due, the pool must keep the process alive.
    await Promise.all(this.#chores);
    await this.#audit.allEnded();
    while (pool.stats().activeCount > 0) await sleep(1);
    this.#checkCounts();
    assert.deepEqual([pool.stats().queued, pool.stats().running], [0, 0]);
    this.#audit.reconcile();
    for (const ticket of this.#hooked.values()) {
      const ran = this.#audit.hasStarted(ticket) && !this.#audit.ranOnCaller(ticket);
      const isPaired = ticket.beforeHooks > 0 && ticket.afterHooks === 1;
      this.#audit.expect(ran ? isPaired : ticket.afterHooks <= 1, "Hooks do not pair up", ticket);
    }
    this.#hooked.clear();
  }

  async close() {
    this.shutdown();
    await this.calm();
    assert.equal(await this.#pool.awaitTermination(), true);
    assert.equal(this.#pool.stats().poolSize, 0);
    if (this.#plan.queue !== "keyed") assert.equal(this.#terminations, 1);
  }

  /** The pool catches what its callbacks throw, so a failed check must leave by another way. */
  #check(body) {
    try {
      body();
    } catch (error) {
      Promise.reject(error);
    }
  }

  #chore(promise) {
    this.#chores.add(promise);
    promise.then(() => this.#chores.delete(promise));
  }

  #sizes() {
    const random = this.#random;
    const corePoolSize = random.between(0, 2);
    return {
      corePoolSize,
      maximumPoolSize: random.between(Math.max(corePoolSize, 1), 3),
      keepAliveTime: random.pick([5, 60_000, 60_000]),
      // With two, each task of a series would start a thread while the other one timed out.
      allowCoreThreadTimeOut: random.oneIn(4) && corePoolSize < 2,
    };
  }

  #poolClass() {
    const terminated = () => this.#terminations++;
    class Watched extends ThreadPoolExecutor {
      terminated() {
        terminated();
      }
    }
    if (this.#plan.hooks === "none") return Watched;
    const before = (ticket) => {
      if (ticket === undefined) return;
      ticket.beforeHooks++;
      const isEarly = !this.#audit.hasStarted(ticket);
      this.#check(() => this.#audit.expect(isEarly, "A task started before its hook", ticket));
    };
    const hooked = this.#hooked;
    const isAsync = this.#plan.hooks === "async";
    return class extends Watched {
      beforeExecute(_, future) {
        before(hooked.get(future));
        if (isAsync) return nextTurn();
      }

      afterExecute(future) {
        if (hooked.has(future)) hooked.get(future).afterHooks++;
      }
    };
  }

  #checkCounts() {
    const stats = this.#pool.stats();
    const { queued, running, succeeded, failed, cancelled, rejected } = stats;
    const counts = [queued, running, succeeded, failed, cancelled, rejected];
    const addsUp = counts.reduce((sum, count) => sum + count) === stats.submitted;
    this.#audit.expect(addsUp && Math.min(...counts) >= 0, "The counts do not add up", stats);
  }

  /** A size in reach of the slot, of a chunk, or of the arena's pages and the outbox. */
  #size() {
    const random = this.#random;
    return random.below(random.oneIn(40) ? 700_000 : random.pick([120, 120, 9000]));
  }

  #varied() {
    const random = this.#random;
    const ticket = this.#audit.issue();
    ticket.act = random.pick(MILD_ACTS);
    ticket.form = random.pick(FORMS);
    ticket.size = this.#size();
    if (this.#plan.queue === "priority") ticket.options = { priority: random.below(3) };
    if (this.#plan.queue === "keyed") ticket.options = { key: random.below(5) };
    if (ticket.act === "report") {
      const onProgress = (value) =>
        this.#check(() => assert.deepEqual(value, [ticket.id, ticket.reports++]));
      ticket.options = { ...ticket.options, onProgress };
    }
    return ticket;
  }

  /** Gives the arguments of `submit` for a ticket. */
  #prepare(ticket) {
    const { id, act, form, size } = ticket;
    const payload = makePayload(id, form, size);
    const task = act === "return" && form === "number"
      ? tasks.plain(id)
      : tasks.work(id, act, form, size, payload, this.#version, act === "ask" && this.#echo(id));
    const options = form === "moved"
      ? { ...ticket.options, transfer: [payload.buffer] }
      : ticket.options;
    this.#lastId = id;
    if (this.#plan.hooks === "none") return [task, options];
    // A hook may be called before `submit` returns, so the Future must exist first.
    const future = new FutureTask(task, options);
    this.#hooked.set(future, ticket);
    return [future];
  }

  #echo(id) {
    return callback((value) => id % 3 === 0 ? nextTurn(value) : value);
  }

  async #broadcast() {
    if (this.#plan.policy === "callerRuns") return;
    const version = ++this.#broadcasts;
    let answers;
    this.#lastId = undefined;
    try {
      answers = await this.#pool.broadcast(tasks.setVersion(version), { keep: "version" });
    } catch (error) {
      const isFair = this.isShutdown || this.discards || error.name === "ThreadDeathError";
      return assert(isFair, error);
    }
    assert(answers.every((answer) => answer === version));
    this.#version = Math.max(this.#version, version);
  }

  #follow(ticket, future) {
    ticket.future = future;
    future.then(
      (value) => this.#audit.succeeded(ticket, value, this),
      (error) => this.#audit.failed(ticket, error, this),
    );
    return future;
  }

  #submit(ticket) {
    try {
      return this.#follow(ticket, this.#pool.submit(...this.#prepare(ticket)));
    } catch (error) {
      this.#audit.failed(ticket, error, this);
    }
  }

  #burst(count) {
    // A refusal costs a stack trace, so a burst that a small queue would refuse is cut short.
    for (let left = count; left > 0 && this.#submit(this.#audit.issue())?.isDone === false; left--);
  }

  async #enqueue(ticket) {
    try {
      this.#follow(ticket, (await this.#pool.enqueue(...this.#prepare(ticket))).future);
    } catch (error) {
      this.#audit.failed(ticket, error, this);
    }
  }

  /** Runs `action` now, after a turn of the event loop, or after some milliseconds. */
  #soon(action) {
    const when = this.#random.below(6);
    if (when === 0) action();
    else this.#chore((when < 3 ? nextTurn() : sleep(when * when)).then(action));
  }

  #disturb(
    ticket,
    how = this.#random.pick(["cancel", "interrupt", "signal", "timeout", "expire"]),
  ) {
    const controller = new AbortController();
    const ms = this.#random.below(4);
    if (how === "signal") ticket.options = { ...ticket.options, signal: controller.signal };
    if (how === "timeout") ticket.options = { ...ticket.options, timeout: ms };
    if (how === "expire") ticket.options = { ...ticket.options, queueTimeout: ms };
    const future = this.#submit(ticket);
    if (how === "timeout" || how === "expire") return;
    this.#soon(() => {
      if (future === undefined || future.isDone) return;
      ticket.wasCancelled = true;
      ticket.wasInterrupted = how !== "cancel";
      if (how === "signal") controller.abort();
      else future.cancel(how === "interrupt");
      this.#audit.expect(future.isCancelled, "A cancellation did not take", ticket);
    });
  }

  #interrupt(act) {
    const ticket = this.#varied();
    ticket.act = act;
    this.#disturb(ticket, this.#random.pick(["interrupt", "signal", "timeout", "timeout"]));
  }

  async #map() {
    const random = this.#random;
    const audit = this.#audit;
    const tickets = Array.from({ length: random.between(1, 100) }, () => audit.issue());
    for (const ticket of tickets) {
      if (random.oneIn(10)) ticket.act = random.pick(["throw", "await"]);
    }
    const wanted = random.oneIn(3) ? random.between(1, tickets.length) : Infinity;
    const options = { ordered: random.oneIn(2), concurrency: random.pick([undefined, 1, 7]) };
    const toTask = ({ id, act, form, size }) => {
      this.#lastId = id;
      return tasks.work(id, act, form, size, makePayload(id, form, size));
    };
    let read = 0;
    let hasThrown = false;
    try {
      if (random.oneIn(2)) {
        for await (const outcome of this.#pool.mapSettled(tickets, toTask, options)) {
          const { item, index, status, value, reason } = outcome;
          assert.equal(item, tickets[options.ordered ? read : index]);
          if (status === "fulfilled") audit.succeeded(item, value, this);
          else audit.failed(item, reason, this);
          if (++read === wanted) break;
        }
      } else {
        for await (const value of this.#pool.map(tickets, toTask, { ...options, ordered: true })) {
          audit.succeeded(tickets[read], value, this);
          if (++read === wanted) break;
        }
      }
    } catch (error) {
      if (error instanceof assert.AssertionError) throw error;
      hasThrown = true;
      if (error.name === "RejectedExecutionError") assert(this.isShutdown, error);
      else audit.failed(tickets[read], error, this);
    }
    for (const ticket of tickets.filter((ticket) => audit.open.has(ticket))) {
      audit.expect(hasThrown || read === wanted, "A map lost an item", ticket);
      ticket.wasInterrupted = true;
      audit.dropped(ticket, "left", this);
    }
  }

  async #stream() {
    const random = this.#random;
    const audit = this.#audit;
    const ticket = Object.assign(audit.issue(), { form: random.pick(FORMS), size: this.#size() });
    const { id, form, size } = ticket;
    const count = random.between(0, size > 9000 ? 8 : 60);
    const wanted = random.oneIn(3) ? random.between(1, count + 1) : Infinity;
    const options = { highWaterMark: random.pick([1, 8, undefined]) };
    const isSlow = random.oneIn(4);
    let read = 0;
    this.#lastId = id;
    try {
      for await (const value of this.#pool.stream(tasks.series(id, count, form, size), options)) {
        audit.expect(isPayload(value, id + read, form, size), "Wrong streamed value", ticket, read);
        ticket.wasInterrupted = ++read === wanted;
        if (ticket.wasInterrupted) return audit.dropped(ticket, "left", this);
        if (isSlow) await nextTurn();
      }
    } catch (error) {
      return audit.failed(ticket, error, this);
    }
    audit.expect(read === count, "A stream lost values", ticket, { read, count });
    audit.completed(ticket, "streamed", this);
  }
}
