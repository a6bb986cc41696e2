import { Buffer } from "node:buffer";
import type { Writable } from "node:stream";
import { loadBuiltin } from "./load_builtin.ts";
import { RUNTIME } from "./runtime.ts";
import type { Controls } from "./thread_start.ts";

const FULL_PIPE_PAUSE_MS = 1;

/** Takes control of a Node or Bun thread, through its `process`. */
export function processControls(): Controls {
  const process = loadBuiltin("node:process");
  if (RUNTIME === "Node") {
    writeDirectly(process.stdout, 1);
    writeDirectly(process.stderr, 2);
  }
  return {
    exit: process.exit.bind(process, 0),
    onUncaught(listener) {
      process.on("uncaughtException", (error) => listener(error));
      process.on("unhandledRejection", (reason) => listener(reason));
      // Under `bun test`, Bun 1.5 skips those two and ends the thread, but shows the error here first.
      (globalThis as Partial<EventTarget>).addEventListener?.(
        "error",
        (event) => listener(Reflect.get(event, "error")),
      );
    },
  };
}

// Node relays a thread's output through the event loops of both the thread and its parent, so
// output is lost when either stops first. Written to the descriptor, it is out when the call returns.
function writeDirectly(stream: Writable, fd: number): void {
  stream._writev = undefined;
  stream._write = (chunk: string | Uint8Array, encoding, done) => {
    writeAll(fd, typeof chunk === "string" ? Buffer.from(chunk, encoding) : chunk);
    done();
  };
}

function writeAll(fd: number, bytes: Uint8Array): void {
  const { writeSync } = loadBuiltin("node:fs");
  for (let written = 0; written < bytes.length;) {
    try {
      written += writeSync(fd, bytes, written);
    } catch (error) {
      // Any other error means that nobody is reading, which is no fault of the task's.
      if ((error as { code?: string }).code !== "EAGAIN") return;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, FULL_PIPE_PAUSE_MS);
    }
  }
}
