// The shared memory, stated once for both sides. Names without a unit are indexes of 32-bit words.
//
//   pool memory:    control words | offers of forks | ring of slots | table of functions
//   thread memory:  control words | cells for replies | the thread's own slots
//
// The pool's arena of arguments and each thread's outbox are buffers of their own. They may start
// empty, so they are used only after `Region.reach`. The system commits a page of any of these only
// when it is first touched.

import { REPORTS_PROGRESS, TASK_FLAG_BITS, TIMED, WAITS_FOR_CALLER } from "../call/task_flags.ts";
import { LARGEST_BLOCK_BYTES } from "../codec/format.ts";

/** Words that two threads write stay this far apart: two cache lines, which are fetched as a pair. */
const APART = 32;
const WORD_BYTES = Int32Array.BYTES_PER_ELEMENT;

// A slot carries one task. The pool writes all of it but STATE and the result.
/** In the ring: the lap in which the pool last filled or passed over this slot. */
export const LAP = 0;
/** In a thread's own slot: the position that the ring had reached when the slot was filled. */
export const COMES_AFTER = LAP;
/** See slot.ts. */
export const STATE = 1;
/** The function's id, above the flags. */
export const CALL = 2;
export const ARGUMENT_BYTES = 3;
/** A byte offset in the arena, or one of the two values below. */
export const ARGUMENTS_AT = 4;
export const IN_SLOT = -2;
export const IN_ANSWER = -1;
/** How far a stream may run. */
export const CREDIT = 5;
/** With SHARES: the id of the task's shared buffers. */
export const SHARED_ID = 6;
/** With ASKS: 1 once the task may start, if the answer has nothing to carry and so needs no message. */
export const PERMIT = SHARED_ID;
/** With EXPIRES: the last moment at which the task may start, in ticks of the pool's clock. */
export const DEADLINE = 7;
export const TICKS_PER_MS = 16;
/** Small arguments start here, and a small result follows them. */
export const BODY = 8;
const SLOT_WORDS = 32;
export const BODY_BYTES = (SLOT_WORDS - BODY) * WORD_BYTES;

// The transport's flags, above those of call/task_flags.ts.
/** The thread must ask the pool before it starts the task. */
export const ASKS = 1 << TASK_FLAG_BITS;
/** The task's attachments are shared buffers that its thread should have already. */
export const SHARES = ASKS << 1;
export const EXPIRES = ASKS << 2;
export const FLAG_BITS = TASK_FLAG_BITS + 3;
/** Tasks that may send records as they run. Their result follows those, through the outbox. */
export const TALKS = WAITS_FOR_CALLER | REPORTS_PROGRESS | TIMED | ASKS;

// Pool memory.
/** Whether the pool's thread sleeps: see bell.ts. The pool sets it, and a thread that wakes it clears it. */
export const BELL = 0;
export const BELL_FROM = BELL + 1;
/** How many times threads have parked. Threads add to it. */
export const PARKS = BELL + APART;
/** No slot before this position is unclaimed, and none after it has been lapped. The pool writes it. */
export const SCANNED = PARKS + APART;
/** No slot before this position is unclaimed. Threads write it, as a hint to each other. */
export const CLAIMED = SCANNED + APART;
/** Every thread's id is below this. The pool writes it. */
export const THREAD_IDS = CLAIMED + APART;
/** By id, whether a thread that could run several tasks has none. It is a hint, and anyone writes it. */
export const IDLE = THREAD_IDS + APART;
export const IDLE_WORDS = 256;
/** Whether the pool has a thread for one more fork: see offer_board.ts, for the next three as well. */
export const WANTED = IDLE + IDLE_WORDS;
export const ALERTS = WANTED + 1;
export const LAST_TOKEN = WANTED + APART;
export const OFFERS = LAST_TOKEN + APART;
export const OFFER_WORDS = 4096;
export const RING = OFFERS + OFFER_WORDS;
export const RING_BITS = 11;
export const RING_SLOTS = 1 << RING_BITS;
export const FUNCTIONS_START_BYTE = (RING + RING_SLOTS * SLOT_WORDS) * WORD_BYTES;
export const POOL_BYTES = FUNCTIONS_START_BYTE + 1024 * 1024;
export const PAGE_BYTES = 264 * 1024;
export const PAGES = 128;

// Thread memory.
/** Whether the thread sleeps: see parker.ts. Both sides write it. */
export const PARKER = 0;
/**
 * How many times the pool has changed the next four words, filled one of the thread's own slots or
 * taken back a task that the thread was preparing. Or DISMISSED. The pool writes all five.
 */
export const UPDATES = PARKER + APART;
export const DISMISSED = -1;
/** How many of the thread's own slots have ever been used. */
export const OWN_SLOTS_USED = UPDATES + 1;
/** The thread's turn to be woken, from 1. With OFF_THE_RING it takes tasks only from its own slots. */
export const RANK = UPDATES + 2;
export const OFF_THE_RING = 0;
/** How many messages the pool has posted on the thread's channel. */
export const MESSAGES_POSTED = UPDATES + 3;
/** How many cells it has filled with replies. */
export const REPLIES_SENT = UPDATES + 4;
/** How many records the thread has sent, and how many bytes of outbox they took. It writes both. */
export const RECORDS_SENT = UPDATES + APART;
export const BYTES_SENT = RECORDS_SENT + 1;
/** The last count of updates that the thread has acted on. It writes it. */
export const UPDATES_SEEN = RECORDS_SENT + 2;
/** How many modules the thread is loading. It writes it. */
export const LOADS = RECORDS_SENT + 3;
/** How many cells of replies the thread has read. It writes it. */
export const REPLIES_READ = RECORDS_SENT + 4;
/** 1 once the thread has outgrown `maxThreadMemory`, and claims no more from the ring. It writes it. */
export const OVERGROWN = RECORDS_SENT + 5;
/** How many bytes of outbox, records and KiB of values the pool has read. It writes all three. */
export const BYTES_READ = RECORDS_SENT + APART;
export const RECORDS_READ = BYTES_READ + 1;
export const KIB_READ = BYTES_READ + 2;
export const REPLIES = BYTES_READ + APART;
export const REPLY_CELLS = 64;
export const REPLY_WORDS = 256;
const OWN_SLOTS = REPLIES + REPLY_CELLS * REPLY_WORDS;
export const OUTBOX_BYTES = 2 * LARGEST_BLOCK_BYTES;

/** A thread has a slot for each task that it may run at once, and one for a pinned task. */
export function threadBytes(concurrency: number): number {
  return (OWN_SLOTS + (concurrency + 1) * SLOT_WORDS) * WORD_BYTES;
}

/** A thread knows slots by one numbering: those of the ring, then its own. */
export function slotBase(number: number): number {
  return number < RING_SLOTS
    ? RING + number * SLOT_WORDS
    : OWN_SLOTS + (number - RING_SLOTS) * SLOT_WORDS;
}

// Positions in the ring count up for ever and wrap at 32 bits, so they are compared by subtraction.

export function slotAt(position: number): number {
  return position & (RING_SLOTS - 1);
}

/** What LAP holds once the pool has reached `position`. Fresh memory reads as the lap before the first. */
export function lapAt(position: number): number {
  return (position + RING_SLOTS | 0) >> RING_BITS;
}
