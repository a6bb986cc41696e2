import { PoolActor, threadsOf } from "./pool_actor.js";
import { ThreadActor } from "./thread_actor.js";
import { walk } from "./walk.js";
import { EVENTS, exitedBit, World } from "./world.js";

/** Walks a scenario of scenarios.js, and gives the number of states and the outcomes in them. */
export function walkScenario(protocol, scenario) {
  const world = new World(protocol, scenario);
  const threads = Array.from({ length: threadsOf(scenario) }, (_, index) => ({
    name: `thread ${index}`,
    create: () => new ThreadActor(world, index),
    death: { allowedBy: `thread ${index} may die`, toldIn: EVENTS, bit: exitedBit(index) },
  }));
  const pool = { name: "pool", create: () => new PoolActor(world) };
  const setUp = Array.from({ length: scenario.threads }, (_, index) => ({
    actor: 1 + index,
    toRest: index >= (scenario.awake ?? 0),
  }));
  const states = walk([pool, ...threads], [{ actor: 0 }, ...setUp, { actor: 0 }]);
  return { states, outcomes: [...world.outcomes].sort() };
}
