// How a thread takes tasks. Before each claim it acts on the pool's updates, which it loads after the
// ring. So a task that was offered after an update is never claimed in ignorance of it.

import { PINNED } from "../call/task_flags.ts";
import type { Region } from "../codec/region.ts";
import { Claim } from "./claim.ts";
import type { Inbox } from "./inbox.ts";
import {
  ASKS,
  CALL,
  CLAIMED,
  COMES_AFTER,
  DISMISSED,
  FLAG_BITS,
  IDLE,
  IDLE_WORDS,
  LAP,
  lapAt,
  OFF_THE_RING,
  OVERGROWN,
  OWN_SLOTS_USED,
  RANK,
  RING_SLOTS,
  SCANNED,
  SHARES,
  slotAt,
  slotBase,
  THREAD_IDS,
  UPDATES,
  UPDATES_SEEN,
} from "./layout.ts";
import type { ThreadStart } from "./messages.ts";
import {
  advance,
  ID_MASK,
  idOf,
  isBefore,
  ownedState,
  phaseOf,
  PREPARING,
  READY,
  readyState,
  RUNNING,
  Slot,
} from "./slot.ts";

/** Whether the pool has filled or passed over that position of the ring. */
function hasReached(words: Int32Array, position: number): boolean {
  return Atomics.load(words, slotBase(slotAt(position)) + LAP) !== lapAt(position - RING_SLOTS);
}

/** One of a thread's own slots, which was READY with that ticket. */
interface Handed {
  readonly slot: Slot;
  readonly ticket: number;
}

function isPinned({ slot }: Handed): boolean {
  return (slot.words[slot.base + CALL] & PINNED) !== 0;
}

export class Claimer {
  /** How many claims the thread has. */
  active = 0;
  /** See RANK. */
  rank: number = OFF_THE_RING;
  /** The position in the ring that it looks at next. */
  position: number;
  /** Whether the last `claim` left a task to an idle thread. */
  hasDeferred = false;
  readonly #id: number;
  readonly #concurrency: number;
  readonly #pool: Region;
  readonly #own: Region;
  readonly #inbox: Inbox;
  readonly #isLoaded: (functionId: number) => boolean;
  #claimsLeft: number;
  #isOvergrown = false;
  #updatesSeen = 0;
  /** Its own slots that were READY at the last update, oldest first. */
  #handed: Handed[] = [];

  constructor(
    start: ThreadStart,
    pool: Region,
    own: Region,
    inbox: Inbox,
    isLoaded: (functionId: number) => boolean,
  ) {
    this.#id = start.id;
    this.#concurrency = start.concurrency;
    this.#claimsLeft = start.quota;
    this.#pool = pool;
    this.#own = own;
    this.#inbox = inbox;
    this.#isLoaded = isLoaded;
    this.position = Atomics.load(pool.words, SCANNED);
  }

