// Node relays a worker's output through the event loops of both the worker and its parent, so it is
// lost when either stops first. A pool's threads write to the descriptor instead, and their output
// is out when the call returns. But a full pipe takes a line in pieces, so writers must take turns,
// the main thread among them. Each file that is written to has three words of shared memory:
//
//   SHARED  A thread has written. Until then the main thread writes as Node does, without blocking.
//   MAIN    The main thread is writing, or wants to. Threads let it go first, so it never starves.
//   LOCK    Odd while it is held.
//
// Main:   set MAIN, load SHARED, write (under the lock, if SHARED is set), clear MAIN.
// Thread: set SHARED, wait until MAIN is clear, write under the lock.
// So either the main thread sees SHARED and takes the lock, or the thread sees MAIN and waits.
//
// A thread may be terminated with the lock, and the main thread may block in the middle of a write
// that needs its event loop. So the holder of the lock adds 2 to it while it waits for room, and a
// word that stands still for a second is taken over.

import { Buffer } from "node:buffer";
import type { Writable } from "node:stream";
import { getEnvironmentData, isMainThread, setEnvironmentData } from "node:worker_threads";
import { loadBuiltin } from "./load_builtin.ts";

const SHARED = 0;
const MAIN = 1;
const LOCK = 2;
const WORDS = 3;

const TAKE_OVER_MS = 1000;
const FULL_PIPE_PAUSE_MS = 1;

/** The key of the words for stdout and stderr in the environment data, which workers inherit. */
const KEY = "@threadpool/executor/output";
type OutputWords = [stdout: Int32Array, stderr: Int32Array];

/** The pool's step, before it starts a thread. */
export function shareOutput(): void {
  if (getEnvironmentData(KEY) !== undefined) return;
  const out = newWords();
  const err = isOneFile() ? out : newWords();
  setEnvironmentData(KEY, [out, err] satisfies OutputWords);
  if (!isMainThread) return;
  const { stdout, stderr } = loadBuiltin("node:process");
  if (!stdout.isTTY) takeTurns(stdout, 1, out);
  if (!stderr.isTTY) takeTurns(stderr, 2, err);
}

/** The thread's step, as it starts. */
export function writeDirectly(): void {
  const { stdout, stderr } = loadBuiltin("node:process");
  const [out, err] = getEnvironmentData(KEY) as OutputWords;
  redirect(stdout, 1, out);
  redirect(stderr, 2, err);
}

/** Has a child process write as a thread does, though it takes turns with nobody. */
export function blockOnOutput(): void {
  const { stdout, stderr } = loadBuiltin("node:process");
  for (const stream of [stdout, stderr].filter(({ isTTY }) => !isTTY)) {
    // Bun's own goes round `_write`.
    Reflect.deleteProperty(stream, "write");
    redirect(stream, stream.fd, newWords());
  }
}

function newWords(): Int32Array {
  return new Int32Array(new SharedArrayBuffer(WORDS * 4));
}

/** Whether stdout and stderr lead to the same file. */
function isOneFile(): boolean {
  const { fstatSync } = loadBuiltin("node:fs");
  try {
    return fstatSync(1).ino === fstatSync(2).ino;
  } catch {
    // A Windows program with no console has neither.
    return false;
  }
}

function takeTurns(stream: Writable, fd: number, words: Int32Array): void {
  const nodeWrite = stream._write;
  stream._writev = undefined;
  stream._write = (chunk, encoding, done) => {
    function finish(error?: Error | null): void {
      Atomics.store(words, MAIN, 0);
      Atomics.notify(words, MAIN);
      done(error);
    }
    Atomics.store(words, MAIN, 1);
    if (Atomics.load(words, SHARED) === 0) nodeWrite.call(stream, chunk, encoding, finish);
    else finish(writeLocked(fd, words, toBytes(chunk, encoding)));
  };
  if (stream.writableLength === 0 || stream.writableEnded) return;
  // A write is under way already. The empty one that follows it clears MAIN.
  Atomics.store(words, MAIN, 1);
  stream.write("");
}

function redirect(stream: Writable, fd: number, words: Int32Array): void {
  let write: ((bytes: Uint8Array) => void) | undefined;
  stream._writev = undefined;
  stream._write = (chunk, encoding, done) => {
    (write ??= openForThread(fd, words))(toBytes(chunk, encoding));
    done();
  };
}

// An error in a thread's write means that nobody is reading, which is no fault of the task's.
function openForThread(fd: number, words: Int32Array): (bytes: Uint8Array) => void {
  const tty = loadBuiltin("node:tty");
  if (tty.isatty(fd)) {
    // A Windows console reads raw bytes in its code page. This stream gives it text, and blocks.
    const terminal = new tty.WriteStream(fd).on("error", () => {});
    return (bytes) => terminal.write(bytes);
  }
  Atomics.store(words, SHARED, 1);
  return (bytes) => {
    const lock = Atomics.load(words, LOCK);
    const isLate = Atomics.wait(words, MAIN, 1, TAKE_OVER_MS) === "timed-out";
    if (isLate && Atomics.load(words, LOCK) === lock) Atomics.store(words, MAIN, 0);
    writeLocked(fd, words, bytes);
  };
}

function toBytes(chunk: string | Uint8Array, encoding: BufferEncoding): Uint8Array {
  return typeof chunk === "string" ? Buffer.from(chunk, encoding) : chunk;
}

/** Writes all of `bytes`, or gives the error that prevented it. */
function writeLocked(fd: number, words: Int32Array, bytes: Uint8Array): Error | undefined {
  const { writeSync } = loadBuiltin("node:fs");
  let held = acquire(words);
  try {
    for (let written = 0; written < bytes.length;) {
      try {
        written += writeSync(fd, bytes, written);
      } catch (error) {
        if ((error as { code?: string }).code !== "EAGAIN") return error as Error;
        if (swap(words, held, held + 2)) held = held + 2 | 0;
        Atomics.wait(words, LOCK, Atomics.load(words, LOCK), FULL_PIPE_PAUSE_MS);
      }
    }
    return undefined;
  } finally {
    swap(words, held, held + 1);
    Atomics.notify(words, LOCK);
  }
}

/** Takes the lock, and gives its value. */
function acquire(words: Int32Array): number {
  for (;;) {
    const seen = Atomics.load(words, LOCK);
    const isFree = (seen & 1) === 0;
    if (!isFree && Atomics.wait(words, LOCK, seen, TAKE_OVER_MS) !== "timed-out") continue;
    const held = seen + (isFree ? 1 : 2) | 0;
    if (swap(words, seen, held)) return held;
  }
}

function swap(words: Int32Array, from: number, to: number): boolean {
  return Atomics.compareExchange(words, LOCK, from, to) === from;
}
