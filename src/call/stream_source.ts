import { describe } from "../base/validate.ts";
import type { Packet } from "../codec/encode.ts";
import type { TaskContext } from "./task_context.ts";

/** One small value's share of a stream's window. A large value counts once for each such part. */
const UNIT_BYTES = 4096;

/** How much of a stream's window a value takes, so that the window bounds memory too. */
export function weightOf({ size, attachments }: Packet): number {
  return Math.ceil((size + (attachments?.bytes ?? 0)) / UNIT_BYTES);
}

/** Where a streaming task's values go. */
export interface StreamSink {
  /** Sends a value. A promise asks for the next one to be held back until it resolves. */
  emit(value: unknown): Promise<void> | undefined;
}

/** Sends all that a generator yields. An interrupt closes it, which runs its `finally` blocks. */
export async function drainInto(
  sink: StreamSink,
  context: TaskContext,
  name: string,
  returned: unknown,
): Promise<void> {
  const source = await returned as AsyncIterable<unknown> & Iterable<unknown> | undefined;
  if (typeof source?.[Symbol.asyncIterator] === "function") {
    for await (const value of source) {
      await sink.emit(value);
      context.throwIfInterrupted();
    }
  } else if (typeof source?.[Symbol.iterator] === "function") {
    for (const value of source) {
      const pause = sink.emit(value);
      if (pause !== undefined) await pause;
      context.throwIfInterrupted();
    }
  } else {
    throw new TypeError(
      `Cannot stream "${name}": it returned ${
        describe(source)
      }; make it a generator, or use submit()`,
    );
  }
}
