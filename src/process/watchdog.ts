// A task may keep its process's main thread for ever, so a second thread listens to the parent. Each
// word that comes is the id of a task to interrupt. When the pipe closes, the parent has gone, however
// that happened, and the thread kills the child's whole process group.

import { sourceUrl } from "../thread/backend.ts";
import { loadBuiltin } from "../thread/load_builtin.ts";
import { RUNTIME } from "../thread/runtime.ts";
import { findSetRef, startWebWorker } from "../thread/web_worker.ts";
import { WATCHDOG_FD } from "./frames.ts";

/** Of the interrupts that come while one task computes, two may share a word, and the first be late. */
const WORDS = 1024;

/** The source of a function that opens a descriptor as a socket. */
export const OPEN_SOCKET = `(options) => {
  const net = process.getBuiltinModule("node:net");
  return "Bun" in globalThis ? net.connect(options) : new net.Socket(options);
}`;

const WATCH = `(interrupted) => {
  const socket = (${OPEN_SOCKET})({ fd: ${WATCHDOG_FD} });
  socket.on("readable", () => {
    for (let bytes; (bytes = socket.read(4))?.length === 4;) {
      const [id] = new Int32Array(new Uint8Array(bytes).buffer);
      Atomics.store(interrupted, id % ${WORDS}, id);
    }
  });
  socket.on("error", () => {}).on("close", () => {
    process.kill(process.platform === "win32" ? process.pid : -process.pid, "SIGKILL");
  });
}`;

export class Watchdog {
  readonly #interrupted = new Int32Array(new SharedArrayBuffer(WORDS * 4));

  constructor() {
    const setRef = RUNTIME === "Deno" ? findSetRef() : undefined;
    if (setRef !== undefined) {
      // Deno's own `Worker` starts 30 ms sooner.
      const url = sourceUrl(`onmessage = ({ data }) => (${WATCH})(data);`);
      const worker = startWebWorker(url, {}, (error) => Promise.reject(error));
      worker.postMessage(this.#interrupted, []);
      setRef.call(worker, false);
      return;
    }
    const { Worker } = loadBuiltin("node:worker_threads");
    const source = `(${WATCH})(process.getBuiltinModule("node:worker_threads").workerData);`;
    // With no flags and no NODE_OPTIONS, it preloads nothing.
    new Worker(source, { eval: true, execArgv: [], env: {}, workerData: this.#interrupted })
      .unref();
  }

  /** A task is starting. Ids wrap, so the word of an earlier one must not stay. */
  clearFor(id: number): void {
    const found = Atomics.load(this.#interrupted, id % WORDS);
    if (found !== 0 && found !== id) {
      Atomics.compareExchange(this.#interrupted, id % WORDS, found, 0);
    }
  }

  isInterrupted(id: number): boolean {
    return Atomics.load(this.#interrupted, id % WORDS) === id;
  }
}
