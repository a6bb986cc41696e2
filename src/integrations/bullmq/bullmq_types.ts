// The parts of BullMQ's classes that are used here, spelled out so that BullMQ is no dependency.

/** What is used of a BullMQ `Job`. */
export interface BullMQJob {
  /** Unique in its queue. */
  readonly id?: string;
  /** What it was added with. */
  readonly data: unknown;
  /** What its processor returned. */
  readonly returnvalue: unknown;
  /** The message of what its processor threw. */
  readonly failedReason?: string;
  /** Replaces `data` on the server. */
  updateData(data: unknown): Promise<void>;
  /** Publishes a progress event. */
  updateProgress(progress: string): Promise<void>;
  /** Gives an active job back, to be taken again at `timestamp`. */
  moveToDelayed(timestamp: number, token?: string): Promise<void>;
}

/** What is used of a BullMQ `Queue`. */
export interface BullMQQueue {
  /** Its prefix and name. */
  readonly qualifiedName: string;
  /** Set once `close` has been called. */
  readonly closing: Promise<void> | undefined;
  /** The options of a job that does not set its own. */
  readonly defaultJobOptions?: { delay?: number; priority?: number };
  /** Adds jobs, except those whose `jobId` is taken. */
  addBulk(jobs: { name: string; data: unknown; opts?: object }[]): Promise<unknown>;
  /** Reads a job. */
  getJob(id: string): Promise<BullMQJob | undefined>;
  /** Gives `"unknown"` for a job that is not there. */
  getJobState(id: string): Promise<string>;
  /** Removes a job. Gives 0, and does nothing, if a worker holds its lock. */
  remove(id: string, options: { removeChildren: boolean }): Promise<number>;
}

/** What is used of a BullMQ `QueueEvents`. */
export interface BullMQEvents {
  /** Its queue's prefix and name. */
  readonly qualifiedName: string;
  /** Resolves once it is connected. */
  waitUntilReady(): Promise<unknown>;
  /** Adds a listener. */
  addListener(event: string, listener: (event: unknown) => void): unknown;
  /** Removes a listener. */
  removeListener(event: string, listener: (event: unknown) => void): unknown;
}
