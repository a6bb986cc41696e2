// The steps of a task that forks once, and of the thread that is given its fork. They make by hand
// the calls that worker/fork_sharer.ts makes. The fork is known as task "f".

import assert from "node:assert/strict";
import { newTarget } from "../../src/call/target.ts";
import { encode } from "../../src/codec/encode.ts";
import { GHOST, touch, until } from "./machine.js";
import { holds, note, RAN, WITHDRAWN } from "./world.js";

const DEFINITION = { name: "f", module: "forks" };
export const FORK_TARGET = newTarget({ ...DEFINITION, isFork: true });

const OFFER = { kind: "offered", token: 1, parent: 0, definition: DEFINITION, args: 7 };
const ENDED = { kind: "ended", token: 1, outcome: { result: 8 } };
const WORK = { token: 1, definition: DEFINITION, args: 7 };

// The codec spells an object differently until it has met its keys, and each replay must be the same.
for (let count = 0; count < 10; count++) encode([OFFER, ENDED, WORK], "a fork", "");

function tell({ side }, claim, number, message, onReply) {
  side.askQuietly(claim, number, encode(message, "a fork", ""), onReply);
  side.wakePoolNow();
}

function run() {
  const fate = touch(GHOST, "exchange", "fate of f", RAN);
  assert.notEqual(fate, RAN, "The fork runs twice");
  assert.notEqual(fate, WITHDRAWN, "The fork runs though it was taken back");
}

/** Each is called on a `ThreadActor`. */
export const FORK_STEPS = {
  offerFork(claim, then) {
    assert.equal(this.side.board.post(), OFFER.token);
    tell(this, claim, 1, OFFER, (failed, value) => {
      if (failed) this.reply = value.name;
      else this.reply = value === undefined ? "given back" : value.result;
    });
    note("f is offered");
    until("f is passed on", Boolean);
    this.steps.push([then, claim]);
  },

  joinFork(claim) {
    if (!this.side.board.takeBack(OFFER.token)) {
      tell(this, claim, 2, { kind: "waiting", token: OFFER.token }, () => {});
      note("f's parent has acted");
      return this.steps.push(["awaitFork", claim]);
    }
    run();
    this.world.outcomes.add("f ran where it was joined");
    this.steps.push(["haveActed"], ["finish", claim]);
  },

  awaitFork(claim) {
    this.isPatient = true;
    this.side.awaitUpdate(1);
    this.isPatient = false;
    const { reply } = this;
    if (reply === undefined) return this.steps.push(["awaitFork", claim]);
    if (reply === "given back") run();
    else if (reply === ENDED.outcome.result) assert.equal(holds("fate of f"), RAN);
    this.world.outcomes.add(`the join got ${reply}`);
    this.steps.push(["finish", claim]);
  },

  cancelFork(claim) {
    const { board } = this.side;
    if (board.takeBack(OFFER.token)) {
      assert.equal(touch(GHOST, "exchange", "fate of f", WITHDRAWN), 0, "The fork has run");
    } else {
      board.clear(OFFER.token);
      tell(this, claim, 2, { kind: "cancelled", token: OFFER.token });
    }
    this.steps.push(["haveActed"], ["finish", claim]);
  },

  haveActed() {
    note("f's parent has acted");
  },

  stealFork(claim) {
    const { side, world } = this;
    assert.deepEqual(side.readArguments(claim), [WORK]);
    note("f has reached its thief");
    until("f is passed on", Boolean);
    if (side.board.take(OFFER.token)) {
      run();
      if (world.traitsOf("f").awaitsInterrupt) {
        const complaint = "Everybody sleeps, and the fork was never interrupted";
        while (!claim.slot.isInterrupted()) claim.slot.watch()?.end(complaint);
        world.outcomes.add("f was interrupted");
      }
      tell(this, claim, 1, ENDED);
    } else world.outcomes.add("f was gone when its thief came");
    side.finish(claim, false, encode(undefined, "the result", "f"), 0);
    this.channel.wakePool();
  },
};
