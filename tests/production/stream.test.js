import assert from "node:assert/strict";
import { Readable, Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { ReadableStream } from "node:stream/web";
import {
  CancellationError,
  Executors,
  InterruptedError,
  RejectedExecutionError,
  SynchronousQueue,
  ThreadDeathError,
} from "../../mod.ts";
import { arrivals, arrive, arrived, newLatch, open, until } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { collect, jobs, range, turn } from "./support.js";

for (const generator of ["count", "countAsync"]) {
  poolTest(`${generator}: a slow reader that leaves frees the thread`, async (own) => {
    const pool = own(Executors.newFixedThreadPool(1));
    const thread = await pool.submit(jobs.threadName());
    const [yielded, closed] = [newLatch(), newLatch()];
    let read = 0;
    for await (const value of pool.stream(jobs[generator](10_000, yielded, closed))) {
      assert.equal(value, read++);
      await arrived(yielded, 1024);
      await turn();
      if (read === 100) break;
    }
    assert.equal(await pool.submit(jobs.threadName()), thread);
    assert.equal(arrivals(closed), 1);
    assert.ok(arrivals(yielded) <= 100 + 1024, `${arrivals(yielded)} were yielded`);
  });

  poolTest(`${generator}: every value arrives in order, whatever the window`, async (own) => {
    for (const pool of [own(Executors.newFixedThreadPool(1)), own(Executors.newDirectExecutor())]) {
      for (
        const [highWaterMark, length] of [[1, 200], [7, 500], [undefined, 2e4], [Infinity, 2e4]]
      ) {
        const values = await collect(pool.stream(jobs[generator](length), { highWaterMark }));
        assert.deepEqual(values, range(length));
      }
    }
  });
}

poolTest("a stream carries no values, odd values and moved values", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1));
  const shared = newLatch();
  const odd = [undefined, null, "", new Map([[1n, new Date(0)]]), "x".repeat(300_000), shared, 0];
  assert.deepEqual(await collect(pool.stream(jobs.yieldAll([]))), []);
  const values = await collect(pool.stream(jobs.yieldAll(odd)));
  assert.deepEqual(values, odd);
  arrive(values[5]);
  assert.equal(arrivals(shared), 1);
  const [block, lengthInThread] = await collect(pool.stream(jobs.movedBlocks()));
  assert.deepEqual([block.byteLength, lengthInThread], [100, 0]);
});

poolTest("a value arrives while its task is still busy with the next", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1));
  const read = newLatch();
  for await (const value of pool.stream(jobs.lockstep(20, read))) assert.equal(arrive(read), value);
  assert.equal(arrivals(read), 20);
});

poolTest("huge values arrive whole, and few at a time", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1));
  const [yielded, size] = [newLatch(), 20 * 2 ** 20];
  let read = 0;
  for await (const block of pool.stream(jobs.blocks(5, size, yielded))) {
    assert.deepEqual([block.length, block[0], block.at(-1)], [size, read, read]);
    await arrived(yielded, Math.min(++read + 1, 5));
    await turn();
    assert.ok(arrivals(yielded) <= read + 1);
  }
  assert.equal(read, 5);
});

poolTest("a failure comes after the values before it", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1));
  for (
    const [task, expected, values] of [
      [jobs.countThenFail(3000), RangeError, range(3000)],
      [jobs.countThenCrash(50), ThreadDeathError, range(50)],
      [jobs.yieldFunction(), /yieldFunction/, [1]],
      [jobs.echo(5), /Cannot stream "echo": it returned 5/, []],
    ]
  ) {
    const seen = [];
    await assert.rejects(collect(pool.stream(task), seen), expected);
    assert.deepEqual(seen, values);
  }
});

poolTest("a stream starts at its first read, with the arguments of its call", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1));
  const values = [1, 2];
  const stream = pool.stream(jobs.yieldAll(values));
  values.push(3);
  await pool.stream(jobs.count(1)).return();
  assert.equal(pool.stats().submitted, 0);
  assert.deepEqual(await collect(stream), [1, 2]);
  assert.throws(() => pool.stream(jobs.count(1), { highWaterMark: 0 }), RangeError);
});

poolTest("streams wait for room, and can share a thread", async (own) => {
  const waits = own(Executors.newFixedThreadPool(1, { workQueue: new SynchronousQueue() }));
  const all = await Promise.all(range(4).map(() => collect(waits.stream(jobs.count(3000)))));
  assert.deepEqual(all, range(4).map(() => range(3000)));

  const shares = own(Executors.newFixedThreadPool(1, { concurrencyPerThread: 3 }));
  const streams = range(3).map(() => shares.stream(jobs.count(100), { highWaterMark: 2 }));
  for (const n of range(100)) {
    for (const stream of streams) assert.equal((await stream.next()).value, n);
  }
});

