// A pool and its threads, as the walk runs them. Each is a thin driver, in the place of the executor
// or of the run loop, over the real PoolSide and Collector or the real ThreadSide. Each checks what
// it sees against the other's doings through ghost cells.

import assert from "node:assert/strict";
import { encode } from "../../src/codec/encode.ts";
import { Call } from "../../src/call/callable.ts";
import { Job } from "../../src/future/job.ts";
import { captureArguments, keepPacket } from "../../src/future/job_arguments.ts";
import { newTarget } from "../../src/call/target.ts";
import { REPORTS_PROGRESS } from "../../src/call/task_flags.ts";
import { describe } from "./actor_graph.js";
import { ATOMIC, GHOST, isShared, touch, until } from "./machine.js";
import { walk } from "./walk.js";

const TASKS = ["a", "b", "c", "d"];
const TARGET = newTarget({ name: "task", source: "() => {}" });

const SHARED = [new SharedArrayBuffer(8)];

/** The pool's event loop: for each thread, a bit for a ring and a bit for its exit. */
const INBOX = "inbox";
const rangBit = (id) => 1 << 2 * id;
const exitedBit = (id) => 2 << 2 * id;

// A task's fate, which is decided once.
const RAN = 1;
const WITHDRAWN = 2;

/** Messages by number, and what each thread was started with. Both are the same in every replay. */
class World {
  messages = [];
  starts = [];
  /** Each way in which a task has been seen to settle, such as "a cancelled". */
  outcomes = new Set();

  constructor(protocol, scenario) {
    this.protocol = protocol;
    this.scenario = scenario;
  }

  traitsOf(name) {
    return this.scenario.tasks?.[name] ?? {};
  }

  /** Too many for a slot, if the task is `large`. */
  argumentsOf(name) {
    return new Array(this.traitsOf(name).large ? 32 : 1).fill(TASKS.indexOf(name));
  }

  resultOf(name) {
    return this.traitsOf(name).large ? this.argumentsOf(name) : 100 + TASKS.indexOf(name);
  }
}

function shorten(value) {
  // A view of shared memory is also in its region.
  if (Object.getPrototypeOf(value) === null) return "";
  if (value instanceof World) return "";
  if (isShared(value)) return value.name;
  if (value instanceof Job) {
    const { label, wasHeard, flags, carrier, region, offset } = value;
    return [label, wasHeard, flags, carrier, isShared(region) && offset];
  }
}

/** The pool's end of a thread. */
class ThreadHandle {
  posted = 0;

  constructor(world, id) {
    this.world = world;
    this.name = `thread ${id}`;
  }

  post(message) {
    const { messages } = this.world;
    const text = JSON.stringify(message);
    if (!messages.includes(text)) messages.push(text);
    touch(ATOMIC, "store", `message ${this.posted++} to ${this.name}`, messages.indexOf(text) + 1);
  }
}

/** Time stands still. Of the collector's timers, only the one that ends a batch may be relied on. */
class StillClock {
  timers = [];

  now() {
    return 0;
  }

  defer() {}

  setTimer(callback, ms) {
    if (ms <= 1) this.timers.push(callback);
    return { cancel() {} };
  }
}

/** Its methods from `submit` on are the steps that a scenario's script can take. */
class PoolActor {
  microtasks = [];
  clock = new StillClock();
  /** Jobs that have not left the transport, by name, and those that wait for a mailbox. */
  jobs = {};
  unsent = [];
  /** Threads that take jobs, and threads that have been told to end and have yet to. */
  serving = [];
  leaving = [];
  links = [];
  memories = 0;
  hasGreeted = false;
  line = 0;

  constructor(world) {
    this.world = world;
  }

  describe() {
    return describe(this, shorten);
  }

  nameMemory() {
    return this.memories++ === 0 ? "pool" : `thread ${this.memories - 2}`;
  }

  turn() {
    const { script } = this.world.scenario;
    if (this.side === undefined) return this.#open();
    if (!this.hasGreeted) return this.#greet();
    // A step that gives false is waiting for something, and is tried again after an event.
    if (this.line < script.length && script[this.line](this) !== false) this.line++;
    else this.#handleEvent();
  }

