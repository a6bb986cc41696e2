// What a thread must know about a task besides its function and arguments.

/** The task's values are streamed. */
export const STREAMS = 1;
/** Somebody listens to the task's progress. */
export const REPORTS_PROGRESS = 2;
/** The pool wants to know when the task starts and ends. */
export const TIMED = 4;
/** The fields of an {@linkcode Envelope} follow the last argument. */
export const HAS_ENVELOPE = 8;
/** The task's arguments serve again and again, so it keeps them. */
export const REPEATS = 16;
/** There are callbacks among its arguments. */
export const CALLS_BACK = 32;
/** It is a share of a broadcast, or a fork: for one thread alone, and not of that thread's quota. */
export const PINNED = 64;
export const TASK_FLAG_BITS = 7;

/** Tasks that may hold their thread while they wait for their submitter. */
export const WAITS_FOR_CALLER = STREAMS | CALLS_BACK;

/** Settings that travel with a task's arguments. */
export interface Envelope {
  readonly context: unknown;
  readonly timeout: number;
}

export const NO_ENVELOPE: Envelope = { context: undefined, timeout: Infinity };

/** Takes the envelope off the end of decoded arguments. */
export function openEnvelope(args: unknown[], flags: number): Envelope {
  if ((flags & HAS_ENVELOPE) === 0) return NO_ENVELOPE;
  const timeout = args.pop() as number;
  return { context: args.pop(), timeout };
}
