import { type Clock, clockOrigin } from "../base/clock.ts";
import { setIdle, type TaskFunction } from "../call/current_task.ts";
import type { Definition } from "../call/target.ts";
import { idleContext, type TaskContext } from "../call/task_context.ts";
import { loadFunction } from "../call/task_loader.ts";
import { memoryTest } from "../thread/memory_use.ts";
import type { ThreadInside } from "../thread/thread.ts";
import type { Claim } from "../transport/claim.ts";
import type { ThreadStart } from "../transport/messages.ts";
import { stealing } from "./fork_sharer.ts";
import { Idler } from "./idler.ts";
import { RunLoop } from "./run_loop.ts";
import { ThreadLife } from "./thread_life.ts";
import { type TaskThread, ThreadRun } from "./thread_run.ts";

/** How long the thread works before the timers and I/O that tasks left behind get a turn. */
const SLICE_MS = 1;

/** The run loop of a pool's thread, which runs its tasks itself. */
export class ThreadLoop extends RunLoop<TaskFunction> implements TaskThread {
  readonly name: string;
  readonly idleContext: TaskContext;
  readonly isShared: boolean;
  readonly isOvergrown: (() => boolean) | undefined;
  readonly #inside: ThreadInside;
  readonly #start: ThreadStart;
  readonly #clockSkew: number;
  readonly #idler: Idler;
  readonly #life: ThreadLife;

  constructor(inside: ThreadInside, clock: Clock) {
    const start = inside.data as ThreadStart;
    super(start, inside, clock, SLICE_MS);
    this.name = inside.name;
    this.idleContext = idleContext(inside.name);
    this.isShared = start.concurrency > 1;
    this.isOvergrown = memoryTest(start.memoryLimit);
    this.#inside = inside;
    this.#start = start;
    this.#clockSkew = clockOrigin() - start.clockOrigin;
    this.#idler = new Idler(this.side, clock, start.processors);
    this.#life = new ThreadLife(inside, this.idleContext, "thread", {
      notify: (kind, error) => this.side.notify(kind, error),
      stop: () => this.stop(),
    });
    setIdle(this.idleContext);
  }

  /** Serves the pool until it dismisses the thread. */
  serve(): void {
    if (this.side.claimer.isDismissed) {
      this.side.leave();
      return this.#life.leave(undefined);
    }
    this.#life.setUp(this.#start.setup, () => {
      this.side.open();
      this.resume();
    });
  }

  poolTime(): number {
    return this.clock.now() + this.#clockSkew;
  }

  runTimed(body: () => void, timeout: number): boolean {
    const limit = timeout + this.#start.interruptGrace;
    if (this.#inside.runWithin !== undefined && limit < Infinity) {
      return this.#inside.runWithin(body, limit);
    }
    body();
    return true;
  }

  protected load(definition: Definition): TaskFunction | Promise<TaskFunction> {
    const fn = loadFunction(definition);
    if (!definition.isFork) return fn;
    return typeof fn === "function" ? stealing(fn) : fn.then(stealing);
  }

  protected newRun(claim: Claim, definition: Definition): ThreadRun {
    return new ThreadRun(this, claim, definition);
  }

  protected get standsBy(): boolean {
    return this.#idler.standsBy;
  }

  protected linger(now: number, tasks: number): boolean {
    const { claimer: { active }, inbox } = this.side;
    if (active === 0) return this.#idler.linger(now, tasks);
    return inbox.askers === active && this.#idler.awaitAnswer(now, inbox.hasPreparing);
  }

  protected park(): boolean {
    return this.side.park(this.#onWake);
  }

  readonly #onWake = (): void => {
    const now = this.clock.now();
    this.#idler.woke(now);
    this.wake(now);
  };

  protected dismissed(): void {
    this.side.leave();
    this.#life.leave(this.#start.teardown);
  }

  protected abandoned(): void {
    this.#life.exit();
  }
}
