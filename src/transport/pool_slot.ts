import type { Packet } from "../codec/encode.ts";
import { copyBytes, type Region } from "../codec/region.ts";
import { type Job, REPEATS } from "../future/job.ts";
import { STREAMS, UNWANTED } from "../call/task_flags.ts";
import type { Arena } from "./arena.ts";
import {
  ARGUMENT_BYTES,
  ARGUMENTS_AT,
  BODY_BYTES,
  CALL,
  CREDIT,
  FLAG_BITS,
  FLAG_MASK,
  IN_PARCEL,
  IN_SLOT,
} from "./layout.ts";
import { Slot } from "./slot.ts";
import type { ThreadLink } from "./thread_link.ts";

/** A slot, with what the pool knows of the job in it. */
export class PoolSlot extends Slot {
  job: Job | undefined = undefined;
  /** Whether it cannot be filled: it has a job, or an abandoned thread may still touch it. */
  isHeld = false;
  /** Where in the ring it was last offered. */
  position = 0;
  /** The thread that was mailed the job, or that has been seen to claim it. */
  link: ThreadLink | undefined = undefined;
  /** The state as last loaded. */
  seen = 0;
  /** Where the arguments are: what ARGUMENTS_AT holds. */
  at = IN_SLOT;
  /** A result that came through the outbox, and about how large it is. */
  result: unknown = undefined;
  resultBytes = 0;

  /**
   * Writes a job into the slot. Its arguments come from `packet`, or else from where the job keeps
   * them. False if shared memory has no room for them; they are then left where they were.
   */
  fill(job: Job, functionId: number, arena: Arena, poolMemory: Region, packet?: Packet): boolean {
    const { words, base } = this;
    const { size } = job;
    const inSlot = size <= BODY_BYTES;
    const offset = inSlot ? this.body : arena.allocate(size);
    words[base + CALL] = functionId << FLAG_BITS | job.flags & FLAG_MASK;
    words[base + ARGUMENT_BYTES] = size;
    words[base + ARGUMENTS_AT] = this.at = inSlot ? IN_SLOT : offset < 0 ? IN_PARCEL : offset;
    if ((job.flags & STREAMS) !== 0) this.#connectStream(job);
    if (offset < 0) return false;
    const region = inSlot ? this.region : poolMemory;
    if (packet !== undefined) packet.copyTo(region, offset);
    else copyBytes(job.region!, job.offset, region, offset, size);
    if ((job.flags & REPEATS) === 0) {
      job.region = region;
      job.offset = offset;
    }
    return true;
  }

  /** Tells a thread that is still loading the job's function not to call it. */
  markUnwanted(): void {
    Atomics.or(this.words, this.base + CALL, UNWANTED);
  }

  /** Makes the slot the job's carrier. */
  hold(job: Job): void {
    this.job = job;
    this.isHeld = true;
    job.carrier = this;
  }

  /** Parts the slot from its job. */
  detach(): void {
    this.job!.carrier = undefined;
    this.job = this.link = this.result = undefined;
  }

  /** Lets the slot and its arguments' memory be used again. */
  free(arena: Arena): void {
    if (this.at > IN_SLOT) arena.free(this.at, this.words[this.base + ARGUMENT_BYTES]);
    this.isHeld = false;
  }

  #connectStream(job: Job): void {
    const reader = job.extras!.reader!;
    this.words[this.base + CREDIT] = reader.credit;
    reader.onCredit = () => {
      if (this.job === job) this.grant(reader.credit);
    };
  }
}
