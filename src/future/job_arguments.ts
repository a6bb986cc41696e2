import { decode } from "../codec/decode.ts";
import { encode, encodeArguments, type Packet } from "../codec/encode.ts";
import { copyBytes, Region } from "../codec/region.ts";
import { Call } from "../call/callable.ts";
import type { Job } from "./job.ts";
import { type Envelope, HAS_ENVELOPE, openEnvelope } from "../call/task_flags.ts";

// Waiting jobs share chunks, because a typed array each would be most of their size. A chunk is
// collected when no job points into it.
const CHUNK_BYTES = 32 * 1024;
const LARGEST_SHARED = CHUNK_BYTES / 8;
let chunk: Region | undefined;
let chunkUsed = CHUNK_BYTES;

/**
 * Takes the copy of a job's arguments. The packet lasts only until other code runs, so the caller
 * passes it on at once: to a thread, or to {@linkcode keepPacket}.
 */
export function captureArguments(job: Job, context?: unknown, portable?: boolean): Packet {
  const extras = job.extras;
  const timeout = extras === undefined ? Infinity : extras.timeout;
  const packet = context === undefined && timeout === Infinity
    ? encodeArguments(job.args!, job.name, extras?.transfer, portable)
    : encodeWithEnvelope(job, { context, timeout }, portable);
  if (packet.attachments !== undefined) job.extend().attachments = packet.attachments;
  job.args = undefined;
  job.size = packet.size;
  return packet;
}

function encodeWithEnvelope(job: Job, envelope: Envelope, portable: boolean | undefined): Packet {
  try {
    const sealed = [...job.args!, envelope.context, envelope.timeout];
    const packet = encodeArguments(sealed, job.name, job.extras?.transfer, portable);
    job.flags |= HAS_ENVELOPE;
    return packet;
  } catch (error) {
    // If the context is at fault, this throws an error that names it and not an argument.
    encode(envelope.context, "the context", job.name, undefined, portable);
    throw error;
  }
}

/** Stores a job's arguments in memory of this thread's own. */
export function keepPacket(job: Job, packet: Packet): void {
  allocate(job);
  packet.copyTo(job.region!, job.offset);
}

/** Moves a job's arguments out of memory that is about to be used again. */
export function rescueArguments(job: Job): void {
  const { region, offset } = job;
  allocate(job);
  copyBytes(region!, offset, job.region!, job.offset, job.size);
}

function allocate(job: Job): void {
  if (job.size > LARGEST_SHARED) {
    job.region = new Region(new ArrayBuffer(job.size));
    job.offset = 0;
    return;
  }
  if (chunkUsed + job.size > CHUNK_BYTES) {
    chunk = new Region(new ArrayBuffer(CHUNK_BYTES));
    chunkUsed = 0;
  }
  job.region = chunk;
  job.offset = chunkUsed;
  chunkUsed += job.size;
}

/** Whether the job's arguments are alone in their buffer, which can then be transferred. */
export function ownsBuffer(job: Job): boolean {
  return job.size > LARGEST_SHARED && job.region!.buffer instanceof ArrayBuffer;
}

/** Lets go of the arguments of a job that has no more use for them. */
export function dropArguments(job: Job): void {
  job.region = undefined;
  const extras = job.extras;
  if (extras !== undefined) extras.attachments = extras.call = extras.transfer = undefined;
}

/**
 * Decodes the stored arguments, with the envelope if there is one. Attached buffers become part of
 * what is decoded, so they are copied if the job `keeps` its own.
 */
export function readArguments(job: Job, keeps: boolean): unknown[] {
  const attached = job.extras?.attachments?.values.map((value) =>
    keeps && value instanceof ArrayBuffer ? value.slice(0) : value
  );
  return decode(job.region!, job.offset, job.size, attached) as unknown[];
}

/** The call as it was submitted, or `undefined` once its arguments have gone. */
export function callOf(job: Job): Call | undefined {
  if (job.args !== undefined) return job.extras?.call ?? new Call(job.target, job.args);
  if (job.region === undefined) return undefined;
  const args = readArguments(job, true);
  openEnvelope(args, job.flags);
  return new Call(job.target, args);
}

let scratch: Region | undefined;

/** Decodes a packet on the thread that made it, which gives what another thread would receive. */
export function unpack(packet: Packet): unknown {
  const { size, attachments } = packet;
  const region = size > CHUNK_BYTES
    ? new Region(new ArrayBuffer(size))
    : scratch ??= new Region(new ArrayBuffer(CHUNK_BYTES));
  packet.copyTo(region, 0);
  return decode(region, 0, size, attachments?.values);
}
