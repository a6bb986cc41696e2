import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Queue, QueueEvents, Worker } from "bullmq";
import { Executors, taskModule } from "@threadpool/executor";
import { BullMQExecutor, bullmqProcessor } from "@threadpool/executor/bullmq";
import { runtimes } from "../../scripts/toolchain.js";
import { until } from "../support/latch.js";
import { RUN } from "../support/process.js";
import { runtime, test } from "../support/test.js";
import { startServer } from "./server.js";

export const jobs = taskModule(new URL("./fixtures/jobs.js", import.meta.url));
export const modules = { jobs };

/** The arguments that run a script which may use the network. */
export const RUN_WITH_NETWORK = runtime === "deno" ? ["run", "-A"] : RUN;

/** A server and whatever a test puts around it, all of which `close` takes down again. */
class Rig {
  #cleanups = [];
  #connected = [];
  #gates = 0;

  constructor(server) {
    this.server = server;
    this.connection = server.connection;
  }

  #own(bullmqObject) {
    // Tests take the server away on purpose.
    bullmqObject.on("error", () => {});
    this.#cleanups.push(() => bullmqObject.close(true));
    this.#connected.push(bullmqObject);
    return bullmqObject;
  }

  /** Gives `{ remote, queue, events }`. The two named options go to BullMQ, and the rest to `remote`. */
  async caller({ queueOptions, eventsOptions, ...options } = {}) {
    const { connection } = this;
    const queue = this.#own(new Queue("jobs", { connection, ...queueOptions }));
    const events = this.#own(new QueueEvents("jobs", { connection, ...eventsOptions }));
    await Promise.all([queue.waitUntilReady(), events.waitUntilReady()]);
    const remote = new BullMQExecutor({ queue, events, modules, ...options });
    this.#cleanups.push(() => remote.close({ timeout: 0 }));
    return { remote, queue, events };
  }

  /** Starts a worker in this process, and gives `{ worker, executor }`. */
  async worker({ executor = Executors.newFixedThreadPool(2), ...options } = {}) {
    const processor = bullmqProcessor({ executor, modules });
    this.#cleanups.push(() => executor.close({ timeout: 0 }));
    const worker = this.#own(
      new Worker("jobs", processor, { connection: this.connection, concurrency: 2, ...options }),
    );
    await worker.waitUntilReady();
    return { worker, executor };
  }

  /** Starts a worker process on that runtime, and gives `{ pid, kill }`. */
  async workerProcess(options, on = runtime) {
    const script = fileURLToPath(new URL("./fixtures/worker.js", import.meta.url));
    const settings = JSON.stringify({ connection: this.connection, ...options });
    const child = spawn(runtimes[on].binary, [...runtimes[on].run, script, settings], {
      stdio: ["pipe", "pipe", "inherit"],
    });
    const exited = once(child, "exit");
    const kill = () => (child.kill("SIGKILL"), exited);
    this.#cleanups.unshift(kill);
    await Promise.race([
      once(child.stdout, "data"),
      exited.then(([code]) => Promise.reject(new Error(`The worker exited with ${code}`))),
    ]);
    return { pid: child.pid, kill };
  }

  /** Brings a killed server back, and waits until this process has found it again. */
  async restart() {
    await this.server.start();
    for (const bullmqObject of this.#connected) {
      const client = await bullmqObject.getBackend().client;
      await until(() => client.status === "ready");
    }
  }

  /** Makes a gate for the tasks of fixtures/jobs.js. */
  gate() {
    const path = join(this.server.folder, `gate-${++this.#gates}`);
    const lines = () => existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : [];
    return {
      path,
      lines,
      open: () => writeFileSync(`${path}.open`, ""),
      shows: (line, times = 1) =>
        until(() => lines().filter((seen) => seen === line).length >= times),
    };
  }

  async close() {
    const failures = [];
    for (const cleanup of [...this.#cleanups.reverse(), this.server.stop]) {
      await cleanup().catch((error) => failures.push(error));
    }
    if (failures.length > 0) throw failures[0];
  }
}

/** Declares a test that has a server to itself. The body is given a `Rig`. */
export function serverTest(name, body, serverOptions) {
  test(name, async () => {
    const rig = new Rig(await startServer(serverOptions));
    try {
      await body(rig);
    } finally {
      await rig.close();
    }
  });
}

/** How many jobs the queue holds, in any state. */
export const jobCount = (queue) => queue.getJobCountByTypes();

/** Resolves once the queue holds `count` jobs, in the given states or any. */
export const holds = (queue, count, ...states) =>
  until(async () => await queue.getJobCountByTypes(...states) === count);
