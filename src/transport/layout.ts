// The shared memory, stated once for both sides. Names without a unit are indexes of 32-bit words.
//
//   pool memory:    control words | ring of slots | arena of arguments | table of functions
//   thread memory:  control words | outbox | mailbox of slots
//
// The system commits a page of either only when it is first touched.

import { LARGEST_BLOCK_BYTES } from "../codec/format.ts";

/** Words that two threads write stay this far apart: two cache lines, which are fetched as a pair. */
const APART = 32;
const WORD_BYTES = Int32Array.BYTES_PER_ELEMENT;

// A slot carries one task. The pool writes all of it but STATE and the result.
/** The lap of the ring in which the pool last filled or passed over this slot. */
export const LAP = 0;
/** See slot.ts. */
export const STATE = 1;
/** The function's id, above the task's flags. */
export const CALL = 2;
export const ARGUMENT_BYTES = 3;
/** A byte offset in pool memory, or one of the two values below. */
export const ARGUMENTS_AT = 4;
export const IN_SLOT = 0;
export const IN_PARCEL = -1;
/** How far a stream may run. */
export const CREDIT = 5;
/** The id of the attachments in the table of shared buffers. */
export const SHARED = 6;
export const NOT_SHARED = 0;
/** Small arguments start here, and a small result follows them. */
export const BODY = 8;
const SLOT_WORDS = 32;
export const BODY_BYTES = (SLOT_WORDS - BODY) * WORD_BYTES;
export const FLAG_BITS = 5;
export const FLAG_MASK = (1 << FLAG_BITS) - 1;

// Pool memory.
/** Whether the pool's thread sleeps: see bell.ts. The pool sets it, and a thread that rings clears it. */
export const BELL = 0;
export const BELL_FROM = BELL + 1;
/** How many times threads have parked. Threads add to it. */
export const PARKS = BELL + APART;
/** No slot before this position is unclaimed, and none after it has been lapped. The pool writes it. */
export const SCANNED = PARKS + APART;
/** No slot before this position is unclaimed. Threads write it, as a hint to each other. */
export const CLAIMED = SCANNED + APART;
export const RING = CLAIMED + APART;
export const RING_BITS = 11;
export const RING_SLOTS = 1 << RING_BITS;
export const ARENA_START_BYTE = (RING + RING_SLOTS * SLOT_WORDS) * WORD_BYTES;
export const PAGE_BYTES = 264 * 1024;
export const PAGES = 128;

export const FUNCTIONS_START_BYTE = ARENA_START_BYTE + PAGES * PAGE_BYTES;
export const POOL_BYTES = FUNCTIONS_START_BYTE + 1024 * 1024;

// Thread memory.
/** Whether the thread sleeps: see gate.ts. Both sides write it. */
export const GATE = 0;
/** How many tasks and changes of shared buffers the pool has mailed, or DISMISSED. The pool writes it. */
export const MAILED = GATE + APART;
export const DISMISSED = -1;
/** How many of the mailbox's slots have ever been used. The pool writes it. */
export const MAILBOX_USED = MAILED + 1;
/** The thread's place in the order in which threads are woken, from 0. The pool writes it. */
export const RANK = MAILED + 2;
/** How many parcels the pool has posted on the thread's channel. The pool writes it. */
export const PARCELS_POSTED = MAILED + 3;
/** How many records the thread has sent, and how many bytes of outbox they took. It writes both. */
export const RECORDS_SENT = MAILED + APART;
export const BYTES_SENT = RECORDS_SENT + 1;
/** How many parcels the thread has read. It writes it. */
export const PARCELS_READ = RECORDS_SENT + 2;
/** How many bytes of outbox, and how many records, the pool has read. It writes both. */
export const BYTES_READ = RECORDS_SENT + APART;
export const RECORDS_READ = BYTES_READ + 1;
export const OUTBOX_START_BYTE = (BYTES_READ + APART) * WORD_BYTES;
export const OUTBOX_BYTES = 2 * LARGEST_BLOCK_BYTES;
const MAILBOX = (OUTBOX_START_BYTE + OUTBOX_BYTES) / WORD_BYTES;

export function threadBytes(mailboxSlots: number): number {
  return (MAILBOX + mailboxSlots * SLOT_WORDS) * WORD_BYTES;
}

/** Slots have one numbering: those of the ring, then those of a thread's mailbox. */
export function slotBase(number: number): number {
  return number < RING_SLOTS
    ? RING + number * SLOT_WORDS
    : MAILBOX + (number - RING_SLOTS) * SLOT_WORDS;
}

// Positions in the ring count up for ever and wrap at 32 bits, so they are compared by subtraction.

export function slotAt(position: number): number {
  return position & (RING_SLOTS - 1);
}

/** What LAP holds once the pool has reached `position`. Fresh memory reads as the lap before the first. */
export function lapAt(position: number): number {
  return (position + RING_SLOTS | 0) >> RING_BITS;
}
