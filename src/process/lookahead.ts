// Most of a short task's cost is waking its child, and then its parent. So while results come quickly
// and the ring has plenty, a child is sent the next few tasks behind the one that it runs. That makes
// the benchmark's "burst" row three times as fast.
//
// Their slots stay PREPARING until the child is known to have started them, and the pool recalls them
// before it takes one back: see turnstile.ts. So it is as if they still waited in the ring.

import { Backlog } from "../base/backlog.ts";
import { inputFirst, systemClock, type Timer } from "../base/clock.ts";
import { HAS_ENVELOPE, REPORTS_PROGRESS, TIMED } from "../call/task_flags.ts";
import type { ClaimsAhead } from "../thread/thread.ts";
import type { Claim } from "../transport/claim.ts";
import type { ThreadSettings } from "../transport/messages.ts";
import { STALLED } from "../transport/outbox.ts";
import type { ThreadSide } from "../transport/thread_side.ts";
import type { Turnstile } from "./turnstile.ts";

/** Other tasks need the pool before they start, or may wait for their submitter. */
const ALLOWED_FLAGS = HAS_ENVELOPE | REPORTS_PROGRESS | TIMED;
/** How much is sent ahead at most: in tasks, in time at the pace of the last ones, and in bytes. */
const MOST_TASKS = 48;
const MOST_MS = 4;
const MOST_BYTES = 256 * 1024;
/** With no result for this long, the tasks are behind a long one, and another child should have them. */
const STALL_MS = 8;
/** A recall empties the ring and fills it again, so after one, none is sent ahead for this long. */
const REST_MS = 50;

const clock = inputFirst(systemClock);

interface Sent {
  readonly id: number;
  readonly turn: number;
  readonly claim: Claim;
}

/** What the lookahead needs of its relay. */
export interface AheadRelay {
  readonly side: ThreadSide;
  /** Sends a task to wait for its turn, and gives its id. */
  sendAhead(claim: Claim, turn: number): number;
  /** That task will not start in the child. */
  unsent(id: number): void;
}

/** A child that is shared has several tasks already, and one that may be spent must start no more. */
export function mayLookAhead({ concurrency, quota, memoryLimit }: ThreadSettings): boolean {
  return concurrency === 1 && Math.min(quota, memoryLimit) === Infinity;
}

export class Lookahead implements ClaimsAhead {
  readonly #relay: AheadRelay;
  readonly #turnstile: Turnstile;
  readonly #sent = new Backlog<Sent>();
  #bytes = 0;
  #lastTurn = 0;
  /** How many results have come since that time. */
  #results = 0;
  #countedFrom = 0;
  #restsUntil = 0;
  #stallTimer: Timer | undefined;

  constructor(relay: AheadRelay, turnstile: Turnstile) {
    this.#relay = relay;
    this.#turnstile = turnstile;
  }

  /** The child was idle, and has been sent a task. */
  beganWork(): void {
    if (this.#results === 0) this.#countedFrom = clock.now();
  }

  /** The child has sent a frame about that task, which has therefore started. */
  heard(id: number, isResult: boolean): void {
    if (this.#sent.peek()?.id === id) this.#started();
    if (isResult) this.#results++;
  }

  /** Sends more ahead, if the results since the last call make that worth while. */
  topUp(): void {
    if (this.#results === 0) return;
    const { claimer, likelyThreads } = this.#relay.side;
    const sent = this.#sent;
    const now = clock.now();
    const most = Math.min(
      Math.floor(MOST_MS * this.#results / (now - this.#countedFrom)),
      MOST_TASKS,
    );
    this.#results = 0;
    this.#countedFrom = now;
    // One write then serves many tasks.
    if (claimer.active === 0 || sent.size > most / 2 || now < this.#restsUntil) return;
    while (sent.size < most && this.#bytes < MOST_BYTES) {
      // As many are left for each other child, so that all end together.
      const claim = claimer.claimAhead(ALLOWED_FLAGS, sent.size * (likelyThreads - 1));
      if (claim === undefined) break;
      const turn = ++this.#lastTurn;
      sent.push({ id: this.#relay.sendAhead(claim, turn), turn, claim });
      this.#bytes += claim.argumentBytes;
    }
    if (sent.size > 0) this.#stallTimer ??= clock.setTimer(this.#lookForStall, STALL_MS, false);
  }

  readonly #lookForStall = (): void => {
    this.#stallTimer = undefined;
    if (this.#sent.size === 0) return;
    const left = this.#countedFrom + STALL_MS - clock.now();
    if (left > 0) this.#stallTimer = clock.setTimer(this.#lookForStall, left, false);
    else this.#relay.side.notify(STALLED);
  };

  has(slot?: number): boolean {
    if (slot === undefined) return this.#sent.size > 0;
    return this.#sent.toArray().some(({ claim }) => claim.slot.number === slot);
  }

  recall(): number[] {
    const sent = this.#sent;
    if (sent.size === 0) return [];
    const reached = this.#turnstile.stop(sent.peek()!.turn, this.#lastTurn);
    while (sent.size > 0 && sent.peek()!.turn <= reached) this.#started();
    this.#restsUntil = clock.now() + REST_MS;
    return Array.from({ length: sent.size }, () => {
      const { id, claim } = this.#shift();
      this.#relay.unsent(id);
      return claim.slot.number;
    });
  }

  #started(): void {
    this.#relay.side.claimer.start(this.#shift().claim);
  }

  #shift(): Sent {
    const sent = this.#sent.shift();
    this.#bytes -= sent.claim.argumentBytes;
    return sent;
  }
}
