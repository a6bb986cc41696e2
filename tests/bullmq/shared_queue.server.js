// An executor on a queue that has defaults of its own, or holds the jobs of other callers.
import assert from "node:assert/strict";
import { holds, jobs, serverTest } from "./rig.js";

const HOUR = 3_600_000;
const range = (length) => Array.from({ length }, (_, index) => index);

serverTest("finding an outcome costs nothing for other callers' finished jobs", async (rig) => {
  const { remote, queue } = await rig.caller({ eventsOptions: { autorun: false } });
  const client = await queue.getBackend().client;
  const others = range(50_000).flatMap((n) => [Date.now() + HOUR, `another-caller-${n}`]);
  await client.zadd(queue.toKey("completed"), others);
  await rig.worker();
  const sent = async () => Number(/total_net_output_bytes:(\d+)/.exec(await client.info())[1]);
  const before = await sent();
  assert.equal(await remote.submit(jobs.square(3)), 9);
  const bytes = await sent() - before;
  assert(bytes < 200_000, `The server sent ${bytes} bytes`);
});

serverTest("an unheard outcome is found behind older jobs that still wait", async (rig) => {
  const { remote } = await rig.caller({ eventsOptions: { autorun: false } });
  await rig.worker();
  range(70).forEach((n) => remote.submit(jobs.square(n), { delay: HOUR }));
  const futures = range(300).map((n) => remote.submit(jobs.square(n)));
  assert.deepEqual(await Promise.all(futures), range(300).map((n) => n * n));
});

serverTest("the queue's default delay holds for each task that has none", async (rig) => {
  const queueOptions = { defaultJobOptions: { delay: HOUR } };
  const { remote, queue } = await rig.caller({ queueOptions });
  await rig.worker();
  const plain = remote.submit(jobs.square(1));
  const limited = remote.submit(jobs.square(2), { queueTimeout: 0 });
  const all = remote.invokeAll([jobs.square(3)]);
  assert.equal(await remote.submit(jobs.square(4), { delay: 0 }), 16);
  assert.equal(await remote.submit(jobs.square(5), { delay: 1 }), 25);
  assert.deepEqual([plain.isDone, limited.isDone], [false, false]);
  await holds(queue, 3, "delayed");
  await queue.promoteJobs();
  assert.deepEqual([await plain, await limited, await (await all)[0]], [1, 4, 9]);
});

serverTest(
  "the queue's default priority orders callers, and a task's still counts",
  async (rig) => {
    const callerAt = (priority) =>
      rig.caller({ queueOptions: { defaultJobOptions: { priority } } });
    const [last, late, early] = await Promise.all([2 ** 21 - 1, 10, 1].map(callerAt));
    const gate = rig.gate();
    const futures = [];
    for (
      const [{ remote, queue }, name, priority] of [[last, "d"], [late, "c"], [early, "b"], [
        early,
        "a",
        1,
      ]]
    ) {
      futures.push(remote.submit(jobs.note(gate.path, name), { priority }));
      await holds(queue, futures.length);
    }
    await rig.worker({ concurrency: 1 });
    await Promise.all(futures);
    assert.equal(gate.lines().join(""), "abcd");
  },
);
