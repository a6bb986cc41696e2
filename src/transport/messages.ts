// What the pool sends a thread other than through shared memory.

import type { Definition } from "../call/target.ts";

/** A call that each thread makes once. */
export interface PackedCall {
  readonly definition: Definition;
  readonly bytes: ArrayBuffer;
  readonly attached: unknown[] | undefined;
}

/** What all the threads of a pool are told at their start. */
export interface ThreadSettings {
  /** How many tasks the thread runs at once, and in its life. */
  readonly concurrency: number;
  readonly quota: number;
  readonly interruptGrace: number;
  readonly processors: number;
  readonly setup: PackedCall | undefined;
  readonly teardown: PackedCall | undefined;
}

/** Shared buffers that every thread holds, by id: see shared_table.ts. */
export type SharedEntries = [id: number, buffers: SharedArrayBuffer[]][];

export interface SharedChange {
  readonly added: SharedEntries;
  readonly withdrawn: number[];
}

/** A thread's start data. */
export interface ThreadStart extends ThreadSettings {
  /** Marks the slots that the thread claims. No other has it until this one has ended. */
  readonly id: number;
  readonly poolMemory: SharedArrayBuffer;
  readonly threadMemory: SharedArrayBuffer;
  /** The `clockOrigin` of the pool's thread. */
  readonly clockOrigin: number;
  readonly shared: SharedEntries;
}

/** What a mailed task needs besides its slot. It is posted before the slot is offered. */
export interface Parcel {
  readonly ticket: number;
  readonly definition?: Definition | undefined;
  readonly bytes?: ArrayBuffer | undefined;
  readonly attached?: unknown[] | undefined;
  /** A parcel with this belongs to no task. */
  readonly change?: SharedChange;
}
