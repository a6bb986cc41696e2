// The life of a thread or a child process: threadSetup and kept broadcasts, then tasks, then
// threadTeardown. An error that nothing handles ends it at any point, since nothing is known of its
// state after one.

import type { TaskContext } from "../call/task_context.ts";
import { openEnvelope } from "../call/task_flags.ts";
import { explainFailure, loadFunction } from "../call/task_loader.ts";
import { decode } from "../codec/decode.ts";
import { encodeThrown, type Packet } from "../codec/encode.ts";
import type { Reach } from "../codec/reach.ts";
import { Region } from "../codec/region.ts";
import type { Controls } from "../thread/thread_start.ts";
import type { PackedCall } from "../transport/messages.ts";
import { FATAL, TEARDOWN_FAILED } from "../transport/outbox.ts";

/** How long a leaving thread waits for its writes. The pool kills one that takes a second. */
const LAST_WRITES_MS = 500;

export interface LifeEvents {
  /** Tells the pool of an error, in a record of that kind. */
  notify(kind: number, error: Packet): void;
  /** No more tasks may start. */
  stop(): void;
}

export class ThreadLife {
  readonly #controls: Controls;
  readonly #context: TaskContext;
  readonly #reach: Reach;
  readonly #events: LifeEvents;
  #hasExited = false;

  constructor(controls: Controls, context: TaskContext, reach: Reach, events: LifeEvents) {
    this.#controls = controls;
    this.#context = context;
    this.#reach = reach;
    this.#events = events;
    controls.onUncaught(this.#die);
  }

  setUp(calls: readonly PackedCall[], open: () => void): void {
    if (calls.length === 0) open();
    else this.#callInTurn(calls).then(open).catch(this.#die);
  }

  async #callInTurn(calls: readonly PackedCall[]): Promise<void> {
    for (const call of calls) await callOnce(call, this.#context);
  }

  leave(teardown: PackedCall | undefined): void {
    const end = (): void => this.#controls.exitWhenQuiet(LAST_WRITES_MS);
    if (teardown === undefined) return end();
    // The log of a teardown that fails is as much needed as any.
    callOnce(teardown, this.#context).catch((error) => this.#tell(TEARDOWN_FAILED, error)).then(
      end,
    );
  }

  exit(): void {
    this.#events.stop();
    if (!this.#hasExited) this.#controls.exit();
    this.#hasExited = true;
  }

  readonly #die = (error: unknown): void => {
    if (!this.#hasExited) this.#tell(FATAL, error);
    this.exit();
  };

  #tell(kind: number, error: unknown): void {
    this.#events.notify(kind, encodeThrown(error, this.#reach));
  }
}

async function callOnce(
  { definition, flags, bytes, attached }: PackedCall,
  context: TaskContext,
): Promise<void> {
  try {
    const fn = await loadFunction(definition);
    const args = decode(new Region(bytes), 0, bytes.byteLength, attached) as unknown[];
    openEnvelope(args, flags);
    await fn.apply(context, args);
  } catch (error) {
    throw explainFailure(definition, error);
  }
}
