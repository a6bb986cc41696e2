import assert from "node:assert/strict";
import {
  Executors,
  fork,
  SynchronousQueue,
  taskModule,
  ThreadDeathError,
  ThreadPoolExecutor,
} from "@threadpool/executor";
import { failureOf, range } from "../contract/support.js";
import { arrivals, arrived, newLatch, open, sharedWords, until } from "../support/latch.js";
import { poolTest } from "../support/pools.js";
import { test } from "../support/test.js";
import * as functions from "./fixtures/jobs.js";

const jobs = taskModule(new URL("./fixtures/jobs.js", import.meta.url));

const lasting = { keepAliveTime: 1000, allowCoreThreadTimeOut: true, context: () => "root's" };
const one = Executors.newWorkStealingPool(1, lasting);
const two = Executors.newWorkStealingPool(2, lasting);
const three = Executors.newWorkStealingPool(3, lasting);
const direct = Executors.newDirectExecutor();

for (const [name, pool] of Object.entries({ one, two, direct })) {
  test(`on ${name}, many trees of forks at once all give their results`, async () => {
    const calls = [jobs.fib(22), jobs.asyncFib(10), jobs.sumInOrder(20_000), jobs.chain(500)];
    const results = await Promise.all(
      range(5).flatMap(() => calls.map((call) => pool.submit(call))),
    );
    assert.deepEqual(results, range(5).flatMap(() => [17711, 55, 199990000, 500]));
    assert.equal(pool.largestPoolSize, pool.maximumPoolSize);
  });

  test(`on ${name}, a task joins what it has left, and fails with it`, async () => {
    const latch = newLatch();
    await pool.submit(jobs.leaveAll(latch));
    assert.equal(arrivals(latch), 2);
    await assert.rejects(pool.submit(jobs.leave("throw", pool === two)), { code: "E_FAR" });
  });

  test(`on ${name}, a misuse of fork or join is a TypeError with the way out`, async () => {
    const messages = await pool.submit(jobs.misuse());
    [
      /^Cannot fork "local": it is no export of a task module/,
      /^Cannot use 1 as the first argument of fork\(\)/,
      /^Cannot copy argument 1 of "echo": it is a function/,
      /^Cannot join "asyncFib": it is async.*await it instead$/,
    ].forEach((pattern, index) => assert.match(messages[index], pattern));
  });

  test(`on ${name}, a parent that throws interrupts a subtask that awaits`, async () => {
    const latch = newLatch();
    await assert.rejects(pool.submit(jobs.throwPastSleeper(latch)), /Parent/);
    await arrived(latch, 2);
  });
}

for (
  const [name, pool] of Object.entries({ "where it was forked": one, "on another thread": two })
) {
  const isStolen = pool === two;

  for (const way of ["join", "awaitIt"]) {
    test(`${name}, ${way} gives a subtask's result or whole error, and it has its root's context`, async () => {
      const future = pool.submit(jobs[way]("where", isStolen));
      const [threadName, context] = await future;
      assert.deepEqual([threadName !== future.threadName, context], [isStolen, "root's"]);
      const error = await failureOf(pool.submit(jobs[way]("throw", isStolen)));
      assert(error instanceof RangeError);
      assert.deepEqual([error.message, error.code, error.cause], ["Too far", "E_FAR", [1n]]);
      assert.match(error.stack, /jobs\.js/);
    });
  }

  test(`${name}, a subtask's progress reaches its root's caller`, async () => {
    const values = [];
    await pool.submit(jobs.join("progress", isStolen), {
      onProgress: (value) => values.push(value),
    });
    assert.deepEqual(values, ["from a subtask"]);
  });

  test(`${name}, a subtask has copies, but the same shared memory`, async () => {
    const expected = [["parent", "child"], ["parent", "later"], 1];
    assert.deepEqual(await pool.submit(jobs.joinChange(isStolen)), expected);
  });

  test(`${name}, a subtask that gives a promise can be awaited, and not joined`, async () => {
    assert.equal(await pool.submit(jobs.awaitIt("promise", isStolen)), "late");
    await assert.rejects(pool.submit(jobs.join("promise", isStolen)), /Cannot join "act"/);
  });
}

test("outside a task, a fork of any function runs at once, on copies", async () => {
  const list = [];
  const subtask = fork((copy) => copy.push(list.length + 1), list);
  assert.deepEqual([subtask.join(), await subtask, list], [1, 1, []]);
  assert.deepEqual([functions.fib(10), await functions.asyncFib(5)], [55, 5]);
  const failed = fork(JSON.parse, "{");
  assert.throws(() => failed.join(), SyntaxError);
});

test("a subtask that throws cancels its own, which then never start", async () => {
  const latch = newLatch();
  assert.equal(await one.submit(jobs.catchThrower(latch)), "Parent");
  assert.equal(arrivals(latch), 0);
});

test("a parent that throws before it awaits its subtasks costs no thread", async () => {
  const first = one.submit(jobs.throwBeforeAwait());
  await assert.rejects(first, /Parent/);
  const second = one.submit(jobs.asyncFib(3));
  assert.deepEqual([await second, second.threadName], [2, first.threadName]);
});