  get hasRoom(): boolean {
    return this.active < this.#concurrency &&
      (this.#claimsLeft > 0 || this.#claimsLeft === 0 && this.#handed.some(isPinned));
  }

  get isOnRing(): boolean {
    return this.rank !== OFF_THE_RING && !this.#isOvergrown;
  }

  get hasUpdates(): boolean {
    return Atomics.load(this.#own.words, UPDATES) !== this.#updatesSeen;
  }

  /** Whether the pool has no more use for this thread. */
  get isDismissed(): boolean {
    return Atomics.load(this.#own.words, UPDATES) === DISMISSED;
  }

  get hasHanded(): boolean {
    return this.#handed.length > 0;
  }

  /** Whether the ring may have a task that this thread has not looked at. */
  get ringHasMore(): boolean {
    return hasReached(this.#pool.words, this.position);
  }

  /** Whether the ring may have a task that no thread has claimed. */
  get ringHasBacklog(): boolean {
    return hasReached(this.#pool.words, Atomics.load(this.#pool.words, SCANNED));
  }

  /**
   * Takes the next task, if there is one for this thread. With `defers`, it leaves the ring's to any
   * thread that is idle.
   */
  claim(usesRing: boolean, defers: boolean): Claim | undefined {
    const words = this.#pool.words;
    this.hasDeferred = false;
    for (;;) {
      const position = this.position;
      const base = slotBase(slotAt(position));
      const lap = Atomics.load(words, base + LAP);
      const updates = Atomics.load(this.#own.words, UPDATES);
      if (updates === DISMISSED) return undefined;
      if (updates !== this.#updatesSeen) this.#update(updates);
      if (!this.hasRoom) return undefined;
      const looksAtRing = usesRing && this.isOnRing && !this.hasDeferred &&
        lap !== lapAt(position - RING_SLOTS) && (this.#handed.length === 0 || this.#ringIsFirst);
      if (!looksAtRing) {
        if (this.#handed.length === 0) return undefined;
        const next = this.#claimsLeft > 0 ? 0 : this.#handed.findIndex(isPinned);
        const [handed] = this.#handed.splice(next, 1);
        const claim = this.#take(handed.slot, handed.ticket, undefined);
        if (claim !== undefined) return claim;
      } else if (lap !== lapAt(position)) this.position = Atomics.load(words, SCANNED);
      else {
        const slot = new Slot(this.#pool, slotAt(position));
        this.hasDeferred = defers && slot.isIn(readyState(position)) && this.#isAnyIdle();
        if (this.hasDeferred) continue;
        const claim = this.#take(slot, position & ID_MASK, position);
        if (claim !== undefined) {
          words[CLAIMED] = this.position = position + 1 | 0;
          return claim;
        }
        const ahead = words[CLAIMED] - position | 0;
        this.position = position + (ahead > 0 && ahead <= RING_SLOTS ? ahead : 1) | 0;
      }
    }
  }

  /**
   * For a thread that is served from the pool's own, and has no room: takes the ring's next task and
   * leaves it PREPARING. That must be ready to call, have only those `flags`, and have `more` behind it.
   */
  claimAhead(flags: number, more: number): Claim | undefined {
    const { words } = this.#pool;
    this.catchUp();
    if (this.isDismissed || !this.isOnRing || this.hasHanded) return undefined;
    let position = words[SCANNED];
    if ((this.position - position | 0) > 0) position = this.position;
    for (; hasReached(words, position); this.position = position = position + 1 | 0) {
      const slot = new Slot(this.#pool, slotAt(position));
      if (!slot.isIn(readyState(position))) continue;
      const call = words[slot.base + CALL];
      const last = position + more | 0;
      const isWanted = (call & (1 << FLAG_BITS) - 1 & ~flags) === 0 && !slot.isInterrupted() &&
        this.#isLoaded(call >>> FLAG_BITS) && words[slotBase(slotAt(last)) + LAP] === lapAt(last);
      if (!isWanted) break;
      words[CLAIMED] = this.position = position + 1 | 0;
      return this.#take(slot, position & ID_MASK, position, true);
    }
    return undefined;
  }

  /** Acts on the pool's updates, for a task that cannot leave that to the run loop. */
  catchUp(): void {
    const updates = Atomics.load(this.#own.words, UPDATES);
    if (updates !== DISMISSED && updates !== this.#updatesSeen) this.#update(updates);
  }

  /** Whether the ring has older tasks than those handed to this thread, and it has room for both. */
  get #ringIsFirst(): boolean {
    const { words, base } = this.#handed[0].slot;
    const room = Math.min(this.#concurrency - this.active, this.#claimsLeft);
    return room > this.#handed.length &&
      (this.position - words[base + COMES_AFTER] | 0) < 0;
  }

  #take(
    slot: Slot,
    ticket: number,
    position: number | undefined,
    isAhead = false,
  ): Claim | undefined {
    const { words, base } = slot;
    // If the slot has been filled again since, this is wrong, but then so is the ticket.
    const call = words[base + CALL];
    const prepares = isAhead || (call & (ASKS | SHARES)) !== 0 ||
      !this.#isLoaded(call >>> FLAG_BITS);
    const state = ownedState(this.#id, prepares ? PREPARING : RUNNING);
    if (!advance(words, base, readyState(ticket), state)) return undefined;
    if ((call & PINNED) === 0) this.#claimsLeft--;
    if (this.active++ === 0) this.showIdle(false);
    const claim = new Claim(slot, ticket, position, call, prepares);
    if (prepares) this.#inbox.waiting.set(slot.number, claim);
    // The pool may be waiting to learn which thread to send the attachments to.
    if ((call & ASKS) !== 0) slot.wakeWatchers();
    return claim;
  }

  /** Makes the task one that has started. False if the pool has taken it back. */
  start(claim: Claim): boolean {
    if (!claim.isPreparing) return false;
    const { words, base, number } = claim.slot;
    const id = this.#id;
    if (!advance(words, base, ownedState(id, PREPARING), ownedState(id, RUNNING))) {
      this.#drop(claim);
      return false;
    }
    claim.isPreparing = false;
    this.#inbox.waiting.delete(number);
    return true;
  }

  /** Lets the pool take back a task that turned out never to be called. The thread has stopped. */
  giveBack({ slot: { words, base } }: Claim): void {
    advance(words, base, ownedState(this.#id, RUNNING), ownedState(this.#id, PREPARING));
  }

  /** The thread is done with a claim. */
  release(claim: Claim): void {
    if (claim.questions !== undefined) this.#inbox.waiting.delete(claim.slot.number);
    if (--this.active === 0) this.showIdle(this.#claimsLeft > 0);
  }

  /** Claims only what it is handed from now on, and has the pool replace the thread. */
  markOvergrown(): void {
    this.#isOvergrown = true;
    Atomics.store(this.#own.words, OVERGROWN, 1);
  }

  /** Claims nothing more. */
  stop(): void {
    this.#claimsLeft = -Infinity;
  }

  #drop(claim: Claim): void {
    claim.isPreparing = false;
    this.#inbox.waiting.delete(claim.slot.number);
    if ((claim.flags & PINNED) === 0) this.#claimsLeft++;
    this.release(claim);
  }

  #update(updates: number): void {
    const words = this.#own.words;
    for (const claim of this.#inbox.waiting.values()) {
      if (claim.isPreparing && !claim.slot.isIn(ownedState(this.#id, PREPARING))) this.#drop(claim);
    }
    // The pool sets a new thread's rank after it has handed over its first task.
    this.rank = Atomics.load(words, RANK);
    this.#handed = [];
    for (let index = Atomics.load(words, OWN_SLOTS_USED); index > 0; index--) {
      const slot = new Slot(this.#own, RING_SLOTS + index - 1);
      const state = slot.load();
      const ticket = idOf(state);
      if (phaseOf(state) === READY && !isBefore(updates, ticket)) {
        this.#handed.push({ slot, ticket });
      }
    }
    if (this.#handed.length > 1) this.#handed.sort((a, b) => isBefore(a.ticket, b.ticket) ? -1 : 1);
    this.#inbox.receive();
    Atomics.store(words, UPDATES_SEEN, this.#updatesSeen = updates);
  }

  showIdle(isIdle: boolean): void {
    if (this.#concurrency === 1) return;
    const shows = isIdle && this.isOnRing;
    Atomics.store(this.#pool.words, IDLE + this.#id % IDLE_WORDS, shows ? 1 : 0);
  }

  #isAnyIdle(): boolean {
    const { words } = this.#pool;
    const end = IDLE + Math.min(Atomics.load(words, THREAD_IDS), IDLE_WORDS);
    for (let index = IDLE; index < end; index++) if (Atomics.load(words, index) !== 0) return true;
    return false;
  }

  /** The idle threads do not answer, so nobody defers to them until they have shown life again. */
  forgetIdle(): void {
    for (let index = 0; index < IDLE_WORDS; index++) {
      Atomics.store(this.#pool.words, IDLE + index, 0);
    }
  }
}