  #open() {
    const { protocol, scenario } = this.world;
    this.side = new protocol.PoolSide(this, this.clock);
    this.collector = new protocol.Collector(this.side, this.clock, 1, () => {});
    if (scenario.firstPosition !== undefined) this.#skipTo(scenario.firstPosition);
    for (let count = 0; count < scenario.threads; count++) this.startThread();
  }

  #greet() {
    touch(ATOMIC, "store", INBOX, 0);
    for (const link of this.links) this.side.hear(link);
    this.hasGreeted = true;
  }

  /** Leaves the ring as it would be after that many tasks. */
  #skipTo(position) {
    const { LAP, lapAt, RING_SLOTS, SCANNED, slotAt, slotBase } = this.world.protocol;
    const { ring, memory: { words } } = this.side;
    words[SCANNED] = ring.head = ring.tail = position;
    for (let past = position - RING_SLOTS; past < position; past++) {
      words[slotBase(slotAt(past)) + LAP] = lapAt(past);
    }
  }

  #handleEvent() {
    if (this.microtasks.length > 0) return this.microtasks.shift()();
    if (this.clock.timers.length > 0) return this.clock.timers.shift()();
    const inbox = until(INBOX, (bits) => bits !== 0, this.#complaint());
    const bit = inbox & -inbox;
    touch(GHOST, "store", INBOX, inbox ^ bit);
    const link = this.links.find(({ id }) => bit === rangBit(id) || bit === exitedBit(id));
    this.side.hear(link);
    this.collector.wake();
    if (bit === exitedBit(link.id)) this.#exited(link);
  }

  #complaint() {
    const names = Object.keys(this.jobs);
    if (names.length > 0) return `Everybody sleeps, and task ${names[0]} has not settled`;
    if (this.leaving.length > 0) {
      return `Everybody sleeps, and ${this.leaving[0].name} has not left`;
    }
    if (this.line < this.world.scenario.script.length) return "The script did not reach its end";
    assert.equal(this.side.outstanding, 0, "A job is still counted as out");
    for (const link of this.links) assert.equal(link.load, 0, "A thread is still charged");
  }

  #exited(link) {
    if (this.serving.includes(link)) this.#lose(link);
    this.leaving = this.leaving.filter((other) => other !== link);
    this.side.collect();
    this.side.disconnect(link);
  }

  #lose(link) {
    this.serving = this.serving.filter((other) => other !== link);
    this.unsent.unshift(...this.side.sever(link));
    this.side.collect();
    this.collected();
  }

  #settle(job, outcome) {
    assert.equal(this.jobs[job.label], job, `Task ${job.label} settles twice`);
    delete this.jobs[job.label];
    this.world.outcomes.add(`${job.label} ${outcome}`);
  }

  finished(job, succeeded, value) {
    const name = job.label;
    assert.equal(touch(GHOST, "load", `fate of ${name}`), RAN, `Task ${name} settles unrun`);
    assert.deepEqual(value, this.world.resultOf(name), `Task ${name} has a wrong result`);
    this.#settle(job, succeeded ? "returned" : "was interrupted");
  }

  lost(job, link) {
    assert(link.isSevered, `Task ${job.label} is lost with a thread that lives`);
    assert(!touch(GHOST, "load", `${job.label} is done`), `Task ${job.label} is lost though done`);
    this.#settle(job, "was lost");
  }

  notified() {}

  collected() {
    if (this.unsent.length > 0) this.pin();
  }

  #newJob(name) {
    const job = this.jobs[name] = new Job(new Call(TARGET, this.world.argumentsOf(name)));
    job.label = name;
    keepPacket(job, captureArguments(job));
    const { parcel, shares, talks } = this.world.traitsOf(name);
    if (parcel) job.extend().attachments = { values: [name], transfer: [], bytes: 0 };
    if (shares) job.extend().attachments = { values: SHARED, transfer: [], bytes: 0 };
    if (talks) {
      job.flags |= REPORTS_PROGRESS;
      job.extend().onProgress = () => job.wasHeard = true;
    }
    return job;
  }

  #mail(job, link) {
    this.side.mail(job, link);
    this.collector.wake();
  }

  submit(name) {
    const job = this.#newJob(name);
    if (this.unsent.length === 0 && this.side.publish(job)) return this.collector.wake();
    this.unsent.push(job);
    this.pin();
  }

  /** Recalls the ring, and mails its jobs to free threads. */
  pin() {
    this.unsent.unshift(...this.side.recall());
    for (const link of this.serving) {
      if (link.load === 0 && this.unsent.length > 0) this.#mail(this.unsent.shift(), link);
    }
  }

  startThread() {
    const { world } = this;
    const settings = { concurrency: world.scenario.concurrency ?? 1, quota: Infinity };
    const link = this.side.connect(settings, (start) => {
      world.starts[start.id] = start;
      touch(ATOMIC, "store", `thread ${start.id} is started`, 1);
      return new ThreadHandle(world, start.id);
    });
    this.links.push(link);
    this.serving.push(link);
  }

  /** Has the table see the shared buffer often enough to give it to every thread. */
  share() {
    for (let count = 0; count <= this.serving.length; count++) this.side._shared.mailed(SHARED);
  }

  /** Lets time pass, twice over, for the table of shared buffers. */
  sweep() {
    this.side._shared._sweep();
    this.side._shared._sweep();
  }

  /** Takes the task back, or else interrupts it. */
  cancel(name) {
    const job = this.jobs[name];
    if (job === undefined) return;
    if (job.carrier !== undefined && !this.side.takeBack(job)) return this.interrupt(name);
    this.unsent = this.unsent.filter((other) => other !== job);
    const fate = touch(GHOST, "exchange", `fate of ${name}`, WITHDRAWN);
    assert.equal(fate, 0, `Task ${name} runs though it was taken back`);
    this.#settle(job, "was taken back");
    this.collected();
    this.collector.wake();
  }

  interrupt(name) {
    const slot = this.jobs[name]?.carrier;
    if (slot === undefined) return;
    touch(GHOST, "store", `${name} is interrupted`, 1);
    slot.interrupt();
  }

  /** Takes the thread of a task that has outlasted its interrupt. The thread may never stop. */
  abandon(name) {
    const slot = this.jobs[name]?.carrier;
    if (slot === undefined) return;
    this.side.observeClaims();
    if (!slot.abandon()) return;
    touch(GHOST, "store", `${name} is abandoned`, 1);
    this.doom(slot.link.id);
    this.#lose(slot.link);
  }

  /** Treats the thread as lost, with whatever it runs. */
  giveUp(id) {
    this.#lose(this.links[id]);
  }

  /** From now on the thread may die at any step. */
  doom(id) {
    touch(GHOST, "store", `thread ${id} may die`, 1);
  }

  /** Retires the thread, if it is idle. */
  retire(id) {
    this.pin();
    const link = this.links[id];
    if (link.load > 0) return;
    touch(GHOST, "store", `${link.name} is retired`, 1);
    this.serving = this.serving.filter((other) => other !== link);
    this.leaving.push(link);
    this.side.dismiss(link);
  }

  /** Waits with the event loop stopped, as a busy caller does. */
  blockUntilBegun(name) {
    until(`fate of ${name}`, Boolean, `Everybody sleeps, and task ${name} has not begun`);
  }

  hasSettled(name) {
    return !(name in this.jobs);
  }

  /** Once the task's progress has come, lets it return. */
  answer(name) {
    if (!this.jobs[name].wasHeard) return false;
    touch(ATOMIC, "store", `${name} is answered`, 1);
  }
}

