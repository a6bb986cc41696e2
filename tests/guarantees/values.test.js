import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import {
  callable,
  ExecutionError,
  Executors,
  PriorityBlockingQueue,
  registerErrorClass,
} from "@threadpool/executor";
import { ATTACH_BYTES, LARGEST_BLOCK_BYTES, MAY_ATTACH_LENGTH } from "../../src/codec/format.ts";
import {
  BODY_BYTES,
  OUTBOX_BYTES,
  PAGE_BYTES,
  PAGES,
  RING_SLOTS,
} from "../../src/transport/layout.ts";
import { blockUntilArrived, newLatch } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { test } from "../support/test.js";
import { failureOf, occupy, runProgram, tasks } from "./fixtures/setting.js";
import { isMade, make, QuotaError } from "./fixtures/tasks.js";

/** The sizes at which a value changes its route.  Pieces stay in the message at any size. */
const THRESHOLDS = [
  ["a slot", BODY_BYTES, ["text", "bytes"]],
  ["a share of a chunk", 4096, ["text", "bytes"]],
  ["a chunk", 32 * 1024, ["text", "bytes"]],
  ["an attached string on Bun, and a buffer in a result", 64 * 1024, ["text", "bytes"]],
  ["an attached string", MAY_ATTACH_LENGTH, ["text"]],
  ["an attached buffer", ATTACH_BYTES, ["bytes"]],
  ["an arena page", PAGE_BYTES, ["pieces"]],
  ["a block of shared memory", LARGEST_BLOCK_BYTES, ["pieces"]],
];

/** Messages are padded to 8 bytes, and what surrounds the value here takes less than 100. */
function lengthsAround(size) {
  return Array.from({ length: 17 }, (_, step) => Math.max(size + 9 - 7 * step, 0));
}

/** Sends a value there, back, and both ways. */
function trips(pool, kind, length, salt) {
  const check = (value) => assert(isMade(value, kind, length, salt), `${kind} of ${length}`);
  return Promise.all([
    pool.submit(tasks.isMade(make(kind, length, salt), kind, length, salt)).then(assert.ok),
    pool.submit(tasks.make(kind, length, salt)).then(check),
    pool.submit(tasks.echo(make(kind, length, salt))).then(check),
  ]);
}

const CASES = THRESHOLDS.flatMap(([, size, kinds]) =>
  kinds.flatMap((kind) => lengthsAround(size).map((length) => [kind, length]))
);
const single = (options) => Executors.newSingleThreadExecutor(options);

poolTest("values on both sides of each threshold reach a free thread and return", async (own) => {
  const pool = own(Executors.newFixedThreadPool(3));
  await pool.ready();
  for (const [salt, [kind, length]] of CASES.entries()) await trips(pool, kind, length, salt);
});

for (const [queue, Queue] of [["FIFO"], ["priority", PriorityBlockingQueue]]) {
  poolTest(
    `values on both sides of each threshold wait intact in a ${queue} queue`,
    async (own) => {
      const pool = own(single({ workQueue: Queue && new Queue() }));
      const release = await occupy(pool);
      const all = CASES.map(([kind, length], salt) => trips(pool, kind, length, salt));
      release();
      await Promise.all(all);
    },
  );
}

poolTest("more waiting arguments than the ring or the arena holds arrive in order", async (own) => {
  const pool = own(single());
  const loads = [[RING_SLOTS * 2 + 1, 200], [PAGES + 8, PAGE_BYTES - 100], [
    PAGES / 2,
    PAGE_BYTES * 2.5,
  ]];
  for (const [count, length] of loads) {
    const release = await occupy(pool);
    const order = [];
    const all = Array.from({ length: count }, async (_, salt) => {
      const value = await pool.submit(tasks.echo(make("pieces", length, salt)));
      assert(isMade(value, "pieces", length, salt));
      order.push(salt);
    });
    release();
    await Promise.all(all);
    assert.deepEqual(order, [...all.keys()]);
  }
});

