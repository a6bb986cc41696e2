import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { watchEmbedded } from "../base/embedded_modules.ts";
import { checkOptional, checkOptionNames, wrongType } from "../base/validate.ts";
import { encode } from "../codec/encode.ts";
import { NATIVE_CALL_STOP_TIME } from "../thread/backend.ts";
import { descend, modulesLoading } from "../thread/nesting.ts";
import { checkVersion } from "../thread/runtime.ts";
import type { Thread, ThreadFactory, ThreadRequest } from "../thread/thread.ts";
import { type ThreadFactoryOptions, threadName } from "../thread/thread_options.ts";
import type { ThreadStart } from "../transport/messages.ts";
import { Child, type ChildEvents } from "./child.ts";
import type { ChildStart } from "./child_start.ts";
import { checkRuntime, commandFor } from "./command.ts";
import { CHILD_ENTRY } from "./entry.ts";
import { Encoded, MODULE, START } from "./frames.ts";
import { mayLookAhead } from "./lookahead.ts";
import { Relay } from "./relay.ts";
import { Turnstile } from "./turnstile.ts";

/** A piece of what a child has written. It may be part of a line, or several lines. */
export interface ChildOutput {
  /** The child's name. */
  readonly threadName: string;
  /** Where it was written. */
  readonly stream: "stdout" | "stderr";
  /** The text, decoded as UTF-8. */
  readonly text: string;
}

/** The options of {@linkcode ChildProcessFactory}. */
export interface ChildProcessFactoryOptions extends Pick<ThreadFactoryOptions, "name"> {
  /** Each child's working directory, as a path or a file URL. The default is this process's. */
  readonly cwd?: string | URL;
  /** All of each child's `process.env`. The default is a copy of this process's. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** Each child's `process.argv`, from index 2. */
  readonly argv?: readonly string[];
  /**
   * The runtime's own flags for each child. On Node and Bun the default is this process's. On Deno a
   * child has this process's permissions besides, and a flag that would grant more is refused.
   */
  readonly execArgv?: readonly string[];
  /** Takes what children write to stdout and stderr. Without it, they write where this process does. */
  readonly onOutput?: (output: ChildOutput) => void;
}

const OPTIONS = ["name", "cwd", "env", "argv", "execArgv", "onOutput"];

/**
 * Makes a pool's threads child processes of the same runtime. A crash then fails only the task that
 * was running, and a task that ignores an interrupt can always be stopped.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { Executors } from "@threadpool/executor";
 * import { ChildProcessFactory } from "@threadpool/executor/process";
 *
 * const threadFactory = new ChildProcessFactory();
 * await using pool = Executors.newFixedThreadPool(2, { threadFactory });
 * const crash = pool.submit(() => process.kill(process.pid, "SIGKILL"));
 * await assert.rejects(crash, { name: "ThreadDeathError", signal: "SIGKILL" });
 * assert.notEqual(await pool.submit(() => process.pid), process.pid);
 * ```
 */
export class ChildProcessFactory implements ThreadFactory {
  /** Has `submit` refuse shared memory and ports. A factory that wraps this one should pass it on. */
  readonly startsProcesses = true;
  readonly #options: ChildProcessFactoryOptions;
  readonly #cwd: string | undefined;
  readonly #makers = modulesLoading();

  /**
   * Makes a factory, which any number of pools may share.
   *
   * @throws {TypeError} If an option is unknown or wrong.
   * @throws {Error} If this program cannot start processes, as on Deno without `--allow-run`.
   */
  constructor(options: ChildProcessFactoryOptions = {}) {
    checkOptions(options);
    checkVersion();
    checkRuntime();
    const { cwd } = this.#options = { ...options };
    const isUrl = typeof cwd === "object" || cwd?.startsWith("file:");
    this.#cwd = isUrl ? fileURLToPath(String(cwd)) : cwd && resolve(cwd);
    // A flag that is refused is refused here, and not at the first task.
    commandFor(CHILD_ENTRY, options);
  }

  /** Starts one child. Pools call this. */
  newThread(request: ThreadRequest): Thread {
    const { onWake, onExit } = request;
    const data = request.data as ThreadStart;
    const { concurrency, memoryLimit, setup, teardown, clockOrigin } = data;
    const { onOutput } = this.#options;
    const name = threadName(this.#options, request);
    const command = commandFor(CHILD_ENTRY, this.#options);
    const cwd = this.#cwd ?? resolve();
    const start: ChildStart = {
      ...{ concurrency, memoryLimit, setup, teardown, clockOrigin },
      name,
      ancestry: descend(this.#makers),
      cwd: cwd === command.cwd ? undefined : cwd,
    };
    // Before there is a child, since this may be refused.
    const packet = Encoded.copyOf(encode(start, "a child's setup", "", undefined, "process"));
    const turnstile = mayLookAhead(data) ? Turnstile.open() : undefined;
    const events: ChildEvents = {
      hear: (frame) => relay.hear(frame),
      heardAll: () => relay.heardAll(),
      output: onOutput && ((stream, text) => onOutput({ threadName: name, stream, text })),
      failing: () => relay.stop(),
      ended(exit, unreadId) {
        stopSending();
        relay.childEnded(unreadId);
        onExit(exit);
        turnstile?.close();
      },
    };
    let child: Child;
    try {
      child = new Child(command, turnstile?.fd, events);
    } catch (error) {
      turnstile?.close();
      throw error;
    }
    const relay = new Relay(data, child, turnstile, onWake);
    const stopSending = watchEmbedded((module) => {
      child.send(MODULE, {}, encode(module, "a module", "", undefined, "process"));
    });
    child.send(START, {}, packet);
    return {
      ...relay.channel,
      name,
      stopTime: NATIVE_CALL_STOP_TIME,
      terminate: () => child.kill(),
      notify: relay.notify,
      ahead: relay.ahead,
    };
  }
}

function checkOptions(options: ChildProcessFactoryOptions): void {
  checkOptionNames(options, OPTIONS, "a ChildProcessFactory");
  const { name, cwd, env, argv, execArgv, onOutput } = options;
  checkOptional(name, "a thread factory's name", "function");
  checkOptional(onOutput, "onOutput", "function");
  if (cwd !== undefined && typeof cwd !== "string" && !String(cwd).startsWith("file:")) {
    throw wrongType("a child's cwd", cwd, "a path or a file URL");
  }
  if (env !== undefined && (typeof env !== "object" || env === null)) {
    throw wrongType("a child's env", env, "an object");
  }
  for (const [key, list = []] of Object.entries({ argv, execArgv })) {
    if (!Array.isArray(list) || list.some((each) => typeof each !== "string")) {
      throw wrongType(`a child's ${key}`, list, "an array of strings");
    }
  }
}
