import assert from "node:assert/strict";
import process from "node:process";
import { fileURLToPath, pathToFileURL } from "node:url";
import { MessageChannel } from "node:worker_threads";
import { callable, callback, Executors } from "@threadpool/executor";
import { ChildProcessFactory } from "@threadpool/executor/process";
import { failureOf } from "../contract/support.js";
import { blockUntilArrived, open, pause, until } from "../support/latch.js";
import { runtime, test } from "../support/test.js";
import { jobs, onlyLinux, processTest } from "./support.js";

processTest("a child has the folder, variables and arguments that it is given", async (t) => {
  const argv = ["--eval", "two words", "é"];
  const env = { ...process.env, GREETING: "hello" };
  const expected = { cwd: t.folder, argv, env: ["hello", undefined], hasSend: false };
  process.env.ONLY_IN_PARENT = "1";
  try {
    for (const cwd of [t.folder, pathToFileURL(t.folder)]) {
      assert.deepEqual(
        await t.start(1, {}, { cwd, argv, env }).submit(jobs.surroundings()),
        expected,
      );
    }
    const plain = await t.start(1).submit(jobs.surroundings());
    assert.deepEqual(plain, { ...expected, cwd: process.cwd(), argv: [], env: [undefined, "1"] });
  } finally {
    delete process.env.ONLY_IN_PARENT;
  }
});

processTest("a captured variable is missed, even if it has the name of a module", async (t) => {
  const pool = t.start(1);
  const [path, module] = ["a", "b"];
  await assert.rejects(pool.submit(() => path), /path is not defined/);
  await assert.rejects(pool.submit(() => module), /module is not defined/);
});

processTest(
  "onOutput gets all that a child writes, and none of it is taken for a result",
  async (t) => {
    const output = { stdout: "", stderr: "" };
    const names = new Set();
    function onOutput({ threadName, stream, text }) {
      names.add(threadName);
      output[stream] += text;
    }
    const pool = t.start(1, {}, { onOutput, name: ({ index }) => `child ${index}` });
    await pool.submit(jobs.print("€\0", 100_000));
    await failureOf(pool.submit(jobs.signalSelf("SIGKILL")));
    assert(output.stdout === "€\0".repeat(100_000), `${output.stdout.length} characters came`);
    assert.deepEqual([output.stderr, ...names], ["to stderr\n", "child 1"]);
  },
);

processTest("text on the pool's own descriptor ends that child, with the reason", async (t) => {
  const pool = t.start(1);
  await assert.rejects(pool.submit(jobs.writeToDescriptor(4)), /wrote to its descriptor 4/);
  assert.equal(await pool.submit(jobs.echo(1)), 1);
});

processTest("the processes that a task starts do not inherit the channel", async (t) => {
  const targets = await t.start(1).submit(jobs.descriptorsOfGrandchild());
  assert(targets.some((target) => target.startsWith("/proc/")), "the listing was not read");
  assert.deepEqual(targets.filter((target) => /^socket:|threadpool-/.test(target)), []);
}, runtime === "deno" ? { skip: "Deno passes on every descriptor that it inherits" } : onlyLinux);

processTest("transfer copies and detaches, both ways, at any size", async (t) => {
  const pool = t.start(1);
  for (const length of [16, 300_000, 9_000_000]) {
    const bytes = new Uint8Array(length).fill(7);
    const echoed = pool.submit(jobs.echo(bytes), { transfer: [bytes.buffer] });
    assert.equal(bytes.length, 0);
    for (const copy of [await echoed, await pool.submit(jobs.makeMoved(length))]) {
      assert(copy.length === length && copy.every((byte) => byte === 7));
    }
    assert.equal(await pool.submit(jobs.lengthOfMoved()), 0);
  }
});

