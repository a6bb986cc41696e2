// Decides whether a task that was sent ahead starts in the child, or goes back to the pool. Processes
// have no compare-and-swap in common, but each sees at once what the other has written to a file.
//
// Child:  write the task's turn, read the verdict until there is one, and start unless that voids it.
// Parent: erase the verdict, read the child's turn, and write a verdict that voids every later one.
// So either the parent sees the turn and lets it stand, or the child sees a verdict that voids it.

import { tmpdir } from "node:os";
import { join } from "node:path";
import { loadBuiltin } from "../thread/load_builtin.ts";
import { RUNTIME } from "../thread/runtime.ts";
import { isGranted } from "./deno_permissions.ts";

// Byte offsets in the file. Each holds two numbers, and then a check of each, since a read that
// overlaps a write may get part of it.
const TURN = 0;
/** The turns after its first number, and up to its second, are void. */
const VERDICT = 32;

export class Turnstile {
  readonly fd: number;
  readonly #fs: Pick<typeof import("node:fs"), "readSync" | "writeSync" | "closeSync">;
  readonly #numbers = new Float64Array(4);
  readonly #bytes = new Uint8Array(this.#numbers.buffer);
  #lastAllowed = 0;

  constructor(fd: number, fs = loadBuiltin("node:fs")) {
    this.#fs = fs;
    this.fd = fd;
  }

  /** The parent's step. The file has no name. Gives none if the program may not make one. */
  static open(): Turnstile | undefined {
    const { openSync, unlinkSync } = loadBuiltin("node:fs");
    const path = join(tmpdir(), `threadpool-${Math.random().toString(36).slice(2)}`);
    if (RUNTIME === "Deno" && !(isGranted("read", path) && isGranted("write", path))) return;
    let turnstile: Turnstile | undefined;
    try {
      turnstile = new Turnstile(openSync(path, "wx+", 0o600));
      unlinkSync(path);
      for (const at of [TURN, VERDICT]) turnstile.#write(at, 0, 0);
      return turnstile;
    } catch {
      return void turnstile?.close();
    }
  }

  /** The child's step. Whether the task with that turn may start. */
  pass(turn: number): boolean {
    this.#write(TURN, turn, 0);
    const [lastAllowed, lastVoid] = this.#read(VERDICT);
    return turn <= lastAllowed || turn > lastVoid;
  }

  /** The parent's step. Voids what the child has not reached of those turns, and gives its turn. */
  stop(first: number, last: number): number {
    this.#fs.writeSync(this.fd, this.#bytes.fill(0), 0, this.#bytes.length, VERDICT);
    const [reached] = this.#read(TURN);
    // Short of `first`, it may have yet to come to turns that an earlier verdict voided.
    if (reached >= first) this.#lastAllowed = reached;
    this.#write(VERDICT, this.#lastAllowed, last);
    return reached;
  }

  close(): void {
    this.#fs.closeSync(this.fd);
  }

  #write(at: number, first: number, second: number): void {
    const numbers = this.#numbers;
    numbers[2] = checkOf(numbers[0] = first);
    numbers[3] = checkOf(numbers[1] = second);
    this.#fs.writeSync(this.fd, this.#bytes, 0, this.#bytes.length, at);
  }

  #read(at: number): Float64Array {
    const numbers = this.#numbers;
    do this.#fs.readSync(this.fd, this.#bytes, 0, this.#bytes.length, at); while (
      numbers[2] !== checkOf(numbers[0]) || numbers[3] !== checkOf(numbers[1])
    );
    return numbers;
  }
}

function checkOf(number: number): number {
  return -1 - number;
}
