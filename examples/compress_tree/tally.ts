import type { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import process from "node:process";
import type { Summary } from "./jobs.ts";

/** Adds up one pass over the files, and shows its progress. */
export class Tally {
  files = 0;
  unreadable = 0;
  bytes = 0;
  compressedBytes = 0;
  /** Stands for every file's answer, in any order, so that no list of them need be kept. */
  fingerprint = 0n;
  seconds = 0;
  readonly #label: string;
  readonly #total: number;
  readonly #start = performance.now();
  #shownAt = this.#start;

  constructor(label: string, total: number) {
    this.#label = label;
    this.#total = total;
  }

  add(path: Buffer, summary: Summary): void {
    const digest = createHash("sha256").update(path).update(JSON.stringify(summary)).digest("hex");
    this.fingerprint ^= BigInt(`0x${digest}`);
    this.files++;
    this.bytes += summary.bytes;
    this.compressedBytes += summary.compressedBytes;
    this.#showProgress();
  }

  addUnreadable(): void {
    this.unreadable++;
    this.#showProgress();
  }

  finish(): this {
    this.seconds = (performance.now() - this.#start) / 1000;
    clearProgress();
    console.log(`${this.#progress()} in ${this.seconds.toFixed(2)} s`);
    return this;
  }

  #showProgress(): void {
    const { isTTY } = process.stdout;
    if (performance.now() - this.#shownAt < (isTTY ? 100 : 2000)) return;
    this.#shownAt = performance.now();
    process.stdout.write(isTTY ? `\r${this.#progress()}` : `${this.#progress()}\n`);
  }

  #progress(): string {
    return `${this.#label.padEnd(11)} ${this.files + this.unreadable}/${this.#total} files`;
  }
}

/** Frees the terminal's line for a message. */
export function clearProgress(): void {
  if (process.stdout.isTTY) process.stdout.write("\r\x1b[K");
}
