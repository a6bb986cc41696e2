import assert from "node:assert/strict";
import { ArrayBlockingQueue, ThreadDeathError } from "../../mod.ts";
import { ATTACH_BYTES } from "../../src/codec/format.ts";
import { test } from "../support/test.js";
import { Rig } from "./rig.js";

test("a thread that is up before its first task is sent takes no queued task instead", () => {
  const rig = new Rig({ maximumPoolSize: 2, workQueue: new ArrayBlockingQueue(1) });
  rig.submitMany(2);
  rig.threads[0].boot().claim();
  const { factory } = rig;
  const newThread = factory.newThread.bind(factory);
  factory.newThread = (request) => {
    const thread = newThread(request);
    assert.equal(thread.boot().claim(), undefined);
    return thread;
  };
  rig.submit();
  rig.threads[1].claim();
  assert.deepEqual(rig.running, [0, 2]);
  assert.deepEqual(rig.queued, [1]);
});

test("each task whose transferred memory died with a thread fails with that death", async () => {
  const rig = new Rig({ concurrencyPerThread: 2 });
  rig.pool.prestartCoreThread();
  rig.threads[0].boot();
  await rig.clock.turn();
  const futures = [new ArrayBuffer(ATTACH_BYTES), new ArrayBuffer(ATTACH_BYTES)]
    .map((buffer) => rig.submit({ transfer: [buffer] }, buffer));
  rig.threads[0].exit({ exitCode: 1 });
  await rig.clock.turn();
  for (const future of futures) assert(future.exceptionNow() instanceof ThreadDeathError);
});
