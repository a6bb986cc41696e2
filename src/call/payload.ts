import { type CallbackAt, decode } from "../codec/decode.ts";
import {
  type Attachments,
  type CallbackKeeper,
  encode,
  encodeArguments,
  type Packet,
} from "../codec/encode.ts";
import { LARGEST_BLOCK_BYTES } from "../codec/format.ts";
import type { Reach } from "../codec/reach.ts";
import { copyBytes, Region } from "../codec/region.ts";
import { Call, targetOf } from "./callable.ts";
import { type Callback, CallbackList } from "./callback.ts";
import type { Target } from "./target.ts";
import {
  CALLS_BACK,
  type Envelope,
  HAS_ENVELOPE,
  NO_ENVELOPE,
  openEnvelope,
  REPEATS,
  TASK_FLAG_BITS,
} from "./task_flags.ts";

export const NO_SLOT = -1;

// Waiting tasks share chunks, because a typed array each would be most of their size. A chunk is
// collected when no task points into it.
const CHUNK_BYTES = 32 * 1024;
const LARGEST_IN_CHUNK = CHUNK_BYTES / 8;
let chunk: Region | undefined;
let chunkUsed = CHUNK_BYTES;
let scratch: Region | undefined;
/** Few tasks have any, and a field would cost each of a million that wait. */
const callbackLists = new WeakMap<Payload, CallbackList>();

/**
 * A call on its way to a thread. Its arguments are the caller's own until `capture`, then bytes in
 * one place or another, and at last nothing.
 */
export class Payload implements CallbackKeeper {
  // V8 takes three times as long to make a subclass of one with field initializers or `#` members.
  declare readonly target: Target;
  /** The slot above the flags. They share a field, since a million tasks may wait. */
  declare private slotAndFlags: number;
  /** The size of the encoded arguments, without their attachments. */
  declare size: number;
  declare attachments: Attachments | undefined;
  declare private source: readonly unknown[] | Region | undefined;
  declare private offset: number;

  constructor(call: Call) {
    this.target = targetOf(call);
    this.slotAndFlags = NO_SLOT << TASK_FLAG_BITS;
    this.size = this.offset = 0;
    this.attachments = undefined;
    this.source = call.args;
  }

  get name(): string {
    return this.target.definition.name;
  }

  /** See task_flags.ts. */
  get flags(): number {
    return this.slotAndFlags & (1 << TASK_FLAG_BITS) - 1;
  }

  addFlag(flag: number): void {
    this.slotAndFlags |= flag;
  }

  /** The transport's number for the slot that holds it. Only the transport writes it. */
  get slot(): number {
    return this.slotAndFlags >> TASK_FLAG_BITS;
  }

  set slot(slot: number) {
    this.slotAndFlags = slot << TASK_FLAG_BITS | this.flags;
  }

  get isCaptured(): boolean {
    return !Array.isArray(this.source);
  }

  get hasArguments(): boolean {
    return this.source !== undefined;
  }

  get callbacks(): CallbackList | undefined {
    return (this.flags & CALLS_BACK) === 0 ? undefined : callbackLists.get(this);
  }

  keepCallback(callback: object): number {
    if (this.callbacks === undefined) callbackLists.set(this, new CallbackList());
    this.addFlag(CALLS_BACK);
    return this.callbacks!.add(callback as Callback);
  }

  /** Has the same arguments as `original`, which has kept them, with no further copy. */
  protected share(original: Payload): void {
    ({ size: this.size, attachments: this.attachments } = original);
    ({ source: this.source, offset: this.offset } = original);
    this.addFlag(original.flags | REPEATS);
    if (original.callbacks !== undefined) callbackLists.set(this, original.callbacks);
  }

  /** Whether posting the arguments gives them away, so that they could not be sent a second time. */
  get movesMemory(): boolean {
    return (this.flags & REPEATS) === 0 &&
      (this.size > LARGEST_BLOCK_BYTES || (this.attachments?.transfer.length ?? 0) > 0);
  }

