// All that a thread tells its pool, but for a result that fits the slot. Records are numbered and
// read in order. One goes through a ring of bytes if it can, and through the thread's channel if it
// is large or finds the ring full, so a thread never waits to send. Attachments always take the
// channel, in a message of their own, so that a record still names its task if they cannot be read.

import { messageOf } from "../base/errors.ts";
import { decode } from "../codec/decode.ts";
import type { Packet } from "../codec/encode.ts";
import { LARGEST_BLOCK_BYTES } from "../codec/format.ts";
import { Region } from "../codec/region.ts";
import type { Channel } from "../thread/thread.ts";
import {
  BYTES_READ,
  BYTES_SENT,
  OUTBOX_BYTES,
  OUTBOX_START_BYTE,
  RECORDS_READ,
  RECORDS_SENT,
} from "./layout.ts";

// Kinds of record. The first five are about the task in a slot.
/** Its detail is its size, with its attachments. */
export const RESULT = 0;
export const PROGRESS = 1;
/** A streamed value. Its detail is its weight. */
export const YIELDED = 2;
/** The task's function was called, or has ended. The detail is the time on the pool's clock. */
export const STARTED = 3;
export const ENDED = 4;
/** The thread takes tasks from now on. */
export const SET_UP = 5;
/** The thread is about to end because of this error. */
export const FATAL = 6;
/** `threadTeardown` threw this error. */
export const TEARDOWN_FAILED = 7;
/** The rest of the ring is empty. */
const WRAP = 8;
/** Added to the kind of a record in the ring whose attachments are in the channel. */
const ATTACHED = 16;

// A record's header, in words. Its value follows.
const KIND = 0;
const NUMBER = 1;
const SLOT = 2;
const SIZE = 3;
/** Two words: a float. */
const DETAIL = 4;
const HEADER_BYTES = 24;
/** A reader that keeps up lets the thread keep to this much of the ring, and leave the rest uncommitted. */
const USUAL_BYTES = 1024 * 1024;

interface PostedRecord {
  kind: number;
  slot: number;
  detail: number;
  bytes?: ArrayBuffer;
}

/** Where a count of bytes falls in thread memory. Counts wrap at 32 bits, a multiple of the size. */
function offsetAt(count: number): number {
  return OUTBOX_START_BYTE + (count & (OUTBOX_BYTES - 1));
}

function bytesToEnd(count: number): number {
  return OUTBOX_START_BYTE + OUTBOX_BYTES - offsetAt(count);
}

/** Copies a packet into a buffer of its own. */
export function bufferOf(packet: Packet): ArrayBuffer {
  const bytes = new ArrayBuffer(packet.size);
  packet.copyTo(new Region(bytes), 0);
  return bytes;
}

/** The thread's end. */
export class OutboxWriter {
  readonly #memory: Region;
  readonly #channel: Channel;
  #records = 0;
  #sent = 0;
  #read = 0;

  constructor(memory: Region, channel: Channel) {
    this.#memory = memory;
    this.#channel = channel;
  }

