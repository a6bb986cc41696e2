import assert from "node:assert/strict";
import { callable, ThreadPoolExecutor } from "../../mod.ts";
import { publish, until } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { runtime } from "../support/test.js";
import { loadScenarios, optionsOf, replay } from "./replay.js";

/** Holds a thread until it gets a verdict or an interrupt. On the caller it returns at once. */
function gate(verdict, isInside) {
  if (this.threadName === "main") return;
  Atomics.store(isInside, 0, 1);
  try {
    while (Atomics.load(verdict, 0) === 0) {
      this.throwIfInterrupted();
      Atomics.wait(verdict, 0, 0, 1);
    }
    if (Atomics.load(verdict, 0) < 0) throw new Error("Failed by the scenario");
  } finally {
    Atomics.store(isInside, 0, 0);
  }
}

class Stage {
  #gates = [];

  constructor(pool) {
    this.pool = pool;
  }

  task(id) {
    const words = new Int32Array(new SharedArrayBuffer(8));
    const { verdict, isInside } = this.#gates[id] = {
      id,
      verdict: words.subarray(0, 1),
      isInside: words.subarray(1),
    };
    return callable(gate, verdict, isInside);
  }

  release(id, succeeds) {
    publish(this.#gates[id].verdict, 0, succeeds ? 1 : -1);
  }

  get running() {
    return this.#gates.filter(({ isInside }) => Atomics.load(isInside, 0) === 1).map(({ id }) =>
      id
    );
  }

  /** If the expected state never comes, the replay says how the pool differs from it. */
  rest(isExpected) {
    return until(isExpected).catch(() => {});
  }
}

/** One scenario for each queue and policy. Each runtime takes different ones. */
function slice(scenarios) {
  const kinds = new Map();
  for (const scenario of scenarios) {
    const kind = `${scenario.config.queue} ${scenario.config.policy}`;
    kinds.set(kind, [...kinds.get(kind) ?? [], scenario]);
  }
  const fromEnd = ["deno", "bun", "node"].indexOf(runtime);
  return [...kinds.values()].map((alike) => alike.at(-1 - fromEnd % alike.length));
}

for (const scenario of slice(loadScenarios())) {
  poolTest(`the JDK trace ${scenario.name} matches on real threads`, async (own) => {
    const reports = [];
    const pool = own(
      new ThreadPoolExecutor({
        ...optionsOf(scenario.config),
        // Java never takes a thread from an interrupted task, however slow the machine.
        interruptGrace: Infinity,
        uncaughtExceptionHandler: (error) => reports.push(error),
      }),
    );
    await replay(scenario, new Stage(pool));
    assert.deepEqual(reports, []);
  });
}