poolTest("a cancelled task keeps its arguments when others have used their memory", async (own) => {
  const pool = own(single());
  const release = await occupy(pool);
  const values = [["text", 8], ["pieces", PAGE_BYTES - 100]];
  const cancelled = values.map((value) => pool.submit(tasks.echo(make(...value, "kept"))));
  for (const future of cancelled) future.cancel();
  release();
  await pool.submit(tasks.echo(make("pieces", PAGE_BYTES - 100, "other")));
  await pool.invokeAll(Array.from({ length: RING_SLOTS }, () => tasks.echo("other")));
  for (const [index, { callable }] of cancelled.entries()) {
    assert(isMade(await pool.submit(callable), ...values[index], "kept"));
  }
});

poolTest("more results than the outbox holds arrive after the caller has blocked", async (own) => {
  const latch = newLatch();
  const pool = own(single({ threadSetup: tasks.keep(latch) }));
  await pool.ready();
  const length = OUTBOX_BYTES / 5;
  for (let lap = 1; lap <= 3; lap++) {
    const futures = Array.from(
      { length: 10 },
      (_, n) => pool.submit(tasks.make("pieces", length, n)),
    );
    pool.execute(tasks.arriveAtKept());
    blockUntilArrived(latch, lap);
    for (const [n, future] of futures.entries()) assert(isMade(await future, "pieces", length, n));
  }
});

poolTest("a waiting task sees its arguments as they were at submit", async (own) => {
  const pool = own(single());
  const release = await occupy(pool);
  const counter = { nested: { count: 0 } };
  const reused = [16, 8000, ATTACH_BYTES * 2].map((length) => new Uint8Array(length));
  const futures = Array.from({ length: 10 }, () => {
    const submitted = [counter, ...reused].map((value) => pool.submit(tasks.echo(value)));
    counter.nested.count++;
    for (const bytes of reused) bytes.fill(counter.nested.count);
    return Promise.all(submitted);
  });
  release();
  for (const [count, [object, ...copies]] of (await Promise.all(futures)).entries()) {
    assert.equal(object.nested.count, count);
    for (const copy of copies) assert(copy.every((byte) => byte === count));
  }
});

poolTest("what structuredClone carries comes back equal, and a Buffer as a Buffer", async (own) => {
  const pool = own(single());
  const cycle = { list: [] };
  cycle.list.push(cycle);
  const part = new Float64Array([1, 2, 3, 4]).subarray(1, 3);
  const values = [
    ...[2n ** 70n, undefined, null, NaN, -0, "\ud800", new Date(5), /a/gu, cycle, part],
    ...[new Map([[{}, 1]]), new Set([1, "1"]), Buffer.from("bytes")],
  ];
  for (const value of [...values, values]) {
    assert.deepEqual(await pool.submit(tasks.echo(value)), value);
  }
  assert.equal((await pool.submit(tasks.echo(part))).buffer.byteLength, part.byteLength);
  assert.equal(await (await pool.submit(tasks.echo(new Blob(["blob"])))).text(), "blob");
});

poolTest("shared memory stays shared, there and back", async (own) => {
  const words = new Int32Array(new SharedArrayBuffer(16));
  const part = await own(single()).submit(tasks.echo(words.subarray(2)));
  part[0] = 7;
  assert.deepEqual([...words], [0, 0, 7, 0]);
});

poolTest(
  "a transferred buffer leaves at once and arrives whole, in both directions",
  async (own) => {
    const pool = own(single());
    for (const length of [1, BODY_BYTES, ATTACH_BYTES, OUTBOX_BYTES * 2]) {
      for (const waits of [false, true]) {
        const release = waits ? await occupy(pool) : undefined;
        const bytes = make("bytes", length, 0);
        const future = pool.submit(tasks.moveBack(bytes), { transfer: [bytes.buffer] });
        assert.equal(bytes.byteLength, 0);
        release?.();
        assert(isMade(await future, "bytes", length, 0));
        assert.equal(await pool.submit(tasks.keptLength()), 0);
      }
    }
  },
);

