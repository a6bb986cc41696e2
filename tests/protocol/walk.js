// A depth-first walk through every ordering of some actors' accesses to shared memory.
//
// A state is the memory and the point that each actor has reached. Orderings that meet in a state go
// on as one. States are told apart by a 64-bit hash, so the chance that two of a million are
// mistaken for each other is about 1 in 40 million; the hash has no seed, so every run walks the same.
//
// A step that commutes with all that the other actors may yet do is taken first, and alone: any other
// ordering can be rearranged into one that begins with it. What they may yet do is learnt during the
// walk, so the walk is repeated until one has learnt nothing that it should have known.

import { ActorGraph } from "./actor_graph.js";
import { Footprint } from "./footprint.js";
import { cellNames, cellOf, resetMachine } from "./machine.js";
import { StateSet } from "./state_set.js";

const MOST_STATES = 5_000_000;
/** An ordering this long is one in which actors go round while a counter grows. */
const MOST_STEPS = 1000;
/** Where an actor stays once it has died. */
const DEAD = { id: 0, operation: "until", cell: 0, a: () => false, footprint: new Footprint(true) };

/** A promise of the protocol was broken, in the ordering that the message lists. */
export class Violation extends Error {
  name = "Violation";
}

function scramble(x) {
  x = Math.imul(x ^ x >>> 16, 0x7feb352d);
  x = Math.imul(x ^ x >>> 15, 0x846ca68b);
  return x ^ x >>> 16;
}

function hashOf(place, value, salt) {
  return value === 0 ? 0 : scramble(scramble(Math.imul(place, 2) + salt) + scramble(value + salt));
}

/**
 * Walks every ordering, and gives the number of states. It throws a Violation if an actor throws, if
 * all come to rest while one has a complaint, or if they can go round in a circle.
 *
 * An actor is `{ name, create, death? }`. While the cell `death.allowedBy` is set, the actor may die
 * before any access, which sets `death.bit` in the cell `death.toldIn`. `opening` lists what comes
 * before the walk, undisturbed: each `{ actor }` takes one turn, or with `toRest` all that it can.
 */
export function walk(actors, opening) {
  resetMachine();
  const graphs = actors.map(({ create, death }) =>
    new ActorGraph(create, death && cellOf(death.toldIn))
  );
  for (;;) {
    for (const graph of graphs) graph.hasGrown = false;
    const states = walkOnce(actors, graphs, opening);
    if (!graphs.some((graph) => graph.hasGrown)) return states;
  }
}

function walkOnce(actors, graphs, opening) {
  const memory = [];
  const points = actors.map(() => DEAD);
  const states = new StateSet();
  /** The hash of each state that the ordering being walked goes through. */
  const lows = new Int32Array(MOST_STEPS + 1);
  const highs = new Int32Array(MOST_STEPS + 1);
  /** The accesses so far, as actor, point and the value found. It serves to undo them, too. */
  const trail = [];
  let low = 0;
  let high = 0;

  function rehash(place, old, value) {
    low ^= hashOf(place, old, 1) ^ hashOf(place, value, 1);
    high ^= hashOf(place, old, 2) ^ hashOf(place, value, 2);
  }

  function read(cell) {
    while (memory.length <= cell) memory.push(0);
    return memory[cell];
  }

  function write(cell, value) {
    if (memory[cell] === value) return;
    rehash(cell, memory[cell], value);
    memory[cell] = value;
  }

  function moveTo(actor, point) {
    rehash(-1 - actor, points[actor].id, point.id);
    points[actor] = point;
    if (point.error !== undefined) fail(point.error.message, point.error);
  }

  function step(actor) {
    let point = points[actor];
    do {
      const old = read(point.cell);
      trail.push(actor, point, old);
      write(point.cell, point.apply(old, point.a, point.b));
      point = graphs[actor].after(point, point.isBlind ? 0 : old, memory);
    } while (!point.yields);
    moveTo(actor, point);
  }

  function die(actor) {
    const { toldIn, bit } = actors[actor].death;
    const cell = cellOf(toldIn);
    trail.push(actor, { operation: "dies, and tells", cell }, read(cell));
    write(cell, memory[cell] | bit);
    moveTo(actor, DEAD);
  }

  function explore(actor, move, steps) {
    const point = points[actor];
    const { length } = trail;
    move(actor);
    visit(steps + 1);
    while (trail.length > length) {
      const old = trail.pop();
      write(trail.pop().cell, old);
      trail.pop();
    }
    moveTo(actor, point);
  }

  function mayDie(actor) {
    const { death } = actors[actor];
    return death !== undefined && points[actor] !== DEAD && read(cellOf(death.allowedBy)) !== 0;
  }

  function visit(steps) {
    const isNew = states.add(low, high);
    if (isNew ? steps > MOST_STEPS : isOnTrail(steps)) {
      fail("The actors can go round in a circle for ever");
    }
    if (!isNew) return;
    if (states.size > MOST_STATES) throw new Error(`There are over ${MOST_STATES} states to walk`);
    lows[steps] = low;
    highs[steps] = high;
    const first = points.findIndex(mayGoFirst);
    if (first >= 0) explore(first, step, steps);
    else exploreAll(steps);
  }

  function isOnTrail(steps) {
    while (--steps >= 0) if (lows[steps] === low && highs[steps] === high) return true;
    return false;
  }

  function canStep(point) {
    return point.operation !== "until" || point.a(read(point.cell));
  }

  function mayGoFirst(point) {
    for (const other of points) {
      if (other !== point && !point.footprint.commutesWith(other.footprint)) return false;
    }
    return canStep(point);
  }

  function exploreAll(steps) {
    for (let actor = 0; actor < actors.length; actor++) {
      if (canStep(points[actor])) explore(actor, step, steps);
      if (mayDie(actor)) explore(actor, die, steps);
    }
    if (points.some(canStep)) return;
    for (const { b: complaint } of points) if (complaint) fail(complaint);
  }

  function fail(message, cause) {
    const lines = [];
    for (let index = 0; index < trail.length; index += 3) {
      const [actor, { operation, cell, a, b }, old] = trail.slice(index, index + 3);
      const operands = operation === "until" ? [] : [a, b].filter((value) => value !== undefined);
      const call = [cellNames[cell], ...operands].join(", ");
      lines.push(`  ${actors[actor].name}: ${operation}(${call}) found ${old}`);
    }
    throw new Violation(`${message}, after:\n${lines.join("\n")}`, { cause });
  }

  graphs.forEach((graph, actor) => moveTo(actor, graph.after(graph.root, 0, memory)));
  for (const { actor, toRest } of opening) {
    do step(actor); while (toRest ? canStep(points[actor]) : !points[actor].beginsTurn);
  }
  visit(0);
  return states.size;
}
