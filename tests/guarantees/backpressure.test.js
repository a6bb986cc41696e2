// What threads send back is bounded in bytes. Threads count the values that they make, and the caller
// gives them every chance to run ahead before it reads each.

import assert from "node:assert/strict";
import { Executors, taskModule } from "../../mod.ts";
import { arrivals, newLatch } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { runScript } from "../support/process.js";
import { test } from "../support/test.js";

const jobs = taskModule(new URL("./fixtures/latched.js", import.meta.url));

const VALUES = 80;
/** 64 MiB of values of 2 MiB, and the few that are on their way. */
const MOST_AHEAD = 40;

const WAYS = {
  results: (pool, kind, read) =>
    Promise.all(Array.from({ length: VALUES }, () => pool.submit(jobs.large(kind)).then(read))),
  "values of progress": (pool, kind, read) =>
    pool.submit(jobs.reportLarge(kind, VALUES), { onProgress: read }),
  async "streamed values"(pool, kind, read) {
    for await (const _ of pool.stream(jobs.streamLarge(kind, VALUES))) read();
  },
};

for (const [name, send] of Object.entries(WAYS)) {
  poolTest(`large ${name} do not pile up behind a slow reader`, async (own) => {
    const latch = newLatch();
    const pool = own(Executors.newFixedThreadPool(2, { threadSetup: jobs.keep(latch) }));
    for (const kind of ["bytes", "text", "shared", "blob"]) {
      let [reads, mostAhead] = [0, 0];
      Atomics.store(latch, 0, 0);
      await send(pool, kind, () => {
        // At its first value, the reader blocks until the threads have come to rest.
        if (reads === 0) { while (Atomics.wait(latch, 0, arrivals(latch), 40) !== "timed-out"); }
        mostAhead = Math.max(mostAhead, arrivals(latch) - reads++);
      });
      assert.equal(reads, VALUES);
      assert.ok(mostAhead <= MOST_AHEAD, `${kind}: threads were ${mostAhead} values ahead`);
    }
  });
}

poolTest("neither the last task nor close() waits for earlier results to be read", async (own) => {
  const pool = own(Executors.newFixedThreadPool(2, { threadSetup: jobs.keep(newLatch()) }));
  const submitAll = () => Array.from({ length: VALUES }, () => pool.submit(jobs.large("shared")));
  await submitAll().at(-1);
  const futures = submitAll();
  await pool.close();
  assert.ok(futures.every((future) => future.state === "SUCCESS"));
});

test("shared buffers and Blobs that the caller has dropped do not stay in resident memory", async () => {
  const program = new URL("./fixtures/large_values.js", import.meta.url);
  for (const kind of ["shared", "blob"]) {
    const { code, stdout, stderr } = await runScript(program, [kind]);
    assert.equal(code, 0, stderr);
    assert.ok(Number(stdout) < 400, `${kind}: a stream of 800 MiB took ${stdout.trim()} MiB`);
  }
});
