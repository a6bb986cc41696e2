// Walks every ordering of the transport's accesses to shared memory, for a pool and up to two threads.
// In each, a task settles once and runs at most once, an interrupt reaches only its own task, and
// nobody sleeps while a task or a result waits. A failure lists the ordering that led to it.

import assert from "node:assert/strict";
import { test } from "../support/test.js";
import { walkScenario } from "./actors.js";
import { breaks } from "./breaks.js";
import { loadProtocol } from "./load_protocol.js";
import { scenarios } from "./scenarios.js";

const protocols = new Map();

/** Unless a scenario asks for less, the ring is too long for it to come round. */
function protocolFor({ ringBits = 3 }) {
  if (!protocols.has(ringBits)) protocols.set(ringBits, loadProtocol(ringBits));
  return protocols.get(ringBits);
}

for (const [name, scenario] of Object.entries(scenarios)) {
  test(`in every ordering, ${scenario.promise}`, async () => {
    const { states, outcomes } = walkScenario(await protocolFor(scenario), scenario);
    console.log(`${name}: walked ${states} states`);
    assert.deepEqual(outcomes, scenario.outcomes);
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
