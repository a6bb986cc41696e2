// A thread's life: threadSetup, then the run loop, then threadTeardown. An error that nothing
// handles ends it at any point, since nothing is known of its state after one.

import { type Clock, clockOrigin, systemClock } from "../base/clock.ts";
import type { TaskContext } from "../call/task_context.ts";
import { explainFailure, loadFunction } from "../call/task_loader.ts";
import { decode } from "../codec/decode.ts";
import { encodeThrown } from "../codec/encode.ts";
import { Region } from "../codec/region.ts";
import type { ThreadInside } from "../thread/thread.ts";
import type { PackedCall, ThreadStart } from "../transport/messages.ts";
import { FATAL, TEARDOWN_FAILED } from "../transport/outbox.ts";
import { RunLoop } from "./run_loop.ts";

/** How long a leaving thread waits for its writes. The pool kills one that takes a second. */
const LAST_WRITES_MS = 500;

/** Serves a pool until it dismisses the thread. */
export function runThread(inside: ThreadInside, clock: Clock = systemClock): void {
  const start = inside.data as ThreadStart;
  const loop = new RunLoop(inside, clock, clockOrigin() - start.clockOrigin, {
    dismissed: () => leave(start.teardown),
    abandoned: exit,
  });
  const { side } = loop;
  let hasExited = false;

  function exit(): void {
    loop.stop();
    if (!hasExited) inside.exit();
    hasExited = true;
  }

  function die(error: unknown): void {
    if (!hasExited) side.notify(FATAL, encodeThrown(error));
    exit();
  }

  function leave(teardown?: PackedCall): void {
    side.leave();
    const end = (): void => inside.exitWhenQuiet(LAST_WRITES_MS);
    if (teardown === undefined) return end();
    // The log of a teardown that fails is as much needed as any.
    callOnce(teardown, loop.idleContext)
      .catch((error) => side.notify(TEARDOWN_FAILED, encodeThrown(error)))
      .then(end);
  }

  function open(): void {
    side.open();
    loop.resume();
  }

  inside.onUncaught(die);
  if (side.claimer.isDismissed) leave();
  else if (start.setup === undefined) open();
  else callOnce(start.setup, loop.idleContext).then(open).catch(die);
}

async function callOnce(
  { definition, bytes, attached }: PackedCall,
  context: TaskContext,
): Promise<void> {
  try {
    const fn = await loadFunction(definition);
    await fn.apply(context, decode(new Region(bytes), 0, bytes.byteLength, attached) as unknown[]);
  } catch (error) {
    throw explainFailure(definition, error);
  }
}
