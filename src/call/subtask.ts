// A fork's own state.
//
//   PENDING --is run here--> RUNNING --> SUCCEEDED | FAILED
//   PENDING --is found to have been taken--> STOLEN --> SUCCEEDED | FAILED, or PENDING if given back
//   RUNNING | STOLEN --gives a promise--> ASYNC --> SUCCEEDED | FAILED

import type { Forkable } from "./forkable.ts";

export const PENDING = 0;
export const RUNNING = 1;
export const STOLEN = 2;
export const ASYNC = 3;
export const SUCCEEDED = 4;
export const FAILED = 5;

/** What made a fork, and does its work. */
export interface Joiner {
  join(fork: Fork): unknown;
  await(fork: Fork): Promise<unknown>;
}

/** What a run of forks have in common. A fork is short-lived, so its cost is mostly its size. */
export interface Site extends Forkable {
  readonly joiner: Joiner;
  /** Whether they have one argument, which then needs no array. */
  readonly isUnary: boolean;
}

/** What a fork needs once it is more than a call that waits on a stack. */
export class Listing {
  /** The next in its scope's list, while it is in that. */
  next: Fork | undefined = undefined;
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

/** The one class behind `Subtask`. */
export class Fork {
  // Declared, for the reason that payload.ts gives.
  declare readonly site: Site;
  declare state: number;
  /** Its arguments, and then its result or error. */
  declare value: unknown;
  /** Counts its scope's forks. */
  declare number: number;
  declare previous: Fork | undefined;
  declare private ownListing: Listing | undefined;

  constructor(site: Site, value: unknown, number: number, previous: Fork | undefined) {
    this.site = site;
    this.state = PENDING;
    this.value = value;
    this.number = number;
    this.previous = previous;
    this.ownListing = undefined;
  }

  get name(): string {
    return this.site.definition.name;
  }

  get args(): unknown[] {
    return this.site.isUnary ? [this.value] : this.value as unknown[];
  }

  /** Whether it has ever needed its listing. */
  get isListed(): boolean {
    return this.ownListing !== undefined;
  }

  get listing(): Listing {
    return this.ownListing ??= new Listing();
  }

  join(): unknown {
    return this.site.joiner.join(this);
  }

  then(
    onFulfilled?: (value: unknown) => unknown,
    onRejected?: (error: unknown) => unknown,
  ): Promise<unknown> {
    return this.site.joiner.await(this).then(onFulfilled, onRejected);
  }
}