  send(kind: number, slot: number, detail: number, packet?: Packet): void {
    if (!this.#write(kind, slot, detail, packet)) {
      const attachments = packet?.attachments;
      const bytes = packet && bufferOf(packet);
      if (attachments !== undefined) this.#channel.post(attachments.values, attachments.transfer);
      const record: PostedRecord = { kind, slot, detail, bytes };
      this.#channel.post(record, bytes && [bytes]);
    }
    Atomics.store(this.#memory.words, RECORDS_SENT, this.#records = this.#records + 1 | 0);
  }

  /** Waits a moment if more than `most` records are unread, and returns whether it had to. */
  waitForReader(most: number): boolean {
    const { words } = this.#memory;
    const read = Atomics.load(words, RECORDS_READ);
    if ((this.#records - read | 0) <= most) return false;
    // Nobody notifies: this is rare, and a reader that is so far behind has plenty to do meanwhile.
    Atomics.wait(words, RECORDS_READ, read, 1);
    return true;
  }

  #write(kind: number, slot: number, detail: number, packet: Packet | undefined): boolean {
    const { words, floats } = this.#memory;
    const size = packet === undefined ? 0 : packet.size;
    const length = HEADER_BYTES + size;
    const skipped = this.#wraps(length) ? bytesToEnd(this.#sent) : 0;
    if (length > LARGEST_BLOCK_BYTES || !this.#hasRoom(skipped + length)) return false;
    if (skipped > 0) words[(offsetAt(this.#sent) >>> 2) + KIND] = WRAP;
    const offset = offsetAt(this.#sent + skipped);
    const header = offset >>> 2;
    const attachments = packet?.attachments;
    words[header + KIND] = attachments === undefined ? kind : kind | ATTACHED;
    words[header + NUMBER] = this.#records;
    words[header + SLOT] = slot;
    words[header + SIZE] = size;
    floats[header + DETAIL >>> 1] = detail;
    packet?.copyTo(this.#memory, offset + HEADER_BYTES);
    if (attachments !== undefined) this.#channel.post(attachments.values, attachments.transfer);
    Atomics.store(words, BYTES_SENT, this.#sent = this.#sent + skipped + length | 0);
    return true;
  }

  /** Whether a record of that length goes at the start of the ring. */
  #wraps(length: number): boolean {
    const room = bytesToEnd(this.#sent);
    if (length > room) return true;
    // Whatever is unread stays, and all before it is free.
    const needed = Math.max(length, USUAL_BYTES);
    return OUTBOX_BYTES - room >= needed && this.#hasRoom(room + needed);
  }

  #hasRoom(length: number): boolean {
    if ((this.#sent - this.#read | 0) + length <= OUTBOX_BYTES) return true;
    this.#read = Atomics.load(this.#memory.words, BYTES_READ);
    return (this.#sent - this.#read | 0) + length <= OUTBOX_BYTES;
  }
}

/** Stands for a value that arrived but could not be rebuilt, as when memory runs out. */
export class Undecodable {
  readonly error: unknown;

  constructor(error: unknown) {
    this.error = error;
  }
}

/** Takes the next message without throwing. */
export function receiveOrMark<T>(channel: Channel): T | Undecodable {
  try {
    return channel.receive() as T;
  } catch (cause) {
    const message = "Cannot receive a value: the runtime sent an object of the platform that it " +
      `cannot rebuild on this thread (${messageOf(cause)}); send plain data in its place`;
    return new Undecodable(new TypeError(message, { cause }));
  }
}

/** Decodes without throwing, since one bad value must not stop those behind it. */
export function decodeOrMark(
  region: Region,
  offset: number,
  size: number,
  attached?: unknown[] | Undecodable,
): unknown {
  if (attached instanceof Undecodable) return attached;
  try {
    return decode(region, offset, size, attached);
  } catch (error) {
    return new Undecodable(error);
  }
}

/** The pool's end. After `next`, the fields describe the record. */
export class OutboxReader {
  kind = 0;
  slot = 0;
  detail = 0;
  readonly #memory: Region;
  readonly #channel: Channel;
  #records = 0;
  #read = 0;
  #sent = 0;

  constructor(memory: Region, channel: Channel) {
    this.#memory = memory;
    this.#channel = channel;
  }

  /** How many records wait. */
  count(): number {
    const count = Atomics.load(this.#memory.words, RECORDS_SENT) - this.#records | 0;
    if (count > 0) this.#sent = Atomics.load(this.#memory.words, BYTES_SENT);
    return count;
  }

  /** Reads one of the records that `count` found, and gives its value. */
  next(): unknown {
    const { words, floats } = this.#memory;
    const number = this.#records;
    this.#records = number + 1 | 0;
    if (this.#read !== this.#sent && words[(offsetAt(this.#read) >>> 2) + KIND] === WRAP) {
      this.#read = this.#read + bytesToEnd(this.#read) | 0;
    }
    const offset = offsetAt(this.#read);
    const header = offset >>> 2;
    if (this.#read === this.#sent || words[header + NUMBER] !== number) return this.#receive();
    this.kind = words[header + KIND] & ~ATTACHED;
    const isAttached = (words[header + KIND] & ATTACHED) !== 0;
    const attached = isAttached ? receiveOrMark<unknown[]>(this.#channel) : undefined;
    this.slot = words[header + SLOT];
    this.detail = floats[header + DETAIL >>> 1];
    const size = words[header + SIZE];
    this.#read = this.#read + HEADER_BYTES + size | 0;
    return size === 0
      ? undefined
      : decodeOrMark(this.#memory, offset + HEADER_BYTES, size, attached);
  }

  /** Gives the thread back the room of the records that have been read. */
  release(): void {
    Atomics.store(this.#memory.words, BYTES_READ, this.#read);
    Atomics.store(this.#memory.words, RECORDS_READ, this.#records);
  }

  #receive(): unknown {
    const first = receiveOrMark<PostedRecord | unknown[]>(this.#channel);
    const attached = Array.isArray(first) || first instanceof Undecodable ? first : undefined;
    const { kind, slot, detail, bytes } =
      (attached ? this.#channel.receive() : first) as PostedRecord;
    this.kind = kind;
    this.slot = slot;
    this.detail = detail;
    return bytes && decodeOrMark(new Region(bytes), 0, bytes.byteLength, attached);
  }
}
