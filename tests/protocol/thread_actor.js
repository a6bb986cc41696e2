// A pool's thread, as the walk runs it: a thin driver over the real ThreadSide, in the place of the
// run loop. It makes the loop's calls, but has no stack between two turns, which is
// where the walk can join orderings that meet.

import assert from "node:assert/strict";
import { encode } from "../../src/codec/encode.ts";
import { FORK_STEPS } from "./fork_steps.js";
import { ATOMIC, GHOST, touch, until } from "./machine.js";
import {
  ChannelEnd,
  EVENTS,
  exitedBit,
  holds,
  note,
  RAN,
  rangBit,
  StillClock,
  WITHDRAWN,
} from "./world.js";

export class ThreadActor {
  /** The method that takes the next turn, unless a step is due. */
  phase = "open";
  /** Steps of tasks, each a method's name and its arguments. The last is the next. */
  steps = [];
  /** Steps that wait for a turn of the event loop, and some for the claim of a task `after`. */
  deferred = [];
  /** Its last `waitAsync`. */
  wait = undefined;
  isParked = false;
  isPatient = false;
  /** The message that has taken it over its budget, until it starts another task. */
  heavyMessage = undefined;
  /** What the pool has said of its fork. */
  reply = undefined;

  constructor(world, index) {
    this.world = world;
    this.index = index;
    this.name = `thread ${index}`;
  }

  turn() {
    if (this.steps.length === 0) return void (this.phase = this[this.phase]());
    const [step, ...args] = this.steps.pop();
    (this[step] ?? FORK_STEPS[step]).apply(this, args);
  }