/** A thread's end of its channel. */
class ThreadChannel {
  received = 0;

  constructor(world, id) {
    this.world = world;
    this.id = id;
  }

  ring() {
    touch(ATOMIC, "raise", INBOX, rangBit(this.id));
  }

  receive() {
    const number = touch(ATOMIC, "load", `message ${this.received++} to thread ${this.id}`);
    assert(number > 0, "A thread reads a parcel that has not been posted");
    return JSON.parse(this.world.messages[number - 1]);
  }
}

class ThreadActor {
  /** The name of the method that takes the next turn. */
  phase = "open";
  wait = undefined;
  claim = undefined;
  task = undefined;
  /** An async task, which ends once the thread has parked. */
  suspended = undefined;

  constructor(world, id) {
    this.world = world;
    this.id = id;
    this.name = `thread ${id}`;
  }

  describe() {
    return describe(this, shorten);
  }

  turn() {
    this.phase = this[this.phase]();
  }

  open() {
    const { world, id } = this;
    until(`${this.name} is started`, Boolean);
    this.side = new world.protocol.ThreadSide(world.starts[id], new ThreadChannel(world, id));
    this.side.open();
    return "look";
  }

  look() {
    this.claim = this.side.claim();
    if (this.claim !== undefined) return "begin";
    if (!this.side.isDismissed) return this.world.scenario.naps ? "nap" : "park";
    this.side.leave();
    return "exit";
  }

