import { PENDING } from "../../future/job.ts";
import { dropArguments } from "../../future/job_arguments.ts";
import type { BullMQEvents, BullMQQueue } from "./bullmq_types.ts";
import { fromFailedReason, fromText } from "./job_format.ts";
import { STORED, type Ticket } from "./ticket.ts";

/** How many jobs one sweep asks after by id, and how many outcomes it fetches at once. */
const SWEEP_BATCH = 32;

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
 */
export class OutcomeReader {
  readonly #queue: BullMQQueue;
  readonly #events: BullMQEvents;
  readonly #tickets: ReadonlyMap<string, Ticket>;
  readonly #onEnded: (ticket: Ticket) => void;
  readonly #listeners: [string, (event: unknown) => void][] = [];
  /** The jobs that the last sweep found finished. */
  #finished = new Set<string>();
  /** Goes round all the tickets, over many sweeps. */
  #round: Iterator<Ticket> | undefined;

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
      job.report(error);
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
      dropArguments(job);
      // `map` paces itself by the size of results.
      job.size = text.length;
      job.finish(succeeded, value);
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
    const before = this.#finished;
    this.#finished = new Set(await this.#queue.getRanges(["completed", "failed"], 0, -1));
    // A job gets one sweep's time for its events to arrive, so that its progress is not overtaken.
    const missed = [...this.#finished].filter((id) => before.has(id))
      .flatMap((id) => this.#tickets.get(id) ?? []).filter(isAwaited);
    for (let at = 0; at < missed.length; at += SWEEP_BATCH) {
      await Promise.all(missed.slice(at, at + SWEEP_BATCH).map((ticket) => this.#fetch(ticket)));
    }
    // Jobs mostly go missing together, so one that has is a reason to ask after more.
    let wereThere;
    do wereThere = await Promise.all(
      this.#nextInRound().map((ticket) => this.#isThere(ticket)),
    ); while (wereThere.includes(false));
  }

  async #fetch(ticket: Ticket): Promise<void> {
    // `failedReason` outlives a retry, so only the state tells how a job ended.
    const state = await this.#queue.getJobState(ticket.id);
    const stored = await this.#queue.getJob(ticket.id);
    if (stored === undefined) this.#lose(ticket);
    else if (state === "completed") this.#finish(ticket, true, stored.returnvalue);
    else if (state === "failed") this.#finish(ticket, false, stored.failedReason);
  }

  async #isThere(ticket: Ticket): Promise<boolean> {
    const state = await this.#queue.getJobState(ticket.id);
    if (state === "active" || state === "completed" || state === "failed") ticket.started();
    if (state !== "unknown" || !isAwaited(ticket)) return true;
    this.#lose(ticket);
    return false;
  }

  #nextInRound(): Ticket[] {
    const round = this.#round ??= this.#tickets.values();
    const batch: Ticket[] = [];
    while (batch.length < SWEEP_BATCH) {
      const { done, value } = round.next();
      if (done) {
        this.#round = undefined;
        break;
      }
      if (isAwaited(value)) batch.push(value);
    }
    return batch;
  }
}

function isAwaited(ticket: Ticket): boolean {
  return ticket.stage === STORED && ticket.job.state === PENDING;
}
