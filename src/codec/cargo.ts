import { Buffer } from "node:buffer";
import { isArrayBuffer, isSharedArrayBuffer } from "node:util/types";
import threads from "node:worker_threads";
import * as format from "./format.ts";
import type { Reach } from "./reach.ts";
import { describe, Refusal, tagOf, uncopyable, unportable } from "./refusal.ts";
import type { Attachments, Writer } from "./writer.ts";

/** One mention of unshared memory in the value: a buffer, or a view of one. */
interface Use {
  readonly buffer: ArrayBuffer;
  readonly view: ArrayBufferView | undefined;
  readonly start: number;
  readonly end: number;
  /** Whether it needs all of the buffer. */
  readonly isWhole: boolean;
  /** Where its place is to be patched in. */
  readonly position: number;
}

/** How much a Cargo held at some moment. */
export type CargoMark = readonly [uses: number, values: number, bytes: number];

// The size that an attachment counts as when its own is unknown.
const NOMINAL_BYTES = 256;
// A Buffer pool may be a little longer than `Buffer.poolSize`, to align its start.
const POOL_SLACK_BYTES = 64;

const typedArrayName = Object.getOwnPropertyDescriptor(
  Object.getPrototypeOf(Uint8Array.prototype),
  Symbol.toStringTag,
)!.get as (this: unknown) => string | undefined;

/**
 * The memory and the attachments of one message. How a buffer travels depends on every view of it
 * in the value, so that is decided at the end, and nothing is moved until nothing can be refused.
 */
export class Cargo {
  readonly #writer: Writer;
  readonly #reach: Reach;
  /** Then nothing can be attached. */
  readonly #leavesProcess: boolean;
  readonly #postedBytes: number;
  readonly #uses: Use[] = [];
  /** What the user asked to move. */
  #listed: Set<object> | undefined = undefined;
  #values: unknown[] | undefined = undefined;
  #indexes: Map<unknown, number> | undefined = undefined;
  /** Copies made here, which the port can move. */
  #copies: object[] | undefined = undefined;
  #bytes = 0;

