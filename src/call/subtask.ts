// A fork's own state.
//
//   PENDING --is run here--> RUNNING --> SUCCEEDED | FAILED
//   PENDING --is found to have been taken--> STOLEN --> SUCCEEDED | FAILED, or PENDING if given back
//   RUNNING | STOLEN --gives a promise--> ASYNC --> SUCCEEDED | FAILED

import { isSharedArrayBuffer } from "node:util/types";
import { encode, encodeArguments, encodeThrown } from "../codec/encode.ts";
import type { TaskFunction } from "./current_task.ts";
import { unpack } from "./payload.ts";
import type { Definition } from "./target.ts";

export const PENDING = 0;
export const RUNNING = 1;
export const STOLEN = 2;
export const ASYNC = 3;
export const SUCCEEDED = 4;
export const FAILED = 5;

/** A function that can be forked. */
export interface Forkable {
  readonly fn: TaskFunction;
  readonly definition: Definition;
  /** Whether it is declared so. Any other may still turn out to give a promise. */
  readonly isAsync: boolean;
}

/** What made a fork, and does its work. */
export interface Joiner {
  join(fork: Fork): unknown;
  await(fork: Fork): Promise<unknown>;
}

/** What few forks need. */
export class ForkExtras {
  /** The token under which it is offered to other threads, and the number of that question. */
  token = 0;
  question = 0;
  /** Whether somebody has asked for the outcome, so that a failure is not its parent's too. */
  isRead = false;
  promise: Promise<unknown> | undefined = undefined;
  onSettled: (() => void) | undefined = undefined;
  /** Has it started on this thread soon, if it is awaited. */
  schedule: (() => void) | undefined = undefined;
  /** Interrupts it, while it awaits on this thread. */
  stop: (() => void) | undefined = undefined;
}

/** The one class behind `Subtask`. It is also a link in its scope's list. */
export class Fork {
  // Declared, for the reason that payload.ts gives.
  declare readonly joiner: Joiner;
  declare readonly target: Forkable;
  declare state: number;
  /** Its arguments, and then its result or error. */
  declare value: unknown;
  /** Counts the scope's forks, in the order of the list. It is 0 for one that is not in it. */
  declare number: number;
  declare previous: Fork;
  declare next: Fork;
  declare extras: ForkExtras | undefined;

  constructor(joiner: Joiner, target: Forkable, args: unknown[]) {
    this.joiner = joiner;
    this.target = target;
    this.state = PENDING;
    this.value = args;
    this.number = 0;
    this.previous = this.next = this;
    this.extras = undefined;
  }

  get name(): string {
    return this.target.definition.name;
  }

  needExtras(): ForkExtras {
    return this.extras ??= new ForkExtras();
  }

  join(): unknown {
    return this.joiner.join(this);
  }

  then(
    onFulfilled?: (value: unknown) => unknown,
    onRejected?: (error: unknown) => unknown,
  ): Promise<unknown> {
    return this.joiner.await(this).then(onFulfilled, onRejected);
  }
}

// A subtask gets copies even where it was forked, so that its outcome never depends on where it ran.

export function isPrimitive(value: unknown): boolean {
  return typeof value === "number" || typeof value === "string" || typeof value === "boolean" ||
    value === undefined || value === null || typeof value === "bigint";
}

function needsNoCopy(value: unknown): boolean {
  return isPrimitive(value) ||
    isSharedArrayBuffer(ArrayBuffer.isView(value) ? value.buffer : value);
}

export function copyArguments(args: unknown[], { definition }: Forkable): unknown[] {
  for (let index = 0; index < args.length; index++) {
    if (!needsNoCopy(args[index])) {
      return unpack(encodeArguments(args, definition.name)) as unknown[];
    }
  }
  return args;
}

export function copyResult(value: unknown, name: string): unknown {
  return needsNoCopy(value) ? value : unpack(encode(value, "the result", name));
}

export function copyThrown(error: unknown): unknown {
  return unpack(encodeThrown(error));
}
