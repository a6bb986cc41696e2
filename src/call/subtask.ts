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

/** What a run of forks have in common. */
export interface Site extends Forkable {
  /** Whether they have one argument, which then needs no array. */
  readonly isUnary: boolean;
}

/** The record of a fork. One that is joined in its turn and gives a primitive never needs any. */
export class Fork {
  readonly site: Site;
  state = PENDING;
  /** Its arguments, and then its result or error. */
  value: unknown;
  /** Counts its scope's forks, in the order of the list. */
  number: number;
  /** Its neighbours, while it is in that list. */
  previous: Fork | undefined = undefined;
  next: Fork | undefined = undefined;
  /** The token under which it is offered to other threads, and the number of that question. */
  token = 0;
  question = 0;
  /** Whether somebody has asked for the outcome, so that a failure is not its parent's too. */
  isRead = false;
  gavePromise = false;
  promise: Promise<unknown> | undefined = undefined;
  onSettled: (() => void) | undefined = undefined;
  /** Has it started on this thread soon, if it is awaited. */
  schedule: (() => void) | undefined = undefined;
  /** Interrupts it, while it awaits on this thread. */
  stop: (() => void) | undefined = undefined;

  constructor(site: Site, value: unknown, number = 0) {
    this.site = site;
    this.value = value;
    this.number = number;
  }

  get name(): string {
    return this.site.definition.name;
  }

  get args(): unknown[] {
    return this.site.isUnary ? [this.value] : this.value as unknown[];
  }
}
