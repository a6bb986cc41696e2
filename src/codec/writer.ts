import { Buffer } from "node:buffer";
import * as format from "./format.ts";
import { Refusal } from "./refusal.ts";
import { copyBytes, type Encoding, Region, writeText } from "./region.ts";

/** What bytes cannot carry. Post `values` with `transfer`, and give what arrives to `decode`. */
export interface Attachments {
  readonly values: unknown[];
  readonly transfer: object[];
  /** Their rough total size. */
  readonly bytes: number;
}

/** An encoded value. It is valid until the next encoding starts or user code runs. */
export interface Packet {
  /** In bytes: a multiple of 8, and never 0. */
  readonly size: number;
  readonly attachments: Attachments | undefined;
  /** Writes the bytes at `offset`, a multiple of 8. */
  copyTo(region: Region, offset: number): void;
}

/** Long data that skips the scratch memory and is copied once, straight to its destination. */
interface Insert {
  /** The offset in the scratch memory that it goes before. Like `size`, a multiple of 8. */
  readonly offset: number;
  readonly size: number;
  readonly data: string | Uint8Array;
  readonly byteLength: number;
  readonly encoding: Encoding;
}

const FIRST_SCRATCH_BYTES = 4096;
const KEPT_SCRATCH_BYTES = 256 * 1024;
// Up to here a loop over the characters is quicker than a call into the runtime.
const SHORT_STRING = 64;
const NUMBERS_AT_ONCE = 4096;

class ScratchPacket implements Packet {
  size = 0;
  attachments: Attachments | undefined = undefined;
  inserts: Insert[] | undefined = undefined;
  scratch: Region;

  constructor(scratch: Region) {
    this.scratch = scratch;
  }

  copyTo(region: Region, offset: number): void {
    if (this.inserts === undefined) copyBytes(this.scratch, 0, region, offset, this.size);
    else this.#interleave(this.inserts, region, offset);
  }

  #interleave(inserts: Insert[], region: Region, offset: number): void {
    const end = offset + this.size;
    let copied = 0;
    for (let index = 0; index < inserts.length; index++) {
      const insert = inserts[index];
      copyBytes(this.scratch, copied, region, offset, insert.offset - copied);
      offset += insert.offset - copied;
      copied = insert.offset;
      // The padding would otherwise show what the region held before.
      region.floats[((offset + insert.size) >>> 3) - 1] = 0;
      if (typeof insert.data !== "string") region.bytes.set(insert.data, offset);
      else writeText(region, offset, insert.byteLength, insert.data, insert.encoding);
      offset += insert.size;
    }
    copyBytes(this.scratch, copied, region, offset, end - offset);
  }
}

/** Writes the words of one message at a time into scratch memory that grows as needed. */
export class Writer {
  #scratch = new Region(new ArrayBuffer(FIRST_SCRATCH_BYTES));
  #words = this.#scratch.words;
  #packet = new ScratchPacket(this.#scratch);
  /** The last scratch memory that was too large to keep, until it is collected. */
  #spare: WeakRef<Region> | undefined = undefined;
  #at = 0;
  #inserts: Insert[] | undefined = undefined;
  #insertedBytes = 0;

  /** The index of the next word in the scratch memory, for `patch` and `rewind`. */
  get position(): number {
    return this.#at;
  }

  /** The index of the next word in the finished message. */
  get messagePosition(): number {
    return this.#at + this.#insertedBytes / 4;
  }

  /** Whether the message would still cross through shared memory with that many more bytes. */
  fits(byteLength: number): boolean {
    return this.messagePosition * 4 + byteLength < format.LARGEST_BLOCK_BYTES;
  }

