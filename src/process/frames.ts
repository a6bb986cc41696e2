// What a parent and its child send each other: a header of 32 bytes, and then a message of the codec's.

import { type CallbackAt, decode } from "../codec/decode.ts";
import type { Packet } from "../codec/encode.ts";
import { copyBytes, Region } from "../codec/region.ts";
import { bufferOf } from "../transport/outbox.ts";

// The child's descriptors. Each goes one way, so that it can block as it writes and not as it reads.
export const TO_CHILD_FD = 3;
export const TO_PARENT_FD = 4;
/** See watchdog.ts. */
export const WATCHDOG_FD = 5;
/** See turnstile.ts. */
export const TURNSTILE_FD = 6;

// Kinds of frame. The child also sends the kinds of record that a thread does: see outbox.ts.
/** The child's `ChildStart`. */
export const START = 16;
/** An embedded module. */
export const MODULE = 17;
/** A definition, to be known by that `number`. STARTED and then LOADED answer it, with its `id`. */
export const LOAD = 18;
export const LOADED = 19;
/** The attachments of the next RUN. */
export const ATTACHED = 20;
/** The arguments of the task `id`, for the function `number`. The detail is a stream's credit. */
export const RUN = 21;
export const INTERRUPT = 22;
/** How far a stream may now run, as the detail. */
export const CREDIT = 23;
/** The answer to the question `number`. */
export const REPLY = 24;
/** The pool has dismissed the child. */
export const LEAVE = 25;

// Flags, above those of a task.
export const FAILED = 1 << 24;
/** Of a RUN: the task has been interrupted already. */
export const INTERRUPTED = FAILED << 1;
/** Of a RUN: the parent wants to hear that the task has STARTED. */
export const ANNOUNCES = FAILED << 2;
/** Of a RESULT: the child has outgrown `maxThreadMemory`. */
export const OVERGROWN = FAILED << 3;
/** Of a RUN: it waits for the task before it, and its detail is its turn. See lookahead.ts. */
export const AHEAD = FAILED << 4;

// The header, in words.
const MARK = 0;
const KIND = 1;
const SIZE = 2;
const ID = 3;
const NUMBER = 4;
const FLAGS = 5;
/** Two words: a float. */
const DETAIL = 6;
const HEADER_BYTES = 32;
/** What MARK holds. It is not UTF-8, so text that is written to the wrong descriptor is noticed. */
const MARKED = ~0x01010101;

const FIRST_BYTES = 64 * 1024;
/** Memory for larger frames is not kept. */
const KEPT_BYTES = 4 * 1024 * 1024;

/** The fields of a frame whose meaning its kind gives. */
export interface Header {
  readonly id?: number;
  readonly number?: number;
  readonly flags?: number;
  readonly detail?: number;
}

/** Where frames go. */
export interface Sink {
  write(bytes: Uint8Array): void;
  /** Whether it still needs any of the bytes that it was given. */
  isBusy(): boolean;
}

export class FrameWriter {
  readonly #sink: Sink;
  #region = new Region(new ArrayBuffer(FIRST_BYTES));
  /** How much of the region has been filled, and how much of that has been written. */
  #used = 0;
  #written = 0;

  constructor(sink: Sink) {
    this.#sink = sink;
  }

  send(kind: number, header: Header, packet?: Packet): void {
    this.add(kind, header, packet);
    this.flush();
  }

