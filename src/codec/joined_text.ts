// Short strings cross joined into pieces, so that many share one call into the runtime on each
// side (the benchmark's "paths" and "table" rows). The reader cuts them out again, and a cut may
// keep its piece alive, so pieces are small.

import * as format from "./format.ts";
import type { Writer } from "./writer.ts";

const PIECE_LENGTH = 2048;
/** A longer string is worth a call of its own. */
export const LONGEST_JOINED = 256;

/** Collects the short strings of one message. Being new, it takes them without a write barrier. */
export class TextJoiner {
  readonly #writer: Writer;
  /** The open piece, and how many more characters it takes. */
  #text = "";
  #room = 0;
  /** Where the open piece's offset is to be patched in, or 0. */
  #position = 0;
  #closed: { text: string; position: number }[] | undefined = undefined;

  constructor(writer: Writer) {
    this.#writer = writer;
  }

  /** Writes a string that is not empty. */
  add(value: string): void {
    const { length } = value;
    if (length > this.#room) this.#open();
    this.#room -= length;
    this.#text += value;
    this.#writer.word(format.JOINED | length << format.COUNT_SHIFT);
  }

  /** Forgets the strings that the writer has, by going back to `position`. */
  rewind(position: number): void {
    this.#close();
    this.#closed = this.#closed?.filter((piece) => piece.position < position);
  }

  /** Writes the pieces. */
  finish(): void {
    if (this.#closed !== undefined) {
      for (const { text, position } of this.#closed) this.#write(text, position);
    }
    if (this.#position !== 0) this.#write(this.#text, this.#position);
  }

  #open(): void {
    this.#close();
    this.#writer.word(format.PIECE);
    this.#position = this.#writer.position;
    this.#writer.word(0);
    this.#room = PIECE_LENGTH;
  }

  #close(): void {
    const position = this.#position;
    if (position !== 0) (this.#closed ??= []).push({ text: this.#text, position });
    this.#text = "";
    this.#room = this.#position = 0;
  }

  #write(text: string, position: number): void {
    this.#writer.patch(position, this.#writer.messagePosition);
    this.#writer.string(text);
  }
}