  #then(...step) {
    this.steps.push(step);
  }

  #nameOf(claim) {
    return this.world.names.get(claim.functionId);
  }

  #traitsOf(claim) {
    return this.world.traitsOf(this.#nameOf(claim));
  }

  // The loop. Each method gives the next phase.

  open() {
    const { world, index, name } = this;
    const id = until(`${name} is started`, Boolean) - 1;
    this.channel = new ChannelEnd(world, `from ${name}`, `to ${name}`);
    this.channel.wakePool = () => touch(ATOMIC, "raise", EVENTS, rangBit(index));
    this.side = new world.protocol.ThreadSide(
      { ...world.starts[index], id },
      this.channel,
      new StillClock(),
      (functionId) => !world.traitsOf(world.names.get(functionId)).loads,
    );
    if (this.side.claimer.isDismissed) return "leave";
    this.side.open();
    return "look";
  }

  look() {
    const { side, side: { claimer, inbox } } = this;
    if (this.isParked) side.unpark();
    this.isParked = false;
    if (claimer.active > 0 && !claimer.hasRoom && inbox.waiting.size === 0) return "sleep";
    const claim = side.claim();
    if (claim !== undefined) {
      for (const step of this.deferred) {
        if (step.after === this.#nameOf(claim)) step.after = undefined;
      }
      this.#then("takeAnswers");
      this.#then(claim.isPreparing ? "gather" : "begin", claim);
    } else if (!inbox.answerNext()) {
      if (claimer.isDismissed) return "leave";
      return this.world.scenario.naps ? "nap" : "park";
    }
    return "look";
  }

  nap() {
    this.side.nap(1);
    return this.side.doze(1) ? "look" : "park";
  }

  park() {
    this.isParked = this.side.park(() => {});
    return this.isParked ? "sleep" : "look";
  }

  /** After a deferred step, the thread looks for work again while its last wait still stands. */
  sleep() {
    const due = this.deferred.findIndex(({ after }) => after === undefined);
    if (due >= 0) this.#then(...this.deferred.splice(due, 1)[0].step);
    else {
      assert(this.isParked, `${this.name} is full, and none of its tasks will end`);
      this.wait.end();
      this.wait = undefined;
    }
    return "look";
  }

  leave() {
    this.side.leave();
    return "exit";
  }

  exit() {
    touch(ATOMIC, "raise", EVENTS, exitedBit(this.index));
    note(`${this.name} may die`, 0);
    note(`${this.name} has ended`);
    return "rest";
  }

  rest() {
    until(`${this.name} has ended`, () => false);
  }

  // The steps of a task.

  takeAnswers() {
    if (this.side.inbox.answerNext()) this.steps.unshift(["takeAnswers"]);
  }

  gather(claim) {
    const { loads } = this.#traitsOf(claim);
    this.side.gather(claim, () => {
      if (!loads) return this.#then("start", claim);
      this.side.countLoad(1);
      this.deferred.push({ step: ["endLoad", claim], after: loads.until });
    });
  }

  endLoad(claim) {
    this.side.countLoad(-1);
    this.start(claim);
  }

  start(claim) {
    if (this.side.claimer.start(claim)) this.#then("begin", claim);
    else this.world.outcomes.add(`${this.#nameOf(claim)} was stopped as it prepared`);
  }

  begin(claim) {
    const { side, world } = this;
    const name = this.#nameOf(claim);
    if (name === "f") return this.#then("stealFork", claim);
    const attached = claim.delivery?.attached;
    const args = side.readArguments(claim);
    assert.deepEqual(args, world.argumentsOf(name), `Task ${name} has wrong arguments`);
    assert.deepEqual(attached, world.attachedTo(name), `Task ${name} has wrong attachments`);
    const fate = touch(GHOST, "exchange", `fate of ${name}`, RAN);
    assert.notEqual(fate, RAN, `Task ${name} runs twice`);
    assert.notEqual(fate, WITHDRAWN, `Task ${name} runs though it was taken back`);
    assert(!holds(`${this.name} is retired`), `A retired thread runs task ${name}`);
    if (world.scenario.vets) {
      assert(holds(`${name} is vetted for ${this.name}`), `Task ${name} runs unvetted`);
    }
    if (this.heavyMessage !== undefined) {
      assert(!holds(this.heavyMessage), `A thread over its budget takes task ${name}`);
      this.heavyMessage = undefined;
    }
    const { follows, avoids } = world.traitsOf(name);
    if (follows) {
      assert(holds(`${follows} is done`), `Task ${name} starts before ${follows} is done`);
    }
    assert.notEqual(this.index, avoids, `Task ${name} runs on a thread that is spent`);
    const { progress, yields, asks, forks } = world.traitsOf(name);
    if (forks) this.#then("offerFork", claim, forks);
    else if (progress) this.#then("report", claim, 0);
    else if (yields) this.#then("yield", claim, 0);
    else this.#then(asks ? "ask" : "work", claim);
  }

  #send(claim, kind, detail, value) {
    this.side.send(claim, kind, detail, encode(value, "a value", "task"));
    this.side.wakePool(claim);
  }

  report(claim, count) {
    const { progress, keepsPace } = this.#traitsOf(claim);
    if (count === progress) return this.#then("work", claim);
    this.#send(claim, this.world.protocol.PROGRESS, 0, count);
    this.isPatient = true;
    if (keepsPace) this.side.keepPace(claim);
    this.isPatient = false;
    this.#then("report", claim, count + 1);
  }

  yield(claim, count) {
    this.#send(claim, this.world.protocol.YIELDED, 1, count);
    this.#then("awaitCredit", claim, count + 1, this.side.awaitCredit(claim, count + 1));
  }

  awaitCredit(claim, count, pause) {
    if (pause !== undefined) {
      this.world.outcomes.add(`${this.#nameOf(claim)} paused`);
      return this.#then("awaitCredit", claim, count, pause.end());
    }
    const goesOn = count < this.#traitsOf(claim).yields && !claim.slot.isInterrupted();
    this.#then(goesOn ? "yield" : "work", claim, count);
  }

  ask(claim) {
    const name = this.#nameOf(claim);
    const question = this.world.resultOf(name);
    this.side.ask(claim, 1, encode(question, "a question", name), (_failed, answer) => {
      assert.equal(answer, -question, `Task ${name} gets another's answer`);
      this.#then("work", claim);
    });
  }

  work(claim) {
    const { slot } = claim;
    const { needs, awaits, awaitsInterrupt, isAsync } = this.#traitsOf(claim);
    if (needs) until(`fate of ${needs}`, Boolean);
    if (awaits) until(awaits, Boolean);
    if (awaitsInterrupt) { while (!slot.isInterrupted()) slot.watch()?.end(); }
    if (isAsync) this.deferred.push({ step: ["finish", claim] });
    else this.#then("finish", claim);
  }

  finish(claim) {
    const { side, world, channel } = this;
    const name = this.#nameOf(claim);
    const isInterrupted = world.scenario.interrupts === true && claim.slot.isInterrupted();
    if (isInterrupted) {
      assert(holds(`${name} is interrupted`), `Task ${name} gets another's interrupt`);
    }
    let result = encode(world.resultOf(name), "the result", name);
    if (world.traitsOf(name).heavy) {
      const bytes = 2 * 1024 * world.protocol.MOST_UNREAD_KIB;
      result = Object.create(result, { attachments: { value: { values: [], bytes } } });
      this.heavyMessage = channel.nextMessage;
    }
    if (world.traitsOf(name).outgrows) side.claimer.markOvergrown();
    if (!side.finish(claim, isInterrupted, result, 0)) {
      this.steps = [];
      this.phase = "exit";
      return;
    }
    assert(!holds(`${name} is abandoned`), `A killed thread goes on after ${name}`);
    note(`${name} is done`);
  }
}