  word(word: number): void {
    const at = this.#at;
    if (at >= this.#words.length) this.#grow(1);
    this.#words[at] = word;
    this.#at = at + 1;
  }

  words(words: Int32Array): void {
    const target = this.#reserve(words.length);
    let at = this.#at;
    for (let index = 0; index < words.length; index++) target[at++] = words[index];
    this.#at = at;
  }

  head(tag: number, count: number): void {
    if (count < format.LONG_COUNT) return this.word(tag | count << format.COUNT_SHIFT);
    this.word(tag | format.LONG_COUNT << format.COUNT_SHIFT);
    this.word(count);
  }

  number(value: number): void {
    if (isSmallInteger(value)) this.word(value << 1 | 1);
    else this.float(value);
  }

  float(value: number): void {
    const at = this.#at;
    this.#reserve(3)[at] = format.FLOAT;
    this.#scratch.unaligned.setFloat64(at * 4 + 4, value, true);
    this.#at = at + 3;
  }

  int64(value: bigint): void {
    const at = this.#at;
    this.#reserve(3)[at] = format.INT64;
    this.#scratch.unaligned.setBigInt64(at * 4 + 4, value, true);
    this.#at = at + 3;
  }

  /**
   * Writes the numbers that `array` starts with as the contents of FLOATS, and returns how many there
   * were. The element that ended the run has been read, so it is left in `rest`.
   */
  floats(array: readonly unknown[], length: number, rest: unknown[]): number {
    this.align();
    let index = 0;
    while (index < length && rest.length === 0) {
      const end = Math.min(length, index + NUMBERS_AT_ONCE);
      this.#reserve((end - index) * 2);
      const next = copyNumbers(array, index, end, this.#scratch.floats, this.#at >>> 1, rest);
      this.#at += (next - index) * 2;
      index = next;
    }
    return index;
  }

  /**
   * Writes the `count` numbers of `floats`, which began at `position`, again as one word each. False,
   * and nothing changes, unless each fits in one.
   */
  narrowFloats(position: number, count: number): boolean {
    const { floats, words } = this.#scratch;
    const first = position + 1 >>> 1;
    for (let index = 0; index < count; index++) {
      if (!isSmallInteger(floats[first + index])) return false;
    }
    for (let index = 0; index < count; index++) {
      words[position + index] = floats[first + index] << 1 | 1;
    }
    this.#at = position + count;
    return true;
  }

  /** Writes the `count` numbers of `floats`, which began at `position`, again as values. */
  tagFloats(position: number, count: number): void {
    const first = position + 1 >>> 1;
    const numbers = this.#scratch.floats.slice(first, first + count);
    this.#at = position;
    for (let index = 0; index < count; index++) this.number(numbers[index]);
  }

  string(value: string): void {
    if (value.length > SHORT_STRING) this.#longString(value);
    else if (!this.#shortLatin1(value)) this.#shortUtf16(value);
  }

  /** Unless it `copiesNow`, the position must be even, and `bytes` must last until the packet is copied. */
  bytes(bytes: Uint8Array, copiesNow: boolean): void {
    const length = bytes.length;
    // V8 copies to shared memory several times slower from an odd address than from scratch.
    const isDirect = length >= format.MAY_ATTACH_LENGTH ||
      (length >= format.LONG_DATA_BYTES && bytes.byteOffset % 8 === 0);
    if (isDirect && !copiesNow) return this.#insert(bytes, length, "latin1");
    const offset = this.#claim(length);
    this.#scratch.bytes.set(bytes, offset);
  }

  serialized(bytes: Uint8Array): void {
    this.head(format.SERIALIZED, bytes.length);
    this.bytes(bytes, true);
  }

  /** Makes the position even. */
  align(): void {
    if (this.#at & 1) this.word(format.PADDING);
  }

  patch(position: number, word: number): void {
    this.#words[position] = word;
  }

  /** Changes the tag of the head at `position`. */
  retag(position: number, tag: number): void {
    this.#words[position] = this.#words[position] & ~format.TAG_MASK | tag;
  }

  /** Replaces the value of the `float` that was written at `position`. */
  patchFloat(position: number, value: number): void {
    const end = this.#at;
    this.#at = position;
    this.float(value);
    this.#at = end;
  }

  /** Forgets everything since `position`, which a head followed. */
  rewind(position: number): void {
    this.#at = position;
    const inserts = this.#inserts;
    while (inserts?.length && inserts[inserts.length - 1].offset > position * 4) {
      this.#insertedBytes -= inserts.pop()!.size;
    }
  }

  /** A whole message of two words. */
  pair(first: number, second: number): Packet {
    const words = this.#words;
    words[0] = first;
    words[1] = second;
    const packet = this.#packet;
    packet.size = 8;
    return packet;
  }

  /** Pads the message, and refuses one that is too large. Nothing can fail after this. */
  seal(): void {
    this.align();
    if (this.#insertedBytes > 0) this.#checkSize(0);
  }

  /** Ends the message. Whatever is large belongs to the packet alone, and goes when it does. */
  finish(attachments: Attachments | undefined): Packet {
    this.seal();
    let packet = this.#packet;
    if (attachments !== undefined || this.#inserts !== undefined || this.#isOversized) {
      packet = new ScratchPacket(this.#scratch);
      packet.attachments = attachments;
      packet.inserts = this.#inserts;
    }
    packet.size = this.#at * 4 + this.#insertedBytes;
    this.reset();
    return packet;
  }

  reset(): void {
    this.#at = 0;
    this.#inserts = undefined;
    this.#insertedBytes = 0;
    if (this.#isOversized) {
      this.#spare = new WeakRef(this.#scratch);
      this.#scratch = this.#packet.scratch;
      this.#words = this.#scratch.words;
    }
  }

  get #isOversized(): boolean {
    return this.#scratch !== this.#packet.scratch;
  }

  #shortLatin1(value: string): boolean {
    const length = value.length;
    const words = this.#reserve(1 + SHORT_STRING / 4);
    let at = this.#at;
    words[at++] = format.LATIN1 | length << format.COUNT_SHIFT;
    let index = 0;
    for (; index + 4 <= length; index += 4) {
      const a = value.charCodeAt(index);
      const b = value.charCodeAt(index + 1);
      const c = value.charCodeAt(index + 2);
      const d = value.charCodeAt(index + 3);
      if ((a | b | c | d) > 0xff) return false;
      words[at++] = a | b << 8 | c << 16 | d << 24;
    }
    if (index < length) {
      const a = value.charCodeAt(index);
      const b = index + 1 < length ? value.charCodeAt(index + 1) : 0;
      const c = index + 2 < length ? value.charCodeAt(index + 2) : 0;
      if ((a | b | c) > 0xff) return false;
      words[at++] = a | b << 8 | c << 16;
    }
    this.#at = at;
    return true;
  }

  #shortUtf16(value: string): void {
    const length = value.length;
    const words = this.#reserve(1 + SHORT_STRING / 2);
    let at = this.#at;
    words[at++] = format.UTF16 | length << format.COUNT_SHIFT;
    for (let index = 0; index < length; index += 2) {
      const next = index + 1 < length ? value.charCodeAt(index + 1) : 0;
      words[at++] = value.charCodeAt(index) | next << 16;
    }
    this.#at = at;
  }

  #longString(value: string): void {
    const length = value.length;
    // This is the quickest test for ASCII that all three runtimes have.
    if (Buffer.byteLength(value) === length) {
      this.#text(format.LATIN1, length, value, length, "latin1");
    } else this.#text(format.UTF16, length, value, length * 2, "utf16le");
  }

  #text(tag: number, count: number, value: string, byteLength: number, encoding: Encoding): void {
    if (byteLength < format.LONG_DATA_BYTES) {
      this.head(tag, count);
      const offset = this.#claim(byteLength);
      writeText(this.#scratch, offset, byteLength, value, encoding);
      return;
    }
    const headWords = count < format.LONG_COUNT ? 1 : 2;
    if ((this.#at + headWords) & 1) this.word(format.PADDING);
    this.head(tag, count);
    this.#insert(value, byteLength, encoding);
  }

  /** Takes whole words for `byteLength` bytes, with zeros as padding, and returns their offset. */
  #claim(byteLength: number): number {
    const count = (byteLength + 3) >>> 2;
    const words = this.#reserve(count);
    const at = this.#at;
    if (count > 0) words[at + count - 1] = 0;
    this.#at = at + count;
    return at * 4;
  }

  #insert(data: string | Uint8Array, byteLength: number, encoding: Encoding): void {
    this.#checkSize(byteLength);
    const size = (byteLength + 7) & ~7;
    const insert = { offset: this.#at * 4, size, data, byteLength, encoding };
    if (this.#inserts === undefined) this.#inserts = [insert];
    else this.#inserts.push(insert);
    this.#insertedBytes += size;
  }

  #reserve(count: number): Int32Array {
    if (this.#at + count > this.#words.length) this.#grow(count);
    return this.#words;
  }

  #grow(count: number): void {
    this.#checkSize(count * 4);
    const room = format.MAX_MESSAGE_BYTES - this.#insertedBytes;
    const needed = ((this.#at + count) * 4 + 7) & ~7;
    const size = Math.min(Math.max(this.#words.length * 8, needed), room);
    let scratch = size > KEPT_SCRATCH_BYTES ? this.#spare?.deref() : undefined;
    if (scratch === undefined || scratch.bytes.length < size) {
      scratch = new Region(new ArrayBuffer(size));
    }
    copyBytes(this.#scratch, 0, scratch, 0, (this.#at * 4 + 7) & ~7);
    this.#scratch = scratch;
    this.#words = scratch.words;
    if (size <= KEPT_SCRATCH_BYTES) this.#packet.scratch = scratch;
  }

  #checkSize(more: number): void {
    if (this.messagePosition * 4 + more <= format.MAX_MESSAGE_BYTES) return;
    throw new Refusal(
      `the whole takes more than ${format.MAX_MESSAGE_BYTES} bytes; send it in parts`,
      RangeError,
    );
  }
}

/** Copies elements until one is no number, which goes to `rest`. Returns where it stopped. */
function copyNumbers(
  array: readonly unknown[],
  index: number,
  end: number,
  floats: Float64Array,
  at: number,
  rest: unknown[],
): number {
  for (; index < end; index++) {
    const value = array[index];
    if (typeof value !== "number") {
      rest.push(value);
      break;
    }
    floats[at++] = value;
  }
  return index;
}

/** Whether `value` fits in a word beside the bit that marks it. Negative zero does not. */
export function isSmallInteger(value: number): boolean {
  return value << 1 >> 1 === value && (value !== 0 || 1 / value > 0);
}
