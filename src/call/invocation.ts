import type { CallbackAt } from "../codec/decode.ts";
import { encode, encodeThrown, type Packet } from "../codec/encode.ts";
import type { Reach } from "../codec/reach.ts";
import { type Asker, CallbackStubs, type OnReply } from "./callback_stubs.ts";
import { callAs, callTask, isTracked, type TaskFunction, type TaskRun } from "./current_task.ts";
import { ForkScope, type Sharer } from "./fork_scope.ts";
import { weightOf } from "./stream_source.ts";
import type { Definition } from "./target.ts";
import type { Forker, TaskContext } from "./task_context.ts";
import { CALLS_BACK, openEnvelope, REPORTS_PROGRESS } from "./task_flags.ts";
import { explainFailure } from "./task_loader.ts";

/**
 * One run of a task, from the call of its function to its encoded outcome. A pool's thread and the
 * caller differ only in where what it gives goes, and in how it hears of an interrupt.
 */
export abstract class Invocation implements TaskRun, Asker {
  abstract readonly threadName: string;
  abstract readonly sharesThread: boolean;
  abstract readonly flags: number;
  // Declared and `private`, for the reason that payload.ts gives.
  declare context: unknown;
  declare private readonly definition: Definition;
  declare private transferred: object[] | undefined;
  declare private streamed: number;
  declare private stubs: CallbackStubs | undefined;
  declare private forks: ForkScope | undefined;
  /** Code that the task has left behind may still find it. */
  declare hasEnded: boolean;

  constructor(definition: Definition) {
    this.definition = definition;
    this.context =
      this.transferred =
      this.stubs =
      this.forks =
        undefined;
    this.hasEnded = false;
    this.streamed = 0;
  }

  get name(): string {
    return this.definition.name;
  }

  /** How far what it gives must go. */
  get reach(): Reach {
    return "thread";
  }

  abstract isInterrupted(): boolean;
  abstract onInterrupt(listener: () => void): void;
  abstract callBack(call: Packet, onReply: OnReply): void;
  /** Gives the decoded arguments, just before the function is called. */
  protected abstract begin(callbackAt: CallbackAt | undefined): unknown[];
  /** Takes the outcome. If it throws, it has changed nothing, and is called again with that error. */
  protected abstract end(failed: boolean, outcome: Packet): void;
  /** Follows `end`. */
  protected afterEnd(): void {}
  protected abstract sendProgress(value: () => Packet): void;
  /** Sends a streamed value. A promise holds the next one back. `total` counts this one's weight. */
  protected abstract sendValue(
    value: Packet,
    weight: number,
    total: number,
  ): Promise<void> | undefined;

  /** Gives a way to offer forks to other threads, if there are any. */
  protected newSharer(): Sharer | undefined {
    return undefined;
  }

  /** Calls `body`, and gives false if it had to be stopped for outrunning `timeout`. */
  protected limit(body: () => void, _timeout: number): boolean {
    body();
    return true;
  }

  call(fn: TaskFunction): void {
    let result: unknown;
    try {
      if ((this.flags & CALLS_BACK) !== 0) this.stubs = new CallbackStubs(this);
      const args = this.begin(this.stubs?.at);
      const { context, timeout } = openEnvelope(args, this.flags);
      this.context = context;
      if (timeout === Infinity) result = callTask(this, fn, args);
      else if ((result = this.callWithin(fn, args, timeout)) === STOPPED) return;
    } catch (error) {
      return this.fail(error);
    }
    if (result instanceof Promise) this.await(result);
    else this.succeed(result);
  }

  private callWithin(fn: TaskFunction, args: unknown[], timeout: number): unknown {
    let result: unknown;
    return this.limit(() => result = callTask(this, fn, args), timeout) ? result : STOPPED;
  }

  private await(result: Promise<unknown>): void {
    result.then((value) => this.succeed(value), (error) => this.fail(error));
  }

  private joinForks(forks: ForkScope, value: unknown): void {
    try {
      value = callAs(forks.context, isTracked(this), () => forks.end(value));
    } catch (error) {
      return this.fail(error);
    }
    if (value instanceof Promise) this.await(value);
    else this.succeed(value);
  }

  private succeed(value: unknown): void {
    if (this.forks?.hasEnded === false) return this.joinForks(this.forks, value);
    try {
      this.end(false, this.encode(value, "the result"));
    } catch (error) {
      return this.fail(error);
    }
    this.close();
  }

  fail(error: unknown): void {
    this.forks?.cancel();
    try {
      this.end(true, encodeThrown(explainFailure(this.definition, error), this.reach));
    } catch (refusal) {
      // The error holds something that the runtime will not post.
      this.end(true, encodeThrown(refusal, this.reach));
    }
    this.close();
  }

  private close(): void {
    this.stubs?.close();
    this.hasEnded = true;
    this.afterEnd();
  }

  forker(context: TaskContext): Forker | undefined {
    if (this.hasEnded) return undefined;
    return this.forks ??= new ForkScope(this, context, this.newSharer());
  }

  private encode(value: unknown, what: string): Packet {
    const transfer = this.transferred;
    this.transferred = undefined;
    return encode(value, what, this.name, transfer, this.reach);
  }

  progress(value: unknown): void {
    if ((this.flags & REPORTS_PROGRESS) === 0) return;
    this.sendProgress(() => encode(value, "the progress", this.name, undefined, this.reach));
  }

  transfer(objects: object[]): void {
    // A subtask's result is always copied.
    if (this.forks?.depth) return;
    (this.transferred ??= []).push(...objects);
  }

  emit(value: unknown): Promise<void> | undefined {
    const packet = this.encode(value, "a value");
    const weight = weightOf(packet);
    return this.sendValue(packet, weight, this.streamed = this.streamed + weight | 0);
  }
}

const STOPPED = Symbol();
