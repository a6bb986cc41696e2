// Shared memory in which every access can be watched, replayed and put off.
//
// The protocol's modules get `Atomics`, `SharedArrayBuffer`, `Promise` and `Region` from here (see
// load_protocol.js). Memory is a set of named cells, and each access goes to `machine.access`, which
// the walk supplies. Accesses are sequentially consistent, as atomic ones are.

import { Region as RealRegion } from "../../src/codec/region.ts";

export * from "../../src/codec/region.ts";

/** Others may run before it. */
export const ATOMIC = 0;
/** Others may run before and after a run of these, but not within it. */
export const PLAIN = 1;
/** The test's own bookkeeping, which happens at once with the access before it. */
export const GHOST = 2;

/** What an access writes, given what it finds. The actor learns what it found, unless `isBlind`. */
export const OPERATIONS = {
  load: { apply: (old) => old, isRead: true },
  store: { apply: (_old, value) => value, isBlind: true },
  exchange: { apply: (_old, value) => value },
  add: { apply: (old, value) => old + value | 0 },
  sub: { apply: (old, value) => old - value | 0 },
  and: { apply: (old, value) => old & value },
  or: { apply: (old, value) => old | value },
  compareExchange: { apply: (old, expected, value) => old === expected ? value : old },
  raise: { apply: (old, bits) => old | bits, isBlind: true },
  /** Cannot happen until `test` holds of the cell. */
  until: { apply: (old) => old, isRead: true },
};

export const machine = {
  /** `(order, operation, cell, a, b) => old` */
  access: undefined,
  /** The actor whose code is running. */
  actor: undefined,
};

export const MOST_CELLS = 512;
export const cellNames = [];
const cells = new Map();

export function cellOf(name) {
  if (!cells.has(name)) cells.set(name, cellNames.push(name) - 1);
  if (cells.size > MOST_CELLS) throw new Error(`A walk touches over ${MOST_CELLS} cells`);
  return cells.get(name);
}

/** An access to one of the test's own cells, such as one that stands for a message channel. */
export function touch(order, operation, name, value) {
  return machine.access(order, operation, cellOf(name), value);
}

/** Waits for a cell. If the wait may not last for ever, `complaint` says why. */
export function until(name, test, complaint) {
  return machine.access(ATOMIC, "until", cellOf(name), test, complaint);
}

const LOCATE = Symbol();

function watchedView(name, length) {
  const known = new Map();
  const locate = (index) => {
    if (!(index >= 0 && index < length)) throw new RangeError(`${name}[${index}] is out of range`);
    if (!known.has(index)) known.set(index, cellOf(`${name}[${index}]`));
    return known.get(index);
  };
  return new Proxy(Object.create(null), {
    get(_, key) {
      if (key === LOCATE) return locate;
      return key === "length" ? length : machine.access(PLAIN, "load", locate(Number(key)));
    },
    set(_, key, value) {
      machine.access(PLAIN, "store", locate(Number(key)), value);
      return true;
    },
  });
}

const memories = new Map();
const buffers = new Map();

/** Forgets the cells and the memory of the last walk. */
export function resetMachine() {
  cellNames.length = 0;
  for (const map of [cells, memories, buffers]) map.clear();
}

/** The same buffer in every replay: the pool's two, then two for each thread. It starts full-grown. */
export function SharedArrayBuffer(least, { maxByteLength: size = least } = {}) {
  const name = machine.actor.nameMemory();
  const key = `${name} ${size}`;
  if (!buffers.has(key)) {
    const buffer = new globalThis.SharedArrayBuffer(size);
    buffers.set(key, buffer);
    memories.set(buffer, {
      name,
      buffer,
      words: watchedView(name, size / 4),
      floats: watchedView(`${name}.floats`, size / 8),
      reach() {},
      release() {},
    });
  }
  return buffers.get(key);
}
SharedArrayBuffer.prototype = globalThis.SharedArrayBuffer.prototype;

/** Shared memory has no views of bytes here, so code that wants one fails and does not go unseen. */
export function Region(buffer) {
  return memories.get(buffer) ?? new RealRegion(buffer);
}

export function isShared(region) {
  return memories.has(region?.buffer);
}

function atomic(operation) {
  return (words, index, a, b) => machine.access(ATOMIC, operation, words[LOCATE](index), a, b);
}

function waiterOf(words, index) {
  return `waiter on ${cellNames[words[LOCATE](index)]}`;
}

/** A pending `waitAsync`. It stands for its promise too. */
class Wait {
  constructor(cell) {
    this.cell = cell;
  }

  then(callback) {
    this.callback = callback;
    return this;
  }

  /** Blocks until the word has been notified, and gives what the callback does. */
  end(complaint) {
    until(this.cell, (isWaiting) => isWaiting === 0, complaint);
    return this.callback?.();
  }
}

export const Atomics = {
  ...Object.fromEntries(
    ["load", "exchange", "add", "sub", "and", "or", "compareExchange"].map((
      name,
    ) => [name, atomic(name)]),
  ),
  store(words, index, value) {
    machine.access(ATOMIC, "store", words[LOCATE](index), value);
    return value;
  },
  /**
   * A wait with a limit may end at any moment, which the walk tries anyway. For an actor that
   * `isPatient`, it lasts until the word changes.
   */
  wait(words, index, value, ms) {
    if (!(ms < Infinity)) throw new Error("The walk has no blocking wait without a limit");
    if (machine.actor.isPatient) {
      const complaint = `Everybody sleeps, and ${machine.actor.name} is blocked`;
      machine.access(ATOMIC, "until", words[LOCATE](index), (now) => now !== value, complaint);
    }
    return "timed-out";
  },
  waitAsync(words, index, value) {
    if (Atomics.load(words, index) !== value) return { async: false, value: "not-equal" };
    const wait = machine.actor.wait = new Wait(waiterOf(words, index));
    touch(GHOST, "store", wait.cell, 1);
    return { async: true, value: wait };
  },
  notify(words, index) {
    touch(ATOMIC, "store", waiterOf(words, index), 0);
  },
};

export const Promise = {
  resolve: () => ({ then: (callback) => machine.actor.microtasks.push(callback) }),
};

// The real ones would keep every replay's pool until the walk is over.

export class WeakRef {
  constructor(target) {
    this.deref = () => target;
  }
}

export class FinalizationRegistry {
  register() {}
}
