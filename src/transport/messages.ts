// What the pool sends a thread other than through shared memory.

import type { Definition } from "../call/target.ts";

/** A call that each thread makes once. */
export interface PackedCall {
  readonly definition: Definition;
  readonly flags: number;
  readonly bytes: ArrayBuffer;
  readonly attached: unknown[] | undefined;
}

/** What all the threads of a pool are told at their start. */
export interface ThreadSettings {
  /** How many tasks the thread runs at once, and in its life. */
  readonly concurrency: number;
  readonly quota: number;
  /** The bytes of memory past which it takes no more. */
  readonly memoryLimit: number;
  readonly interruptGrace: number;
  readonly processors: number;
  /** `threadSetup`, and then the broadcasts that are kept. */
  readonly setup: readonly PackedCall[];
  readonly teardown: PackedCall | undefined;
}

/** A thread's start data. */
export interface ThreadStart extends ThreadSettings {
  /** Marks the slots that the thread claims. No other has it until this one has ended. */
  readonly id: number;
  readonly poolMemory: SharedArrayBuffer;
  readonly arenaMemory: SharedArrayBuffer;
  readonly threadMemory: SharedArrayBuffer;
  readonly outboxMemory: SharedArrayBuffer;
  /** The `clockOrigin` of the pool's thread. */
  readonly clockOrigin: number;
}

/** Names a question: the task that asks it, and its number among that task's questions. */
export interface QuestionId {
  readonly slot: number;
  readonly ticket: number;
  readonly number: number;
}

/** The number of the question "May I start?". The pool may answer it before it is asked. */
export const MAY_START = 0;

/** The answer to MAY_START: all that the task needs and its slot does not hold. */
export interface Delivery {
  readonly definition?: Definition | undefined;
  readonly bytes?: ArrayBuffer | undefined;
  readonly attached?: unknown[] | undefined;
}

export interface Answer extends QuestionId {
  readonly value: Delivery;
}

/** Heads the answer to any other question: see replies.ts. */
export interface Reply extends QuestionId {
  readonly failed: boolean;
}

/** If it has attachments, they are the message before it, since the runtime may fail to rebuild that. */
export interface PostedReply extends Reply {
  readonly bytes: ArrayBuffer;
  readonly hasAttachments: boolean;
}

export type Message = Answer | PostedReply | unknown[] | BuffersToKeep;

/** Shared buffers for the thread to keep: see shared_buffers.ts. */
export interface BuffersToKeep {
  readonly id: number;
  readonly buffers: SharedArrayBuffer[];
}
