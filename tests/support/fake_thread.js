// Threads that speak the real protocol from the test's own thread, one step at a time.
//
//   "starting" --boot--> "ready" --leave--> "leaving"        any --exit, crash--> "ended"
//
// Wake-ups and exits reach the pool on the fake clock's next turn, as they would from an event loop.

import assert from "node:assert/strict";
import { decode } from "../../src/codec/decode.ts";
import { encode, encodeArguments, encodeThrown } from "../../src/codec/encode.ts";
import { Region } from "../../src/codec/region.ts";
import { openEnvelope, TIMED } from "../../src/call/task_flags.ts";
import { EXPIRES } from "../../src/transport/layout.ts";
import { FATAL, PROGRESS, STARTED, YIELDED } from "../../src/transport/outbox.ts";
import { OCCUPIED, PARKED, Parker } from "../../src/transport/parker.ts";
import { ThreadSide } from "../../src/transport/thread_side.ts";

/** A task that a fake thread has claimed. Its function is never called: the test gives its outcome. */
class FakeRun {
  #side;
  #claim;
  #clock;
  #questions = 0;

  constructor(thread, side, claim, clock) {
    this.thread = thread;
    this.#side = side;
    this.#claim = claim;
    this.#clock = clock;
    this.name = side.definitionOf(claim).name;
    this.args = side.readArguments(claim, (index) => `callback ${index}`);
    this.context = openEnvelope(this.args, claim.flags).context;
    this.startedAt = clock.now();
    if ((claim.flags & TIMED) !== 0) this.#send(STARTED, clock.now());
  }

  get isInterrupted() {
    return this.#claim.slot.isInterrupted();
  }

  progress(value) {
    this.#send(PROGRESS, 0, encode(value, "the progress", this.name));
  }

  /** Calls the task's first callback. What it gives comes to show the reply's `state` and `value`. */
  callBack(...args) {
    const call = { state: "pending" };
    const question = encodeArguments([...args, 0], "callback");
    this.#side.ask(this.#claim, ++this.#questions, question, (failed, value) => {
      Object.assign(call, { state: failed ? "rejected" : "fulfilled", value });
    });
    return call;
  }

  /** Yields a value of a stream, whatever its credit. */
  emit(value) {
    this.#send(YIELDED, 1, encode(value, "a value", this.name));
  }

  /** Returns from the task. False if the pool had given up on it. */
  finish(value) {
    return this.#end(false, encode(value, "the result", this.name));
  }

  /** Throws from the task. False if the pool had given up on it. */
  fail(error) {
    return this.#end(true, encodeThrown(error));
  }

  #end(failed, packet) {
    const { thread } = this;
    assert(thread.runs.includes(this), "the task has already left its thread");
    thread.runs = thread.runs.filter((run) => run !== this);
    this.#side.unpark();
    const isDelivered = this.#side.finish(this.#claim, failed, packet, this.#clock.now());
    if (!isDelivered) thread.exit();
    return isDelivered;
  }

  #send(kind, detail, packet) {
    this.#side.send(this.#claim, kind, detail, packet);
    this.#side.wakePool(this.#claim);
  }
}

/** A `Thread` that does nothing until it is told to. */
export class FakeThread {
  stopTime = 500;
  state = "starting";
  wasTerminated = false;
  /** Whether `step` lets `terminate` end it. Some runtimes cannot stop synchronous code. */
  isStoppable = true;
  /** The tasks that it is running. */
  runs = [];
  /** While this is set, each task that it claims waits in `loading` until `endLoads`. */
  loads = false;
  loading = [];
  #factory;
  #clock;
  #side;
  #parker;
  #toThread = [];
  #toPool = [];

