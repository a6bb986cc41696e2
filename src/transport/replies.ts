// The pool's replies to the questions of running tasks. A small one goes through a circle of cells in
// the thread's memory, which is most of the benchmark's "callback" row. One that is large, has
// attachments or finds no free cell is posted, so the pool never waits to reply. Replies may overtake
// each other.

import type { Packet } from "../codec/encode.ts";
import { Region } from "../codec/region.ts";
import { REPLIES, REPLIES_READ, REPLIES_SENT, REPLY_CELLS, REPLY_WORDS } from "./layout.ts";
import type { PostedReply, Reply } from "./messages.ts";
import { decodeOrMark, Undecodable } from "./outbox.ts";

// A cell's header, in words. The value follows.
const SLOT = 0;
const TICKET = 1;
const NUMBER = 2;
/** Negative if the value is an error. */
const SIZE = 3;
const HEADER_WORDS = 4;

function cellAt(count: number): number {
  return REPLIES + (count & REPLY_CELLS - 1) * REPLY_WORDS;
}

/** The pool's end. `memory` is the thread's. */
export class ReplyWriter {
  readonly #memory: Region;
  #sent = 0;

  constructor(memory: Region) {
    this.#memory = memory;
  }

  /** False if the reply must be posted. */
  write({ slot, ticket, number, failed }: Reply, packet: Packet): boolean {
    const { words } = this.#memory;
    const { size, attachments } = packet;
    if (attachments !== undefined || size > (REPLY_WORDS - HEADER_WORDS) * 4) return false;
    if ((this.#sent - Atomics.load(words, REPLIES_READ) | 0) === REPLY_CELLS) return false;
    const cell = cellAt(this.#sent);
    words[cell + SLOT] = slot;
    words[cell + TICKET] = ticket;
    words[cell + NUMBER] = number;
    words[cell + SIZE] = failed ? -size : size;
    packet.copyTo(this.#memory, (cell + HEADER_WORDS) * 4);
    Atomics.store(words, REPLIES_SENT, this.#sent = this.#sent + 1 | 0);
    return true;
  }
}

/** The thread's end. It passes on each reply with its value, or with why that could not be read. */
export class ReplyReader {
  readonly #memory: Region;
  readonly #onReply: (reply: Reply, value: unknown) => void;
  #read = 0;

  constructor(memory: Region, onReply: (reply: Reply, value: unknown) => void) {
    this.#memory = memory;
    this.#onReply = onReply;
  }

  readCells(): void {
    const { words } = this.#memory;
    for (const sent = Atomics.load(words, REPLIES_SENT); this.#read !== sent;) {
      const cell = cellAt(this.#read);
      const size = words[cell + SIZE];
      const reply = {
        slot: words[cell + SLOT],
        ticket: words[cell + TICKET],
        number: words[cell + NUMBER],
        failed: size < 0,
      };
      const value = decodeOrMark(this.#memory, (cell + HEADER_WORDS) * 4, Math.abs(size));
      Atomics.store(words, REPLIES_READ, this.#read = this.#read + 1 | 0);
      this.#passOn(reply, value);
    }
  }

  readPosted(reply: PostedReply, attached: unknown[] | Undecodable | undefined): void {
    if (attached instanceof Undecodable) return this.#passOn(reply, attached);
    const { bytes } = reply;
    this.#passOn(reply, decodeOrMark(new Region(bytes), 0, bytes.byteLength, attached));
  }

  #passOn(reply: Reply, value: unknown): void {
    if (value instanceof Undecodable) this.#onReply({ ...reply, failed: true }, value.error);
    else this.#onReply(reply, value);
  }
}
