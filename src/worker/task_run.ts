import { encode, encodeThrown, type Packet } from "../codec/encode.ts";
import { callTask, type Invocation, setIdle, type TaskFunction } from "../call/current_task.ts";
import { weightOf } from "../call/stream_source.ts";
import type { Definition } from "../call/target.ts";
import type { TaskContext } from "../call/task_context.ts";
import { openEnvelope, REPORTS_PROGRESS, TIMED } from "../call/task_flags.ts";
import { explainFailure } from "../call/task_loader.ts";
import { ENDED, PROGRESS, STARTED, YIELDED } from "../transport/outbox.ts";
import type { Claim, ThreadSide } from "../transport/thread_side.ts";

/** What a running task needs of its thread. */
export interface TaskThread {
  readonly name: string;
  readonly side: ThreadSide;
  /** What `currentTask` gives between tasks. */
  readonly idleContext: TaskContext;
  /** Whether it runs several tasks at once. */
  readonly isShared: boolean;
  /** The time on the pool's clock. */
  poolTime(): number;
  /** Calls `body`, and gives false if it had to be stopped for outrunning `timeout`. */
  runTimed(body: () => void, timeout: number): boolean;
  /** The task has left the thread. If it was not `delivered`, the thread must end. */
  taskEnded(delivered: boolean): void;
}

/** One claimed task, from the call of its function to the delivery of its outcome. */
export class TaskRun implements Invocation {
  context: unknown = undefined;
  readonly #thread: TaskThread;
  readonly #claim: Claim;
  readonly #definition: Definition;
  /** Once the task has ended its slot is another's, whatever code it left behind. */
  #hasEnded = false;
  #wasInterrupted = false;
  #isWatched = false;
  #transfer: object[] | undefined = undefined;
  #sent = 0;

  constructor(thread: TaskThread, claim: Claim, definition: Definition) {
    this.#thread = thread;
    this.#claim = claim;
    this.#definition = definition;
  }

  get threadName(): string {
    return this.#thread.name;
  }

  get name(): string {
    return this.#definition.name;
  }

  get flags(): number {
    return this.#claim.flags;
  }

  get sharesThread(): boolean {
    return this.#thread.isShared;
  }

  call(fn: TaskFunction): void {
    const claim = this.#claim;
    try {
      const args = this.#thread.side.readArguments(claim);
      const { context, timeout } = openEnvelope(args, claim.flags);
      this.context = context;
      if ((claim.flags & TIMED) !== 0) this.#send(STARTED, this.#thread.poolTime());
      if (timeout === Infinity) this.#settle(callTask(this, fn, args));
      else this.#callTimed(fn, args, timeout);
    } catch (error) {
      this.fail(error);
    }
  }

  #callTimed(fn: TaskFunction, args: unknown[], timeout: number): void {
    let result: unknown;
    if (this.#thread.runTimed(() => result = callTask(this, fn, args), timeout)) {
      return this.#settle(result);
    }
    this.#send(ENDED, this.#thread.poolTime());
    this.#thread.taskEnded(false);
  }

  #settle(result: unknown): void {
    if (typeof (result as PromiseLike<unknown> | undefined)?.then === "function") {
      this.#await(result);
    } else this.#succeed(result);
  }

  #await(result: unknown): void {
    Promise.resolve(result).then((value) => this.#succeed(value), (error) => this.fail(error));
  }

  #succeed(value: unknown): void {
    let delivered: boolean;
    try {
      delivered = this.#finish(false, this.#encode(value, "the result"));
    } catch (error) {
      return this.fail(error);
    }
    this.#thread.taskEnded(delivered);
  }

  fail(error: unknown): void {
    const packet = encodeThrown(explainFailure(this.#definition, error));
    this.#thread.taskEnded(this.#finish(true, packet));
  }

  #finish(failed: boolean, packet: Packet): boolean {
    const thread = this.#thread;
    const claim = this.#claim;
    if ((claim.flags & TIMED) !== 0) thread.side.send(claim, ENDED, thread.poolTime());
    this.#hasEnded = true;
    setIdle(thread.idleContext);
    const delivered = thread.side.finish(claim, failed, packet);
    if (this.#isWatched) claim.slot.wakeWatchers();
    return delivered;
  }

  #encode(value: unknown, what: string): Packet {
    const transfer = this.#transfer;
    this.#transfer = undefined;
    return encode(value, what, this.#definition.name, transfer);
  }

  #send(kind: number, detail: number, packet?: Packet): void {
    this.#thread.side.send(this.#claim, kind, detail, packet);
    this.#thread.side.ring(this.#claim);
  }

  isInterrupted(): boolean {
    return this.#wasInterrupted ||= !this.#hasEnded && this.#claim.slot.isInterrupted();
  }

  async onInterrupt(listener: () => void): Promise<void> {
    this.#isWatched = true;
    while (!this.#hasEnded && !this.isInterrupted()) await this.#claim.slot.watch();
    if (this.#wasInterrupted) listener();
  }

  progress(value: unknown): void {
    if (this.#hasEnded || (this.#claim.flags & REPORTS_PROGRESS) === 0) return;
    this.#send(PROGRESS, 0, encode(value, "the progress", this.#definition.name));
    this.#thread.side.keepPace(this.#claim);
  }

  transfer(objects: object[]): void {
    (this.#transfer ??= []).push(...objects);
  }

  emit(value: unknown): Promise<void> | undefined {
    const packet = this.#encode(value, "a value");
    const weight = weightOf(packet);
    this.#send(YIELDED, weight, packet);
    return this.#thread.side.awaitCredit(this.#claim, this.#sent = this.#sent + weight | 0);
  }
}
