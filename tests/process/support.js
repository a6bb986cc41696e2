import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { Executors, taskModule } from "@threadpool/executor";
import { ChildProcessFactory } from "@threadpool/executor/process";
import { newLatch } from "../support/file_latch.js";
import { poolTest } from "../support/pools.js";
import { runtime } from "../support/test.js";

export const fixture = (name) => new URL(`./fixtures/${name}`, import.meta.url);

export const jobs = taskModule(fixture("jobs.js"));

/** What a program with children needs, beyond reading. */
export const flags = runtime === "deno" ? ["--allow-run", "--allow-env", "--allow-write"] : [];

export const onlyLinux = { skip: process.platform !== "linux" && "it reads /proc" };

/**
 * Declares a test. Its body is given `start(size, poolOptions, factoryOptions)`, which makes a pool of
 * processes, a `folder` of its own, and `newLatch()`.
 */
export function processTest(name, body, options) {
  poolTest(name, async (own) => {
    const folder = realpathSync(mkdtempSync(join(tmpdir(), "executor é ")));
    function start(size, poolOptions, factoryOptions) {
      const threadFactory = new ChildProcessFactory(factoryOptions);
      return own(Executors.newFixedThreadPool(size, { name: "p", ...poolOptions, threadFactory }));
    }
    try {
      await body({ start, own, folder, newLatch: () => newLatch(folder) });
    } finally {
      rmSync(folder, { recursive: true });
    }
  }, options);
}

/** A process's state as Linux gives it, such as "Z" for a zombie, or "gone". */
export function stateOf(pid) {
  try {
    return /\) (\w)/.exec(readFileSync(`/proc/${pid}/stat`, "utf8"))[1];
  } catch (error) {
    if (error.code !== "ENOENT" && error.code !== "ESRCH") throw error;
    return "gone";
  }
}

/** An orphan is a zombie until the system's first process reaps it, which some never do. */
export const hasEnded = (pid) => ["gone", "Z"].includes(stateOf(pid));
