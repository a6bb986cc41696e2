// Walks every ordering of the accesses to shared memory, for a real pool and up to two threads. In
// each, a task settles once and runs at most once, with its own arguments, answers and interrupt, and
// nobody sleeps while a task, a question or a result waits. A failure lists the ordering that led to it.
//
// What the walk cannot see:
// - Weak memory. Every access is sequentially consistent, and a run of plain ones is one step. So an
//   atomic access that should not have been made plain goes unnoticed, as does a torn copy.
// - Anything but its scenarios: at most two threads and four tasks, on a queue that is first in,
//   first out. The counts of updates, records and bytes never wrap, though positions do.
// - The run loop, the idler and a task's invocation. thread_actor.js makes their calls of ThreadSide
//   by hand, so spinning, standing by, and leaving a task to an idle thread are not walked.
//   So does fork_steps.js, for one fork: nothing helps at a join, and no offer is made ahead of need.
// - Time. The clock stands still, and a timer fires only where a script says: there is no deadline,
//   timeout, waking of all threads, spare thread, watch on a load or sweep of shared buffers. A wait with a limit may
//   end at any moment, or where a scenario says so, only when its word changes.
// - The order of the pool's events. It runs its microtasks first, and then hears of threads in the
//   order of their start. Hooks do not call back in.
// - A runtime's ports and threads. A message is never refused or unreadable, and nothing is really
//   moved. A thread that dies says nothing of why.
// - Values but small integers, the text in the table of functions, arguments too large for the arena,
//   and memory that an ended thread or pool hands on to the next.

import assert from "node:assert/strict";
import { test } from "../support/test.js";
import { breaks } from "./breaks.js";
import { loadProtocol } from "./load_protocol.js";
import { scenarios } from "./scenarios.js";
import { walkScenario } from "./walk_scenario.js";

const protocols = new Map();

function protocolFor({ sizes = "roomy" }) {
  if (!protocols.has(sizes)) protocols.set(sizes, loadProtocol(sizes));
  return protocols.get(sizes);
}

for (const [name, scenario] of Object.entries(scenarios)) {
  test(`in every ordering, ${scenario.promise}`, async () => {
    const { states, outcomes } = walkScenario(await protocolFor(scenario), scenario);
    console.log(`${name}: walked ${states} states`);
    assert.deepEqual(outcomes, scenario.outcomes.toSorted());
  });
}

for (const { flaw, scenario: name, symptom, apply } of breaks) {
  test(`the walk notices ${flaw}`, async () => {
    const scenario = scenarios[name];
    const protocol = await protocolFor(scenario);
    const mend = apply(protocol);
    try {
      assert.throws(() => walkScenario(protocol, scenario), {
        name: "Violation",
        message: symptom,
      });
    } finally {
      mend();
    }
  });
}
