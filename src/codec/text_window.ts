import type { Region } from "./region.ts";

const WINDOW_WORDS = 160;

/**
 * A stretch of a message, read as text, so that several short strings share one call into the
 * runtime (bench/micro/codec.js). The price is that a string may keep its window alive.
 */
export class TextWindow {
  readonly #encoding: "latin1" | "utf16le";
  readonly #charactersPerWord: number;
  #text = "";
  #start = 0;

  constructor(encoding: "latin1" | "utf16le") {
    this.#encoding = encoding;
    this.#charactersPerWord = encoding === "latin1" ? 4 : 2;
  }

  /** The `length` characters from the word `at`, in a message that stops at the word `end`. */
  cut(region: Region, at: number, end: number, length: number): string {
    let offset = (at - this.#start) * this.#charactersPerWord;
    if (offset < 0 || offset + length > this.#text.length) {
      const stop = Math.min(end, at + WINDOW_WORDS);
      this.#text = region.text.toString(this.#encoding, at * 4, stop * 4);
      this.#start = at;
      offset = 0;
    }
    return this.#text.slice(offset, offset + length);
  }

  clear(): void {
    this.#text = "";
  }
}