  /**
   * Takes the copy of the arguments. The packet lasts only until other code runs, so the caller
   * passes it at once to `keep` or `moveTo`.
   */
  capture(envelope: Envelope, transfer?: readonly object[], reach?: Reach): Packet {
    const args = this.source as readonly unknown[];
    const packet = envelope === NO_ENVELOPE
      ? encodeArguments(args, this.name, transfer, reach, this)
      : this.encodeWith(envelope, args, transfer, reach);
    this.source = undefined;
    this.size = packet.size;
    this.attachments = packet.attachments;
    return packet;
  }

  private encodeWith(
    { context, timeout }: Envelope,
    args: readonly unknown[],
    transfer: readonly object[] | undefined,
    reach: Reach | undefined,
  ): Packet {
    try {
      const all = [...args, context, timeout];
      const packet = encodeArguments(all, this.name, transfer, reach, this);
      this.addFlag(HAS_ENVELOPE);
      return packet;
    } catch (error) {
      // If the context is at fault, this throws an error that names it and not an argument.
      encode(context, "the context", this.name, undefined, reach);
      throw error;
    }
  }

  /** Stores the arguments in memory of this thread's own. They come from `packet`, if they are fresh. */
  keep(packet?: Packet): void {
    const size = this.size;
    if (size > LARGEST_IN_CHUNK) return this.copy(new Region(new ArrayBuffer(size)), 0, packet);
    if (chunk === undefined || chunkUsed + size > CHUNK_BYTES) {
      chunk = new Region(new ArrayBuffer(CHUNK_BYTES));
      chunkUsed = 0;
    }
    chunkUsed += size;
    this.copy(chunk, chunkUsed - size, packet);
  }

  /** Writes the arguments into shared memory, which then has the only copy unless the task repeats. */
  moveTo(region: Region, offset: number, packet?: Packet): void {
    if ((this.flags & REPEATS) === 0) return this.copy(region, offset, packet);
    if (packet !== undefined) this.keep(packet);
    copyBytes(this.source as Region, this.offset, region, offset, this.size);
  }

  private copy(region: Region, offset: number, packet: Packet | undefined): void {
    if (packet !== undefined) packet.copyTo(region, offset);
    else copyBytes(this.source as Region, this.offset, region, offset, this.size);
    this.source = region;
    this.offset = offset;
  }

  /** Takes the arguments out of shared memory that is about to be used again. */
  rescue(): void {
    if ((this.source as Region | undefined)?.buffer instanceof SharedArrayBuffer) this.keep();
  }

  /** Lets go of arguments that have served, unless the task repeats. */
  drop(): void {
    if ((this.flags & REPEATS) === 0) this.source = this.attachments = undefined;
  }

  /** The kept bytes in a buffer of their own, which is the very one that holds them if it `mayMove`. */
  toBuffer(mayMove: boolean): ArrayBuffer {
    const buffer = (this.source as Region).buffer as ArrayBuffer;
    const isAlone = this.size > LARGEST_IN_CHUNK;
    return mayMove && isAlone ? buffer : buffer.slice(this.offset, this.offset + this.size);
  }

  /** Decodes the arguments and their envelope. Attached buffers go with them, unless it `copies` those. */
  read(copies: boolean, callbackAt: CallbackAt | undefined): unknown[] {
    const attached = this.attachments?.values.map((value) =>
      copies && value instanceof ArrayBuffer ? value.slice(0) : value
    );
    return decode(this.source as Region, this.offset, this.size, attached, callbackAt) as unknown[];
  }

  /** The call as it was submitted, or `undefined` once its arguments have gone. */
  toCall(): Call | undefined {
    if (!this.isCaptured) return new Call(this.target, this.source as readonly unknown[]);
    if (!this.hasArguments) return undefined;
    const args = this.read(true, this.callbacks?.at);
    openEnvelope(args, this.flags);
    return new Call(this.target, args);
  }
}

/** Decodes a packet on the thread that made it, which gives what another thread would receive. */
export function unpack(packet: Packet): unknown {
  const { size, attachments } = packet;
  const isSmall = size <= CHUNK_BYTES;
  const region = isSmall && scratch || new Region(new ArrayBuffer(isSmall ? CHUNK_BYTES : size));
  packet.copyTo(region, 0);
  // The code of a registered class may come back here.
  if (isSmall) scratch = undefined;
  const value = decode(region, 0, size, attachments?.values);
  if (isSmall) scratch = region;
  return value;
}
