import type { OnReply } from "../call/callback_stubs.ts";
import { Invocation } from "../call/invocation.ts";
import type { Definition } from "../call/target.ts";
import { TIMED } from "../call/task_flags.ts";
import type { CallbackAt } from "../codec/decode.ts";
import type { Packet } from "../codec/encode.ts";
import type { Reach } from "../codec/reach.ts";
import { ASKED, PROGRESS, RESULT, STARTED, YIELDED } from "../transport/outbox.ts";
import {
  ANNOUNCES,
  type Encoded,
  FAILED,
  type Frame,
  type FrameWriter,
  INTERRUPT,
  INTERRUPTED,
  OVERGROWN,
  REPLY,
} from "./frames.ts";
import type { Watchdog } from "./watchdog.ts";

/** What a running task needs of its child process. */
export interface RunHost {
  readonly name: string;
  readonly parent: FrameWriter;
  readonly watchdog: Watchdog;
  /** Whether it runs several tasks at once. */
  readonly isShared: boolean;
  /** Unset unless the pool has a `maxThreadMemory`. */
  readonly isOvergrown: (() => boolean) | undefined;
  /** The time on the pool's clock. */
  poolTime(): number;
  taskEnded(id: number): void;
}

/** A task that has started in a child process. Its forks run where they are joined. */
export class ChildRun extends Invocation {
  readonly flags: number;
  readonly #host: RunHost;
  readonly #id: number;
  #args: [body: Encoded, attached: unknown[] | undefined] | undefined;
  #credit: number;
  #isInterrupted: boolean;
  #onInterrupt: (() => void)[] | undefined;
  /** Lets a paused stream go on, if it may. */
  #resume: (() => void) | undefined;
  #questions: Map<number, OnReply> | undefined;
  #lastQuestion = 0;

  constructor(host: RunHost, definition: Definition, run: Frame, attached: unknown[] | undefined) {
    super(definition);
    this.flags = run.flags;
    this.#host = host;
    this.#id = run.id;
    this.#args = [run.body, attached];
    this.#credit = run.detail;
    this.#isInterrupted = (run.flags & INTERRUPTED) !== 0;
    host.watchdog.clearFor(run.id);
  }

  get threadName(): string {
    return this.#host.name;
  }

  get sharesThread(): boolean {
    return this.#host.isShared;
  }

  override get reach(): Reach {
    return "process";
  }

  /** Acts on a frame about this task. */
  hear({ kind, number, flags, detail, body }: Frame): void {
    if (kind === REPLY) {
      const onReply = this.#questions!.get(number)!;
      this.#questions!.delete(number);
      try {
        return onReply((flags & FAILED) !== 0, body.decode());
      } catch (error) {
        return onReply(true, error);
      }
    }
    if (kind === INTERRUPT) {
      this.#isInterrupted = true;
      for (const listener of this.#onInterrupt?.splice(0) ?? []) listener();
    } else this.#credit = detail;
    this.#resume?.();
  }

  protected begin(callbackAt: CallbackAt | undefined): unknown[] {
    const host = this.#host;
    const [body, attached] = this.#args!;
    this.#args = undefined;
    if ((this.flags & ANNOUNCES) !== 0) {
      host.parent.send(STARTED, { id: this.#id, detail: host.poolTime() });
    }
    return body.decode(attached, callbackAt) as unknown[];
  }

  protected end(failed: boolean, outcome: Packet): void {
    const host = this.#host;
    const detail = (this.flags & TIMED) === 0 ? 0 : host.poolTime();
    const flags = (failed ? FAILED : 0) | (host.isOvergrown?.() ? OVERGROWN : 0);
    host.parent.send(RESULT, { id: this.#id, flags, detail }, outcome);
  }

  protected override afterEnd(): void {
    this.#host.taskEnded(this.#id);
  }

  isInterrupted(): boolean {
    return this.#isInterrupted ||= !this.hasEnded && this.#host.watchdog.isInterrupted(this.#id);
  }

  onInterrupt(listener: () => void): void {
    (this.#onInterrupt ??= []).push(listener);
  }

  callBack(call: Packet, onReply: OnReply): void {
    // 0 is the number of "May I start?".
    const number = this.#lastQuestion = this.#lastQuestion % 2 ** 30 + 1;
    this.#host.parent.send(ASKED, { id: this.#id, number }, call);
    (this.#questions ??= new Map()).set(number, onReply);
  }

  protected sendProgress(encode: () => Packet): void {
    if (!this.hasEnded) this.#host.parent.send(PROGRESS, { id: this.#id }, encode());
  }

  protected sendValue(value: Packet, weight: number, total: number): Promise<void> | undefined {
    this.#host.parent.send(YIELDED, { id: this.#id, detail: weight }, value);
    const mayGoOn = (): boolean => this.isInterrupted() || (this.#credit - total | 0) > 0;
    if (mayGoOn()) return undefined;
    return new Promise((resolve) => this.#resume = () => void (mayGoOn() && resolve()));
  }
}
