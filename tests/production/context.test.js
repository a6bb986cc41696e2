import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { Executors } from "../../mod.ts";
import { poolTest } from "../support/pools.js";
import { collect, jobs, range } from "./support.js";

function tracedPool(own, options) {
  const trace = new AsyncLocalStorage();
  const context = () => trace.getStore();
  return { trace, pool: own(Executors.newFixedThreadPool(1, { ...options, context })) };
}

poolTest("each task, and the code that awaits it, sees its own trace id", async (own) => {
  const { trace, pool } = tracedPool(own);
  const request = (id) =>
    trace.run(id, async () => {
      for (let round = 0; round < 100; round++) {
        const { before, after } = await pool.submit(jobs.contextAround());
        assert.deepEqual([before, after, trace.getStore()], [id, id, id]);
        assert.equal(await pool.submit(jobs.echo()).then(() => trace.getStore()), id);
        await pool.submit(jobs.fail("no")).get().catch(() => assert.equal(trace.getStore(), id));
      }
    });
  await Promise.all(["a", "b", undefined].map(request));
});

poolTest("maps and waits for room keep their caller's context amid others", async (own) => {
  const { trace, pool } = tracedPool(own, { queueCapacity: 2 });
  const request = (id) =>
    trace.run(id, async () => {
      const { future } = await pool.enqueue(jobs.contextAround());
      assert.equal((await future).before, id);
      for await (const { before } of pool.map(range(200), () => jobs.contextAround())) {
        assert.deepEqual([before, trace.getStore()], [id, id]);
      }
    });
  await Promise.all(["a", "b", "c", "d", undefined].map(request));
});

poolTest("a map or a stream has the context of its call, whoever reads it", async (own) => {
  const { trace, pool } = tracedPool(own);
  const [results, stream] = trace.run("maker", () => [
    pool.map(range(50), () => jobs.contextAround()),
    pool.stream(jobs.yieldContext()),
  ]);
  await trace.run("reader", async () => {
    assert.ok((await collect(results)).every(({ before }) => before === "maker"));
    assert.deepEqual(await collect(stream), ["maker"]);
  });
});

poolTest("a context that cannot be copied fails the submit and nothing else", async (own) => {
  const { trace, pool } = tracedPool(own);
  assert.throws(() => trace.run({ log() {} }, () => pool.submit(jobs.echo())), /the context/);
  assert.equal(await pool.submit(jobs.echo(1)), 1);
  assert.equal(pool.stats().submitted, 1);
});