  /** Bytes take a port from `postedBytes` on. */
  constructor(
    writer: Writer,
    reach: Reach,
    postedBytes: number,
    transfer?: readonly object[],
  ) {
    this.#postedBytes = postedBytes;
    this.#writer = writer;
    this.#reach = reach;
    this.#leavesProcess = reach !== "thread";
    if (transfer !== undefined) { for (const object of transfer) this.#list(object); }
  }

  isListed(object: object): boolean {
    return this.#listed !== undefined && this.#listed.has(object);
  }

  /** Writes `value` as an attachment. `original` is what it stands for, if it is a copy. */
  writeAttached(value: unknown, original: unknown = value): void {
    if (this.#leavesProcess) throw unportable(describe(original as object));
    this.#writer.head(format.ATTACHED, this.#attach(value, original));
  }

  /** Writes `object` if it is attached already. */
  writeIfAttached(object: object): boolean {
    const index = this.#indexes?.get(object);
    if (index !== undefined) this.#writer.head(format.ATTACHED, index);
    return index !== undefined;
  }

  writeBuffer(buffer: ArrayBuffer): void {
    checkAttached(buffer);
    this.#writer.word(format.BUFFER);
    this.#use(buffer, undefined, 0, buffer.byteLength);
  }

  /** Writes a view. False, and nothing is written, for one that only the runtime can describe. */
  writeView(view: ArrayBufferView): boolean {
    const writer = this.#writer;
    const buffer = view.buffer;
    const isShared = !(buffer instanceof ArrayBuffer) && isSharedArrayBuffer(buffer);
    if (isShared && this.#leavesProcess) {
      throw unportable(`${describe(view)} of a SharedArrayBuffer`);
    }
    const byteLength = byteLengthOf(view);
    const start = view.byteOffset;
    const tracks = tracksLength(view);
    if (tracks === undefined) return false;
    writer.head(format.VIEW, viewKind(view));
    if (isShared) writer.word(~this.#attach(buffer, buffer));
    else this.#use(buffer as ArrayBuffer, view, start, start + byteLength);
    writer.float(start);
    writer.float(tracks ? format.TRACKS_LENGTH : byteLength / elementSize(view));
    return true;
  }

  mark(): CargoMark {
    return [this.#uses.length, this.#values?.length ?? 0, this.#bytes];
  }

  rewind([uses, values, bytes]: CargoMark = [0, 0, 0]): void {
    this.#uses.length = uses;
    this.#bytes = bytes;
    if (this.#values === undefined || this.#values.length === values) return;
    this.#values.length = values;
    for (const [original, index] of this.#indexes ?? []) {
      if (index >= values) this.#indexes!.delete(original);
    }
  }

  /** Writes the memory blocks, then moves what was listed. */
  finish(): Attachments | undefined {
    const uses = this.#uses;
    if (uses.length === 1) this.#place(uses);
    else if (uses.length > 1) { for (const group of groupByBuffer(uses)) this.#place(group); }
    this.#writer.seal();
    const transfer = this.#copies;
    const moved = this.#listed === undefined ? undefined : this.#move(this.#listed);
    const values = this.#values;
    if (values === undefined || values.length === 0) return undefined;
    return { values, transfer: [...transfer ?? [], ...moved ?? []], bytes: this.#bytes };
  }

  #list(object: object): void {
    if (typeof object !== "object" || object === null) {
      throw untransferable(object === null ? "null" : `a value of type ${typeof object}`);
    }
    if (this.#reach === "portable") {
      throw new Refusal(
        `${
          describe(object)
        } is listed in transfer, and nothing can be moved out of this process; ` +
          "remove the transfer option",
      );
    }
    if (ArrayBuffer.isView(object)) {
      // Moving the buffer under a part would take the memory of its neighbours.
      if (byteLengthOf(object) !== object.buffer.byteLength) return;
      object = object.buffer;
    }
    if (isSharedArrayBuffer(object)) return;
    if (isArrayBuffer(object)) checkAttached(object);
    else if (this.#leavesProcess) throw unportable(describe(object));
    (this.#listed ??= new Set()).add(object);
  }

  #use(buffer: ArrayBuffer, view: ArrayBufferView | undefined, start: number, end: number): void {
    const isWhole = end - start === buffer.byteLength ||
      (view !== undefined && buffer.resizable && tracksLength(view) === true);
    this.#uses.push({ buffer, view, start, end, isWhole, position: this.#writer.position });
    this.#writer.word(0);
  }

  #attach(value: unknown, original: unknown): number {
    const isObject = typeof original === "object";
    const known = isObject ? this.#indexes?.get(original) : undefined;
    if (known !== undefined) return known;
    const index = (this.#values ??= []).push(value) - 1;
    if (isObject) (this.#indexes ??= new Map()).set(original, index);
    this.#bytes += sizeOf(value);
    return index;
  }

  /** Decides how the uses of one buffer travel. */
  #place(uses: Use[]): void {
    const buffer = uses[0].buffer;
    let isWhole = false;
    for (const use of uses) {
      // A getter that ran after the use was met may have done this.
      if (use.end > buffer.byteLength) throw uncopyable("a buffer that shrank while it was read");
      isWhole ||= use.isWhole;
    }
    const limit = buffer.resizable ? buffer.maxByteLength : format.FIXED_LENGTH;
    if (this.#leavesProcess && limit > format.MAX_MESSAGE_BYTES) {
      throw unportable(`a buffer that can grow to ${limit} bytes`);
    }
    if (this.isListed(buffer) && (isWhole || !mayBePooled(uses))) {
      // A small buffer is copied, which needs no message, and is then detached all the same.
      const isSmall = Math.max(buffer.byteLength, limit) <= format.COPIED_TRANSFER_BYTES &&
        this.#writer.fits(buffer.byteLength);
      const place = isSmall || this.#leavesProcess
        ? this.#block(new Uint8Array(buffer), limit, true)
        : ~this.#attach(buffer, buffer);
      return this.#point(uses, place, 0);
    }
    this.#listed?.delete(buffer);
    if (isWhole) {
      return this.#point(uses, this.#store(new Uint8Array(buffer), limit), 0);
    }
    // Parts that overlap go on sharing memory. What lies between the others stays behind.
    uses.sort((a, b) => a.start - b.start);
    for (let first = 0, next = 1; first < uses.length; first = next++) {
      let end = uses[first].end;
      while (next < uses.length && uses[next].start < end) end = Math.max(end, uses[next++].end);
      this.#placeParts(uses.slice(first, next), end);
    }
  }

  #placeParts(uses: Use[], end: number): void {
    const { buffer, start } = uses[0];
    let bytes = new Uint8Array(buffer, start, end - start);
    // Zeros go in front where a view would otherwise start in the middle of its element size.
    const lead = start % uses.reduce((size, use) => Math.max(size, elementSize(use.view!)), 1);
    if (lead > 0) {
      const padded = new Uint8Array(lead + bytes.length);
      padded.set(bytes, lead);
      bytes = padded;
    }
    this.#point(uses, this.#store(bytes, format.FIXED_LENGTH), start - lead);
  }

  /** Copies `bytes` into a block or an attachment, and returns their place. */
  #store(bytes: Uint8Array, limit: number): number {
    const writer = this.#writer;
    const isHuge = limit > format.MAX_MESSAGE_BYTES;
    const isSmall = bytes.length < Math.min(this.#postedBytes, format.ATTACH_BYTES) &&
      (bytes.length < format.MAY_ATTACH_LENGTH || writer.fits(bytes.length));
    if (this.#leavesProcess || (isSmall && !isHuge)) return this.#block(bytes, limit, false);
    const copy = copyOf(bytes, limit).buffer;
    (this.#copies ??= []).push(copy);
    return ~this.#attach(copy, undefined);
  }

  #block(bytes: Uint8Array, limit: number, copiesNow: boolean): number {
    const writer = this.#writer;
    writer.align();
    const place = writer.messagePosition;
    writer.word(bytes.length);
    writer.word(limit);
    writer.bytes(bytes, copiesNow);
    return place;
  }

  /** Points `uses` at `place`, which holds their buffer from byte `origin` on. */
  #point(uses: Use[], place: number, origin: number): void {
    for (const use of uses) {
      this.#writer.patch(use.position, place);
      if (origin > 0) this.#writer.patchFloat(use.position + 1, use.start - origin);
    }
  }

  /** Takes the listed objects from their owner, and returns those that the value holds. */
  #move(listed: Set<object>): object[] {
    // A runtime may move the start of a list and then refuse the rest. So ports, which it can
    // always move, go after the objects that it may refuse, and buffers, which never fail, go last.
    const buffers: ArrayBuffer[] = [];
    const others: object[] = [];
    for (const object of listed) (isArrayBuffer(object) ? buffers : others).push(object as never);
    const moved: object[] = [];
    const replace = (original: object, object: object): void => {
      const index = this.#indexes?.get(original);
      if (index !== undefined) moved.push(this.#values![index] = object);
    };
    if (others.length > 0) {
      others.sort((a, b) =>
        Number(tagOf(a) === "MessagePort") - Number(tagOf(b) === "MessagePort")
      );
      moveObjects(others).forEach((object, order) => replace(others[order], object));
    }
    for (const buffer of buffers) {
      if (this.#indexes?.has(buffer)) replace(buffer, moveBuffer(buffer));
      else detach(buffer);
    }
    return moved;
  }
}

/** Shared memory that this thread has sent. Sending it again takes no more. */
const sentBefore = new WeakSet<object>();

/** About how much memory an attachment keeps alive until it is received. */
function sizeOf(value: unknown): number {
  if (typeof value === "string") return value.length;
  const buffer = ArrayBuffer.isView(value) ? value.buffer : value;
  if (isArrayBuffer(buffer)) return buffer.byteLength;
  if (!isSharedArrayBuffer(buffer)) return value instanceof Blob ? value.size : NOMINAL_BYTES;
  if (sentBefore.has(buffer)) return NOMINAL_BYTES;
  sentBefore.add(buffer);
  return buffer.byteLength;
}

/** A copy of `bytes`, of a fixed length. Its buffer can grow to `limit`, unless that is FIXED_LENGTH. */
export function copyOf(bytes: Uint8Array, limit: number): Uint8Array {
  if (limit === format.FIXED_LENGTH) return new Uint8Array(bytes);
  const copy = new Uint8Array(
    new ArrayBuffer(bytes.length, { maxByteLength: limit }),
    0,
    bytes.length,
  );
  copy.set(bytes);
  return copy;
}

function moveObjects(objects: object[]): object[] {
  try {
    return structuredClone(objects, { transfer: objects as ArrayBuffer[] });
  } catch (error) {
    const kinds = [...new Set(objects.map(describe))].join(" or ");
    throw untransferable(`${kinds} that cannot be moved (${(error as Error).message})`);
  }
}

function moveBuffer(buffer: ArrayBuffer): ArrayBuffer {
  try {
    return structuredClone(buffer, { transfer: [buffer] });
  } catch {
    // The runtime holds on to it: it is a Buffer pool, or the memory of a WebAssembly instance.
    return structuredClone(buffer);
  }
}

/** Detaches a buffer that has been copied. Its memory is freed at once, and not when it is collected. */
function detach(buffer: ArrayBuffer): void {
  // `transfer` ignores the mark that guards a Buffer pool. Deno 2.5 cannot show it.
  if (threads.isMarkedAsUntransferable?.(buffer) !== false) return void moveBuffer(buffer);
  try {
    buffer.transfer(0);
  } catch {
    // The runtime holds on to it.
  }
}

function untransferable(kind: string): Refusal {
  return new Refusal(`transfer lists ${kind}; list only buffers, views, ports and streams`);
}

function groupByBuffer(uses: Use[]): Iterable<Use[]> {
  const groups = new Map<ArrayBuffer, Use[]>();
  for (const use of uses) {
    const group = groups.get(use.buffer);
    if (group === undefined) groups.set(use.buffer, [use]);
    else group.push(use);
  }
  return groups.values();
}

function mayBePooled(parts: Use[]): boolean {
  return parts[0].buffer.byteLength <= Buffer.poolSize + POOL_SLACK_BYTES &&
    parts.some((use) => Buffer.isBuffer(use.view));
}

function viewKind(view: ArrayBufferView): number {
  const name = typedArrayName.call(view);
  if (name === "Uint8Array") return view instanceof Buffer ? format.BUFFER_VIEW : format.BYTES_VIEW;
  const kind = name === undefined ? format.DATA_VIEW : format.VIEWS.indexOf(name);
  if (kind < 0) throw uncopyable(`a ${tagOf(view)}`);
  return kind;
}

function elementSize(view: ArrayBufferView): number {
  return (view as Partial<Uint8Array>).BYTES_PER_ELEMENT ?? 1;
}

function checkAttached(buffer: ArrayBuffer): void {
  if (!buffer.detached) return;
  throw new Refusal("it is a detached ArrayBuffer; a buffer cannot be used once transferred");
}

function byteLengthOf(view: ArrayBufferView): number {
  try {
    const byteLength = view.byteLength;
    // A typed array whose memory has gone looks empty until a method is called on it.
    if (byteLength === 0) (view as Partial<Uint8Array>).at?.(0);
    return byteLength;
  } catch {
    throw new Refusal(
      `it is ${describe(view)} whose buffer is detached or has shrunk; ` +
        "a buffer cannot be used once transferred",
    );
  }
}

/** Whether a view grows with its buffer, or `undefined` if that must be left to the runtime. */
function tracksLength(view: ArrayBufferView): boolean | undefined {
  const buffer = view.buffer as ArrayBuffer & { growable?: boolean };
  if (!buffer.resizable && !buffer.growable) return false;
  // Read before the view's length, since another thread may grow the buffer in between.
  const bufferLength = buffer.byteLength;
  const step = elementSize(view);
  const end = view.byteOffset + view.byteLength;
  if (end + step <= bufferLength) return false;
  if (buffer.growable) return sharedTracksLength(view);
  // Only resizing shows it for every kind of view, so a clone is resized.
  const trial = structuredClone(view);
  const canGrow = end + step <= buffer.maxByteLength;
  if (!canGrow && view.byteLength === 0) return false;
  (trial.buffer as ArrayBuffer).resize(canGrow ? end + step : end - step);
  try {
    return byteLengthOf(trial) !== view.byteLength;
  } catch {
    // It fell off the end of the smaller buffer, so its length is fixed.
    return false;
  }
}

/**
 * Shared memory cannot be resized on trial. But `subarray` tells the constructor of its result no
 * length exactly when the array tracks its buffer. A DataView has no such method.
 */
function sharedTracksLength(view: ArrayBufferView): boolean | undefined {
  if (typedArrayName.call(view) === undefined) return undefined;
  const [trial] = structuredClone([view as Uint8Array]);
  let tracks = false;
  function Spy(_buffer: unknown, _offset: number, length?: number): Uint8Array {
    tracks = length === undefined;
    return trial;
  }
  Object.defineProperty(trial, "constructor", { value: { [Symbol.species]: Spy } }).subarray(0);
  return tracks;
}
