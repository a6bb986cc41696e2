// A SharedArrayBuffer can reach a thread only in a message, so a job that holds one must be mailed.
// Programs pass the same few to task after task. Once that has been seen, the pool gives them to
// every thread under an id, and their jobs go through the ring like any other.
//
// The table's changes are mail with no slot. A thread reads its mail before it claims anything that
// was offered later, and looks an id up as it claims. So it has every id that it meets, provided that
// none is withdrawn while a job that names it is unclaimed.

import { isSharedArrayBuffer } from "node:util/types";
import type { Clock, Timer } from "../base/clock.ts";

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
  entry: SharedEntry | undefined = undefined;
  longer: WeakMap<object, Sighting> | undefined = undefined;
}

export class SharedEntry {
  readonly id: number;
  readonly buffers: SharedArrayBuffer[];
  /** Where in the ring it was last named, and whether that was since the last sweep. */
  position: number | undefined = undefined;
  isUsed = true;

  constructor(id: number, buffers: SharedArrayBuffer[]) {
    this.id = id;
    this.buffers = buffers;
  }

  /** A job that names it is being offered at `position`. Gives the id for its slot. */
  nameAt(position: number): number {
    this.position = position;
    this.isUsed = true;
    return this.id;
  }
}

/** What the table needs of the pool's side. */
interface Host {
  readonly ring: Ring;
  /** Lists the threads that may yet claim a job. */
  readonly waker: { readonly links: readonly ThreadLink[] };
  observeClaims(): void;
}

/** The pool's side of the table. */
export class SharedTable {
  readonly #host: Host;
  readonly #clock: Clock;
  readonly #root = new Sighting();
  readonly #entries = new Map<SharedEntry, Sighting>();
  readonly #freeIds: number[] = [];
  #bytes = 0;
  #timer: Timer | undefined;

  constructor(host: Host, clock: Clock) {
    this.#host = host;
    this.#clock = clock;
  }

  /** The whole table, for a new thread. */
  contents(): SharedEntries {
    return [...this.#entries.keys()].map(({ id, buffers }) => [id, buffers]);
  }

  /** The entry that every thread has for `attached`. A job with none must be mailed. */
  entryOf(attached: readonly unknown[]): SharedEntry | undefined {
    return this.#find(attached)?.entry;
  }

  /** Counts a job that was mailed. Sharing costs a message for each thread, so it waits for as many. */
  mailed(attached: readonly unknown[]): void {
    const sighting = this.#find(attached);
    if (sighting === undefined || sighting.entry !== undefined) return;
    const { links } = this.#host.waker;
    // Unread mail keeps its buffers alive, so a thread in a long task must not be sent ever more.
    if (++sighting.count > links.length && links.every((link) => link.hasReadWithdrawals)) {
      this.#add(sighting, attached as SharedArrayBuffer[]);
    }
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
    const bytes = sizeOf(buffers);
    if (this.#entries.size === MOST_ENTRIES || this.#bytes + bytes > MOST_BYTES) return;
    const id = this.#freeIds.pop() ?? this.#entries.size + 1;
    const entry = new SharedEntry(id, buffers);
    this.#entries.set(entry, sighting);
    this.#bytes += bytes;
    sighting.count = 0;
    if (this.#announce({ added: [[id, buffers]], withdrawn: [] })) sighting.entry = entry;
    this.#timer ??= this.#clock.setTimer(this.#sweep, UNUSED_MS, false);
  }

  readonly #sweep = (): void => {
    this.#host.observeClaims();
    this.#withdrawUnused();
    this.#timer = this.#entries.size === 0
      ? undefined
      : this.#clock.setTimer(this.#sweep, UNUSED_MS, false);
  };

  #withdrawUnused(): void {
    const { head, backlog } = this.#host.ring;
    const withdrawn: number[] = [];
    for (const [entry, sighting] of this.#entries) {
      const mayBeUnclaimed = entry.position !== undefined && entry.position - head >>> 0 < backlog;
      if (!entry.isUsed && !mayBeUnclaimed) {
        withdrawn.push(entry.id);
        this.#entries.delete(entry);
        this.#bytes -= sizeOf(entry.buffers);
        if (sighting.entry === entry) sighting.entry = undefined;
      }
      entry.isUsed = false;
    }
    this.#freeIds.push(...withdrawn);
    if (withdrawn.length > 0) this.#announce({ added: [], withdrawn });
  }

  /** Returns whether every thread has been told. */
  #announce(change: SharedChange): boolean {
    return this.#host.waker.links.filter((link) => !link.announce(change)).length === 0;
  }
}

function sizeOf(buffers: SharedArrayBuffer[]): number {
  return buffers.reduce((sum, buffer) => sum + buffer.maxByteLength, 0);
}
