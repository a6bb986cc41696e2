import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { Readable, Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import {
  CancellationError,
  Executors,
  PriorityBlockingQueue,
  RejectedExecutionError,
  SynchronousQueue,
} from "../../mod.ts";
import { arrivals, arrived, newLatch, open, until } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { collect, jobs, range, turn } from "./support.js";

const double = (n) => jobs.double(n);
const doubled = (length) => range(length).map((n) => 2 * n);
const failAt = (bad) => (n) => n === bad ? jobs.fail(`item ${n}`) : jobs.double(n);

/** An endless source that says how far it was read and whether it was closed. */
function endless(kind = "sync") {
  const source = { taken: 0, isClosed: false };
  function* numbers() {
    try {
      while (true) yield source.taken++;
    } finally {
      source.isClosed = true;
    }
  }
  async function* asyncNumbers() {
    yield* numbers();
  }
  source.items = kind === "sync" ? numbers() : asyncNumbers();
  return source;
}

const POOLS = {
  "a default pool": () => Executors.newFixedThreadPool(2),
  "a queue of one": () => Executors.newFixedThreadPool(2, { queueCapacity: 1 }),
  "a SynchronousQueue": () =>
    Executors.newFixedThreadPool(2, { workQueue: new SynchronousQueue() }),
  "a priority queue": () =>
    Executors.newFixedThreadPool(2, { workQueue: new PriorityBlockingQueue({ capacity: 3 }) }),
  "a scheduled pool": () => Executors.newScheduledThreadPool(2),
  "a direct executor": () => Executors.newDirectExecutor(),
};

for (const [name, makePool] of Object.entries(POOLS)) {
  poolTest(`several maps at once each get all their results on ${name}`, async (own) => {
    const pool = own(makePool());
    const [plain, fromAsync, unordered, settled, empty] = await Promise.all([
      pool.map(range(1500), double),
      pool.map(Readable.from(range(500)), double),
      pool.map(new Set(range(500)), double, { ordered: false }),
      pool.mapSettled(range(500), (_, index) => jobs.double(index), { concurrency: 3 }),
      pool.map([], double),
    ].map((results) => collect(results)));
    assert.deepEqual(plain, doubled(1500));
    assert.deepEqual(fromAsync, doubled(500));
    assert.deepEqual(unordered.sort((a, b) => a - b), doubled(500));
    assert.deepEqual(settled.map(({ value }) => value), doubled(500));
    assert.deepEqual(empty, []);
  });
}

poolTest("an ordered map waits for a slow item, and an unordered one does not", async (own) => {
  const pool = own(Executors.newFixedThreadPool(2));
  for (const ordered of [true, false]) {
    const latch = newLatch();
    const before = pool.stats().succeeded;
    const toTask = (n) => n === 0 ? jobs.pass(latch, n) : jobs.echo(n);
    const reading = collect(pool.map(range(4), toTask, { ordered }));
    await until(() => pool.stats().succeeded === before + 3);
    open(latch);
    const results = await reading;
    assert.deepEqual(results.toSorted(), range(4));
    assert.equal(results.indexOf(0), ordered ? 0 : 3);
  }
});

for (const kind of ["sync", "async"]) {
  poolTest(`a map reads an endless ${kind} source lazily, and closes it`, async (own) => {
    const pool = own(Executors.newFixedThreadPool(2));
    const source = endless(kind);
    const results = pool.map(source.items, double);
    await turn();
    assert.equal(source.taken, 0);
    let read = 0;
    for await (const result of results) {
      assert.equal(result, 2 * read++);
      assert.ok(source.taken - read <= 1024);
      if (read === 20_000) break;
    }
    await until(() => source.isClosed && pool.activeCount === 0);
    assert.equal(pool.queue.size, 0);
    assert.deepEqual(await results.next(), { done: true, value: undefined });
  });

  poolTest(`a failing ${kind} source ends the loop after the items before it`, async (own) => {
    const pool = own(Executors.newFixedThreadPool(1));
    function* failing() {
      yield* range(30);
      throw new SyntaxError("bad source");
    }
    async function* failingAsync() {
      yield* failing();
    }
    for (const method of ["map", "mapSettled"]) {
      const seen = [];
      const items = kind === "sync" ? failing() : failingAsync();
      await assert.rejects(collect(pool[method](items, double), seen), SyntaxError);
      assert.equal(seen.length, 30);
    }
  });
}

poolTest("a source that breaks the iterator protocol fails the loop", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1));
  for (const key of [Symbol.iterator, Symbol.asyncIterator]) {
    await assert.rejects(collect(pool.map({ [key]: () => ({ next() {} }) }, double)), TypeError);
  }
});

poolTest("results do not wait for a stalled source, and neither does leaving", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1));
  async function* stalls() {
    yield 21;
    await new Promise(() => {});
  }
  const results = pool.map(stalls(), double);
  assert.equal((await results.next()).value, 42);
  const waiting = results.next();
  await results.return();
  assert.equal((await waiting).done, true);
});

