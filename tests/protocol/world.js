// What the actors of one walk have in common: the tasks, the channels, and the ghost cells through
// which each checks what it sees against the others' doings.

import assert from "node:assert/strict";
import { newTarget } from "../../src/call/target.ts";
import { describe } from "./describe.js";
import { ATOMIC, GHOST, touch } from "./machine.js";

export const TASKS = ["a", "b", "c", "d"];
export const TARGETS = Object.fromEntries(
  TASKS.map((name) => [name, newTarget({ name, source: "() => {}" })]),
);
const SHARED = [new SharedArrayBuffer(8)];

/** The pool's event loop: for each thread, a bit for a ring and a bit for its exit. */
export const EVENTS = "events";
export const rangBit = (thread) => 1 << 2 * thread;
export const exitedBit = (thread) => 2 << 2 * thread;

// A task's fate, which is decided once.
export const RAN = 1;
export const WITHDRAWN = 2;

/** Notes a fact for the other actors. */
export function note(fact, value = 1) {
  touch(GHOST, "store", fact, value);
}

export function holds(fact) {
  return touch(GHOST, "load", fact);
}

/** All of it is the same in every replay, or only grows. */
export class World {
  /** What each thread was started with, but for its id. */
  starts = [];
  /** The name of the task that each function id stands for. */
  names = new Map();
  /** What has been seen to happen in some ordering, such as "a was taken back". */
  outcomes = new Set();
  #messages = [];
  #numbers = new Map();

  constructor(protocol, scenario) {
    this.protocol = protocol;
    this.scenario = scenario;
  }

  traitsOf(name) {
    return this.scenario.tasks?.[name] ?? {};
  }

  /** Too many for a slot, if the task is `large`. */
  argumentsOf(name) {
    return new Array(this.traitsOf(name).large ? 5 : 1).fill(TASKS.indexOf(name));
  }

  attachedTo(name) {
    const { attaches, moves, shares } = this.traitsOf(name);
    return shares ? SHARED : attaches || moves ? [name] : undefined;
  }

  resultOf(name) {
    return this.traitsOf(name).large ? this.argumentsOf(name) : 100 + TASKS.indexOf(name);
  }

  /** A message goes through a cell, as a number. */
  post(cell, message) {
    const text = describe(message);
    if (!this.#numbers.has(text)) this.#numbers.set(text, this.#messages.push(message));
    touch(ATOMIC, "store", cell, this.#numbers.get(text));
  }

  /** The reader has just learnt that the message is there, so no other step need come between. */
  receive(cell) {
    const number = touch(GHOST, "exchange", cell, 0);
    assert(number > 0, `Nobody has posted ${cell}`);
    return this.#messages[number - 1];
  }
}

/** One end of a channel. */
export class ChannelEnd {
  posted = 0;
  received = 0;

  constructor(world, outward, inward) {
    this.world = world;
    this.outward = outward;
    this.inward = inward;
  }

  /** The cell that holds the next message from its posting until it is read. */
  get nextMessage() {
    return `message ${this.posted} ${this.outward}`;
  }

  post(message) {
    this.world.post(this.nextMessage, message);
    this.posted++;
  }

  receive() {
    return this.world.receive(`message ${this.received++} ${this.inward}`);
  }
}

/** Time stands still, and only the timers whose callbacks are named are kept, to be fired by hand. */
export class StillClock {
  timers = new Set();

  constructor(names = []) {
    this.names = names;
  }

  now() {
    return 0;
  }

  defer() {}

  setTimer(callback) {
    if (this.names.includes(callback.name)) this.timers.add(callback);
    return { cancel: () => this.timers.delete(callback) };
  }

  /** False if there is no such timer. */
  fire(name) {
    const callback = [...this.timers].find((callback) => callback.name === name);
    this.timers.delete(callback);
    callback?.();
    return callback !== undefined;
  }
}
