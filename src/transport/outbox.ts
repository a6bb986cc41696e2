// All that a thread tells its pool, but for a result that fits the slot. Records are numbered and
// read in order. One goes through a circular buffer if it can, and through the thread's channel if it
// is large or finds the buffer full, so a thread never waits to send. Attachments always take the
// channel. The thread holds itself back between records: see `isFull`.

import { messageOf } from "../base/errors.ts";
import { decode } from "../codec/decode.ts";
import type { Packet } from "../codec/encode.ts";
import { LARGEST_BLOCK_BYTES } from "../codec/format.ts";
import { Region } from "../codec/region.ts";
import type { Channel } from "../thread/thread.ts";
import { addBallast } from "./ballast.ts";
import {
  BYTES_READ,
  BYTES_SENT,
  KIB_READ,
  OUTBOX_BYTES,
  RECORDS_READ,
  RECORDS_SENT,
} from "./layout.ts";

// Kinds of record. Those up to ASKED are about the task in a slot, and the first two end it.
/** What the task returned or threw. With TIMED, the detail is the time on the pool's clock. */
export const RESULT = 0;
/** The task's deadline had passed, so it was not called. */
export const EXPIRED = 1;
export const PROGRESS = 2;
/** A streamed value. The detail is its weight. */
export const YIELDED = 3;
/** The task's function was called. The detail is the time on the pool's clock. */
export const STARTED = 4;
/** A question. The detail is its number. */
export const ASKED = 5;
/** The thread takes tasks from now on. */
export const SET_UP = 6;
/** The thread is about to end because of this error. */
export const FATAL = 7;
/** `threadTeardown` threw this error. */
export const TEARDOWN_FAILED = 8;
/** The message of the pool's whose number is the detail could not be read, for this error. */
export const UNREADABLE = 9;
/** The tasks that the thread has claimed ahead are behind a long one. */
export const STALLED = 10;
/** The rest of the buffer is empty. */
const WRAP = 11;
/** Added to the kind of a record in the buffer whose attachments are in the channel. */
const ATTACHED = 16;

// A record's header, in words. Its value follows.
const KIND = 0;
const NUMBER = 1;
const SLOT = 2;
const TICKET = 3;
const SIZE = 4;
/** The size with the attachments. */
const KIB = 5;
/** Two words: a float. */
const DETAIL = 6;
const HEADER_BYTES = 32;
/** A reader that keeps up lets the thread keep to this much of the buffer, and leave the rest uncommitted. */
const USUAL_BYTES = 1024 * 1024;

/** Which task a record is about. */
export interface Subject {
  readonly slot: { readonly number: number };
  readonly ticket: number;
}

/** Where a count of bytes falls in the outbox. Counts wrap at 32 bits, a multiple of its size. */
function offsetAt(count: number): number {
  return count & (OUTBOX_BYTES - 1);
}

