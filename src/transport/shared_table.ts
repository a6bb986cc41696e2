// A SharedArrayBuffer can reach a thread only in a message, so a job that holds one must be mailed.
// Programs pass the same few to task after task. Once that has been seen, the pool gives them to
// every thread under an id, and their jobs go through the ring like any other.
//
// The table's changes are mail with no slot. A thread reads its mail before it claims anything that
// was offered later, and looks an id up as it claims. So it has every id that it meets, provided that
// none is withdrawn while a job that names it is unclaimed.

import { isSharedArrayBuffer } from "node:util/types";
import type { Clock, Timer } from "../task/clock.ts";
import { NOT_SHARED } from "./layout.ts";
import type { SharedChange, SharedEntries } from "./messages.ts";
import type { Ring } from "./ring.ts";
import type { ThreadLink } from "./thread_link.ts";

/** The table keeps buffers alive, so it is bounded, and lets go of those unused for this long. */
export const UNUSED_MS = 1000;
export const MOST_ENTRIES = 1024;
export const MOST_BYTES = 256 * 1024 * 1024;

/** A list of buffers that a job has held, as a node in the tree of all such lists. */
class Sighting {
  count = 0;
  entry: Entry | undefined = undefined;
  longer: WeakMap<object, Sighting> | undefined = undefined;
}

interface Entry {
  readonly id: number;
  readonly sighting: Sighting;
  readonly buffers: SharedArrayBuffer[];
  readonly bytes: number;
  /** Where in the ring it was last named, and whether that was since the last sweep. */
  position: number;
  isUsed: boolean;
}

/** The pool's side of the table. */
export class SharedTable {
  readonly #ring: Ring;
  readonly #links: readonly ThreadLink[];
  readonly #clock: Clock;
  readonly #root = new Sighting();
  readonly #entries = new Set<Entry>();
  readonly #freeIds: number[] = [];
  #bytes = 0;
  #timer: Timer | undefined;

  /** `links` always lists the threads that may yet claim a job. */
  constructor(ring: Ring, links: readonly ThreadLink[], clock: Clock) {
    this.#ring = ring;
    this.#links = links;
    this.#clock = clock;
  }

  /** The whole table, for a new thread. */
  contents(): SharedEntries {
    return [...this.#entries].map(({ id, buffers }) => [id, buffers]);
  }

  /** The id of `attached`, for the job that is offered next, or NOT_SHARED if it must be mailed. */
  idOf(attached: readonly unknown[]): number {
    const entry = this.#find(attached)?.entry;
    if (entry === undefined) return NOT_SHARED;
    entry.position = this.#ring.tail;
    entry.isUsed = true;
    return entry.id;
  }

  /** Counts a job that was mailed. Sharing costs a message for each thread, so it waits for as many. */
  mailed(attached: readonly unknown[]): void {
    const sighting = this.#find(attached);
    if (sighting === undefined || sighting.entry !== undefined) return;
    if (++sighting.count > this.#links.length) this.#add(sighting, attached as SharedArrayBuffer[]);
  }

  #find(attached: readonly unknown[]): Sighting | undefined {
    let sighting = this.#root;
    for (const value of attached) {
      const longer = sighting.longer ??= new WeakMap();
      let next = longer.get(value as object);
      if (next === undefined) {
        if (!isSharedArrayBuffer(value)) return undefined;
        longer.set(value, next = new Sighting());
      }
      sighting = next;
    }
    return sighting;
  }

  #add(sighting: Sighting, buffers: SharedArrayBuffer[]): void {
    const bytes = buffers.reduce((sum, buffer) => sum + buffer.maxByteLength, 0);
    if (this.#entries.size === MOST_ENTRIES || this.#bytes + bytes > MOST_BYTES) return;
    const id = this.#freeIds.pop() ?? this.#entries.size + 1;
    const entry = { id, sighting, buffers, bytes, position: this.#ring.head - 1 | 0, isUsed: true };
    this.#entries.add(entry);
    this.#bytes += bytes;
    sighting.count = 0;
    if (this.#announce({ added: [[id, buffers]], withdrawn: [] })) sighting.entry = entry;
    this.#timer ??= this.#clock.setTimer(this.#sweep, UNUSED_MS, false);
  }

  readonly #sweep = (): void => {
    // Unread mail keeps its buffers alive, so a thread in a long task must not be sent ever more.
    if (this.#links.every((link) => link.hasReadWithdrawals)) this.#withdrawUnused();
    this.#timer = this.#entries.size === 0
      ? undefined
      : this.#clock.setTimer(this.#sweep, UNUSED_MS, false);
  };

  #withdrawUnused(): void {
    const { head, backlog } = this.#ring;
    const withdrawn: number[] = [];
    for (const entry of this.#entries) {
      const mayBeUnclaimed = entry.position - head >>> 0 < backlog;
      if (!entry.isUsed && !mayBeUnclaimed) {
        withdrawn.push(entry.id);
        this.#entries.delete(entry);
        this.#bytes -= entry.bytes;
        if (entry.sighting.entry === entry) entry.sighting.entry = undefined;
      }
      entry.isUsed = false;
    }
    this.#freeIds.push(...withdrawn);
    if (withdrawn.length > 0) this.#announce({ added: [], withdrawn });
  }

  /** Returns whether every thread has been told. */
  #announce(change: SharedChange): boolean {
    return this.#links.filter((link) => !link.announce(change)).length === 0;
  }
}