  constructor(request, factory, clock) {
    this.name = request.name;
    this.request = request;
    this.#factory = factory;
    this.#clock = clock;
    this.#parker = new Parker(new Int32Array(request.data.threadMemory));
    this.#side = new ThreadSide(
      request.data,
      {
        post: (message, transfer) => this.#toPool.push(clone(message, transfer)),
        receive: () => this.#toThread.shift(),
        wakePool: () => clock.defer(() => request.onWake()),
      },
      clock,
      () => !this.loads,
    );
  }

  post(message, transfer) {
    this.#toThread.push(clone(message, transfer));
  }

  receive() {
    return this.#toPool.shift();
  }

  terminate() {
    this.wasTerminated = true;
  }

  get isDismissed() {
    return this.#side.claimer.isDismissed;
  }

  /** Whether it claims from the ring, as far as it knows. */
  get isOnRing() {
    return this.#side.claimer.isOnRing;
  }

  /** Whether it sleeps until the pool wakes it. */
  get isParked() {
    return [PARKED, OCCUPIED].includes(this.#parker.load());
  }

  get hasRoom() {
    return this.state === "ready" && this.runs.length < this.request.data.concurrency;
  }

  /** The first argument of each call that it was started with. */
  get replayed() {
    return this.request.data.setup.map(({ bytes, attached }) =>
      decode(new Region(bytes), 0, bytes.byteLength, attached)[0]
    );
  }

  /** Finds that it is over `maxThreadMemory`, as it does just before it ends a task. */
  outgrow() {
    this.#side.claimer.markOvergrown();
  }

  /** Finishes loading and its `threadSetup`. */
  boot() {
    assert.equal(this.state, "starting");
    this.state = "ready";
    this.#side.open();
    return this;
  }

  /** Starts the next task, if there is one that this thread can start without waiting for the pool. */
  claim() {
    assert(this.hasRoom, `${this.name} cannot claim a task now`);
    const count = this.#factory.started.length;
    this.#work();
    return this.#factory.started[count];
  }

  /** Claims a task or takes an answer, and returns whether there was either. */
  #work() {
    const side = this.#side;
    side.unpark();
    const claim = side.claim();
    if (claim?.isPreparing) side.gather(claim, () => this.#load(claim));
    else if (claim !== undefined) this.#run(claim);
    return side.inbox.answerNext() || claim !== undefined;
  }

  #load(claim) {
    if (this.loads) {
      this.loading.push(claim);
      this.#side.countLoad(1);
    } else if (this.#side.claimer.start(claim)) this.#run(claim);
  }

  endLoads() {
    this.loads = false;
    if (this.loading.length > 0) this.#side.unpark();
    for (const claim of this.loading.splice(0)) {
      this.#side.countLoad(-1);
      this.#load(claim);
    }
  }

  #run(claim) {
    const side = this.#side;
    if ((claim.flags & EXPIRES) !== 0 && side.isOverdue(claim, this.#clock.now())) {
      return side.finish(claim, true, undefined, 0);
    }
    const run = new FakeRun(this, side, claim, this.#clock);
    this.runs.push(run);
    this.#factory.started.push(run);
  }

  /** Sees its dismissal, and begins its `threadTeardown`. */
  leave() {
    assert(this.isDismissed, `${this.name} has not been dismissed`);
    this.state = "leaving";
    this.#side.leave();
  }

  /** Ends, whatever it is running. `how` is a `ThreadExit`. */
  exit(how = {}) {
    assert.notEqual(this.state, "ended");
    this.state = "ended";
    this.runs = [];
    this.#clock.defer(() => this.request.onExit(how));
  }

  /** Ends for an uncaught error, or for one from `threadSetup`. */
  crash(error) {
    this.#side.notify(FATAL, encodeThrown(error));
    this.exit();
  }

  /**
   * Takes the one step that a real thread would take next, short of ending a task, and returns
   * whether there was one. It parks as a real one does, so a lost wake-up leaves a task waiting.
   */
  step() {
    if (this.state === "ended") return false;
    if (this.state === "leaving" || this.wasTerminated && this.isStoppable) this.exit();
    else if (this.state === "starting") this.isDismissed ? this.leave() : this.boot();
    else if (!this.hasRoom && this.#side.inbox.waiting.size === 0 || this.isParked) return false;
    else if (!this.#work()) {
      if (this.isDismissed) this.leave();
      else this.#side.park(() => {});
    }
    return true;
  }
}

/** A `ThreadFactory` of fake threads, on a `FakeClock`. */
export class FakeThreadFactory {
  /** Every thread that it has made, and every task that they have started, oldest first. */
  threads = [];
  started = [];
  /** While this is set, `newThread` throws it. */
  failure = undefined;
  #clock;

  constructor(clock) {
    this.#clock = clock;
  }

  newThread(request) {
    if (this.failure !== undefined) throw this.failure;
    const thread = new FakeThread(request, this, this.#clock);
    this.threads.push(thread);
    return thread;
  }

  /** The threads that have not ended. */
  get alive() {
    return this.threads.filter((thread) => thread.state !== "ended");
  }

  /** The tasks that are running. */
  get runs() {
    return this.threads.flatMap((thread) => thread.runs);
  }

  /** Steps the threads in turn until none can move, with no turn for the pool. False if none could. */
  stepAll() {
    let rounds = 0;
    while (this.alive.filter((thread) => thread.step()).length > 0) rounds++;
    return rounds > 0;
  }

  /** Lets the threads and the pool take turns until neither can move. */
  async settle() {
    this.stepAll();
    do await this.#clock.turn(); while (this.stepAll());
  }
}

function clone(message, transfer = []) {
  return structuredClone(message, { transfer });
}
