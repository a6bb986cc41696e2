// Plays a recorded scenario on a pool. README.md has the format.
//
// A stage is a pool and the means to hold its tasks:
//   pool                  the pool, made with `optionsOf(config)`
//   task(id)              a task that runs until it is released or interrupted
//   release(id, succeeds) lets it return, or throw
//   running               the sorted ids of the tasks whose code is running
//   prepare(step)         if there is one, is called before each step
//   rest(isExpected)      waits until nothing moves any more

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import process from "node:process";
import { isDeepStrictEqual } from "node:util";
import { gunzipSync } from "node:zlib";
import {
  AbortPolicy,
  ArrayBlockingQueue,
  CallerRunsPolicy,
  DiscardOldestPolicy,
  DiscardPolicy,
  LinkedBlockingQueue,
  PriorityBlockingQueue,
  RejectedExecutionError,
  SynchronousQueue,
  TimeUnit,
} from "../../mod.ts";

const QUEUES = {
  array: (capacity) => new ArrayBlockingQueue(capacity),
  linked: (capacity) => new LinkedBlockingQueue(capacity ?? Infinity),
  synchronous: () => new SynchronousQueue(),
  priority: () => new PriorityBlockingQueue({ capacity: Infinity }),
};
const POLICIES = {
  abort: AbortPolicy,
  discard: DiscardPolicy,
  discardOldest: DiscardOldestPolicy,
  callerRuns: CallerRunsPolicy,
};
/** The JDK's getters do not tell the three states between apart. */
const STATES = { RUNNING: "running", TERMINATED: "terminated" };

/** Reads the recording that JDK_TRACES names, or else the one beside this file. */
export function loadScenarios() {
  const file = process.env.JDK_TRACES || new URL("./traces.jsonl.gz", import.meta.url);
  const bytes = readFileSync(file);
  const text = (String(file).endsWith(".gz") ? gunzipSync(bytes) : bytes).toString();
  return text.trim().split("\n").map((line) => JSON.parse(line));
}

export function optionsOf({ core, max, queue, capacity, policy }) {
  return {
    corePoolSize: core,
    maximumPoolSize: max,
    keepAliveTime: 365 * TimeUnit.DAYS,
    workQueue: QUEUES[queue](capacity),
    rejectedExecutionHandler: new POLICIES[policy](),
  };
}

/** Asserts that each step returns what it did in the JDK, and leaves the pool as it did there. */
export async function replay({ name, steps }, stage) {
  const player = new Player(stage);
  for (const [index, { after, ...step }] of steps.entries()) {
    const expected = {
      returned: step.outcome ?? step.returned,
      ...after,
      futures: after.futures.replaceAll("D", "C"),
    };
    stage.prepare?.(step);
    const returned = player[step.op](step);
    const look = () => ({ returned, ...player.snapshot() });
    await stage.rest(() => isDeepStrictEqual(look(), expected));
    if (!isDeepStrictEqual(look(), expected)) {
      const where = `${name}, step ${index}: ${JSON.stringify(step)}`;
      assert.deepEqual({ where, ...look() }, { where, ...expected });
    }
  }
}

/** Has a method for each `op`, which gives what the trace calls `outcome` or `returned`. */
class Player {
  #stage;
  #pool;
  /** By id. A submit that threw leaves `undefined`. */
  #futures = [];

  constructor(stage) {
    this.#stage = stage;
    this.#pool = stage.pool;
  }

  submit({ id, priority }) {
    this.#futures[id] = undefined;
    try {
      const options = priority === 0 ? undefined : { priority };
      const future = this.#futures[id] = this.#pool.submit(this.#stage.task(id), options);
      future.catch(() => {});
      return { PENDING: "accepted", CANCELLED: "discarded", SUCCESS: "ranInCaller" }[future.state];
    } catch (error) {
      if (error instanceof RejectedExecutionError) return "threw";
      throw error;
    }
  }

  finish({ id }) {
    this.#stage.release(id, true);
  }

  fail({ id }) {
    this.#stage.release(id, false);
  }

  cancel({ id, interrupt }) {
    return this.#futures[id].cancel(interrupt);
  }

  setCore({ n }) {
    this.#pool.corePoolSize = n;
  }

  setMax({ n }) {
    this.#pool.maximumPoolSize = n;
  }

  prestartCore() {
    return this.#pool.prestartCoreThread();
  }

  prestartAll() {
    return this.#pool.prestartAllCoreThreads();
  }

  shutdown() {
    this.#pool.shutdown();
  }

  shutdownNow() {
    return this.#idsOf(this.#pool.shutdownNow());
  }

  snapshot() {
    const pool = this.#pool;
    return {
      state: STATES[pool.state] ?? "shutdown",
      poolSize: pool.poolSize,
      activeCount: pool.activeCount,
      largestPoolSize: pool.largestPoolSize,
      completedTaskCount: pool.completedTaskCount,
      queued: this.#idsOf(pool.queue),
      running: this.#stage.running,
      futures: this.#futures.map((future) => future?.state[0] ?? "X").join(""),
    };
  }

  #idsOf(futures) {
    return [...futures].map((future) => this.#futures.indexOf(future));
  }
}
