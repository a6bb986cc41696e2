// What the chaos and soak programs share: the seed, the ledger, and how a failure is told.
import process from "node:process";
import { inspect, parseArgs } from "node:util";
import { Audit } from "./audit.js";
import { Ledger } from "./ledger.js";
import { Random } from "./random.js";
import { LARGEST_STEP, randomPlan, Storm } from "./storm.js";

const HANG_SECONDS = 30;
const TASKS_PER_GUST = 150;
const MOST_GUSTS = 8;

/** No round of chaos issues more tasks than this. */
export const LARGEST_ROUND = (MOST_GUSTS + 1) * (TASKS_PER_GUST + LARGEST_STEP + 1);

/** Reads `--name number` arguments. The seed is random unless one is given. */
export function readArguments(defaults) {
  const all = { seed: Math.floor(Math.random() * 2 ** 31), ...defaults };
  const options = Object.fromEntries(Object.keys(all).map((name) => [name, { type: "string" }]));
  for (const [name, text] of Object.entries(parseArgs({ options }).values)) {
    if (!/^\d+$/.test(text)) throw new RangeError(`Cannot use --${name} ${text}: give an integer`);
    all[name] = Number(text);
  }
  return all;
}

/** Ends the process, and prints the seed, on any error, on a hang, and on an exit before `finish`. */
export class Trial {
  #ledger;
  #storm;
  #seed;
  #isOver = false;

  constructor(seed, mostTasks) {
    this.#seed = seed;
    this.#ledger = Ledger.forTasks(mostTasks);
    this.audit = new Audit(this.#ledger);
    process.on("uncaughtException", (error) => this.#fail(error));
    process.on("unhandledRejection", (error) => this.#fail(error));
    process.on("exit", () => this.#fail("The process was let go while tasks were due"));
    let ended = 0;
    let quietSeconds = 0;
    const watchdog = setInterval(() => {
      const before = ended;
      ended = this.audit.issued - this.audit.open.size;
      quietSeconds = ended === before ? quietSeconds + 1 : 0;
      if (quietSeconds === HANG_SECONDS) this.#fail(`No task has ended for ${HANG_SECONDS} s`);
    }, 1000);
    watchdog.unref();
  }

  #fail(error) {
    if (this.#isOver) return;
    this.#isOver = true;
    const open = [...this.audit.open].slice(0, 3);
    console.error(error);
    console.error(inspect({ ...this.#storm?.describe(), open }, { depth: 3, maxArrayLength: 8 }));
    console.error(`Failed with --seed ${this.#seed}`);
    process.exit(1);
  }

  /** Starts a pool that later failures are told of. */
  storm(plan, random) {
    return this.#storm = new Storm(plan, random, this.audit, this.#ledger);
  }

  /** The whole life of one pool. All its choices follow from `seed`. */
  async round(seed) {
    const outer = [this.#seed, this.#storm];
    const random = new Random(this.#seed = seed);
    const storm = this.storm(randomPlan(random), random);
    for (let gusts = random.between(1, MOST_GUSTS); gusts > 0; gusts--) {
      storm[random.pick(["kill", "kill", "jam", "resize", "resize", "recycle"])]();
      await storm.blow(TASKS_PER_GUST);
      // Without a pause, most pools would be shut down before a thread had started.
      if (random.oneIn(2)) await storm.calm();
    }
    storm[random.pick(["shutdown", "shutdownNow"])]();
    await storm.blow(random.below(20));
    if (random.oneIn(4)) storm.shutdownNow();
    await storm.close();
    [this.#seed, this.#storm] = outer;
  }

  /** Goes over the whole ledger again, for a task that ran a second time long after its first. */
  finish() {
    this.audit.reconcile(0);
    this.#isOver = true;
  }
}
