// A SharedArrayBuffer can reach a thread only in a message, and programs pass the same few to task
// after task. So threads keep those that come again and again, and the tasks name them by an id.
//
// The two sides need not agree. A thread that lacks an id asks for it, like any other attachment. It
// seldom has to, because it keeps buffers for longer than the pool goes without posting them again.

import { isSharedArrayBuffer } from "node:util/types";
import type { Clock, Timer } from "../base/clock.ts";
import type { BuffersToKeep } from "./messages.ts";

export const REPOST_MS = 1000;
export const KEEP_MS = 2 * REPOST_MS;
/** The most that a thread keeps, beside the latest. */
export const MOST_KEPT = 1024;
export const MOST_KEPT_BYTES = 256 * 1024 * 1024;

/** What the pool knows of one list of buffers. It is a node in the tree of all such lists. */
export class BufferList {
  id = 0;
  uses = 0;
  /** When it was last posted, and to which threads. */
  postedAt = -Infinity;
  postedTo: WeakSet<object> | undefined = undefined;
  #longer: WeakMap<object, BufferList> | undefined = undefined;

  /** The list of `values` in the tree from `list`, unless one of them is no shared buffer. */
  static find(list: BufferList, values: readonly unknown[]): BufferList | undefined {
    for (const value of values as object[]) {
      let next = list.#longer?.get(value);
      if (next === undefined) {
        if (!isSharedArrayBuffer(value)) return undefined;
        (list.#longer ??= new WeakMap()).set(value, next = new BufferList());
      }
      list = next;
    }
    return list;
  }
}

/** The buffers that a thread keeps, oldest first. */
export class KeptBuffers {
  readonly #kept = new Map<number, { buffers: SharedArrayBuffer[]; bytes: number; at: number }>();
  readonly #clock: Clock;
  readonly #mayBeNeeded: () => boolean;
  #bytes = 0;
  #timer: Timer | undefined;

  /** Nothing is dropped for its age while `mayBeNeeded`, since a waiting task may name it. */
  constructor(clock: Clock, mayBeNeeded: () => boolean) {
    this.#clock = clock;
    this.#mayBeNeeded = mayBeNeeded;
  }

  get(id: number): SharedArrayBuffer[] | undefined {
    return this.#kept.get(id)?.buffers;
  }

  keep({ id, buffers }: BuffersToKeep): void {
    this.#drop(id);
    for (const oldest of this.#kept.keys()) {
      if (this.#kept.size < MOST_KEPT && this.#bytes <= MOST_KEPT_BYTES) break;
      this.#drop(oldest);
    }
    const bytes = buffers.reduce((sum, buffer) => sum + buffer.byteLength, 0);
    this.#kept.set(id, { buffers, bytes, at: this.#clock.now() });
    this.#bytes += bytes;
    this.#timer ??= this.#clock.setTimer(this.#sweep, KEEP_MS, false);
  }

  #drop(id: number): void {
    this.#bytes -= this.#kept.get(id)?.bytes ?? 0;
    this.#kept.delete(id);
  }

  readonly #sweep = (): void => {
    const oldEnough = this.#mayBeNeeded() ? -Infinity : this.#clock.now() - KEEP_MS;
    for (const [id, { at }] of this.#kept) if (at <= oldEnough) this.#drop(id);
    this.#timer = this.#kept.size > 0
      ? this.#clock.setTimer(this.#sweep, REPOST_MS, false)
      : undefined;
  };
}
