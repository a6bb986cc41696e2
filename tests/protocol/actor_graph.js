// All that one actor can do, as a graph that grows on demand.
//
// An actor's code is deterministic: what it does next follows from the values it has read. So a
// point is an access that the actor is about to make, and has an edge for each value that it may
// find. A missing edge is made by running the real code afresh on the values that led there. Between
// two turns an actor has no stack, so points are merged there if its objects are in the same state.

import { describe } from "./describe.js";
import { Footprint } from "./footprint.js";
import { ATOMIC, machine, OPERATIONS, PLAIN } from "./machine.js";

const PAUSE = Symbol("pause");
const MOST_ACCESSES_IN_A_TURN = 1000;

export class ActorGraph {
  /** Leads, by the value 0, to the actor's first access. */
  root = { next: new Map(), footprint: new Footprint(true) };
  /** Whether a footprint has grown that the walk may have relied on. The walk clears it. */
  hasGrown = false;
  #size = 0;
  #create;
  #deathCell;
  #byState = new Map();

  /**
   * `create` makes the actor anew: an object with `turn()`. By dying, it may write
   * `deathCell` at any time.
   */
  constructor(create, deathCell) {
    this.#deathCell = deathCell;
    this.#create = create;
  }

  /** The point that follows `point` when it has found `value`, and has left `memory` as it is. */
  after(point, value, memory) {
    const known = point.next.get(value);
    if (known !== undefined) return known;
    const size = this.#size;
    const added = this.#extend(point, value, memory);
    const fresh = new Set(added.filter((next) => next.id > size).map((next) => next.footprint));
    for (const { footprint } of added.reverse()) {
      footprint.spreadBack((grown) => this.hasGrown ||= !fresh.has(grown));
    }
    return point.next.get(value);
  }

  /** Replays up to the missing edge, runs on alone while all is new, and gives the points met. */
  #extend(from, value, memory) {
    const replay = [];
    for (let point = from, found = value; point.parent !== undefined; point = point.parent) {
      replay.push(found, point.cell);
      found = point.reachedBy;
    }
    const written = new Map();
    const reached = [];
    let states = [];
    let accesses = 0;
    let isPaused = false;

    const link = (point) => {
      from.next.set(value, point);
      point.footprint.comesAfter(from.footprint);
      reached.push(point);
      for (const state of states) this.#byState.set(state, point);
      states = [];
    };
    const add = (order, operation, cell, a, b) => {
      const beginsTurn = states.length > 0;
      const yields = beginsTurn || order === ATOMIC || order === PLAIN && from.order !== PLAIN;
      const { apply, isBlind = false, isRead = false } = OPERATIONS[operation];
      const point = {
        id: ++this.#size,
        order,
        operation,
        apply,
        isBlind,
        cell,
        a,
        b,
        beginsTurn,
        yields,
        parent: from,
        reachedBy: value,
        next: new Map(),
        footprint: new Footprint(yields),
        error: undefined,
      };
      point.footprint.addAccess(cell, !isRead);
      if (this.#deathCell !== undefined) point.footprint.addToFuture(this.#deathCell, true);
      link(point);
      return from = point;
    };

    machine.access = (order, operation, cell, a, b) => {
      if (isPaused) throw PAUSE;
      if (replay.length > 0) {
        if (replay.pop() !== cell) throw new Error("An actor did not repeat itself");
        return replay.pop();
      }
      if (++accesses > MOST_ACCESSES_IN_A_TURN) throw new Error("An actor spins for ever");
      const point = add(order, operation, cell, a, b);
      const old = written.get(cell) ?? memory[cell] ?? 0;
      isPaused = operation === "until" && !a(old);
      if (isPaused) throw PAUSE;
      written.set(cell, point.apply(old, a, b));
      return value = point.isBlind ? 0 : old;
    };

    const actor = machine.actor = this.#create();
    try {
      // The actor's code may have caught the pause.
      for (; !isPaused; actor.turn()) {
        if (replay.length > 0) continue;
        const state = describe(actor);
        if (this.#byState.has(state)) {
          link(this.#byState.get(state));
          break;
        }
        if (states.includes(state)) throw new Error("An actor spins without touching memory");
        states.push(state);
      }
    } catch (error) {
      if (replay.length > 0) throw error;
      if (!isPaused) add(ATOMIC, "load", 0).error = error;
    }
    return reached;
  }
}
