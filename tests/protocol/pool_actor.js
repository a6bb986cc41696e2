// A pool's own thread, as the walk runs it: the real PoolEngine and all that is under it, on a still
// clock and with a stub for a thread factory. It follows a script, and then waits for every result.

import assert from "node:assert/strict";
import { ThreadDeathError } from "../../src/base/errors.ts";
import { Call } from "../../src/call/callable.ts";
import { encode } from "../../src/codec/encode.ts";
import { FORK_TARGET } from "./fork_steps.js";
import { ATOMIC, Atomics, GHOST, isShared, touch, until } from "./machine.js";
import {
  ChannelEnd,
  EVENTS,
  exitedBit,
  holds,
  note,
  RAN,
  rangBit,
  StillClock,
  TARGETS,
  WITHDRAWN,
} from "./world.js";

// The names of the callbacks of the timers that a scenario can fire.
const BATCH_TIMER = "_endBatch";
const GRACE_TIMER = "enforce";

const NO_MORE_THREADS = new Error("The scenario has no more threads");

/** The pool's end of a thread. */
class ThreadStub extends ChannelEnd {
  stopTime = 1;

  constructor(world, name, { onWake, onExit }) {
    super(world, `to ${name}`, `from ${name}`);
    Object.assign(this, { name, onWake, onExit });
  }

  /** It may stop at any step from now on, or never. */
  terminate() {
    note(`${this.name} may die`);
  }
}

/** One of a scenario's tasks: its job, what has come of it, and the reader of its stream. */
class Task {
  /** Its progress or streamed values. */
  values = [];
  credit = 1;
  question = undefined;
  /** The message that last let it start. */
  answer = undefined;
  /** The arguments of each call of its job's `finish`. */
  ends = [];

  constructor(world, name) {
    this.world = world;
    this.name = name;
    const job = this.job = new world.protocol.Job(new Call(TARGETS[name], world.argumentsOf(name)));
    const { progress, asks, yields, moves } = world.traitsOf(name);
    const values = world.attachedTo(name);
    job.isRead = true;
    if (progress || asks) job.configure({ onProgress: (value) => this.values.push(value) });
    if (yields) job.configure({}, this);
    if (values !== undefined) {
      job.prepare();
      job.attachments = { values, transfer: moves ? values : [], bytes: 0 };
    }
    spy(job, "finish", (succeeded, value) => this.ends.push([succeeded, value]));
  }

  push(value) {
    assert(this.values.push(value) <= this.credit, `Stream ${this.name} runs beyond its credit`);
  }

  onCredit(listener) {
    this.passCredit = listener;
  }
}

/** Arguments that a job keeps count by their contents, since each replay puts them somewhere else. */
function summarizeJob() {
  const { source, offset, size } = this;
  assert(offset !== undefined, "Cannot describe a job: it has no offset");
  const isKept = source?.words !== undefined && !isShared(source);
  const args = isKept ? source.buffer.slice(offset, offset + size) : source && [source, offset];
  return Object.values({ ...this, target: this.name, source: args, offset: 0, threadName: 0 });
}

/** Has `listener` told before each call of one object's method. */
function spy(object, name, listener) {
  const method = object[name];
  object[name] = (...args) => {
    listener(...args);
    return method.apply(object, args);
  };
}

/** Its methods from `submit` on are the steps that a script can take. */
export class PoolActor {
  name = "the pool";
  microtasks = [];
  /** The tasks that have not left the pool, by name. */
  tasks = {};
  threads = [];
  /** Threads that have been retired, and have yet to end. */
  leaving = new Set();
  losses = 0;
  memories = 0;
  hasGreeted = false;
  line = 0;
  /** The first error that the pool has reported, and that no scenario leads to. */
  fault = undefined;

  constructor(world) {
    this.world = world;
  }

  get isPatient() {
    return this.world.scenario.patient === true;
  }