  /** Writes the frames that have been added. */
  flush(): void {
    const start = this.#written;
    this.#written = this.#used;
    if (this.#used > start) this.#sink.write(this.#region.text.subarray(start, this.#used));
    if (this.#region.bytes.length > KEPT_BYTES) this.#renew(FIRST_BYTES);
  }

  #renew(length: number): void {
    this.#region = new Region(new ArrayBuffer(length));
    this.#used = this.#written = 0;
  }

  add(kind: number, { id = 0, number = 0, flags = 0, detail = 0 }: Header, packet?: Packet): void {
    const length = HEADER_BYTES + (packet?.size ?? 0);
    if (this.#written === this.#used && !this.#sink.isBusy()) this.#used = this.#written = 0;
    if (this.#used + length > this.#region.bytes.length) {
      // Next time, as much again fits.
      const wanted = Math.max(length, Math.min(this.#used + length, KEPT_BYTES / 8));
      this.flush();
      this.#renew(roundUp(wanted));
    }
    const region = this.#region;
    const offset = this.#used;
    this.#used += length;
    const { words, floats } = region;
    const header = offset >>> 2;
    words[header + MARK] = MARKED;
    words[header + KIND] = kind;
    words[header + SIZE] = length - HEADER_BYTES;
    words[header + ID] = id;
    words[header + NUMBER] = number;
    words[header + FLAGS] = flags;
    floats[header + DETAIL >>> 1] = detail;
    packet?.copyTo(region, offset + HEADER_BYTES);
  }
}

/** Bytes of the codec's that lie in some memory, and can be passed on without being decoded. */
export class Encoded implements Packet {
  readonly attachments = undefined;
  readonly region: Region;
  readonly offset: number;
  readonly size: number;

  constructor(region: Region, offset: number, size: number) {
    this.region = region;
    this.offset = offset;
    this.size = size;
  }

  copyTo(region: Region, offset: number): void {
    copyBytes(this.region, this.offset, region, offset, this.size);
  }

  /** A packet's bytes, in memory of their own. */
  static copyOf(packet: Packet): Encoded {
    return new Encoded(new Region(bufferOf(packet)), 0, packet.size);
  }

  decode(attached?: unknown[], callbackAt?: CallbackAt): unknown {
    return decode(this.region, this.offset, this.size, attached, callbackAt);
  }
}

/** A frame that has come. Its body lasts until its listener returns. */
export interface Frame extends Required<Header> {
  readonly kind: number;
  readonly body: Encoded;
}

/** Finds the frames in a stream of bytes. */
export class FrameReader {
  readonly #onFrame: (frame: Frame) => void;
  /** Starts with the first byte of a frame. */
  #region = new Region(new ArrayBuffer(FIRST_BYTES));
  #filled = 0;

  constructor(onFrame: (frame: Frame) => void) {
    this.#onFrame = onFrame;
  }

  /** Takes the next bytes. False if they are no frame, and then nothing more can be read. */
  push(bytes: Uint8Array): boolean {
    this.#reserve(this.#filled + bytes.length);
    const region = this.#region;
    const { words, floats } = region;
    region.bytes.set(bytes, this.#filled);
    const end = this.#filled + bytes.length;
    let offset = 0;
    let needed = 0;
    while (end - offset >= HEADER_BYTES) {
      const header = offset >>> 2;
      if (words[header + MARK] !== MARKED) return false;
      const length = HEADER_BYTES + words[header + SIZE];
      if (end - offset < length) {
        needed = length;
        break;
      }
      this.#onFrame({
        kind: words[header + KIND],
        id: words[header + ID],
        number: words[header + NUMBER],
        flags: words[header + FLAGS],
        detail: floats[header + DETAIL >>> 1],
        body: new Encoded(region, offset + HEADER_BYTES, length - HEADER_BYTES),
      });
      offset += length;
    }
    this.#filled = end - offset;
    if (offset > 0 && region.bytes.length > KEPT_BYTES) {
      this.#region = new Region(new ArrayBuffer(roundUp(this.#filled)));
      this.#region.bytes.set(region.bytes.subarray(offset, end));
    } else if (offset > 0 && offset < end) region.bytes.copyWithin(0, offset, end);
    this.#reserve(needed);
    return true;
  }

  #reserve(length: number): void {
    const { bytes } = this.#region;
    if (length <= bytes.length) return;
    this.#region = new Region(new ArrayBuffer(roundUp(length)));
    this.#region.bytes.set(bytes.subarray(0, this.#filled));
  }
}

/** With room for the start of the next frame, so that a large one is not copied again for that. */
function roundUp(length: number): number {
  return (Math.ceil(length / FIRST_BYTES) + 1) * FIRST_BYTES;
}
