import { IN_SLOT } from "./layout.ts";
import { phaseOf, READY, Slot } from "./slot.ts";

/** The record that ended a task, until the slot is seen to be DONE. */
export interface Outcome {
  readonly kind: number;
  readonly value: unknown;
  readonly kib: number;
  readonly endedAt: number;
}

/** A slot, with what the pool knows of the task in it. */
export class PoolSlot<Task> extends Slot {
  task: Task | undefined = undefined;
  /** Whether it cannot be filled: it has a task, or an abandoned thread may still touch it. */
  isHeld = false;
  /** In the ring: whether the ring passed over it when it last came round. */
  wasPassedOver = false;
  /** The ticket with which it was last offered. */
  ticket = 0;
  /** The id of the thread that was handed the task, or that has been seen to claim it. */
  thread: number | undefined = undefined;
  /** The state as last loaded. */
  seen = 0;
  /** What the pool wrote to CALL, ARGUMENT_BYTES and ARGUMENTS_AT. */
  call = 0;
  argumentBytes = 0;
  at = IN_SLOT;
  /** Whether the pool has heard of the question "May I start?", and the message that answered it, if any. */
  wasAsked = false;
  answeredIn: number | "no message" | undefined = undefined;
  /** Whether a value of the task's could not be read, so that those after it must not be passed on. */
  isGarbled = false;
  outcome: Outcome | undefined = undefined;

  get isUnclaimed(): boolean {
    return phaseOf(this.load()) === READY;
  }
}
