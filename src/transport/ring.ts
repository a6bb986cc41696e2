import type { Region } from "../codec/region.ts";
import { ASKS, LAP, lapAt, RING_SLOTS, SCANNED, slotAt, STATE } from "./layout.ts";
import { PoolSlot } from "./pool_slot.ts";
import { ID_MASK, phaseOf, READY, readyState } from "./slot.ts";

/**
 * The pool's end of the ring, from which any free thread claims the next task. Threads claim in
 * order, so the slots from `head` to `tail` are all that may be unclaimed. A slot whose task is
 * still running when the ring comes round is passed over.
 */
export class Ring<Task> {
  head = 0;
  tail = 0;
  readonly #memory: Region;
  readonly #slots: (PoolSlot<Task> | undefined)[] = new Array(RING_SLOTS).fill(undefined);

  constructor(memory: Region) {
    this.#memory = memory;
  }

  /** The most tasks that can be unclaimed. */
  get backlog(): number {
    return this.tail - this.head | 0;
  }

  /** The newest slot that may be unclaimed, if it has a task. */
  get last(): PoolSlot<Task> | undefined {
    return this.backlog > 0 ? this.offeredAt(this.tail - 1 | 0) : undefined;
  }

  /** Whether the next task to be claimed needs the pool before it can start. */
  get nextAsks(): boolean {
    return this.backlog > 0 && (this.slot(slotAt(this.head)).call & ASKS) !== 0;
  }

  slot(number: number): PoolSlot<Task> {
    return this.#slots[number] ??= new PoolSlot(this.#memory, number);
  }

  /** The slot to fill next, unless the ring is full. */
  vacancy(): PoolSlot<Task> | undefined {
    while (this.backlog < RING_SLOTS) {
      const slot = this.slot(slotAt(this.tail));
      slot.wasPassedOver = slot.isHeld;
      if (!slot.isHeld) return slot;
      this.#advance(slot);
    }
    return undefined;
  }

  /** Shows the threads the slot that `vacancy` gave. */
  offer(slot: PoolSlot<Task>): void {
    slot.ticket = this.tail & ID_MASK;
    // A plain store is enough: no thread tries this ticket until it has loaded the lap.
    slot.words[slot.base + STATE] = readyState(this.tail);
    this.#advance(slot);
  }

  /** Moves `head` up to the first unclaimed task, and adds the claimed slots to `claimed`. */
  scan(claimed: PoolSlot<Task>[]): void {
    let position = this.head;
    for (; position !== this.tail; position = position + 1 | 0) {
      const slot = this.offeredAt(position);
      if (slot === undefined) continue;
      slot.seen = slot.load();
      if (phaseOf(slot.seen) === READY) break;
      claimed.push(slot);
    }
    if (position !== this.head) Atomics.store(this.#memory.words, SCANNED, this.head = position);
  }

  /** The slot offered at a position from `head` on, unless it was passed over or taken back. */
  offeredAt(position: number): PoolSlot<Task> | undefined {
    const slot = this.#slots[slotAt(position)]!;
    return slot.task !== undefined && !slot.wasPassedOver ? slot : undefined;
  }

  /** The slots that may be unclaimed, oldest first. */
  *[Symbol.iterator](): Iterator<PoolSlot<Task>> {
    for (let position = this.head; position !== this.tail; position = position + 1 | 0) {
      const slot = this.offeredAt(position);
      if (slot !== undefined) yield slot;
    }
  }

  /** Lets go of the slots, which have views of the memory. */
  clear(): void {
    this.#slots.fill(undefined);
    this.head = this.tail;
  }

  #advance(slot: PoolSlot<Task>): void {
    Atomics.store(slot.words, slot.base + LAP, lapAt(this.tail));
    this.tail = this.tail + 1 | 0;
  }
}
