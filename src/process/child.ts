import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { setListeningTimer, systemClock, type Timer } from "../base/clock.ts";
import type { Packet } from "../codec/encode.ts";
import { loadBuiltin } from "../thread/load_builtin.ts";
import type { ThreadExit } from "../thread/thread.ts";
import type { Command } from "./command.ts";
import {
  type Frame,
  FrameReader,
  FrameWriter,
  type Header,
  INTERRUPT,
  RUN,
  TO_CHILD_FD,
  TO_PARENT_FD,
  WATCHDOG_FD,
} from "./frames.ts";

/** How long to read on from a child that has ended, if a process that it detached holds its pipes. */
const LAST_READS_MS = 200;

export interface ChildEvents {
  hear(frame: Frame): void;
  /** The frames that came together have been heard. */
  heardAll(): void;
  /** Unset if the child writes where this process does. */
  readonly output: ((stream: "stdout" | "stderr", text: string) => void) | undefined;
  /** It is ending, or is being killed. */
  failing(): void;
  /** It has ended, and all that it sent has been heard. It never read the RUN of `unreadId`. */
  ended(exit: ThreadExit, unreadId: number | undefined): void;
}

/** A child process and its pipes, as the parent has them. It never keeps the parent alive. */
export class Child {
  readonly #process: ChildProcess;
  readonly #events: ChildEvents;
  readonly #writer: FrameWriter;
  /** The pipes that have more to tell. */
  readonly #open = new Set<Socket>();
  #exit: ThreadExit | undefined;
  #cause: unknown;
  #lastReads: Timer | undefined;
  /** The id of the last frame that was sent, if that was a RUN. */
  #lastId: number | undefined;
  #hasUnread = false;
  #hasEnded = false;

  constructor(
    { file, args, cwd, env, script }: Command,
    turnstileFd: number | undefined,
    events: ChildEvents,
  ) {
    const output = events.output === undefined ? "inherit" : "pipe";
    this.#events = events;
    this.#process = spawn(file, args, {
      cwd,
      env,
      stdio: ["pipe", output, output, "pipe", "pipe", "pipe", turnstileFd ?? "ignore"],
      // In a process group of its own, it gets no Ctrl-C, and can be killed with all that it starts.
      detached: hasProcessGroups(),
      windowsHide: true,
    });
    this.#process.on("error", (cause) => this.#exited({ cause }));
    this.#process.on("exit", (code, signal) => {
      this.#exited(signal === null ? { exitCode: code! } : { signal });
    });
    this.#writer = new FrameWriter({
      write: (bytes) => this.#pipe(TO_CHILD_FD)?.write(bytes),
      isBusy: () => this.#pipe(TO_CHILD_FD)?.writableLength !== 0,
    });
    // With no id it did not start, and its error is on the way.
    if (this.#process.pid !== undefined) this.#connect(script);
  }

  #pipe(fd: number): Socket | undefined {
    return this.#process.pid === undefined ? undefined : this.#process.stdio.at(fd) as Socket;
  }

  #connect(script: string): void {
    this.#process.unref();
    for (const pipe of this.#process.stdio as unknown as (Socket | null)[]) {
      // A pipe fails only as the child ends, and its exit says why.
      pipe?.on("error", () => {}).unref?.();
    }
    this.#pipe(0)!.end(script);
    const reader = new FrameReader((frame) => this.#events.hear(frame));
    this.#read(TO_PARENT_FD).on("close", () => this.kill()).on("data", (bytes: Uint8Array) => {
      if (this.#cause !== undefined) return;
      if (reader.push(bytes)) return this.#events.heardAll();
      this.#cause = new Error(
        `something wrote to its descriptor ${TO_PARENT_FD}, which is the pool's own`,
      );
      this.kill();
    });
    // The system fails a socket whose other end was closed with bytes unread.
    this.#read(TO_CHILD_FD).on("error", () => this.#hasUnread = true).resume();
    if (this.#events.output === undefined) return;
    this.#read(1).setEncoding("utf8").on("data", (text: string) => this.#output("stdout", text));
    this.#read(2).setEncoding("utf8").on("data", (text: string) => this.#output("stderr", text));
  }

  #output(stream: "stdout" | "stderr", text: string): void {
    try {
      this.#events.output!(stream, text);
    } catch (error) {
      // Bun would never again read a pipe whose listener has thrown.
      systemClock.defer(() => {
        throw error;
      });
    }
  }

  #read(fd: number): Socket {
    const pipe = this.#pipe(fd)!;
    this.#open.add(pipe);
    return pipe.on("close", () => {
      this.#open.delete(pipe);
      if (this.#exit !== undefined && this.#open.size === 0) this.#end();
    });
  }

  send(kind: number, header: Header, packet?: Packet): void {
    this.add(kind, header, packet);
    this.flush();
  }

  flush(): void {
    if (!this.#hasEnded) this.#writer.flush();
  }

  /** As `send`, but the frame waits for the next `flush`. */
  add(kind: number, header: Header, packet?: Packet): void {
    if (this.#hasEnded) return;
    this.#writer.add(kind, header, packet);
    this.#lastId = kind === RUN ? header.id : undefined;
  }

  /** Interrupts a task, whether it awaits or computes. */
  interrupt(id: number): void {
    this.send(INTERRUPT, { id });
    this.#pipe(WATCHDOG_FD)!.write(new Uint8Array(Int32Array.of(id).buffer));
  }

  /** Ends the child by force, and the processes that it has started. */
  kill(): void {
    const { pid } = this.#process;
    // Once it has exited, its id may be another's.
    if (this.#exit !== undefined) return;
    this.#events.failing();
    if (pid === undefined) return;
    try {
      loadBuiltin("node:process").kill(hasProcessGroups() ? -pid : pid, "SIGKILL");
    } catch {
      // None of them is left.
    }
  }

  #exited(exit: ThreadExit): void {
    if (this.#exit !== undefined) return;
    this.kill();
    this.#exit = exit;
    if (this.#open.size === 0) this.#end();
    else this.#lastReads = setListeningTimer(systemClock, () => this.#end(), LAST_READS_MS);
  }

  #end(): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    this.#lastReads?.cancel();
    for (const pipe of this.#process.stdio ?? []) pipe?.destroy();
    const exit = this.#cause === undefined ? this.#exit! : { cause: this.#cause };
    this.#events.ended(exit, this.#hasUnread ? this.#lastId : undefined);
  }
}

function hasProcessGroups(): boolean {
  return loadBuiltin("node:process").platform !== "win32";
}
