import type { OnReply } from "../call/callback_stubs.ts";
import { ARGUMENT_BYTES, ASKS, CREDIT, FLAG_BITS, PERMIT } from "./layout.ts";
import type { Delivery } from "./messages.ts";
import type { Slot } from "./slot.ts";

/** A task that a thread has claimed. */
export class Claim {
  readonly slot: Slot;
  readonly ticket: number;
  /** Its position in the ring, unless it is in one of the thread's own slots. */
  readonly position: number | undefined;
  readonly functionId: number;
  readonly flags: number;
  /** Whether the slot is PREPARING, as far as the thread knows. */
  isPreparing: boolean;
  /** What it needs besides its slot. It is let go when the arguments have been read. */
  delivery: Delivery | undefined = undefined;
  /** Who waits for the answer to each of its questions, by number. */
  questions: Map<number, OnReply> | undefined = undefined;

  /** `call` is what the slot's CALL held. */
  constructor(
    slot: Slot,
    ticket: number,
    position: number | undefined,
    call: number,
    isPreparing: boolean,
  ) {
    this.slot = slot;
    this.ticket = ticket;
    this.position = position;
    this.functionId = call >>> FLAG_BITS;
    this.flags = call & (1 << FLAG_BITS) - 1;
    this.isPreparing = isPreparing;
  }

  get argumentBytes(): number {
    return this.slot.words[this.slot.base + ARGUMENT_BYTES];
  }

  /** How far its stream may run. */
  get credit(): number {
    return Atomics.load(this.slot.words, this.slot.base + CREDIT);
  }

  /** If the slot has been filled again this may be wrong, but then the task cannot be started. */
  get isPermitted(): boolean {
    const { words, base } = this.slot;
    return this.isPreparing && (this.flags & ASKS) !== 0 &&
      Atomics.load(words, base + PERMIT) === 1;
  }
}