poolTest("transferring a small Buffer harms no other, in either direction", async (own) => {
  const pool = own(single());
  const [moved, neighbour] = [Buffer.from("moved"), Buffer.from("neighbour")];
  assert.equal(`${await pool.submit(tasks.echo(moved), { transfer: [moved.buffer] })}`, "moved");
  assert.equal(`${neighbour} ${Buffer.from("fresh")}`, "neighbour fresh");
  assert.equal(`${await pool.submit(tasks.moveOneOfTwo())}`, "moved");
  assert.equal(await pool.submit(tasks.keptAndFresh()), "neighbour fresh");
});

poolTest("what cannot be copied fails only its own task, and says where it is", async (own) => {
  const pool = own(single());
  const name = await pool.submit(tasks.threadName());
  assert.throws(() => pool.submit(tasks.echo({ list: [0, Symbol()] })), {
    name: "TypeError",
    message: /argument 1 of "echo" at \.list\[1\]: it is a symbol/,
  });
  const failing = pool.submit(() => ({ callback() {} }));
  const next = pool.submit(tasks.threadName());
  await assert.rejects(failing, { name: "TypeError", message: /at \.callback: it is a function/ });
  assert.equal(await next, name);
});

poolTest(
  "nesting arrives up to its limit, and is refused beyond it on either side",
  async (own) => {
    const pool = own(single());
    function nest(depth) {
      let value = 0;
      while (depth-- > 0) value = [value];
      return value;
    }
    let depth = 0;
    for (let value = await pool.submit(tasks.echo(nest(99_990))); value; value = value[0]) depth++;
    assert.equal(depth, 99_990);
    assert.throws(() => pool.submit(tasks.echo(nest(100_001))), RangeError);
    await assert.rejects(pool.submit(callable(nest, 100_001)), RangeError);
  },
);

poolTest("an error arrives with its name, fields, causes and the task's stack", async (own) => {
  const pool = own(single());
  const future = pool.submit(tasks.overspend());
  const error = await failureOf(future);
  assert(error instanceof Error && !(error instanceof QuotaError));
  assert.deepEqual(
    [error.name, error.message, error.code, error.usage, "retry" in error],
    ["QuotaError", "Over quota", "E_QUOTA", { disk: [1n, 2n] }, false],
  );
  assert.equal(error.self, error);
  assert.match(error.stack, /overspend.*tasks\.js/);
  assert(error.cause instanceof TypeError && error.cause.cause instanceof RangeError);
  assert.deepEqual([error.cause.message, error.cause.cause.message], ["Middle", "Root"]);
  const wrapped = await failureOf(future.get());
  assert(wrapped instanceof ExecutionError && wrapped.cause === error);

  registerErrorClass(QuotaError);
  await assert.rejects(pool.submit(tasks.overspend()), QuotaError);
});

poolTest("whatever a task throws arrives, at any size", async (own) => {
  const pool = own(single());
  const thrown = (value) => failureOf(pool.submit(tasks.raise(value)));
  for (const value of [undefined, null, 0, "text", { status: 404 }]) {
    assert.deepEqual(await thrown(value), value);
  }
  const several = await thrown(new AggregateError([new URIError("One"), 2], "Several"));
  assert(several instanceof AggregateError && several.errors[0] instanceof URIError);
  assert.equal(several.errors[1], 2);
  const long = make("text", OUTBOX_BYTES, 0);
  assert((await thrown(new Error(long))).message === long);
  const uncopyable = pool.submit(() => Promise.reject(() => {}));
  await assert.rejects(uncopyable, /function/);
});

test("neither side holds a 50 MB argument or result once its task is over", async () => {
  await runProgram("dropLargeValues");
});
