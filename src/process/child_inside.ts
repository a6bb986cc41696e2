// A child's own end: its pipes, its `process`, and how it ends.

import type { Socket } from "node:net";
import { systemClock } from "../base/clock.ts";
import { loadBuiltin } from "../thread/load_builtin.ts";
import { blockOnOutput } from "../thread/node_output.ts";
import { onUnhandled, unrefLongTimers } from "../thread/process_inside.ts";
import { RUNTIME } from "../thread/runtime.ts";
import type { Controls } from "../thread/thread_start.ts";
import { tuneToRuntime } from "../thread/tune.ts";
import { CHILD_KEY } from "./child_start.ts";
import { type Frame, FrameReader, FrameWriter, TO_CHILD_FD, TO_PARENT_FD } from "./frames.ts";
import { OPEN_SOCKET, Watchdog } from "./watchdog.ts";

/** About what a socket holds. */
const READ_BYTES = 256 * 1024;

export interface ChildInside extends Controls {
  /** It blocks until the parent has taken the frame, so nothing that was sent is lost in a crash. */
  readonly parent: FrameWriter;
  readonly watchdog: Watchdog;
}

/** If this is a child that has not been entered yet, calls `serve` for the listener to its frames. */
export function enterChild(serve: (inside: ChildInside) => (frame: Frame) => void): void {
  if (!Object.hasOwn(globalThis, CHILD_KEY)) return;
  Reflect.deleteProperty(globalThis, CHILD_KEY);
  const watchdog = new Watchdog();
  const process = loadBuiltin("node:process");
  const exit = process.exit.bind(process, 0);
  tuneToRuntime();
  tidyUp(process);
  // Node and Bun keep what a full pipe has no room for, and would lose it when the child is killed.
  if (RUNTIME !== "Deno") blockOnOutput();
  unrefLongTimers();
  const reader = new FrameReader(serve({
    parent: new FrameWriter({ write: writeToParent, isBusy: () => false }),
    watchdog,
    exit,
    exitWhenQuiet(ms) {
      socket.unref();
      systemClock.setTimer(exit, ms, false);
    },
    onUncaught(listener) {
      onUnhandled(process, listener);
      if (RUNTIME !== "Bun") return;
      // Bun shows the monitor no rejection.
      process.on("unhandledRejection", (error) => {
        if (process.listenerCount("unhandledRejection") === 1) listener(error);
      });
    },
  }));
  // Reading past the stream's own buffering spares Node a buffer for each task ("burst").
  const buffer = new Uint8Array(READ_BYTES);
  const callback = (length: number): boolean => reader.push(buffer.subarray(0, length));
  const socket: Socket = (0, eval)(OPEN_SOCKET)({ fd: TO_CHILD_FD, onread: { buffer, callback } });
  // Bun 1.4 ignores `onread`.
  socket.on("data", (bytes: Uint8Array) => reader.push(bytes));
  socket.on("error", () => {}).on("close", awaitWatchdog);
}

function writeToParent(bytes: Uint8Array): void {
  const { writeSync } = loadBuiltin("node:fs");
  try {
    for (let written = 0; written < bytes.length;) {
      written += writeSync(TO_PARENT_FD, bytes, written);
    }
  } catch (error) {
    if ((error as { code?: string }).code !== "EPIPE") throw error;
    awaitWatchdog();
  }
}

/** The parent has gone. If the child ended by itself, the processes that it started would go on. */
function awaitWatchdog(): void {
  systemClock.setTimer(() => {}, Infinity, true);
}

/** Hides that the program came on stdin. */
function tidyUp(process: NodeJS.Process): void {
  process.argv[1] = process.execPath;
  // These would stand in for a variable that a task has captured, and give a wrong result.
  const added = RUNTIME === "Bun"
    ? [...loadBuiltin("node:module").builtinModules, "ffi", "jsc", "sqlite"]
    : ["require", "module", "exports", "__dirname", "__filename"];
  for (const name of added) {
    if (!/^(console|process|crypto)$/.test(name)) Reflect.deleteProperty(globalThis, name);
  }
  if (RUNTIME === "Bun") delete process.env.BUN_BE_BUN;
}
