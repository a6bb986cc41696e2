import { Backlog } from "../base/backlog.ts";
import { clockOrigin, systemClock } from "../base/clock.ts";
import { type EmbeddedModule, receiveEmbeddedFrom } from "../base/embedded_modules.ts";
import { setIdle, type TaskFunction } from "../call/current_task.ts";
import type { Definition } from "../call/target.ts";
import { idleContext } from "../call/task_context.ts";
import { loadFunction } from "../call/task_loader.ts";
import { encodeThrown } from "../codec/encode.ts";
import { loadBuiltin } from "../thread/load_builtin.ts";
import { memoryTest } from "../thread/memory_use.ts";
import { inherit } from "../thread/nesting.ts";
import { SET_UP, STARTED } from "../transport/outbox.ts";
import { ThreadLife } from "../worker/thread_life.ts";
import type { ChildInside } from "./child_inside.ts";
import { ChildRun, type RunHost } from "./child_run.ts";
import type { ChildStart } from "./child_start.ts";
import {
  AHEAD,
  ATTACHED,
  Encoded,
  FAILED,
  type Frame,
  LEAVE,
  LOAD,
  LOADED,
  MODULE,
  RUN,
  START,
  TURNSTILE_FD,
} from "./frames.ts";
import { Turnstile } from "./turnstile.ts";

interface Loading {
  readonly definition: Definition;
  fn?: TaskFunction;
}

/** Does in a child what its parent asks. */
export class ChildServer {
  readonly #inside: ChildInside;
  readonly #modules = new Backlog<EmbeddedModule>();
  readonly #functions = new Map<number, Loading>();
  readonly #runs = new Map<number, ChildRun>();
  /** Tasks that were sent ahead, behind one that awaits. */
  readonly #waiting = new Backlog<Frame>();
  readonly #turnstile = new Turnstile(TURNSTILE_FD);
  #isRunningWaiting = false;
  /** These two come with START. */
  #host!: RunHost;
  #leave!: () => void;
  #attached: unknown[] | undefined;

  constructor(inside: ChildInside) {
    this.#inside = inside;
    receiveEmbeddedFrom(() => this.#modules.size > 0 ? this.#modules.shift() : undefined);
  }

  readonly hear = (frame: Frame): void => {
    const { kind, id, number, body } = frame;
    if (kind === RUN) {
      const mustWait = (frame.flags & AHEAD) !== 0 && this.#runs.size > 0;
      if (mustWait) this.#waiting.push({ ...frame, body: Encoded.copyOf(body) });
      else this.#run(frame);
    } else if (kind === START) this.#start(body.decode() as ChildStart);
    else if (kind === MODULE) this.#modules.push(body.decode() as EmbeddedModule);
    else if (kind === LOAD) this.#load(id, number, body.decode() as Definition);
    else if (kind === ATTACHED) this.#attached = body.decode() as unknown[];
    else if (kind === LEAVE) this.#leave();
    else this.#runs.get(id)?.hear(frame);
  };

  #run(frame: Frame): void {
    if ((frame.flags & AHEAD) !== 0 && !this.#turnstile.pass(frame.detail)) return;
    const { definition, fn } = this.#functions.get(frame.number)!;
    const run = new ChildRun(this.#host, definition, frame, this.#attached);
    this.#attached = undefined;
    this.#runs.set(frame.id, run);
    run.call(fn!);
  }

  #runWaiting(): void {
    // A task that ends at once comes back here.
    if (this.#isRunningWaiting) return;
    this.#isRunningWaiting = true;
    while (this.#runs.size === 0 && this.#waiting.size > 0) this.#run(this.#waiting.shift());
    this.#isRunningWaiting = false;
  }

  #start(start: ChildStart): void {
    const { parent, watchdog } = this.#inside;
    const context = idleContext(start.name);
    const skew = clockOrigin() - start.clockOrigin;
    const life = new ThreadLife(this.#inside, context, "process", {
      notify: (kind, error) => parent.send(kind, {}, error),
      stop() {},
    });
    this.#leave = () => life.leave(start.teardown);
    this.#host = {
      name: start.name,
      parent,
      watchdog,
      isShared: start.concurrency > 1,
      isOvergrown: memoryTest(start.memoryLimit),
      poolTime: () => systemClock.now() + skew,
      taskEnded: (id) => {
        this.#runs.delete(id);
        setIdle(context);
        this.#runWaiting();
      },
    };
    inherit(start.ancestry);
    setIdle(context);
    if (start.cwd !== undefined) loadBuiltin("node:process").chdir(start.cwd);
    life.setUp(start.setup, () => parent.send(SET_UP, {}));
  }

  async #load(id: number, number: number, definition: Definition): Promise<void> {
    const { parent } = this.#inside;
    // A function may be asked for twice, and stays loaded. A slot's number, below 0, is for its latest.
    const loading: Loading = number > 0 && this.#functions.get(number) || { definition };
    parent.send(STARTED, { id });
    this.#functions.set(number, loading);
    try {
      loading.fn = await loadFunction(definition);
    } catch (error) {
      return parent.send(LOADED, { id, flags: FAILED }, encodeThrown(error, "process"));
    }
    parent.send(LOADED, { id });
  }
}
