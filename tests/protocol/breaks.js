// Deliberate breaks of the protocol, each with the scenario that must expose it and how. They wrap
// public methods. If one is gone the break throws, and if it has lost its effect the walk finds
// nothing, so a break that no longer applies fails its test.

import assert from "node:assert/strict";
import { Atomics } from "./machine.js";

/** Replaces a method by what `wrap` makes of it, and gives the function that puts it back. */
function replace(owner, name, wrap) {
  const original = owner[name];
  assert.equal(typeof original, "function", `Cannot break the protocol: ${name}() is gone`);
  owner[name] = wrap(original);
  return () => owner[name] = original;
}

/** Has a break in force only within one method of a class. */
function within({ prototype }, name, applyBreak) {
  return replace(prototype, name, (method) =>
    function (...args) {
      const mend = applyBreak();
      try {
        return method.apply(this, args);
      } finally {
        mend();
      }
    });
}

function stub({ prototype }, name, value) {
  return replace(prototype, name, () => () => value);
}

function splitCompareAndSwap() {
  return replace(Atomics, "compareExchange", () => (words, index, expected, value) => {
    const found = Atomics.load(words, index);
    if (found === expected) Atomics.store(words, index, value);
    return found;
  });
}

const ASLEEP = /^Everybody sleeps/;

export const breaks = [
  {
    flaw: "parking without the last look",
    scenario: "park",
    symptom: ASLEEP,
    apply: ({ ThreadSide }) =>
      within(ThreadSide, "park", () => stub(ThreadSide, "mayHaveWork", false)),
  },
  {
    flaw: "parking without counting it",
    scenario: "bell",
    symptom: ASLEEP,
    apply: ({ Gate, PARKED }) =>
      replace(Gate.prototype, "announceParking", () =>
        function () {
          this.set(PARKED);
        }),
  },
  {
    flaw: "counting a park before the gate shows it",
    scenario: "parkAtLoss",
    symptom: ASLEEP,
    apply: ({ Gate, PARKED }) =>
      replace(Gate.prototype, "announceParking", (announce) =>
        function (poolWords) {
          const mend = stub(Gate, "set");
          try {
            announce.call(this, poolWords);
          } finally {
            mend();
          }
          this.set(PARKED);
        }),
  },
  {
    flaw: "waking only one thread for two tasks",
    scenario: "wake",
    symptom: ASLEEP,
    apply: ({ Waker }) =>
      replace(Waker.prototype, "cover", (cover) =>
        function () {
          cover.call(this, 1);
        }),
  },
  {
    flaw: "a pool that sleeps without collecting once more",
    scenario: "bell",
    symptom: ASLEEP,
    apply: ({ PoolSide, BELL }) =>
      replace(PoolSide.prototype, "collect", (collect) =>
        function () {
          return this.memory.words[BELL] === 0 && collect.call(this);
        }),
  },
  {
    flaw: "claiming without compare-and-swap",
    scenario: "claim",
    symptom: /^Task . (runs twice|has a wrong result|settles unrun)|^A task has wrong arguments/,
    apply: ({ ThreadSide }) => within(ThreadSide, "claim", splitCompareAndSwap),
  },
  {
    flaw: "taking back without compare-and-swap",
    scenario: "cancel",
    symptom: /^Task a runs though it was taken back/,
    apply: ({ Slot }) => within(Slot, "takeBack", splitCompareAndSwap),
  },
  {
    flaw: "interrupting without compare-and-swap",
    scenario: "cancel",
    symptom: ASLEEP,
    apply: ({ Slot }) => within(Slot, "interrupt", splitCompareAndSwap),
  },
  {
    flaw: "an interrupt that stays with the slot",
    scenario: "interruptMail",
    symptom: /^Task b gets another's interrupt/,
    apply: ({ ThreadLink }) =>
      replace(ThreadLink.prototype, "offer", (offer) =>
        function (slot) {
          const wasInterrupted = slot.isInterrupted();
          offer.call(this, slot);
          if (wasInterrupted) slot.interrupt();
        }),
  },
  {
    flaw: "an interrupt that wakes no watcher",
    scenario: "watch",
    symptom: ASLEEP,
    apply: ({ Slot }) => stub(Slot, "wakeWatchers"),
  },
  {
    flaw: "withdrawing a buffer that an unclaimed task holds",
    scenario: "shared",
    symptom: /^Cannot decode|^Task a has a wrong parcel/,
    apply: ({ SharedEntry }) =>
      replace(SharedEntry.prototype, "nameAt", (nameAt) =>
        function (position) {
          return nameAt.call(this, position - 1);
        }),
  },
  {
    flaw: "finishing without compare-and-swap",
    scenario: "abandon",
    symptom: /^A killed thread goes on|^Task a is lost though done/,
    apply: ({ Slot }) => within(Slot, "finish", splitCompareAndSwap),
  },
  {
    flaw: "retiring without recalling the ring",
    scenario: "retire",
    symptom: /^A retired thread runs/,
    apply: ({ PoolSide }) => stub(PoolSide, "recall", []),
  },
  {
    flaw: "losing a thread without waking another",
    scenario: "deathInRing",
    symptom: ASLEEP,
    apply: ({ PoolSide, Waker }) => within(PoolSide, "sever", () => stub(Waker, "cover")),
  },
];
