import { STREAMS, TIMED } from "../call/task_flags.ts";
import { encode, encodeThrown, type Packet } from "../codec/encode.ts";
import type { Claim } from "../transport/claim.ts";
import { ASKED, RESULT, STARTED } from "../transport/outbox.ts";
import type { ThreadSide } from "../transport/thread_side.ts";
import type { Run } from "../worker/run_loop.ts";
import type { Child } from "./child.ts";
import {
  AHEAD,
  ANNOUNCES,
  ATTACHED,
  CREDIT,
  Encoded,
  FAILED,
  type Frame,
  INTERRUPTED,
  OVERGROWN,
  REPLY,
  RUN,
} from "./frames.ts";

/** What a task needs of its relay. `RunLoop` says what the last two mean. */
export interface RunRelay {
  readonly side: ThreadSide;
  readonly child: Child;
  /** The task is about to be sent. Gives its id. */
  sending(run: RelayedRun): number;
  /** It could not be sent after all. */
  unsent(id: number): void;
  lookSoon(): void;
  taskEnded(delivered: boolean): void;
}

/** The parent's end of a task that runs in a child. Its values pass through without being decoded. */
export class RelayedRun implements Run<number> {
  readonly #relay: RunRelay;
  readonly #claim: Claim;
  readonly #name: string;
  #id = 0;
  /** Whether the child is yet to say that it has started the task. */
  #isToAnnounce: boolean;
  /** What the child has been told. */
  #isInterrupted: boolean;
  #credit: number;

  /** If the task `mayBeFollowed` by others before it ends, only the child can tell that it arrived. */
  constructor(relay: RunRelay, claim: Claim, name: string, mayBeFollowed: boolean) {
    this.#relay = relay;
    this.#claim = claim;
    this.#name = name;
    this.#isToAnnounce = mayBeFollowed || (claim.flags & TIMED) !== 0;
    this.#isInterrupted = claim.slot.isInterrupted();
    this.#credit = claim.credit;
  }

  get slot(): number {
    return this.#claim.slot.number;
  }

  call(fn: number): void {
    try {
      this.#add(fn, 0, this.#credit);
    } catch (error) {
      this.#relay.unsent(this.#id);
      return this.fail(error);
    }
    this.#relay.child.flush();
  }

  /** Has the task follow those before it, at the child's next `flush`. Gives its id. */
  addAhead(fn: number, turn: number): number {
    this.#add(fn, AHEAD, turn);
    return this.#id;
  }

  #add(fn: number, ahead: number, detail: number): void {
    const { side, child } = this.#relay;
    const id = this.#id = this.#relay.sending(this);
    const flags = this.#claim.flags | ahead | (this.#isToAnnounce ? ANNOUNCES : 0) |
      (this.#isInterrupted ? INTERRUPTED : 0);
    side.passArguments(this.#claim, (region, offset, size, attached) => {
      // Only a task that a pool of threads has passed on has any.
      if (attached !== undefined) child.add(ATTACHED, {}, this.#encode(attached, "the arguments"));
      child.add(RUN, { id, number: fn, flags, detail }, new Encoded(region, offset, size));
    });
  }

  fail(error: unknown): void {
    this.#finish(true, encodeThrown(error), 0);
  }

  hear({ kind, number, flags, detail, body }: Frame): void {
    const { side } = this.#relay;
    if (kind === RESULT) {
      // First, so that the pool knows by the time that it sees the task done.
      if ((flags & OVERGROWN) !== 0) side.claimer.markOvergrown();
      return this.#finish((flags & FAILED) !== 0, body, detail);
    }
    if (kind === ASKED) {
      side.ask(this.#claim, number, body, (failed, value) => this.#reply(number, failed, value));
      return this.#relay.lookSoon();
    }
    if (kind === STARTED) this.#isToAnnounce = false;
    if (kind === STARTED && (this.#claim.flags & TIMED) === 0) return;
    side.send(this.#claim, kind, detail, body);
    side.wakePool(this.#claim);
  }

  /** Tells the child what the pool has written to the slot. */
  passOnNews(): void {
    const { child } = this.#relay;
    const { slot, flags, credit } = this.#claim;
    if (!this.#isInterrupted && slot.isInterrupted()) {
      this.#isInterrupted = true;
      child.interrupt(this.#id);
    } else if ((flags & STREAMS) !== 0 && credit !== this.#credit) {
      child.send(CREDIT, { id: this.#id, detail: this.#credit = credit });
    }
  }

  /** The child has ended. `isUnread` says that it left the task's frame in the pipe. */
  giveBackIfUnstarted(isUnread: boolean): void {
    if (isUnread || this.#isToAnnounce) this.#relay.side.claimer.giveBack(this.#claim);
  }

  #reply(number: number, failed: boolean, value: unknown): void {
    let packet: Packet;
    try {
      packet = failed ? encodeThrown(value, "process") : this.#encode(value, "a callback's result");
    } catch (refusal) {
      return this.#reply(number, true, refusal);
    }
    this.#relay.child.send(REPLY, { id: this.#id, number, flags: failed ? FAILED : 0 }, packet);
  }

  #encode(value: unknown, what: string): Packet {
    return encode(value, what, this.#name, undefined, "process");
  }

  #finish(failed: boolean, outcome: Packet, endedAt: number): void {
    this.#relay.taskEnded(this.#relay.side.finish(this.#claim, failed, outcome, endedAt));
  }
}
