// What threads and their pool tell each other about forks. Each message of a thread's is a question of
// the task that is running there, though only the first two get a reply.

import type { Definition } from "../call/target.ts";
import { decode } from "../codec/decode.ts";
import type { Packet } from "../codec/encode.ts";
import { Region } from "../codec/region.ts";
import { bufferOf } from "./outbox.ts";

/** An encoded value that the pool passes on unread, since it may not have registered its classes. */
export type Sealed = [bytes: ArrayBuffer, attached: unknown[] | undefined];

export function seal(packet: Packet): Sealed {
  return [bufferOf(packet), packet.attachments?.values];
}

export function unseal([bytes, attached]: Sealed): unknown {
  return decode(new Region(bytes), 0, bytes.byteLength, attached);
}

/** What another thread needs in order to run a fork. */
export interface Work {
  readonly token: number;
  readonly definition: Definition;
  readonly args: Sealed;
}

export interface Outcome {
  readonly failed: boolean;
  readonly gavePromise: boolean;
  readonly value: Sealed;
}

/** The reply is an `Outcome`, or an error of the pool's, or nothing if no other thread will run it. */
export interface Offered extends Work {
  readonly kind: "offered";
  /** The token of the subtask from another thread that has forked it, or 0. */
  readonly parent: number;
  readonly isAsync: boolean;
  readonly context: unknown;
}

export type ForkMessage =
  | Offered
  /** The reply is `Work` to do meanwhile, "async" if the fork has given a promise, or nothing. */
  | { readonly kind: "waiting"; readonly token: number }
  | { readonly kind: "ended"; readonly token: number; readonly outcome: Outcome }
  | { readonly kind: "async" | "declined" | "cancelled"; readonly token: number };