poolTest("a source that fails to close is reported", async (own) => {
  const reported = [];
  const uncaughtExceptionHandler = (error) => reported.push(error.message);
  const pool = own(Executors.newFixedThreadPool(1, { uncaughtExceptionHandler }));
  const items = {
    [Symbol.asyncIterator]: () => ({
      next: () => Promise.resolve({ value: 1 }),
      return: () => Promise.reject(new Error("cannot close")),
    }),
  };
  for await (const _ of pool.map(items, double)) break;
  await until(() => reported.length > 0);
  assert.deepEqual(reported, ["cannot close"]);
});

poolTest("concurrency is exactly how many items are out", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1, { concurrencyPerThread: 10 }));
  const [source, latch] = [endless(), newLatch()];
  const results = pool.map(source.items, (n) => jobs.passAsync(latch, n), { concurrency: 3 });
  const first = results.next();
  await arrived(latch, 3);
  assert.equal(source.taken, 3);
  open(latch);
  await first;
  for (let read = 2; read < 50; read++) {
    await results.next();
    assert.ok(source.taken - read <= 3);
  }
  await results.return();
});

poolTest("a map of slow tasks takes only enough items to keep the threads busy", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1));
  const [source, latch] = [endless("async"), newLatch()];
  const results = pool.map(source.items, (n) => jobs.passAsync(latch, n));
  const first = results.next();
  await arrived(latch);
  assert.ok(source.taken <= 4, `${source.taken} taken`);
  open(latch);
  await first;
  await results.return();
});

poolTest(
  "the other threads work far ahead while an ordered map waits for one item",
  async (own) => {
    const pool = own(Executors.newFixedThreadPool(2));
    const latch = newLatch();
    const reading = collect(pool.map(range(2000), (n) => n ? jobs.echo(n) : jobs.pass(latch, n)));
    await until(() => pool.stats().succeeded === 1023);
    assert.equal(pool.stats().submitted, 1024);
    open(latch);
    assert.deepEqual(await reading, range(2000));
  },
);

poolTest("a map of large items or results keeps few of them out", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1));
  const size = 8 * 2 ** 20;
  const large = new Uint8Array(size);
  for (const toTask of [() => jobs.byteLength(large), () => jobs.filled(size, 1)]) {
    const source = endless();
    let read = 0;
    for await (const _ of pool.map(source.items, toTask)) {
      assert.ok(source.taken - ++read <= 8, `${source.taken} taken and ${read} read`);
      if (read === 12) break;
    }
  }
});

poolTest("leaving a map interrupts running tasks and drops waiting ones", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1, { queueCapacity: 2 }));
  const [started, stopped] = [newLatch(), newLatch()];
  const toTask = (n) => n === 0 ? jobs.echo(n) : jobs.awaitInterrupt(started, stopped);
  for await (const _ of pool.map(endless().items, toTask)) {
    await arrived(started);
    break;
  }
  assert.equal(await pool.submit(jobs.echo("free")), "free");
  assert.deepEqual([arrivals(started), arrivals(stopped), pool.queue.size], [1, 1, 0]);
});

poolTest("a map that is left from its own function leaves no task behind", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1));
  const results = pool.map(range(5), () => {
    results.return();
    return jobs.awaitInterrupt(newLatch());
  });
  assert.deepEqual(await collect(results), []);
  assert.equal(pool.stats().running, 0);
});

poolTest("map() throws the first failure after the results before it", async (own) => {
  const pool = own(Executors.newFixedThreadPool(2));
  const [source, seen] = [endless(), []];
  await assert.rejects(collect(pool.map(source.items, failAt(40)), seen), {
    name: "RangeError",
    message: "item 40",
  });
  assert.deepEqual(seen, doubled(40));
  assert.ok(source.isClosed);
  const unordered = pool.map(endless().items, failAt(40), { ordered: false });
  await assert.rejects(collect(unordered), RangeError);
});

poolTest("mapSettled() goes on after every kind of failure", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1));
  const makers = {
    throws: () => jobs.fail("no"),
    crashes: () => jobs.crash(),
    uncopyable: () => jobs.echo(() => {}),
    noTask: () => 42,
    unmade: () => JSON.parse("{"),
    fine: () => jobs.echo("yes"),
  };
  const outcomes = await collect(pool.mapSettled(Object.keys(makers), (key) => makers[key]()));
  assert.deepEqual(outcomes.pop(), { item: "fine", index: 5, status: "fulfilled", value: "yes" });
  assert.deepEqual(outcomes.map(({ item }) => item), Object.keys(makers).slice(0, 5));
  assert.ok(
    outcomes.every(({ status, reason }) => status === "rejected" && reason instanceof Error),
  );
  assert.deepEqual(
    [0, 1, 3, 4].map((index) => outcomes[index].reason.name),
    ["RangeError", "ThreadDeathError", "TypeError", "SyntaxError"],
  );
});

