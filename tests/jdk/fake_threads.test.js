import assert from "node:assert/strict";
import { InterruptedError } from "../../mod.ts";
import { BATCH_MS, Rig, task } from "../core/rig.js";
import { test } from "../support/test.js";
import { loadScenarios, optionsOf, replay } from "./replay.js";

/** Threads that move only once the pool has done all that it can. */
class Stage extends Rig {
  task = task;

  release(id, succeeds) {
    if (succeeds) this.run(id).finish(id);
    else this.run(id).fail(new Error("Failed by the scenario"));
  }

  rest() {
    return this.clock.advance(BATCH_MS, async () => {
      do await this.clock.turn(); while (this.move());
    });
  }

  move() {
    return this.failInterrupted() || this.factory.stepAll();
  }

  failInterrupted() {
    const runs = this.factory.runs.filter((run) => run.isInterrupted);
    for (const run of runs) run.fail(new InterruptedError());
    return runs.length > 0;
  }
}

/** Threads that do all that they can before the pool hears of any of it. */
class EagerStage extends Stage {
  rest() {
    while (this.move());
    return super.rest();
  }
}

/**
 * Threads that neither load nor claim until a step needs a task to be running, or a thread to be
 * gone. Till then the pool decides by its counts alone, and it is asked what it has assigned.
 */
class LazyStage extends Stage {
  #ids = new Map();

  constructor(options) {
    super(options);
    const { pool } = this;
    const submit = pool.submit.bind(pool);
    pool.submit = (call, options) => {
      const future = submit(call, options);
      this.#ids.set(future, call.args[0]);
      return future;
    };
  }

  get running() {
    return this.pool.runningTasks.map((future) => this.#ids.get(future)).sort((a, b) => a - b);
  }

  /** In the JDK an assigned task has started, which a cancel can tell. */
  prepare({ op, id }) {
    if (op === "shutdownNow") this.factory.stepAll();
    if (op === "submit" || !this.running.includes(id)) return;
    while (!super.running.includes(id)) {
      assert(this.factory.alive.findLast((thread) => thread.step()), `task ${id} cannot start`);
    }
  }

  move() {
    return this.failInterrupted() ||
      this.factory.alive.some((thread) => thread.isDismissed && thread.step());
  }
}

const scenarios = loadScenarios();

for (
  const [threads, StageClass] of [
    ["follow the pool", Stage],
    ["run ahead of the pool", EagerStage],
    ["claim as late as they can", LazyStage],
  ]
) {
  test(`all ${scenarios.length} JDK traces match on threads that ${threads}`, async () => {
    for (const scenario of scenarios) {
      const stage = new StageClass(optionsOf(scenario.config));
      await replay(scenario, stage);
      await stage.end();
      assert.equal(new Set(stage.started).size, stage.started.length, scenario.name);
    }
  });
}