processTest("shared memory and ports are refused at submit, and nothing is taken", (t) => {
  const threadFactory = new ChildProcessFactory();
  const shared = new Int32Array(new SharedArrayBuffer(4));
  const { port1 } = new MessageChannel();
  const bytes = new Uint8Array(8);
  for (const pool of [t.start(1), t.own(Executors.newKeyedThreadPool(1, { threadFactory }))]) {
    assert.throws(
      () => pool.submit(jobs.echo({ bytes, shared }), { transfer: [bytes.buffer] }),
      /argument 1 of "echo" at \.shared: .*SharedArrayBuffer, which cannot leave this process/,
    );
    for (const transfer of [undefined, [bytes.buffer, port1]]) {
      assert.throws(
        () => pool.submit(jobs.echo(port1), { transfer }),
        /MessagePort, which cannot leave/,
      );
    }
    assert.deepEqual([bytes.length, pool.stats().submitted], [8, 0]);
  }
  port1.close();
  assert.throws(() => t.start(1, { threadSetup: jobs.echo(shared) }), /cannot leave this process/);
});

processTest("shared memory in a result or a reply fails that task or call alone", async (t) => {
  const pool = t.start(1);
  const pid = await pool.submit(jobs.pid());
  await assert.rejects(
    pool.submit(jobs.makeShared()),
    /result of "makeShared" at \.counts: .* cannot leave/,
  );
  const ask = callable((fn) => fn().catch(String), callback(() => new SharedArrayBuffer(4)));
  assert.match(await pool.submit(ask), /callback's result.*cannot leave this process/);
  assert.equal(await pool.submit(jobs.pid()), pid);
});

processTest(
  "a task that a pool of threads passes on runs, unless it holds shared memory",
  async (t) => {
    const processes = t.start(1);
    const rejectedExecutionHandler = (task) => processes.execute(task);
    const threads = Executors.newFixedThreadPool(1, { rejectedExecutionHandler });
    threads.shutdown();
    const bytes = new Uint8Array(1_000_000).fill(3);
    assert.deepEqual(await threads.submit(jobs.echo(bytes)), bytes);
    await assert.rejects(
      threads.submit(jobs.echo(new SharedArrayBuffer(4))),
      /cannot leave this process/,
    );
  },
);

processTest("forks run in the child that joins them", async (t) => {
  const pool = t.start(2);
  await pool.ready();
  const pids = await pool.submit(jobs.pidsOfLeaves(5));
  assert.deepEqual([pids.length, new Set(pids).size], [32, 1]);
});

processTest("an idle child starts a function that it knows while the caller blocks", async (t) => {
  const pool = t.start(1);
  const latch = t.newLatch();
  await pool.submit(jobs.arrive(latch));
  const second = pool.submit(jobs.arrive(latch));
  blockUntilArrived(latch, 2);
  assert.equal(await second, 1);
});

processTest("a task that ends in time does not time out while its caller is busy", async (t) => {
  const pool = t.start(1, { timing: true });
  const gate = t.newLatch();
  const future = pool.submit(jobs.pass(gate, "in time"), { timeout: 1500 });
  await until(() => future.waitTime !== undefined);
  // From here, the timers have their turn before the pipes.
  await new Promise(setImmediate);
  open(gate);
  pause(1600);
  assert.equal(await future, "in time");
});

processTest("a child that preloads the library still serves its pool", async (t) => {
  const preload = fileURLToPath(import.meta.resolve("@threadpool/executor/process"));
  const execArgv = [`--${runtime === "node" ? "import" : "preload"}=${preload}`];
  assert.equal(await t.start(1, {}, { execArgv }).submit(jobs.echo(1)), 1);
});

test("a wrong option is refused by name", () => {
  const wrong = {
    cwd: 1,
    env: "A=1",
    argv: "a",
    execArgv: [1],
    onOutput: true,
    name: "a",
    workerUrl: "a",
  };
  for (const [name, value] of Object.entries(wrong)) {
    assert.throws(
      () => new ChildProcessFactory({ [name]: value }),
      new RegExp(`TypeError: .*${name}`),
    );
  }
});
