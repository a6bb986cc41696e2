import { Backlog } from "../../base/backlog.ts";
import { systemClock } from "../../base/clock.ts";
import { messageOf, RejectedExecutionError } from "../../base/errors.ts";
import { PENDING } from "../../future/job.ts";
import type { BullMQEvents, BullMQQueue } from "./bullmq_types.ts";
import { SENDING, STORED, type Ticket } from "./ticket.ts";

const BATCH_SIZE = 256;
const RECONNECT_POLL_MS = 200;

/** Adds jobs to the queue in the order of their submission, a batch at a time. */
export class JobSender {
  readonly #queue: BullMQQueue;
  readonly #events: BullMQEvents;
  readonly #keep: { age: number };
  readonly #onSent: (ticket: Ticket) => void;
  readonly #unsent = new Backlog<Ticket>();
  #isSending = false;

  /** `onSent` is called for each ticket that the server has, or may have. */
  constructor(
    queue: BullMQQueue,
    events: BullMQEvents,
    retention: number,
    onSent: (ticket: Ticket) => void,
  ) {
    this.#queue = queue;
    this.#events = events;
    this.#keep = { age: Math.ceil(retention / 1000) };
    this.#onSent = onSent;
  }

  send(ticket: Ticket): void {
    this.#unsent.push(ticket);
    if (!this.#isSending) void this.#sendAll();
  }

  async #sendAll(): Promise<void> {
    this.#isSending = true;
    // Lets this tick's jobs gather, and keeps the first from starting before its progress can be
    // heard. If the events are closed, outcomes are still found by asking.
    await this.#events.waitUntilReady().catch(() => {});
    while (this.#unsent.size > 0) {
      const batch: Ticket[] = [];
      while (batch.length < BATCH_SIZE && this.#unsent.size > 0) {
        const ticket = this.#unsent.shift();
        if (ticket.job.state !== PENDING) continue;
        ticket.stage = SENDING;
        batch.push(ticket);
      }
      await this.#add(batch).catch(() => this.#addSingly(batch));
      for (const ticket of batch) {
        ticket.stage = STORED;
        ticket.request = undefined;
        this.#onSent(ticket);
      }
    }
    this.#isSending = false;
  }

  async #add(batch: Ticket[]): Promise<void> {
    if (batch.length === 0) return;
    await this.#queue.addBulk(batch.map(({ id, job, request }) => ({
      name: `${request!.data.module}.${job.name}`,
      data: request!.data,
      opts: {
        jobId: id,
        priority: request!.priority,
        delay: Math.max(0, Math.ceil((job.timing?.dueAt ?? 0) - systemClock.now())),
        removeOnComplete: this.#keep,
        removeOnFail: this.#keep,
      },
    })));
  }

  /**
   * A batch fails when the connection does, or when one job is refused, and BullMQ's errors do not
   * say which. So a job counts as refused when it fails twice with the server answering between.
   */
  async #addSingly(batch: Ticket[]): Promise<void> {
    for (const ticket of batch) {
      const { job } = ticket;
      for (let failures = 0; await this.#awaitServer(ticket);) {
        try {
          await this.#add([ticket]);
          break;
        } catch (cause) {
          if (++failures < 2) continue;
          const message =
            `Cannot submit task "${job.name}": queue "${this.#queue.qualifiedName}" ` +
            `did not take it: ${messageOf(cause)}`;
          job.abort(new RejectedExecutionError(message, { cause }));
        }
      }
    }
  }

  /** Resolves to true once the server answers, or to false if the ticket's job ends first. */
  async #awaitServer({ id, job }: Ticket): Promise<boolean> {
    while (job.state === PENDING) {
      if (await this.#queue.getJobState(id).then(() => true, () => false)) break;
      await new Promise<void>((resolve) => systemClock.setTimer(resolve, RECONNECT_POLL_MS, true));
    }
    return job.state === PENDING;
  }
}
