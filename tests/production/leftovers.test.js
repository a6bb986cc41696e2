import assert from "node:assert/strict";
import { callable, Executors, taskModule } from "../../mod.ts";
import { arrived, newLatch } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { onlyThreads } from "../support/test.js";

const URL_OF_JOBS = new URL("./fixtures/leftovers.js", import.meta.url);
const jobs = taskModule(URL_OF_JOBS);

for (const concurrencyPerThread of [1, 2]) {
  poolTest(
    `code left behind neither sees nor speaks for another task, at ${concurrencyPerThread} a thread`,
    async (own) => {
      let request;
      const context = () => request;
      const pool = own(Executors.newSingleThreadExecutor({ concurrencyPerThread, context }));
      const pairs = [["a", "b"], [undefined, "b"], ["a", undefined], [undefined, undefined]];
      for (const how of ["timer", "promise"]) {
        for (const [first, second] of pairs) {
          request = first;
          await pool.submit(jobs.leave(how));
          request = second;
          const heard = [];
          // Only the third pair's second task has neither a context nor a listener.
          const listens = first === undefined || second !== undefined;
          const options = listens ? { onProgress: (value) => heard.push(value) } : {};
          assert.deepEqual(await pool.submit(jobs.host(), options), {
            leftoverSaw: first,
            hostSaw: second,
            sharesSignal: false,
            isCurrent: true,
          });
          assert.deepEqual(heard, listens ? ["from the host"] : []);
          assert.equal(await pool.submit(jobs.leftoverBufferSize()), 8);
        }
      }
    },
  );
}

poolTest("code left behind on the caller's thread keeps to its own task too", async (own) => {
  const direct = own(Executors.newDirectExecutor());
  const heard = [];
  await direct.submit(jobs.leave("timer"));
  const seen = await direct.submit(jobs.host(), { onProgress: (value) => heard.push(value) });
  assert.deepEqual([seen.sharesSignal, seen.isCurrent, heard], [false, true, ["from the host"]]);
});

poolTest("a module's top-level code belongs to no task, and a thenable to its own", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor({ context: () => "request" }));
  const loadWithin = callable(
    async (library, url) => {
      const { Executors, taskModule } = await import(library);
      return await Executors.newDirectExecutor().submit(taskModule(url).contextSeenAtLoad());
    },
    new URL("../../mod.ts", import.meta.url).href,
    URL_OF_JOBS.href,
  );
  assert.equal(await pool.submit(loadWithin), undefined);
  assert.equal(await pool.submit(jobs.lazyContext()), "request");
});

poolTest("an async task gets a turn between any two long tasks on its thread", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor({ concurrencyPerThread: 2 }));
  const countTurns = async (latch) => {
    Atomics.add(latch, 0, 1);
    while (Atomics.load(latch, 1) === 0) {
      await new Promise((resolve) => setTimeout(resolve));
      globalThis.turns = (globalThis.turns ?? 0) + 1;
    }
  };
  const block = (latch) => (Atomics.wait(latch, 3, 0, 5), globalThis.turns ?? 0);
  // deno-lint-ignore require-await
  const blockAsync = async (latch) => (Atomics.wait(latch, 3, 0, 5), globalThis.turns ?? 0);
  const latch = newLatch();
  const counter = pool.submit(callable(countTurns, latch));
  await arrived(latch);
  for (const fn of [block, blockAsync]) {
    const futures = Array.from({ length: 12 }, () => pool.submit(callable(fn, latch)));
    const turns = await Promise.all(futures);
    assert.equal(new Set(turns).size, turns.length, String(turns));
  }
  Atomics.store(latch, 1, 1);
  await counter;
}, onlyThreads("it shares memory"));
