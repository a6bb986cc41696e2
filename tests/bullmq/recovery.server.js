import assert from "node:assert/strict";
import { once } from "node:events";
import { until } from "../support/latch.js";
import { holds, jobCount, jobs, serverTest } from "./rig.js";

/** Notices a dead worker within seconds, where BullMQ's defaults take a minute. */
const QUICK_RECOVERY = { lockDuration: 1500, stalledInterval: 300, maxStalledCount: 100 };

const range = (length) => Array.from({ length }, (_, index) => index);

serverTest("two worker processes share 10,000 tasks, and leave no job behind", async (rig) => {
  const { remote, queue } = await rig.caller();
  const workers = await Promise.all([0, 1].map(() => rig.workerProcess({ concurrency: 32 })));
  const results = await Promise.all(range(10_000).map((n) => remote.submit(jobs.squareHere(n))));
  assert.deepEqual(results.map(([square]) => square), range(10_000).map((n) => n * n));
  assert.deepEqual(new Set(results.map(([, pid]) => pid)), new Set(workers.map(({ pid }) => pid)));
  await remote.close();
  await holds(queue, 0);
  assert.equal(await queue.removeOrphanedJobs(), 0);
});

serverTest("the task of a killed worker runs again on another", async (rig) => {
  const { remote } = await rig.caller();
  const victim = await rig.workerProcess({ ...QUICK_RECOVERY, concurrency: 1 });
  const gate = rig.gate();
  const held = remote.submit(jobs.hold(gate.path, "survived"));
  const others = range(20).map((n) => remote.submit(jobs.square(n)));
  await gate.shows("started");
  await victim.kill();
  gate.open();
  await rig.worker({ stalledInterval: 300, maxStalledCount: 100 });
  assert.equal(await held, "survived");
  assert.deepEqual(await Promise.all(others), range(20).map((n) => n * n));
  assert.deepEqual(gate.lines(), ["started", "started", "passed"]);
});

serverTest("a job that stalls too often fails with BullMQ's reason", async (rig) => {
  const { remote } = await rig.caller();
  const { worker } = await rig.worker({ ...QUICK_RECOVERY, lockDuration: 500, concurrency: 1 });
  const gate = rig.gate();
  const future = remote.submit(jobs.hold(gate.path));
  await gate.shows("started");
  await worker.close(true);
  await rig.worker({ stalledInterval: 300, maxStalledCount: 0 });
  await assert.rejects(future, /"hold" failed in BullMQ: job stalled more than allowable limit/);
});

serverTest("every Future settles rightly across a crash of the server", async (rig) => {
  const { remote, queue } = await rig.caller();
  await rig.workerProcess({ ...QUICK_RECOVERY, concurrency: 8, runRetryDelay: 200 });
  const gate = rig.gate();
  const held = remote.submit(jobs.hold(gate.path, "held"));
  await gate.shows("started");
  const submit = (n) => remote.submit(jobs.square(n));
  const before = range(500).map(submit);
  await before[20];
  await rig.server.kill();
  gate.open();
  await gate.shows("passed");
  const during = range(50).map(submit);
  await rig.restart();
  const after = range(50).map(submit);
  for (const futures of [before, during, after]) {
    assert.deepEqual(await Promise.all(futures), futures.map((_, n) => n * n));
  }
  assert.equal(await held, "held");
  await holds(queue, 0);
}, { persistent: true });

serverTest("tasks wait for a server that is away, though commands to it fail", async (rig) => {
  const connection = { ...rig.connection, enableOfflineQueue: false };
  const { remote, queue } = await rig.caller({ queueOptions: { connection } });
  const failed = once(queue, "error");
  await rig.server.kill();
  await failed;
  const futures = range(3).map((n) => remote.submit(jobs.square(n)));
  await assert.rejects(queue.getJobCounts());
  await rig.restart();
  await rig.worker();
  assert.deepEqual(await Promise.all(futures), [0, 1, 4]);
});

serverTest("a job that finishes before the caller listens settles its Future", async (rig) => {
  const { remote, queue, events } = await rig.caller({
    eventsOptions: { autorun: false },
    queueOptions: { defaultJobOptions: { removeOnComplete: true, removeOnFail: true } },
  });
  await rig.worker();
  const futures = range(100).map((n) => remote.submit(jobs.square(n)));
  await assert.rejects(remote.submit(jobs.raise(new URIError("Unheard"))), URIError);
  assert.deepEqual(await Promise.all(futures), range(100).map((n) => n * n));
  void events.run();
  assert.equal(await remote.submit(jobs.square(9)), 81);
  await remote.close();
  assert.equal(await jobCount(queue), 0);
});

serverTest("a job that is removed or drained fails its Future", async (rig) => {
  const { remote, queue } = await rig.caller();
  const removed = remote.submit(jobs.square(1));
  await holds(queue, 1);
  await (await queue.getJobs("prioritized"))[0].remove();
  await assert.rejects(removed, /is gone from queue "bull:jobs"/);
  const drained = range(300).map((n) => remote.submit(jobs.square(n)));
  await holds(queue, 300);
  await queue.drain();
  for (const future of drained) await assert.rejects(future, /is gone from queue/);
});

serverTest("a queue that is closed too early fails its Futures", async (rig) => {
  const { remote, queue } = await rig.caller();
  const future = remote.submit(jobs.square(1));
  await holds(queue, 1);
  await queue.close();
  await assert.rejects(future, /was closed; close the executor before the queue/);
  await assert.rejects(remote.submit(jobs.square(2)), /was closed/);
  await remote.close();
});

serverTest("jobs whose caller has gone are removed after the retention", async (rig) => {
  const gone = await rig.caller({ retention: 1000 });
  const orphans = range(5).map((n) => gone.remote.submit(jobs.square(n)));
  await holds(gone.queue, 5);
  await gone.queue.close();
  await Promise.allSettled(orphans);
  const { remote, queue } = await rig.caller({ retention: 1000 });
  await rig.worker();
  await holds(queue, 5, "completed");
  // BullMQ looks for old jobs only when another finishes.
  await until(async () => {
    await remote.submit(jobs.square(1));
    return await jobCount(queue) === 0;
  });
});

serverTest("close with a timeout ends though the server never comes back", async (rig) => {
  const connection = { ...rig.connection, enableOfflineQueue: false };
  const { remote, queue } = await rig.caller({ queueOptions: { connection } });
  const future = remote.submit(jobs.square(1));
  await holds(queue, 1);
  await rig.server.kill();
  await remote.close({ timeout: 0 });
  assert(future.isCancelled && remote.isTerminated);
  await rig.restart();
});
