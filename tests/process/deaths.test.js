import assert from "node:assert/strict";
import process from "node:process";
import { taskModule, ThreadDeathError } from "@threadpool/executor";
import { failureOf, range, recordReports } from "../contract/support.js";
import { arrivals, arrived, open, until } from "../support/latch.js";
import { runScript } from "../support/process.js";
import { runtime, test } from "../support/test.js";
import { fixture, flags, hasEnded, jobs, onlyLinux, processTest, stateOf } from "./support.js";

processTest("a signal or an exit fails only the running task, and says which", async (t) => {
  const pool = t.start(2);
  const gate = t.newLatch();
  const bystander = pool.submit(jobs.pass(gate, "unharmed"));
  await arrived(gate);
  const doomed = [jobs.signalSelf("SIGTERM"), () => process.exit(3), jobs.throwLater("timer")];
  const failures = [...doomed, jobs.throwLater("promise")].map((task) =>
    failureOf(pool.submit(task))
  );
  const waiting = pool.submit(jobs.echo("waited"));
  const errors = await Promise.all(failures);
  assert(errors.every((error) => error instanceof ThreadDeathError));
  assert.deepEqual(errors.map(({ signal, exitCode, cause }) => [signal, exitCode, cause?.name]), [
    ["SIGTERM", undefined, undefined],
    [undefined, 3, undefined],
    [undefined, undefined, "SyntaxError"],
    [undefined, undefined, "SyntaxError"],
  ]);
  assert.match(errors[0].message, /"signalSelf" lost its thread.*ended by SIGTERM/);
  open(gate);
  assert.deepEqual([await bystander, await waiting], ["unharmed", "waited"]);
});

processTest("running out of memory fails only the running task", async (t) => {
  const limit = "--max-old-space-size=64";
  const execArgv = [runtime === "deno" ? `--v8-flags=${limit}` : limit];
  const pool = t.start(1, {}, { execArgv, onOutput() {} });
  const [greedy, next] = [pool.submit(jobs.exhaustMemory()), pool.submit(jobs.echo(1))];
  const error = await failureOf(greedy);
  assert(error instanceof ThreadDeathError);
  assert.match(error.signal, /^SIG/);
  assert.equal(await next, 1);
}, { skip: runtime === "bun" && "Bun has no limit on its heap" });

for (const concurrencyPerThread of [1, 3]) {
  processTest(
    `what a child of ${concurrencyPerThread} places never read goes to another`,
    async (t) => {
      const pool = t.start(1, { concurrencyPerThread, uncaughtExceptionHandler() {} });
      const bytes = new Uint8Array(3_000_000);
      for (const isLoaded of [false, true]) {
        const latch = t.newLatch();
        const pid = await pool.submit(jobs.pid());
        // A stopped child reads nothing, and the pool cannot tell.
        process.kill(pid, "SIGSTOP");
        await until(() => stateOf(pid) === "T");
        const count = isLoaded ? concurrencyPerThread : 1;
        const futures = range(count).map(() => pool.submit(jobs.arriveWith(latch, bytes)));
        await until(() => pool.runningTasks.filter((task) => task.threadName).length === count);
        process.kill(pid, "SIGKILL");
        assert.deepEqual(await Promise.all(futures), range(count).map(() => bytes.length));
        assert.equal(arrivals(latch), count);
      }
    },
    onlyLinux,
  );
}

processTest(
  "a module that ends each child as it loads fails its task, and starts no flood",
  async (t) => {
    const { uncaughtExceptionHandler } = recordReports();
    let started = 0;
    const pool = t.start(1, { uncaughtExceptionHandler }, { name: () => `child ${++started}` });
    await pool.submit(jobs.pid());
    const error = await failureOf(
      pool.submit(taskModule(fixture("dies_after_loading.js")).never()),
    );
    assert.equal(error.exitCode, 9);
    assert(started <= 3, `${started} children were started`);
  },
);

processTest("a task that ignores an interrupt is killed with all that it started", async (t) => {
  const pool = t.start(1, { interruptGrace: 10 });
  let pids;
  const stuck = pool.submit(jobs.spinBesideSleeper(), { onProgress: (ids) => pids = ids });
  await until(() => pids);
  stuck.cancel(true);
  assert.notEqual(await pool.submit(jobs.pid()), pids[0]);
  await until(() => stateOf(pids[0]) === "gone" && hasEnded(pids[1]));
}, onlyLinux);

processTest("a pool that has closed has reaped its children", async (t) => {
  const pool = t.start(2);
  const pids = await pool.broadcast(jobs.pid());
  await pool.close();
  assert.deepEqual(pids.map(stateOf), ["gone", "gone"]);
}, onlyLinux);

processTest("a child that cannot start fails the task with the reason", async (t) => {
  const noFolder = t.start(1, {}, { cwd: `${t.folder}/missing` });
  await assert.rejects(noFolder.submit(jobs.pid()), /fail to start: .*missing/);
  const badOption = t.start(1, {}, { env: { BAD: "a\0b" } });
  await assert.rejects(badOption.submit(jobs.pid()), /fail to start: .*nul/i);
  const tooLong = t.start(1, {}, { env: { LONG: "x".repeat(4_000_000) } });
  await assert.rejects(tooLong.submit(jobs.pid()), /fail to start: .*(E2BIG|too long)/);
});

test("among SIGKILLs, every task ends once, runs at most once and gives the right result", async () => {
  const chaos = new URL("../soak/process_chaos.js", import.meta.url);
  const { code, stdout, stderr } = await runScript(chaos, ["--seed", "1", "--rounds", "2"], {
    flags,
  });
  assert.equal(code, 0, stderr);
  const tally = JSON.parse(stdout);
  for (const outcome of ["succeeded", "threw", "cancelled", "died", "streamed"]) {
    assert(tally[outcome] > 0, `No task ${outcome}: ${stdout}`);
  }
});

const ENDS = {
  "dies": (_future, gate) => open(gate),
  "is killed for a stuck task": (future) => future.cancel(true),
};

for (const [how, end] of Object.entries(ENDS)) {
  processTest(
    `when a new child that is shared ${how}, the tasks that it never began go on`,
    async (t) => {
      const pool = t.start(1, { concurrencyPerThread: 4, interruptGrace: 1 });
      const [gate, latch] = [t.newLatch(), t.newLatch()];
      const known = pool.submit(jobs.arrive(latch));
      const blocker = pool.submit(jobs.passThenDie(gate));
      await Promise.all([known, arrived(gate)]);
      const others = [jobs.arrive(latch), jobs.echo(2), jobs.echo(3)].map((job) =>
        pool.submit(job)
      );
      await until(() => pool.runningTasks.filter((task) => task.threadName).length === 4);
      end(blocker, gate);
      await failureOf(blocker);
      assert.deepEqual(await Promise.all(others), [1, 2, 3]);
    },
  );
}
