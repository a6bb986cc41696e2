/** How a thread ended. A runtime may be unable to tell any of it. */
export interface ThreadExit {
  /** The code that the thread passed to `process.exit`, or the runtime's own. */
  readonly exitCode?: number;
  /** The signal that ended a child process. */
  readonly signal?: string;
  /** The error that ended the thread, such as running out of memory or a missing entry module. */
  readonly cause?: unknown;
}

/**
 * One end of the channel between a pool and a thread. Nothing is pushed to the reader: a message
 * stays in the channel, in order, until `receive` takes it, and `receive` finds every message
 * whose `post` has returned.
 */
export interface Channel {
  /** Sends a structured clone of `message`, moving the objects in `transfer`. */
  post(message: object, transfer?: readonly object[]): void;
  /**
   * Takes the oldest message without waiting, or gives `undefined` if there is none. It throws if
   * the runtime cannot rebuild that message, which is then gone; later ones still arrive.
   */
  receive(): object | undefined;
}

/** A thread as its pool sees it. It never keeps the process alive. */
export interface Thread extends Channel {
  /** What `currentTask().threadName` gives in this thread. */
  readonly name: string;
  /** Milliseconds after `terminate` at which a thread that has not ended is beyond stopping. */
  readonly stopTime: number;
  /** Ends the thread by force, as far as the runtime can. */
  terminate(): void;
  /**
   * Only for a thread that is served from the pool's own, and then called in place of
   * `Atomics.notify`: there is news for it, or for the task in that slot.
   */
  readonly notify?: (slot?: number) => void;
  /** Only for such a thread, if it claims tasks before it has room for them. */
  readonly ahead?: ClaimsAhead;
}

/** The tasks that a thread has claimed ahead. One may have started, though its slot does not say so. */
export interface ClaimsAhead {
  /** Whether that slot has one, or with no `slot`, whether there is any. */
  has(slot?: number): boolean;
  /** Marks those that have started, and gives the slots of the rest, which the pool must take back. */
  recall(): number[];
}

/** What a pool asks of a {@linkcode ThreadFactory}. */
export interface ThreadRequest {
  /** The name to use unless the factory has its own. */
  readonly name: string;
  /** Counts the pool's threads from 1. */
  readonly index: number;
  /** Whether the pool was below its core size. */
  readonly core: boolean;
  /**
   * What the thread runs, unless the factory has a `workerUrl`: the URL of a module, or in the npm
   * package the text of a script.
   */
  readonly entry: string;
  /** Reaches the thread as a structured clone. */
  readonly data: unknown;
  /** Called from the event loop after each time that the thread calls `wakePool`. */
  onWake(): void;
  /**
   * Called once, from the event loop, when the thread has ended and runs no more code. During the
   * call, `receive` still gives every message that the thread posted.
   */
  onExit(exit: ThreadExit): void;
}

/** Starts the threads of a pool. */
export interface ThreadFactory {
  /** Starts a thread, or throws if it cannot. */
  newThread(request: ThreadRequest): Thread;
  /** Whether its threads are other processes, so that `submit` must refuse what cannot reach one. */
  readonly startsProcesses?: boolean;
}

/** A thread as the code inside it sees it. It lives until it is told to exit. */
export interface ThreadInside extends Channel {
  readonly name: string;
  /** The request's `data`. */
  readonly data: unknown;
  /** Makes the pool's thread call `onWake`. */
  wakePool(): void;
  /**
   * Sets the listener for an uncaught error or unhandled rejection, which must call `exit`. One that
   * the thread's own code handles, as it could in a plain worker, does not come here.
   */
  onUncaught(listener: (error: unknown) => void): void;
  /** Ends the thread, whatever timers and I/O are pending, and loses no console output. */
  exit(): void;
  /** Ends the thread when the I/O that it has begun is over, or after `ms`. */
  exitWhenQuiet(ms: number): void;
  /**
   * Only where `terminate` cannot stop synchronous code: calls `body`, and stops it by force if it
   * has not returned within `ms`, which may be any length. Gives false if it was stopped, and
   * throws what `body` throws.
   */
  readonly runWithin?: (body: () => void, ms: number) => boolean;
}