test("a subtask that is left to the end has its root's context, and transfers nothing", async () => {
  await one.submit(jobs.leaveCheck());
  await one.submit(jobs.join("transfer", false));
  assert.equal(await one.submit(jobs.keptLength()), 8);
});

test("after an interrupt, fork and join throw", async () => {
  const [latch, report] = [newLatch(), sharedWords()];
  const future = one.submit(jobs.afterInterrupt(latch, report));
  await arrived(latch);
  future.cancel(true);
  open(latch);
  await arrived(latch, 2);
  assert.equal(report[0], 2);
});

test("recursion that overflows the stack fails its own task, and no other", async () => {
  await two.ready();
  await assert.rejects(two.submit(jobs.chain(1e7)), RangeError);
  assert.equal((await two.submit(jobs.join("where", true)))[1], "root's");
});

test("a class need not be registered on the pool's own thread to cross between two others", async () => {
  assert.deepEqual(await two.submit(jobs.joinInstance()), [true, true]);
});

test("a thread that waits at a join runs a subtask of the one that it waits for", async () => {
  const future = two.submit(jobs.join("needHelp", true, newLatch()));
  assert.deepEqual(await future, [future.threadName, "root's"]);
});

test("cancelling a subtask that runs within a join does not interrupt the joiner", async () => {
  const latch = newLatch();
  const [error, wasInterrupted] = await two.submit(jobs.joinAndCatch("failHelper", true, latch));
  assert.deepEqual([error.code, wasInterrupted, arrivals(latch)], ["E_FAR", false, 2]);
});

test("a subtask's thread that dies makes its join throw, and the root goes on", async () => {
  const [error] = await two.submit(jobs.joinAndCatch("exit", true));
  assert(error instanceof ThreadDeathError);
  assert.equal(error.exitCode, 3);
});

for (const ending of ["throw", "exit", "poll", "join"]) {
  test(`a parent that ends by ${ending} stops its subtasks, theirs too`, async () => {
    const [latch, inner] = [newLatch(), newLatch()];
    const future = three.submit(jobs.withChild("forkPoller", latch, inner, ending));
    await arrived(latch, 2);
    if (ending === "poll" || ending === "join") future.cancel(true);
    await failureOf(future);
    await arrived(inner, 2);
    assert.equal(await three.submit(jobs.fib(15)), 610);
  });
}

poolTest(
  "forks start threads up to the maximum, after shutdown too, and pass no hook or count",
  async (own) => {
    let hooks = 0;
    class Hooked extends ThreadPoolExecutor {
      beforeExecute = () => void hooks++;
      afterExecute = () => void hooks++;
    }
    const workQueue = new SynchronousQueue();
    const pool = own(new Hooked({ corePoolSize: 1, maximumPoolSize: 3, workQueue }));
    const future = pool.submit(jobs.meetAll(newLatch(), 3));
    await pool.close();
    await future;
    const { submitted, largestPoolSize } = pool.stats();
    assert.deepEqual([hooks, submitted, largestPoolSize], [2, 1, 3]);
  },
);

test("tasks that wait get a thread while another keeps forking", async () => {
  const latch = newLatch();
  const forker = two.submit(jobs.keepForking(latch));
  await until(() => arrivals(latch) === 1 && two.poolSize === 2);
  for (const n of range(50)) assert.equal(await two.submit(jobs.echo(n)), n);
  open(latch);
  await forker;
});

test("mapRange covers the range once, in order, whatever the parts' size", async () => {
  for (const pool of [two, direct]) {
    for (const length of [0, 1, 7, 1000, 2 ** 40]) {
      const parts = await pool.mapRange(length, jobs.bounds).toArray();
      assert.deepEqual([0, ...parts.map(([, to]) => to)], [...parts.map(([from]) => from), length]);
      assert(parts.every(([from, to]) => Number.isInteger(to) && to > from));
    }
  }
  const parts = await two.mapRange(7, jobs.bounds, { grain: 3, timeout: 60_000 }).toArray();
  assert.deepEqual(parts, [[0, 3], [3, 6], [6, 7]]);
  assert.throws(() => two.mapRange(-1, jobs.bounds), /-1 as the length of mapRange/);
  assert.throws(() => two.mapRange(9, jobs.bounds, { grain: 0 }), /0 as grain/);
  assert.throws(() => two.map([], jobs.echo, { grain: 1 }), /belongs to mapRange/);
});

test("a loop that awaits forks does not starve an older one", async () => {
  assert.equal(await one.submit(jobs.loopUntilOlderForkEnds()), 42);
});

test("a fork that its subtask left can be read after that has ended", async () => {
  assert.deepEqual(await one.submit(jobs.readForksOfEndedSubtask()), [42, 42]);
});

poolTest("a subtask that outlives its failed root does not fork in the next", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  await assert.rejects(pool.submit(jobs.failBesideStray()), /Refused/);
  assert.equal(await pool.submit(jobs.awaitStray()), "unharmed");
});

test("a subtask that gave a promise cannot be joined, however soon it ended", async () => {
  await assert.rejects(two.submit(jobs.joinPromiseLate()), /Cannot join "act"/);
});

test("a task's first fork is offered, whatever the task before it has spent", async () => {
  await two.broadcast(jobs.overspend());
  assert.equal((await two.submit(jobs.join("where", true)))[1], "root's");
});
