import type { Clock } from "../base/clock.ts";
import type { OnReply } from "../call/callback_stubs.ts";
import { setIdle } from "../call/current_task.ts";
import type { Sharer } from "../call/fork_scope.ts";
import { Invocation } from "../call/invocation.ts";
import type { Definition } from "../call/target.ts";
import type { TaskContext } from "../call/task_context.ts";
import { TIMED } from "../call/task_flags.ts";
import type { CallbackAt } from "../codec/decode.ts";
import type { Packet } from "../codec/encode.ts";
import type { Claim } from "../transport/claim.ts";
import { PROGRESS, RESULT, STARTED, YIELDED } from "../transport/outbox.ts";
import type { ThreadSide } from "../transport/thread_side.ts";
import { ForkSharer, type SharingTask } from "./fork_sharer.ts";

/** Where the numbers of a task's questions start again. They are words, and 0 is "May I start?". */
const MOST_QUESTIONS = 2 ** 30;

/** What a running task needs of its thread. `RunLoop` says what the rest mean. */
export interface TaskThread {
  readonly name: string;
  readonly side: ThreadSide;
  readonly clock: Clock;
  /** What `currentTask` gives between tasks. */
  readonly idleContext: TaskContext;
  /** Whether it runs several tasks at once. */
  readonly isShared: boolean;
  poolTime(): number;
  /** Calls `body`, and gives false if it had to be stopped for outrunning `timeout`. */
  runTimed(body: () => void, timeout: number): boolean;
  /** Unset unless the pool has a `maxThreadMemory`. */
  readonly isOvergrown: (() => boolean) | undefined;
  lookSoon(): void;
  taskEnded(delivered: boolean): void;
}

/** A task that has started on a pool's thread. Once it has ended, its slot is another's. */
export class ThreadRun extends Invocation implements SharingTask {
  readonly #thread: TaskThread;
  readonly #claim: Claim;
  #isDelivered = false;
  #wasInterrupted = false;
  #isWatched = false;
  #questions = 0;
  #sharer: ForkSharer | undefined = undefined;

  constructor(thread: TaskThread, claim: Claim, definition: Definition) {
    super(definition);
    this.#thread = thread;
    this.#claim = claim;
  }

  get threadName(): string {
    return this.#thread.name;
  }

  get flags(): number {
    return this.#claim.flags;
  }

  get sharesThread(): boolean {
    return this.#thread.isShared;
  }

  protected begin(callbackAt: CallbackAt | undefined): unknown[] {
    const args = this.#thread.side.readArguments(this.#claim, callbackAt);
    if ((this.flags & TIMED) !== 0) this.#send(STARTED, this.#thread.poolTime());
    return args;
  }

  protected override limit(body: () => void, timeout: number): boolean {
    if (this.#thread.runTimed(body, timeout)) return true;
    // The slot stays unfinished, but the pool learns from the time why the thread has ended.
    this.#send(RESULT, this.#thread.poolTime());
    this.#thread.taskEnded(false);
    return false;
  }

  protected end(failed: boolean, outcome: Packet): void {
    const thread = this.#thread;
    const endedAt = (this.flags & TIMED) === 0 ? 0 : thread.poolTime();
    // First, so that the pool knows by the time that it sees the task done.
    if (thread.isOvergrown?.()) thread.side.claimer.markOvergrown();
    this.#isDelivered = thread.side.finish(this.#claim, failed, outcome, endedAt);
  }

  protected override afterEnd(): void {
    setIdle(this.#thread.idleContext);
    if (this.#isWatched) this.#claim.slot.wakeWatchers();
    this.#thread.taskEnded(this.#isDelivered);
  }

  #send(kind: number, detail: number, packet?: Packet): void {
    this.#thread.side.send(this.#claim, kind, detail, packet);
    this.#thread.side.wakePool(this.#claim);
  }

  isInterrupted(): boolean {
    this.#wasInterrupted ||= !this.hasEnded && this.#claim.slot.isInterrupted();
    // The pool's alert comes a moment after its interrupt.
    if (this.#wasInterrupted) this.#sharer?.alert();
    return this.#wasInterrupted;
  }

  async onInterrupt(listener: () => void): Promise<void> {
    this.#isWatched = true;
    while (!this.hasEnded && !this.isInterrupted()) await this.#claim.slot.watch();
    if (this.#wasInterrupted) listener();
  }

  nextQuestion(): number {
    return this.#questions = this.#questions % MOST_QUESTIONS + 1;
  }

  lookSoon(): void {
    this.#thread.lookSoon();
  }

  protected override newSharer(): Sharer {
    return this.#sharer = new ForkSharer(this, this.#claim, this.#thread.side, this.#thread.clock);
  }

  callBack(call: Packet, onReply: OnReply): void {
    const thread = this.#thread;
    thread.side.ask(this.#claim, this.nextQuestion(), call, (failed, value) => {
      onReply(failed, value);
      thread.lookSoon();
    });
    thread.side.keepPace(this.#claim);
    thread.lookSoon();
  }

  protected sendProgress(encode: () => Packet): void {
    if (this.hasEnded) return;
    this.#send(PROGRESS, 0, encode());
    this.#thread.side.keepPace(this.#claim);
  }

  protected sendValue(value: Packet, weight: number, total: number): Promise<void> | undefined {
    this.#send(YIELDED, weight, value);
    return this.#thread.side.awaitCredit(this.#claim, total);
  }
}