poolTest("a map's timeout and transfer apply to each task", async (own) => {
  const pool = own(Executors.newFixedThreadPool(2));
  const stuck = pool.mapSettled(range(3), () => jobs.awaitInterrupt(newLatch()), { timeout: 10 });
  assert.deepEqual((await collect(stuck)).map(({ reason }) => reason.phase), ["run", "run", "run"]);

  const buffers = range(20).map((n) => new ArrayBuffer(n + 1));
  const toTask = (buffer) => jobs.byteLength(buffer);
  const lengths = await collect(pool.map(buffers, toTask, { transfer: (buffer) => [buffer] }));
  assert.deepEqual(lengths, range(20).map((n) => n + 1));
  assert.ok(buffers.every((buffer) => buffer.byteLength === 0));
  const unlisted = pool.map([new ArrayBuffer(1)], toTask, { transfer: (buffer) => buffer });
  await assert.rejects(collect(unlisted), /as transfer: it must be an array/);
});

for (const method of ["map", "mapSettled"]) {
  poolTest(`a signal ends ${method}(), its tasks and its source`, async (own) => {
    const pool = own(Executors.newFixedThreadPool(1, { queueCapacity: 1 }));
    const [started, stopped, source] = [newLatch(), newLatch(), endless("async")];
    const controller = new AbortController();
    const { signal } = controller;
    const toTask = () => jobs.awaitInterrupt(started, stopped);
    const reading = collect(pool[method](source.items, toTask, { signal }));
    await arrived(started);
    controller.abort("enough");
    await assert.rejects(reading, { name: "CancellationError", cause: "enough" });
    await until(() => source.isClosed && pool.activeCount === 0);
    assert.deepEqual([arrivals(started), arrivals(stopped)], [1, 1]);
    assert.equal(getEventListeners(signal, "abort").length, 0);

    const untouched = endless();
    await assert.rejects(
      pool[method](untouched.items, double, { signal }).next(),
      CancellationError,
    );
    assert.equal(untouched.taken, 0);
  });

  for (const queueCapacity of [1, 10_000]) {
    poolTest(`shutdown ends an endless ${method}() on a queue of ${queueCapacity}`, async (own) => {
      for (const stop of ["shutdown", "shutdownNow"]) {
        const pool = own(Executors.newFixedThreadPool(1, { queueCapacity }));
        const source = endless();
        let values = 0;
        await assert.rejects(async () => {
          for await (const result of pool[method](source.items, double)) {
            if (result.status !== "rejected" && ++values === 100) pool[stop]();
          }
        }, (error) =>
          error instanceof RejectedExecutionError ||
          stop === "shutdownNow" && error instanceof CancellationError);
        await pool.awaitTermination();
        assert.ok(source.isClosed);
        if (stop === "shutdown") assert.equal(values, pool.stats().succeeded);
      }
    });
  }
}

poolTest("a signal ends a map that waits for its source", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1));
  const controller = new AbortController();
  const silent = { [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) };
  const waiting = pool.map(silent, double, { signal: controller.signal }).next();
  controller.abort();
  await assert.rejects(waiting, CancellationError);
});

poolTest("calls of next() that overlap are answered in order", async (own) => {
  const results = own(Executors.newFixedThreadPool(2)).map(range(30), double);
  const steps = await Promise.all(range(32).map(() => results.next()));
  assert.deepEqual(steps.map(({ value }) => value), [...doubled(30), undefined, undefined]);
});

poolTest("a map is a stage of a pipeline, and the source of another map", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1, { queueCapacity: 2 }));
  const written = [];
  await pipeline(
    Readable.from(range(300)),
    (source) => pool.map(pool.map(source, double), (n) => jobs.echo(n)),
    new Writable({ objectMode: true, write: (n, _, done) => void (written.push(n), done()) }),
  );
  assert.deepEqual(written, doubled(300));
});

poolTest("an error thrown into a generator that delegates to a map stays itself", async (own) => {
  const pool = own(Executors.newFixedThreadPool(1));
  const source = endless();
  const outer = (async function* () {
    yield* pool.map(source.items, double);
  })();
  await outer.next();
  await assert.rejects(outer.throw(new SyntaxError("from the reader")), SyntaxError);
  assert.ok(source.isClosed);
});

poolTest("map() refuses wrong arguments at the call", (own) => {
  const pool = own(Executors.newFixedThreadPool(1));
  assert.throws(() => pool.map(5, double), /items of map\(\)/);
  assert.throws(() => pool.mapSettled([], jobs.double(1)), /second argument of mapSettled\(\)/);
  assert.throws(() => pool.map([], double, null), /options of map\(\)/);
  assert.throws(() => pool.map([], double, { order: false }), /"order".*ordered/);
  assert.throws(() => pool.map([], double, { concurrency: 0 }), RangeError);
  assert.throws(() => pool.map([], double, { timeout: -1 }), RangeError);
});