  nap() {
    this.side.nap(1);
    return this.side.doze(1) ? "look" : "park";
  }

  park() {
    return this.side.park(() => {}) ? "sleep" : "look";
  }

  sleep() {
    if (this.suspended !== undefined) {
      [this.claim, this.task] = this.suspended;
      this.suspended = undefined;
      return "resume";
    }
    this.wait.end();
    this.wait = undefined;
    this.side.unpark();
    return "look";
  }

  /** The thread looks for work again while its last wait still stands. */
  resume() {
    this.finish();
    this.side.unpark();
    return "look";
  }

  begin() {
    const { side, claim, world } = this;
    const attached = claim.parcel?.attached;
    const args = side.readArguments(claim);
    const name = this.task = TASKS[args[0]];
    const traits = world.traitsOf(name);
    assert.deepEqual(args, world.argumentsOf(name), "A task has wrong arguments");
    // A message is kept as JSON, which makes an empty object of a buffer.
    assert.deepEqual(
      attached,
      traits.shares ? [{}] : traits.parcel && [name],
      `Task ${name} has a wrong parcel`,
    );
    const fate = touch(GHOST, "exchange", `fate of ${name}`, RAN);
    assert.notEqual(fate, RAN, `Task ${name} runs twice`);
    assert.notEqual(fate, WITHDRAWN, `Task ${name} runs though it was taken back`);
    assert(!touch(GHOST, "load", `${this.name} is retired`), `A retired thread runs task ${name}`);
    if (traits.talks) {
      side.send(claim, world.protocol.PROGRESS, 0, encode(1, "the progress", name));
      side.ring(claim);
    }
    if (!traits.isAsync) return "work";
    this.suspended = [claim, name];
    return "look";
  }

  work() {
    const { slot } = this.claim;
    const { needs, talks, awaitsInterrupt } = this.world.traitsOf(this.task);
    if (needs) until(`fate of ${needs}`, Boolean);
    if (talks) until(`${this.task} is answered`, Boolean);
    if (awaitsInterrupt) { while (!slot.isInterrupted()) slot.watch()?.end(); }
    return "finish";
  }

  finish() {
    const { side, claim, task: name } = this;
    const isInterrupted = this.world.scenario.interrupts === true && claim.slot.isInterrupted();
    if (isInterrupted) {
      const wasAsked = touch(GHOST, "load", `${name} is interrupted`);
      assert(wasAsked, `Task ${name} gets another's interrupt`);
    }
    this.claim = this.task = undefined;
    const result = encode(this.world.resultOf(name), "the result", name);
    if (!side.finish(claim, isInterrupted, result)) return "exit";
    assert(!touch(GHOST, "load", `${name} is abandoned`), `A killed thread goes on after ${name}`);
    touch(GHOST, "store", `${name} is done`, 1);
    return "look";
  }

  exit() {
    touch(ATOMIC, "raise", INBOX, exitedBit(this.id));
    touch(GHOST, "store", `${this.name} may die`, 0);
    touch(GHOST, "store", `${this.name} has ended`, 1);
    return "rest";
  }

  rest() {
    until(`${this.name} has ended`, () => false);
  }
}

/** Walks a scenario of scenarios.js, and gives the number of states and the outcomes in them. */
export function walkScenario(protocol, scenario) {
  const world = new World(protocol, scenario);
  const ids = [0, 1];
  const threads = ids.map((id) => ({
    name: `thread ${id}`,
    create: () => new ThreadActor(world, id),
    death: { allowedBy: `thread ${id} may die`, toldIn: INBOX, bit: exitedBit(id) },
  }));
  const pool = { name: "pool", create: () => new PoolActor(world) };
  // A thread opens in one turn, and has parked after two more, or three with a nap.
  const turns = (id) => id < (scenario.awake ?? 0) ? 1 : scenario.naps ? 4 : 3;
  const opening = ids.slice(0, scenario.threads).flatMap((id) => new Array(turns(id)).fill(1 + id));
  const states = walk([pool, ...threads], [0, ...opening, 0]);
  return { states, outcomes: [...world.outcomes].sort() };
}
