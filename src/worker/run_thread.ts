// A thread's life: threadSetup and kept broadcasts, then the run loop, then threadTeardown. An error that nothing
// handles ends it at any point, since nothing is known of its state after one.

import { type Clock, clockOrigin, systemClock } from "../base/clock.ts";
import type { TaskContext } from "../call/task_context.ts";
import { openEnvelope } from "../call/task_flags.ts";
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

  async function setUp(): Promise<void> {
    for (const call of start.setup) await callOnce(call, loop.idleContext);
  }

  function open(): void {
    side.open();
    loop.resume();
  }

  inside.onUncaught(die);
  if (side.claimer.isDismissed) leave();
  else if (start.setup.length === 0) open();
  else setUp().then(open).catch(die);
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