function bytesToEnd(count: number): number {
  return OUTBOX_BYTES - offsetAt(count);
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
  /** The thread's control words. */
  readonly #control: Int32Array;
  readonly #channel: Channel;
  #records = 0;
  #sent = 0;
  #read = 0;
  #kibSent = 0;
  #kibRead = 0;

  constructor(control: Int32Array, memory: Region, channel: Channel) {
    this.#memory = memory;
    this.#control = control;
    this.#channel = channel;
  }

  send(kind: number, about: Subject | undefined, detail: number, packet?: Packet): void {
    const slot = about === undefined ? 0 : about.slot.number;
    const ticket = about === undefined ? 0 : about.ticket;
    const size = packet === undefined ? 0 : packet.size;
    const attachments = packet?.attachments;
    const kib = Math.floor((size + (attachments?.bytes ?? 0)) / 1024);
    const length = HEADER_BYTES + size;
    const skipped = this.#wraps(length) ? bytesToEnd(this.#sent) : 0;
    const isPosted = length > LARGEST_BLOCK_BYTES || !this.#hasRoom(skipped + length);
    const next = offsetAt(this.#sent);
    const offset = skipped > 0 ? 0 : next;
    // Before anything is posted, in case memory has run out.
    if (!isPosted) this.#memory.reach(Math.max(next + 8, offset + length));
    // Attachments go first and alone: the runtime may refuse to post them, or to read them back.
    if (isPosted || attachments !== undefined) {
      this.#channel.post(attachments?.values ?? [], attachments?.transfer);
      addBallast(attachments?.values ?? [], kib);
    }
    if (isPosted) {
      const bytes = packet === undefined ? new ArrayBuffer(0) : bufferOf(packet);
      this.#channel.post([kind, slot, ticket, kib, detail, bytes], [bytes]);
    } else {
      const { words, floats } = this.#memory;
      if (skipped > 0) words[(next >>> 2) + KIND] = WRAP;
      const header = offset >>> 2;
      words[header + KIND] = attachments === undefined ? kind : kind | ATTACHED;
      words[header + NUMBER] = this.#records;
      words[header + SLOT] = slot;
      words[header + TICKET] = ticket;
      words[header + SIZE] = size;
      words[header + KIB] = kib;
      floats[header + DETAIL >>> 1] = detail;
      packet?.copyTo(this.#memory, offset + HEADER_BYTES);
      Atomics.store(this.#control, BYTES_SENT, this.#sent = this.#sent + skipped + length | 0);
    }
    this.#kibSent = this.#kibSent + kib | 0;
    Atomics.store(this.#control, RECORDS_SENT, this.#records = this.#records + 1 | 0);
  }

  /** Whether the pool has more than that many KiB of values still to read. */
  isFull(mostKib: number): boolean {
    if ((this.#kibSent - this.#kibRead | 0) <= mostKib) return false;
    this.#kibRead = Atomics.load(this.#control, KIB_READ);
    return (this.#kibSent - this.#kibRead | 0) > mostKib;
  }

  /** Whether the pool is behind by either measure. */
  isAhead(mostRecords: number, mostKib: number, read = this.#recordsRead): boolean {
    return (this.#records - read | 0) > mostRecords || this.isFull(mostKib);
  }

  get #recordsRead(): number {
    return Atomics.load(this.#control, RECORDS_READ);
  }

  /** Waits a moment if it `isAhead`, and returns whether it had to. */
  waitForReader(mostRecords: number, mostKib: number): boolean {
    const read = this.#recordsRead;
    if (!this.isAhead(mostRecords, mostKib, read)) return false;
    // Nobody notifies: this is rare, and a reader that is so far behind has plenty to do meanwhile.
    Atomics.wait(this.#control, RECORDS_READ, read, 1);
    return true;
  }

  /** Whether a record of that length goes at the start of the buffer. */
  #wraps(length: number): boolean {
    const room = bytesToEnd(this.#sent);
    if (length > room) return true;
    // Whatever is unread stays, and all before it is free.
    const needed = Math.max(length, USUAL_BYTES);
    return OUTBOX_BYTES - room >= needed && this.#hasRoom(room + needed);
  }

  #hasRoom(length: number): boolean {
    if ((this.#sent - this.#read | 0) + length <= OUTBOX_BYTES) return true;
    this.#read = Atomics.load(this.#control, BYTES_READ);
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
  attached?: unknown[],
): unknown {
  try {
    return size === 0 ? undefined : decode(region, offset, size, attached);
  } catch (error) {
    return new Undecodable(error);
  }
}

/** The pool's end. After `next`, the fields describe the record. */
export class OutboxReader {
  kind = 0;
  slot = 0;
  ticket = 0;
  kib = 0;
  detail = 0;
  /** How many of the records that `count` last found are left. */
  unread = 0;
  readonly memory: Region;
  /** The thread's control words. */
  readonly #control: Int32Array;
  readonly #channel: Channel;
  #records = 0;
  #read = 0;
  #sent = 0;
  #kibRead = 0;

  constructor(control: Int32Array, memory: Region, channel: Channel) {
    this.memory = memory;
    this.#control = control;
    this.#channel = channel;
  }

  /** How many records wait. */
  count(): number {
    this.unread = Atomics.load(this.#control, RECORDS_SENT) - this.#records | 0;
    if (this.unread > 0) this.#sent = Atomics.load(this.#control, BYTES_SENT);
    return this.unread;
  }

  /** Reads one of the records that `count` found, and gives its value. */
  next(): unknown {
    const number = this.#records;
    this.#records = number + 1 | 0;
    this.unread--;
    if (this.#read !== this.#sent && this.#peek(KIND) === WRAP) {
      this.#read = this.#read + bytesToEnd(this.#read) | 0;
    }
    const isPosted = this.#read === this.#sent || this.#peek(NUMBER) !== number;
    const value = isPosted ? this.#receive() : this.#readAt(offsetAt(this.#read));
    this.#kibRead = this.#kibRead + this.kib | 0;
    return value;
  }

  /** Gives the thread back the room of the records that have been read. True if it may have waited for that. */
  release(): boolean {
    Atomics.store(this.#control, BYTES_READ, this.#read);
    Atomics.store(this.#control, RECORDS_READ, this.#records);
    return Atomics.exchange(this.#control, KIB_READ, this.#kibRead) !== this.#kibRead;
  }

  /** A word of the next header in the buffer. */
  #peek(word: number): number {
    const offset = offsetAt(this.#read) + word * 4;
    this.memory.reach(offset + 4);
    return this.memory.words[offset >>> 2];
  }

  #readAt(offset: number): unknown {
    const size = this.#peek(SIZE);
    this.memory.reach(offset + HEADER_BYTES + size);
    const { words, floats } = this.memory;
    const header = offset >>> 2;
    const kind = words[header + KIND];
    this.kind = kind & ~ATTACHED;
    this.slot = words[header + SLOT];
    this.ticket = words[header + TICKET];
    this.kib = words[header + KIB];
    this.detail = floats[header + DETAIL >>> 1];
    this.#read = this.#read + HEADER_BYTES + size | 0;
    const attached = (kind & ATTACHED) === 0 ? undefined : receiveOrMark<unknown[]>(this.#channel);
    return this.#decode(this.memory, offset + HEADER_BYTES, size, attached);
  }

  #receive(): unknown {
    const attached = receiveOrMark<unknown[]>(this.#channel);
    let bytes: ArrayBuffer;
    [this.kind, this.slot, this.ticket, this.kib, this.detail, bytes] = this.#channel
      .receive() as [number, number, number, number, number, ArrayBuffer];
    return this.#decode(new Region(bytes), 0, bytes.byteLength, attached);
  }

  #decode(region: Region, at: number, size: number, attached?: unknown[] | Undecodable): unknown {
    if (attached instanceof Undecodable) return attached;
    if (attached !== undefined) addBallast(attached, this.kib);
    return decodeOrMark(region, at, size, attached);
  }
}
