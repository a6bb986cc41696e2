// What is stored in BullMQ, version 1. Jobs outlive deployments: change a field's meaning only
// together with FORMAT_VERSION.
//
//   data          { version, module, name, args: VALUE, timeout?, progress? }
//                 or, in its place once the caller has cancelled, { version, cancel }
//   progress      VALUE
//   returnvalue   VALUE
//   failedReason  a message for people, THROWN, VALUE
//
// A VALUE is the codec's bytes in base64, a full stop, and the CRC-32 of that base64 in hexadecimal.

import { Buffer } from "node:buffer";
import { crc32 } from "node:zlib";
import { decodePortable } from "../../codec/decode.ts";
import { encode, encodeThrown, type Packet } from "../../codec/encode.ts";
import { Region } from "../../codec/region.ts";
import { messageOf } from "../../base/errors.ts";
import { describe } from "../../base/validate.ts";

export const FORMAT_VERSION = 1;

const THROWN = "\n@threadpool/executor thrown: ";
const SHOWN_MESSAGE_LENGTH = 1000;

/** The data of a job that is to run. */
export interface TaskData {
  readonly version: number;
  /** The module's key in `modules`. */
  readonly module: string;
  /** The export to call. */
  readonly name: string;
  readonly args: string;
  readonly timeout?: number;
  /** Whether the caller listens to progress. */
  readonly progress?: boolean;
}

/** The data of a job that was cancelled while a worker held it. */
export interface CancelData {
  readonly version: number;
  readonly cancel: "interrupt" | "unless-started";
}

/** Gives a job's data if this version can run it, and throws if not. */
export function checkData(data: unknown): TaskData | CancelData {
  const { version, cancel, module, name, args, timeout } = Object(data);
  if (version === undefined) {
    throw new TypeError(
      "Cannot run the job: its data has no format version; add jobs with a BullMQExecutor, " +
        "and keep other jobs in another queue",
    );
  }
  if (version !== FORMAT_VERSION) {
    throw new RangeError(
      `Cannot run the job: its format version is ${describe(version)}, and this worker knows ` +
        `only ${FORMAT_VERSION}; upgrade @threadpool/executor on the workers`,
    );
  }
  const isTask = [module, name, args].every((field) => typeof field === "string") &&
    (timeout === undefined || typeof timeout === "number" && timeout >= 0);
  if (!isTask && cancel === undefined) {
    throw new TypeError("Cannot run the job: its data is damaged; submit the task again");
  }
  return data as TaskData | CancelData;
}

/** Holds one small value at a time. */
const scratch = new Region(new ArrayBuffer(8192));

function regionFor(size: number): Region {
  return size <= scratch.bytes.length
    ? scratch
    : new Region(new ArrayBuffer(Math.ceil(size / 8) * 8));
}

/** Turns encoded bytes into a VALUE. */
export function bytesToText(region: Region, offset: number, size: number): string {
  const base64 = region.text.toString("base64", offset, offset + size);
  return `${base64}.${crc32(base64).toString(16)}`;
}

/** Turns a packet with no attachments into a VALUE. */
export function packetToText(packet: Packet): string {
  const region = regionFor(packet.size);
  packet.copyTo(region, 0);
  return bytesToText(region, 0, packet.size);
}

/** Encodes a VALUE. `what` and `name` are for the error about what cannot leave the process. */
export function toText(value: unknown, what: string, name: string): string {
  return packetToText(encode(value, what, name, undefined, "portable"));
}

/** Decodes a VALUE. `what` is for the error about a damaged one. */
export function fromText(text: unknown, what: string): unknown {
  const [base64, checksum] = typeof text === "string" ? text.split(".") : [];
  // The codec cannot tell a changed digit from a true one, and that would be a wrong result.
  if (checksum === undefined || checksum !== crc32(base64).toString(16)) {
    throw new Error(
      `Cannot decode ${what}: the stored bytes are damaged, or were not written by ` +
        `@threadpool/executor; check what else uses the queue, and submit the task again`,
    );
  }
  const bytes = Buffer.from(base64, "base64");
  const region = regionFor(bytes.length);
  region.bytes.set(bytes);
  return decodePortable(region, bytes.length);
}

/** The `failedReason` for what a task threw. BullMQ keeps nothing of an error but text. */
export function toFailedReason(thrown: unknown): string {
  const message = String(messageOf(thrown)).slice(0, SHOWN_MESSAGE_LENGTH);
  return message + THROWN + packetToText(encodeThrown(thrown, "portable"));
}

/** What the task `name` threw, or an error for a failure of BullMQ's own. */
export function fromFailedReason(reason: string, name: string): unknown {
  const at = reason.lastIndexOf(THROWN);
  if (at < 0) return new Error(`Task "${name}" failed in BullMQ: ${reason}`);
  return fromText(reason.slice(at + THROWN.length), `the error of "${name}"`);
}
