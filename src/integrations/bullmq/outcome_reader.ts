import { PENDING } from "../../future/job.ts";
import type { BullMQEvents, BullMQQueue } from "./bullmq_types.ts";
import { fromFailedReason, fromText } from "./job_format.ts";
import { STORED, type Ticket } from "./ticket.ts";

/** How many jobs a sweep asks after at once. */
const SWEEP_BATCH = 32;
/** Every job is asked after within this many sweeps, however many the executor has. */
const SWEEPS_PER_ROUND = 40;

interface JobEvent {
  readonly jobId: string;
  readonly data?: unknown;
  readonly returnvalue?: unknown;
  readonly failedReason?: string;
}

/**
 * Settles Futures with what became of their jobs. Events bring nearly all of it, but they can be
 * missed: a `QueueEvents` hears nothing from before it listened, the stream is trimmed under a slow
 * reader, and `drain` and data loss make no event at all. `sweep` finds those by asking.
 * It asks by id and never lists the queue, which other callers may have filled.
 */
export class OutcomeReader {
  readonly #queue: BullMQQueue;
  readonly #events: BullMQEvents;
  readonly #tickets: ReadonlyMap<string, Ticket>;
  readonly #onEnded: (ticket: Ticket) => void;
  readonly #listeners: [string, (event: unknown) => void][] = [];
  /** The jobs that a sweep found finished, for the next one to fetch. */
  readonly #finished = new Set<string>();
  /** The jobs that the current round of sweeps has yet to ask after, and each sweep's share. */
  #round: string[] = [];
  #share = 0;

  /** `onEnded` is called when a job has ended on the server, after its Future has settled. */
  constructor(
    queue: BullMQQueue,
    events: BullMQEvents,
    tickets: ReadonlyMap<string, Ticket>,
    onEnded: (ticket: Ticket) => void,
  ) {
    this.#queue = queue;
    this.#events = events;
    this.#tickets = tickets;
    this.#onEnded = onEnded;
    this.#listen("active", (ticket) => ticket.started());
    this.#listen("progress", (ticket, event) => this.#progress(ticket, event.data));
    this.#listen("completed", (ticket, event) => this.#finish(ticket, true, event.returnvalue));
    this.#listen("failed", (ticket, event) => this.#finish(ticket, false, event.failedReason));
    this.#listen("removed", (ticket) => this.#lose(ticket));
  }

  #listen(name: string, handle: (ticket: Ticket, event: JobEvent) => void): void {
    const listener = (event: unknown): void => {
      const ticket = this.#tickets.get((event as JobEvent).jobId);
      if (ticket !== undefined) handle(ticket, event as JobEvent);
    };
    this.#listeners.push([name, listener]);
    this.#events.addListener(name, listener);
  }

  stopListening(): void {
    for (const [name, listener] of this.#listeners) this.#events.removeListener(name, listener);
  }

  #progress({ job }: Ticket, text: unknown): void {
    try {
      job.progress(fromText(text, `the progress of "${job.name}"`));
    } catch (error) {
      job.owner?.report(error, job);
    }
  }

  #finish(ticket: Ticket, succeeded: boolean, stored: unknown): void {
    const { job } = ticket;
    if (job.state === PENDING) {
      const text = typeof stored === "string" ? stored : "";
      let value;
      try {
        value = succeeded
          ? fromText(text, `the result of "${job.name}"`)
          : fromFailedReason(text, job.name);
      } catch (error) {
        succeeded = false;
        value = error;
      }
      job.drop();
      // `map` paces itself by the size of results.
      job.finish(succeeded, value, text.length);
    }
    this.#onEnded(ticket);
  }

  #lose({ job, id }: Ticket): void {
    if (job.state !== PENDING) return;
    job.abort(
      new Error(
        `Cannot get the outcome of task "${job.name}": job ${id} is gone from queue ` +
          `"${this.#queue.qualifiedName}", and may or may not have run; it was removed, outlived ` +
          `the retention, or was lost by a server without persistence`,
      ),
    );
  }

  /** Asks the server for what no event has told. It rejects if the server is away. */
  async sweep(): Promise<void> {
    // A job gets one sweep's time for its events to arrive, so that its progress is not overtaken.
    for (const batch of this.#inBatches([...this.#finished])) {
      await Promise.all(batch.map((ticket) => this.#fetch(ticket)));
    }
    this.#finished.clear();
    // The oldest jobs are the likeliest to have ended. The round finds those that overtook them.
    const ids = [...this.#tickets.keys()];
    const askedOfOldest = await this.#askAfter(ids, 0);
    if (this.#round.length === 0) {
      this.#round = ids.slice(askedOfOldest);
      this.#share = this.#round.length / SWEEPS_PER_ROUND;
    }
    this.#round.splice(0, await this.#askAfter(this.#round, this.#share));
  }

  /**
   * Asks after `least` of `ids`, or one batch, and gives how many it has gone through. Events
   * are mostly missed together, so a job that has ended is a reason to ask after more.
   */
  async #askAfter(ids: string[], least: number): Promise<number> {
    let count = 0;
    for (const batch of this.#inBatches(ids)) {
      const haveEnded = await Promise.all(batch.map((ticket) => this.#hasEnded(ticket)));
      count = ids.indexOf(batch.at(-1)!.id, count) + 1;
      if (count >= least && !haveEnded.includes(true)) return count;
    }
    return ids.length;
  }

  async #fetch(ticket: Ticket): Promise<void> {
    // `failedReason` outlives a retry, so only the state tells how a job ended.
    const state = await this.#queue.getJobState(ticket.id);
    const stored = await this.#queue.getJob(ticket.id);
    if (stored === undefined) this.#lose(ticket);
    else if (state === "completed") this.#finish(ticket, true, stored.returnvalue);
    else if (state === "failed") this.#finish(ticket, false, stored.failedReason);
  }

  async #hasEnded(ticket: Ticket): Promise<boolean> {
    const state = await this.#queue.getJobState(ticket.id);
    if (!isAwaited(ticket)) return false;
    const isFinished = state === "completed" || state === "failed";
    if (isFinished || state === "active") ticket.started();
    if (isFinished) this.#finished.add(ticket.id);
    if (state === "unknown") this.#lose(ticket);
    return isFinished || state === "unknown";
  }

  /** The tickets of those jobs that are still awaited when their turn comes, a batch at a time. */
  *#inBatches(ids: string[]): Generator<Ticket[]> {
    let batch: Ticket[] = [];
    for (const id of ids) {
      const ticket = this.#tickets.get(id);
      if (ticket !== undefined && isAwaited(ticket)) batch.push(ticket);
      if (batch.length < SWEEP_BATCH) continue;
      yield batch;
      batch = [];
    }
    if (batch.length > 0) yield batch;
  }
}

function isAwaited(ticket: Ticket): boolean {
  return ticket.stage === STORED && ticket.job.state === PENDING;
}
