// Deliberate breaks of the protocol, each with the scenario that must expose it and how. They wrap
// methods. If one is gone the break throws, and if it has lost its effect the walk finds
// nothing, so a break that no longer applies fails its test.

import assert from "node:assert/strict";
import { Atomics } from "./machine.js";
import { StillClock } from "./world.js";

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

/** Has an object's method called with other arguments. */
function alter(owner, name, change) {
  return replace(owner, name, (method) =>
    function (...args) {
      return method.apply(this, change(...args));
    });
}

const ASLEEP = /^Everybody sleeps/;

const takeBackUntold = ({ PoolSide, ThreadLink }) =>
  within(PoolSide, "takeBack", () => stub(ThreadLink, "update"));

export const breaks = [
  // Claiming and sleeping.
  {
    flaw: "claiming without compare-and-swap",
    scenario: "claim",
    symptom: /^Task . (runs twice|has a wrong result|has wrong arguments|settles unrun)/,
    apply: ({ ThreadSide }) => within(ThreadSide, "claim", splitCompareAndSwap),
  },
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
    apply: ({ Parker }) => within(Parker, "announce", () => replace(Atomics, "add", () => () => 0)),
  },
  {
    flaw: "counting a park before the thread's word shows it",
    scenario: "parkAtLoss",
    symptom: ASLEEP,
    apply: ({ Parker }) =>
      replace(Parker.prototype, "announce", (announce) =>
        function (state, poolWords) {
          const mend = stub(Parker, "set");
          try {
            announce.call(this, state, poolWords);
          } finally {
            mend();
          }
          this.set(state);
        }),
  },
  {
    flaw: "waking only one thread for two tasks",
    scenario: "wake",
    symptom: ASLEEP,
    apply: ({ Waker }) => alter(Waker.prototype, "keepAwake", () => [1]),
  },
  {
    flaw: "a new thread that takes the ring's task before its first job",
    scenario: "firstJob",
    symptom: ASLEEP,
    apply: ({ Claimer }) =>
      replace(Claimer.prototype, "claim", (claim) =>
        function (...args) {
          assert("_ringIsFirst" in this, "Cannot break the protocol: ringIsFirst is gone");
          Object.defineProperty(this, "_ringIsFirst", { value: true });
          return claim.apply(this, args);
        }),
  },

  // The bell.
  {
    flaw: "a pool that sleeps without collecting once more",
    scenario: "bell",
    symptom: ASLEEP,
    apply: ({ Receiver, BELL }) =>
      replace(Receiver.prototype, "collect", (collect) =>
        function (mostKib) {
          return this._side.memory.words[BELL] === 0 && collect.call(this, mostKib);
        }),
  },
  {
    flaw: "a batch that ends after the last task",
    scenario: "batch",
    symptom: ASLEEP,
    apply: ({ Collector, BELL_FROM }) =>
      within(Collector, "_sleep", () =>
        alter(Atomics, "store", (words, index, value) => [
          words,
          index,
          index === BELL_FROM ? value + 1 : value,
        ])),
  },
  {
    flaw: "a batch with no timer",
    scenario: "batchTimer",
    symptom: ASLEEP,
    apply: ({ Collector }) =>
      within(Collector, "_sleep", () => stub(StillClock, "setTimer", { cancel() {} })),
  },
  {
    flaw: "a question that waits for the end of a batch",
    scenario: "batchQuestion",
    symptom: ASLEEP,
    apply: ({ ThreadSide, ASKED }) =>
      replace(ThreadSide.prototype, "ask", () =>
        function (claim, number, packet, onAnswer) {
          this.inbox.expect(claim, number, onAnswer);
          this.send(claim, ASKED, number, packet);
          this.wakePool(claim);
        }),
  },

  // Asking.
  {
    flaw: "an answer without an update",
    scenario: "ask",
    symptom: ASLEEP,
    apply: ({ ThreadLink }) => within(ThreadLink, "post", () => stub(ThreadLink, "update")),
  },
  {
    flaw: "a permit without an update",
    scenario: "vetQueued",
    symptom: ASLEEP,
    apply: ({ Sender, ThreadLink }) => within(Sender, "letStart", () => stub(ThreadLink, "update")),
  },
  {
    flaw: "a reply without an update",
    scenario: "question",
    symptom: ASLEEP,
    apply: ({ ThreadLink }) => within(ThreadLink, "reply", () => stub(ThreadLink, "update")),
  },
  {
    flaw: "leaving a thread on the ring during a broadcast",
    scenario: "pinned",
    symptom: /^Task c starts before b is done/,
    apply: ({ ThreadLink }) => alter(ThreadLink.prototype, "setRank", () => [1]),
  },
  {
    flaw: "a question that does not wake the pool",
    scenario: "question",
    symptom: ASLEEP,
    apply: ({ ThreadSide }) =>
      within(ThreadSide, "ask", () => replace(Atomics, "exchange", () => () => 0)),
  },
  {
    flaw: "an assigned job that is not answered ahead",
    scenario: "answerAhead",
    symptom: /^Everybody sleeps, and the caller is blocked/,
    apply: ({ Feeder, Sender }) => within(Feeder, "assigned", () => stub(Sender, "startQuestion")),
  },
  {
    flaw: "naming a shared buffer that was not posted",
    scenario: "shared",
    symptom: /^Everybody sleeps, and the caller is blocked/,
    apply: ({ Sender, ThreadLink }) => within(Sender, "offer", () => stub(ThreadLink, "post")),
  },

  // Forks.
  {
    flaw: "stealing a fork without compare-and-swap",
    scenario: "stealAndJoin",
    symptom: /^The fork runs twice/,
    apply: ({ OfferBoard }) => within(OfferBoard, "take", splitCompareAndSwap),
  },

  // Taking back and interrupting.
  {
    flaw: "taking back without compare-and-swap",
    scenario: "cancel",
    symptom: /^Task a runs though it was taken back/,
    apply: ({ Slot }) => within(Slot, "takeBack", splitCompareAndSwap),
  },
  {
    flaw: "starting a prepared task without compare-and-swap",
    scenario: "takeBackPreparing",
    symptom: /^Task a (runs though it was taken back|has wrong arguments)/,
    apply: ({ Claimer }) => within(Claimer, "start", splitCompareAndSwap),
  },
  {
    flaw: "a take-back with no update, which leaves the thread full",
    scenario: "stuckLoad",
    symptom: ASLEEP,
    apply: takeBackUntold,
  },
  {
    flaw: "a take-back with no update, which leaves a stale claim",
    scenario: "staleClaim",
    symptom: /^Task a has wrong arguments/,
    apply: takeBackUntold,
  },
  {
    flaw: "one ticket for two fillings of a thread's own slot",
    scenario: "staleAnswer",
    symptom: /^Task . has wrong (attachments|arguments)/,
    apply: ({ ThreadLink }) =>
      replace(ThreadLink.prototype, "offer", (offer) =>
        function (slot, position) {
          const updates = this._updates;
          this._updates = 0;
          offer.call(this, slot, position);
          this._updates = updates;
        }),
  },
  {
    flaw: "interrupting without compare-and-swap",
    scenario: "cancel",
    symptom: ASLEEP,
    apply: ({ Slot }) => within(Slot, "interrupt", splitCompareAndSwap),
  },
  {
    flaw: "an interrupt that stays with the slot",
    scenario: "interruptHanded",
    symptom: /^Task b gets another's interrupt/,
    apply: ({ ThreadLink }) =>
      replace(ThreadLink.prototype, "offer", (offer) =>
        function (slot, position) {
          const wasInterrupted = slot.isInterrupted();
          offer.call(this, slot, position);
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
    flaw: "finishing without compare-and-swap",
    scenario: "abandon",
    symptom: /^A killed thread goes on|^Task a is lost though done/,
    apply: ({ Slot }) => within(Slot, "finish", splitCompareAndSwap),
  },

  // Streams and the outbox.
  {
    flaw: "a stream that ignores its credit",
    scenario: "credit",
    symptom: /^Stream a runs beyond its credit/,
    apply: ({ ThreadSide }) => stub(ThreadSide, "awaitCredit"),
  },
  {
    flaw: "a grant that wakes nobody",
    scenario: "credit",
    symptom: ASLEEP,
    apply: ({ Slot }) => within(Slot, "grant", () => replace(Atomics, "notify", () => () => 0)),
  },
  {
    flaw: "an interrupt that wakes a stream without changing its credit",
    scenario: "creditInterrupt",
    symptom: ASLEEP,
    apply: ({ Slot }) =>
      within(Slot, "interrupt", () => alter(Slot.prototype, "grant", (credit) => [credit - 1])),
  },
  {
    flaw: "writing over records that are unread",
    scenario: "overflow",
    symptom: /^Task a has values missing|^Nobody has posted/,
    apply: ({ OutboxWriter }) => stub(OutboxWriter, "_hasRoom", true),
  },
  {
    flaw: "progress that is never marked as read",
    scenario: "pace",
    symptom: ASLEEP,
    apply: ({ OutboxReader }) => stub(OutboxReader, "release"),
  },
  {
    flaw: "a thread that ignores its budget",
    scenario: "budget",
    symptom: /^A thread over its budget takes task b/,
    apply: ({ OutboxWriter }) => stub(OutboxWriter, "isFull", false),
  },
  {
    flaw: "a reader that does not wake a thread over its budget",
    scenario: "budget",
    symptom: ASLEEP,
    apply: ({ Parker, OCCUPIED, PARKED }) =>
      alter(Parker.prototype, "wakeFrom", (state) => [state === OCCUPIED ? PARKED : state]),
  },

  // Threads that leave.
  {
    flaw: "retiring without emptying the ring",
    scenario: "retire",
    symptom: /^A retired thread runs/,
    apply: ({ PoolSide }) => stub(PoolSide, "takeBackUnclaimed", []),
  },
  {
    flaw: "losing a thread without waking another",
    scenario: "deathInRing",
    symptom: ASLEEP,
    apply: ({ PoolSide, Parker }) => within(PoolSide, "letClaim", () => stub(Parker, "wakeFrom")),
  },
  {
    flaw: "losing a job with a thread that was never answered",
    scenario: "deathBeforeAnswer",
    symptom: /^Task a is lost though its thread had no answer/,
    apply: ({ PoolSide, READY }) =>
      within(
        PoolSide,
        "takeBackFrom",
        () => alter(PoolSide.prototype, "takeBack", (task) => [task, READY]),
      ),
  },
  {
    flaw: "losing a job because a dead thread has been sent its answer",
    scenario: "deathAsking",
    symptom: /^Task b is lost though its thread had no answer/,
    apply: ({ PoolSide }) =>
      alter(PoolSide.prototype, "takeBackFrom", (link) => [
        Object.defineProperty(link, "isLoading", { value: true }),
      ]),
  },
];