poolTest("a signal ends a stream that waits, and one whose values are all in", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1));
  const [started, stopped, controller] = [newLatch(), newLatch(), new AbortController()];
  const { signal } = controller;
  const finished = pool.stream(jobs.count(3), { signal });
  await finished.next();
  const waiting = collect(pool.stream(jobs.yieldThenWait(started, stopped), { signal }));
  await arrived(started);
  controller.abort("enough");
  const cancelled = { name: "CancellationError", cause: "enough" };
  await assert.rejects(waiting, cancelled);
  await assert.rejects(finished.next(), cancelled);
  await assert.rejects(pool.stream(jobs.count(3), { signal }).next(), CancellationError);
  await arrived(stopped);
});

poolTest("a timeout ends a stream that its reader holds up", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1));
  const stream = pool.stream(jobs.count(Infinity), { timeout: 50, highWaterMark: 4 });
  // A thread that is slow to yield its first value makes the first read fail, so it is handled at once.
  const readOneThenWait = stream.next().then(() => until(() => pool.stats().failed === 1));
  await assert.rejects(readOneThenWait.then(() => collect(stream)), {
    name: "TimeoutError",
    phase: "run",
  });
});

poolTest("shutdown() lets a started stream finish, and refuses an unread one", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1));
  const [started, unread] = range(2).map(() => pool.stream(jobs.count(3000)));
  await started.next();
  pool.shutdown();
  await assert.rejects(unread.next(), RejectedExecutionError);
  assert.deepEqual(await collect(started), range(3000).slice(1));
  assert.equal(await pool.awaitTermination(), true);
});

poolTest("close({ timeout }) ends a stream that its reader has forgotten", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1));
  const closed = newLatch();
  const stream = pool.stream(jobs.count(Infinity, undefined, closed));
  await stream.next();
  await pool.close({ timeout: 10 });
  assert.equal(arrivals(closed), 1);
  await assert.rejects(collect(stream), InterruptedError);
});

poolTest("a stream feeds pipeline(), and ends when the destination fails", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1));
  for (const wrap of [(stream) => stream, (stream) => Readable.from(stream)]) {
    const [written, closed] = [[], newLatch()];
    const sink = (most) =>
      new Writable({
        objectMode: true,
        write: (n, _, done) => done(written.push(n) > most ? new SyntaxError("full") : undefined),
      });
    await pipeline(wrap(pool.stream(jobs.count(3000))), sink(Infinity));
    assert.deepEqual(written, range(3000));
    const endless = wrap(pool.stream(jobs.count(Infinity, undefined, closed)));
    await assert.rejects(pipeline(endless, sink(3100)), SyntaxError);
    await arrived(closed);
    await assert.rejects(
      pipeline(wrap(pool.stream(jobs.countThenFail(3))), sink(Infinity)),
      RangeError,
    );
  }
});

poolTest("a stream feeds a web ReadableStream, whose cancel() ends the task", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1));
  const body = ReadableStream.from(pool.stream(jobs.blocks(3, 2)));
  const bytes = new Uint8Array(await new Response(body).arrayBuffer());
  assert.deepEqual([...bytes], [0, 0, 1, 1, 2, 2]);

  const [started, stopped] = [newLatch(), newLatch()];
  const reader = ReadableStream.from(pool.stream(jobs.yieldThenWait(started, stopped))).getReader();
  assert.equal((await reader.read()).value, "first");
  const waiting = reader.read();
  await arrived(started);
  await reader.cancel();
  assert.equal((await waiting).done, true);
  await arrived(stopped);
});

poolTest("all progress arrives in order before the Future settles", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1));
  for (const count of [100, 30_000]) {
    const steps = [];
    const future = pool.submit(jobs.reportProgress(count), {
      onProgress: ({ step }) => steps.push(future.isDone ? "late" : step),
    });
    assert.equal(await future, "done");
    assert.deepEqual(steps, range(count));
  }
  assert.equal(await pool.submit(jobs.reportProgress(100)), "done");
});

poolTest("progress arrives during synchronous code, and a listener may throw", async (own) => {
  const reported = [];
  const uncaughtExceptionHandler = (error) => reported.push(error.message);
  const pool = own(Executors.newFixedThreadPool(1, { uncaughtExceptionHandler }));
  const latch = newLatch();
  function onProgress(value) {
    open(latch);
    throw new Error(value);
  }
  assert.equal(await pool.submit(jobs.progressThenPass(latch), { onProgress }), "done");
  assert.deepEqual(reported, ["started"]);
});
