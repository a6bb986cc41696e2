import { encodeArguments, type Packet } from "../codec/encode.ts";
import { CALLED } from "../codec/foreign.ts";
import type { Reach } from "../codec/reach.ts";
import { interruption } from "./task_context.ts";

/** Takes what a question came to: a result, or if it `failed`, an error. */
export type OnReply = (failed: boolean, value: unknown) => void;

/** A running task, as its callbacks need it. */
export interface Asker {
  readonly name: string;
  readonly reach: Reach;
  isInterrupted(): boolean;
  onInterrupt(listener: () => void): void;
  /** Sends the submitter a call: its arguments, and then the callback's index. */
  callBack(call: Packet, onReply: OnReply): void;
}

/** The functions that stand for a task's callbacks while it runs. */
export class CallbackStubs {
  readonly #task: Asker;
  readonly #stubs: unknown[] = [];
  /** How to reject each call that waits for its reply. */
  readonly #waiting = new Map<Promise<unknown>, (error: unknown) => void>();
  #hasEnded = false;
  #hearsInterrupt = false;

  constructor(task: Asker) {
    this.#task = task;
  }

  /** A stub is a callback too, so a task can pass it on to a pool of its own. */
  readonly at = (index: number): unknown => {
    const stub = (...args: unknown[]): Promise<unknown> => this.#call(index, args);
    return this.#stubs[index] ??= Object.assign(stub, { [CALLED]: stub });
  };

  /** The task has ended. */
  close(): void {
    this.#hasEnded = true;
    this.#rejectWaiting();
  }

  #call(index: number, args: unknown[]): Promise<unknown> {
    const { promise: call, resolve, reject } = Promise.withResolvers();
    this.#waiting.set(call, reject);
    if (this.#hasEnded || this.#task.isInterrupted()) {
      this.#rejectWaiting();
      return call;
    }
    if (!this.#hearsInterrupt) this.#task.onInterrupt(() => this.#rejectWaiting());
    this.#hearsInterrupt = true;
    const onReply: OnReply = (failed, value) => {
      this.#waiting.delete(call);
      (failed ? reject : resolve)(value);
    };
    try {
      args.push(index);
      this.#task.callBack(encodeArguments(args, "callback", undefined, this.#task.reach), onReply);
    } catch (error) {
      onReply(true, error);
    }
    return call;
  }

  #rejectWaiting(): void {
    if (this.#waiting.size === 0) return;
    const error = this.#task.isInterrupted() ? interruption() : new Error(
      `Cannot call back: task "${this.#task.name}" has ended; await each call before it returns`,
    );
    for (const [call, reject] of this.#waiting) {
      // Unhandled, a call that was left behind would end the thread under some later task.
      call.catch(() => {});
      reject(error);
    }
    this.#waiting.clear();
  }
}