  nameMemory() {
    const count = this.memories++;
    return ["pool", "arena"][count] ?? `${count % 2 ? "outbox" : "thread"} ${(count >> 1) - 1}`;
  }

  turn() {
    const { script } = this.world.scenario;
    if (this.core === undefined) this.#open();
    else if (!this.hasGreeted) this.#greet();
    // A step that gives false is waiting for something, and is tried again after an event.
    else if (this.line < script.length && script[this.line](this) !== false) this.line++;
    else this.#handleEvent();
    if (this.fault !== undefined) throw this.fault;
    for (const name in this.tasks) this.#check(this.tasks[name]);
  }

  #open() {
    const { protocol, scenario, names } = this.world;
    const { threads, size = threads, concurrency, quota, firstPosition } = scenario;
    const clock = this.clock = new StillClock([BATCH_TIMER, GRACE_TIMER]);
    clock.wait = Atomics.wait;
    const settings = new protocol.PoolSettings({
      name: "pool",
      corePoolSize: size,
      concurrencyPerThread: concurrency,
      maxTasksPerThread: quota,
      maxThreadMemory: scenario.memory,
      threadFactory: this,
      uncaughtExceptionHandler: (error) => {
        if (error !== NO_MORE_THREADS && !(error instanceof ThreadDeathError)) this.fault ??= error;
      },
      // With one processor, the pool does not spin.
      [protocol.MACHINE]: { clock, processors: 1 },
    });
    this.engine = new protocol.PoolEngine(settings, {
      hasBeforeExecute: () => scenario.vets === true,
      hasAfterExecute: () => false,
      beforeExecute: (threadName, job) => note(`${job.name} is vetted for ${threadName}`),
      terminated() {},
    });
    const core = this.core = this.engine.core;
    for (const name in TARGETS) names.set(core.sender._functions.idOf(TARGETS[name]), name);
    names.set(core.sender._functions.idOf(FORK_TARGET), "f");
    protocol.Job.prototype.summarize = summarizeJob;
    this.#watch(core);
    if (firstPosition !== undefined) this.#skipTo(firstPosition);
    for (let count = 0; count < threads; count++) core.staffing.prestart();
  }

  #watch(core) {
    const { outcomes, protocol } = this.world;
    spy(core.sender, "handOver", (job) => outcomes.add(`${job.name} was handed over`));
    spy(core.sender, "letStart", ({ task, link }) => {
      if (task.name in this.tasks) this.tasks[task.name].answer = link.thread.nextMessage;
    });
    spy(core.roster, "retire", ({ link }) => {
      note(`${link.name} is retired`);
      outcomes.add(`${link.name} was retired`);
      this.leaving.add(link.thread);
    });
    spy(core.roster, "kill", (_thread, _reason, job) => job && note(`${job.name} is abandoned`));
    // The script stands for a running task's callback, so that it can choose when that returns.
    const { asked } = core;
    core.asked = (question, value) => {
      const { name } = question.task;
      if (typeof value === "object") return asked.call(core, question, value);
      outcomes.add(`${name} asked`);
      if (question.number === protocol.MAY_START) asked.call(core, question);
      else this.tasks[name].question = [question, value];
    };
  }

  /** Leaves the ring as it would be after that many tasks. */
  #skipTo(position) {
    const { LAP, lapAt, RING_SLOTS, SCANNED, slotAt, slotBase } = this.world.protocol;
    const { ring, memory: { words } } = this.core.side;
    words[SCANNED] = ring.head = ring.tail = position;
    for (let past = position - RING_SLOTS; past < position; past++) {
      words[slotBase(slotAt(past)) + LAP] = lapAt(past);
    }
  }

  /** The pool's `ThreadFactory`. */
  newThread(request) {
    const { world, threads } = this;
    if (threads.length === threadsOf(world.scenario)) throw NO_MORE_THREADS;
    const thread = new ThreadStub(world, `thread ${threads.length}`, request);
    world.starts[threads.length] = request.data;
    threads.push(thread);
    touch(ATOMIC, "store", `${thread.name} is started`, request.data.id + 1);
    return thread;
  }

  /** Hears that the first threads are set up. */
  #greet() {
    touch(ATOMIC, "store", EVENTS, 0);
    for (const thread of this.threads) thread.onWake();
    while (this.microtasks.length > 0) this.microtasks.shift()();
    this.hasGreeted = true;
  }

  #handleEvent() {
    if (this.microtasks.length > 0) return this.microtasks.shift()();
    if (this.world.scenario.endsBatches && this.clock.fire(BATCH_TIMER)) return;
    const events = until(EVENTS, (bits) => bits !== 0, this.#complaint());
    const bit = events & -events;
    touch(GHOST, "store", EVENTS, events ^ bit);
    this.threads.forEach((thread, index) => {
      if (bit === rangBit(index)) thread.onWake();
      if (bit !== exitedBit(index)) return;
      this.leaving.delete(thread);
      thread.onExit({});
    });
  }

  /** What would be wrong if no event came any more. */
  #complaint() {
    for (const name in this.tasks) return `Everybody sleeps, and task ${name} has not settled`;
    for (const { name } of this.leaving) return `Everybody sleeps, and ${name} has not left`;
    if (this.line < this.world.scenario.script.length) return "The script did not reach its end";
    const { side, ledger, feeder, roster } = this.core;
    if (roster.threads.some(({ pinned }) => pinned.size > 0)) {
      return "Everybody sleeps, and the job of a fork has not ended";
    }
    const { queued, running } = ledger.counts();
    assert(ledger.isEmpty && queued === 0 && running === 0, "The ledger still counts a job");
    assert(side.outstanding + feeder.unsent.length === 0, "A job is still counted as out");
    assert(side.links.every((link) => !link?.load), "A thread is still charged");
  }

  /** Judges a task once it has left the pool. */
  #check(task) {
    const { job, name } = task;
    if (job.state === this.world.protocol.PENDING || job.isHeld) return;
    assert(task.ends.length <= 1, `Task ${name} settles twice`);
    const outcome = task.ends.length === 0 ? this.#judgeUnrun(task) : this.#judgeRun(task);
    this.world.outcomes.add(`${name} ${outcome}`);
    delete this.tasks[name];
    spy(job, "finish", () => assert.fail(`Task ${name} settles twice`));
  }

  #judgeUnrun({ job, name, answer }) {
    const fate = touch(GHOST, "exchange", `fate of ${name}`, WITHDRAWN);
    assert.equal(fate, 0, `Task ${name} runs though it was taken back`);
    if (job.state === this.world.protocol.CANCELLED) return "was taken back";
    const wasMoved = answer !== undefined && this.world.traitsOf(name).moves;
    if (wasMoved && job.value instanceof ThreadDeathError) return "lost its arguments";
    throw job.value;
  }

  #judgeRun({ name, ends: [[succeeded, value]], values, answer }) {
    const { world } = this;
    const { progress, yields } = world.traitsOf(name);
    if (value instanceof ThreadDeathError) {
      assert(++this.losses === 1, "One thread's end loses two tasks");
      assert(!holds(`${name} is done`), `Task ${name} is lost though done`);
      if (world.attachedTo(name) || world.scenario.vets) {
        assert(answer && !holds(answer), `Task ${name} is lost though its thread had no answer`);
      }
      return "was lost";
    }
    if (value instanceof Error) throw value;
    assert.equal(holds(`fate of ${name}`), RAN, `Task ${name} settles unrun`);
    assert.deepEqual(value, world.resultOf(name), `Task ${name} has a wrong result`);
    if (!succeeded) return "was interrupted";
    const sent = Array.from({ length: progress ?? yields ?? 0 }, (_, index) => index);
    assert.deepEqual(values, sent, `Task ${name} has values missing or out of order`);
    return "returned";
  }

  submit(name) {
    this.engine.submit((this.tasks[name] = new Task(this.world, name)).job);
  }

  /** Gives the task to the first thread, as a broadcast does. */
  pin(name) {
    const { job } = this.tasks[name] = new Task(this.world, name);
    job.prepare();
    this.core.effects.transition(() => this.engine.pin(job, this.core.roster.threads[0]));
  }

  recycle() {
    this.core.staffing.recycle().catch(() => {});
  }

  /** Takes the task back, or else interrupts it. */
  cancel(name) {
    note(`${name} is interrupted`);
    this.tasks[name]?.job.cancel("the script says so", true);
  }

  /** Interrupts the task whether it has started or not, as `shutdownNow` does. */
  interrupt(name) {
    note(`${name} is interrupted`);
    this.tasks[name]?.job.interruptRun();
  }

  /** Takes the thread of a task that has outlasted its interrupt, if there is one. */
  endGrace() {
    this.clock.fire(GRACE_TIMER);
  }

  /** Moves a job that was handed over and has not been claimed, if there is one. */
  handAgain() {
    this.core.effects.transition(() => void this.core.feeder._handAgain());
  }

  /** Gives up on a thread, with whatever it runs. */
  kill(index) {
    const { effects, roster } = this.core;
    const thread = roster.threads.find(({ link }) => link.thread === this.threads[index]);
    effects.transition(() => roster.kill(thread, "the script says so"));
  }

  /** From now on the thread may die at any step. */
  doom(index) {
    note(`thread ${index} may die`);
  }

  resize(size) {
    const { settings, effects, roster, staffing } = this.core;
    effects.transition(() => {
      settings.change({ corePoolSize: size, maximumPoolSize: size });
      roster.recount();
    });
    staffing.prestart();
  }

  /** Lets one idle thread's keep-alive run out. */
  timeOut() {
    const { settings, effects, roster, staffing } = this.core;
    settings.change({ corePoolSize: roster.size - 1, keepAliveTime: 0 });
    effects.transition(() => void staffing.keepAlive._sweep());
  }

  /** Empties the ring, as the pool does before it retires a thread, and fills it again. */
  pause() {
    this.core.effects.transition(() => this.core.feeder.pause());
  }

  shutdown() {
    this.engine.shutdown();
  }

  shutdownNow() {
    for (const name in this.tasks) note(`${name} is interrupted`);
    this.engine.shutdownNow();
  }

  /** Waits with the event loop stopped, as a busy caller does. */
  blockUntil(fact) {
    until(fact, Boolean, `Everybody sleeps, and the caller is blocked on "${fact}"`);
  }

  /** Blocks until that thread has rung or ended. */
  blockForNews(index) {
    const bits = rangBit(index) | exitedBit(index);
    until(
      EVENTS,
      (events) => (events & bits) !== 0,
      `Everybody sleeps, and thread ${index} is silent`,
    );
  }

  hasSettled(name) {
    return !(name in this.tasks);
  }

  /** Tells the tasks that wait for it. */
  announce(fact) {
    touch(ATOMIC, "store", fact, 1);
  }

  hasPinned() {
    return this.core.roster.threads.some(({ pinned }) => pinned.size > 0);
  }

  hasSent(name) {
    return this.tasks[name].values.length > 0;
  }

  /** Once the stream has used its credit, lets it send one more value. */
  grant(name) {
    const task = this.tasks[name];
    if (task.values.length < task.credit) return false;
    task.credit++;
    task.passCredit();
  }

  /** Once the task's own question has come, answers it, unless the task has ended. */
  answer(name) {
    const task = this.tasks[name];
    if (task === undefined) return;
    if (task.question === undefined) return false;
    const [question, value] = task.question;
    task.question = undefined;
    this.core.sender.reply(question, false, encode(-value, "the result", name));
  }
}

/** How many threads a scenario's pool can start in its life. */
export function threadsOf({ threads, more = 0 }) {
  return threads + more;
}
