import { randomUUID } from "node:crypto";
import { reportTo } from "../../future/failure_reports.ts";
import { Ledger } from "../../pool/ledger.ts";
import { DRAINED, type Engine, refuseAfterShutdown } from "../../pool/engine.ts";
import { Lifecycle, RUNNING, SHUTDOWN, STOP, TERMINATED } from "../../pool/lifecycle.ts";
import type { UncaughtExceptionHandler } from "../../pool/pool_options.ts";
import { type Clock, systemClock, type Timer } from "../../base/clock.ts";
import { futureOf } from "../../future/future_task.ts";
import { cancelAll, type Job, type JobOwner, PENDING } from "../../future/job.ts";
import { obeySignal } from "../../future/job_signals.ts";
import type { BullMQEvents, BullMQQueue } from "./bullmq_types.ts";
import { FORMAT_VERSION } from "./job_format.ts";
import { ownDelays, toRequest } from "./job_request.ts";
import { JobSender } from "./job_sender.ts";
import { OutcomeReader } from "./outcome_reader.ts";
import { STORED, Ticket, UNSENT } from "./ticket.ts";

const SWEEP_MS = 500;
/** How long termination waits for the server to let go of jobs whose Futures have all settled. */
const CLEANUP_MS = 5000;

export interface EngineSettings {
  readonly queue: BullMQQueue;
  readonly events: BullMQEvents;
  /** The name of each module, by its location. */
  readonly moduleNames: Map<string, string>;
  readonly retention: number;
  readonly onUncaught: UncaughtExceptionHandler;
}

/** Hands jobs to a BullMQ queue, and takes each out of it again when its Future has settled. */
export class BullMQEngine implements Engine, JobOwner {
  readonly clock: Clock = systemClock;
  readonly lifecycle: Lifecycle = new Lifecycle(systemClock);
  /** The workers' number is unknown. This only gives `map` a window to grow from. */
  readonly parallelism = 16;
  readonly #settings: EngineSettings;
  readonly #sender: JobSender;
  readonly #reader: OutcomeReader;
  readonly #ledger = new Ledger();
  readonly #ticketOf = new Map<Job, Ticket>();
  readonly #tickets = new Map<string, Ticket>();
  /** Tickets whose jobs are being removed, and those whose removal must be tried again. */
  readonly #removing = new Set<Ticket>();
  readonly #stuck = new Set<Ticket>();
  readonly #idPrefix = `${randomUUID()}-`;
  #submitted = 0;
  #sweepTimer: Timer | undefined;
  #cleanupTimer: Timer | undefined;
  #isSweeping = false;

  constructor(settings: EngineSettings) {
    const { queue, events, retention } = this.#settings = settings;
    const removeIfSettled = (ticket: Ticket): void => {
      if (ticket.job.state !== PENDING && ticket.stage === STORED) void this.#remove(ticket);
    };
    this.#sender = new JobSender(queue, events, retention, removeIfSettled);
    this.#reader = new OutcomeReader(queue, events, this.#tickets, removeIfSettled);
  }

  prepare(job: Job): void {
    toRequest(job, this.#settings.moduleNames);
  }

  submit(job: Job): void {
    if (this.lifecycle.state !== RUNNING) {
      const executor = `the executor of queue "${this.#settings.queue.qualifiedName}"`;
      refuseAfterShutdown(job, executor);
    }
    const defaults = this.#settings.queue.defaultJobOptions;
    const request = toRequest(job, this.#settings.moduleNames, defaults?.priority);
    obeySignal(job);
    if (job.state !== PENDING) return;
    const ticket = new Ticket(this.#idPrefix + ++this.#submitted, job, request);
    job.giveTo(this);
    this.#ledger.admitting(job);
    this.#ledger.assign(job);
    this.#ticketOf.set(job, ticket);
    this.#tickets.set(ticket.id, ticket);
    const delay = ownDelays.get(job) ?? defaults?.delay ?? 0;
    if (delay > 0) job.delayUntil(this.clock, this.clock.now() + delay);
    job.startWaiting();
    this.#sender.send(ticket);
    this.#sweepTimer ??= this.clock.setTimer(this.#tick, SWEEP_MS, true);
  }

  /** The server is the queue, so there is always room. */
  enqueue(job: Job): boolean {
    this.submit(job);
    return true;
  }

  settled(job: Job, interrupt: boolean | undefined): void {
    const ticket = this.#ticketOf.get(job)!;
    this.#ledger.settle(job);
    this.#ledger.remove(job);
    this.#ticketOf.delete(job);
    this.#tryTerminate();
    if (interrupt === undefined) return;
    ticket.interrupts = interrupt;
    if (ticket.stage === UNSENT) this.#forget(ticket);
    else if (ticket.stage === STORED) void this.#remove(ticket);
  }

  /** Settling it takes it off the server, or has its worker end it. */
  holdBack(job: Job): boolean {
    return !this.#ticketOf.get(job)!.hasStarted;
  }

  /** Only the server can say that a job has not started, and it cannot be asked synchronously. */
  lend(): boolean {
    return false;
  }

  report(error: unknown, job?: Job, isUnread?: boolean): void {
    const details = { threadName: undefined, task: job && futureOf(job) };
    reportTo(this.#settings.onUncaught, error, details, isUnread);
  }

  shutdown(): void {
    this.lifecycle.advance(SHUTDOWN);
    this.#tryTerminate();
  }

  shutdownNow(): Job[] {
    this.lifecycle.advance(STOP);
    const tickets = [...this.#tickets.values()].filter(({ job }) => job.state === PENDING);
    const waiting = tickets.filter((ticket) => !ticket.hasStarted).map(({ job }) => job);
    cancelAll(waiting, DRAINED);
    cancelAll(tickets.map(({ job }) => job), "shutdownNow() interrupted it");
    this.#tryTerminate();
    return waiting;
  }

  /** Takes a settled job off the server. If a worker holds it, marks it for that worker to end. */
  async #remove(ticket: Ticket): Promise<void> {
    if (this.#removing.has(ticket) || !this.#tickets.has(ticket.id)) return;
    const { queue } = this.#settings;
    this.#removing.add(ticket);
    try {
      if (await queue.remove(ticket.id, { removeChildren: false }) !== 0) {
        return this.#forget(ticket);
      }
      if (!ticket.isMarked) {
        const cancel = ticket.interrupts ? "interrupt" : "unless-started";
        await (await queue.getJob(ticket.id))?.updateData({ version: FORMAT_VERSION, cancel });
        ticket.isMarked = true;
      }
    } catch {
      // The server is away, or the job went between two commands. The next tick tries again.
    } finally {
      this.#removing.delete(ticket);
    }
    this.#stuck.add(ticket);
  }

  #forget(ticket: Ticket): void {
    this.#tickets.delete(ticket.id);
    this.#stuck.delete(ticket);
    if (this.#tickets.size > 0) return;
    this.#sweepTimer?.cancel();
    this.#sweepTimer = undefined;
    this.#tryTerminate();
  }

  readonly #tick = (): void => {
    this.#sweepTimer = this.clock.setTimer(this.#tick, SWEEP_MS, true);
    if (this.#settings.queue.closing !== undefined) return this.#abandonAll();
    for (const ticket of this.#stuck) void this.#remove(ticket);
    if (this.#isSweeping) return;
    this.#isSweeping = true;
    // BullMQ reports a lost connection on the user's own objects, and the next tick asks again.
    void this.#reader.sweep().catch(() => {}).then(() => this.#isSweeping = false);
  };

  #abandonAll(): void {
    for (const ticket of [...this.#tickets.values()]) {
      const message = `Cannot get the outcome of task "${ticket.job.name}": queue ` +
        `"${this.#settings.queue.qualifiedName}" was closed; close the executor before the queue`;
      this.#forget(ticket);
      if (ticket.job.state === PENDING) ticket.job.abort(new Error(message));
    }
  }

  #tryTerminate(): void {
    const { state } = this.lifecycle;
    if (state === RUNNING || state === TERMINATED || !this.#ledger.isEmpty) return;
    if (this.#tickets.size === 0) this.#terminate();
    else this.#cleanupTimer ??= this.clock.setTimer(() => this.#terminate(), CLEANUP_MS, true);
  }

  #terminate(): void {
    this.#sweepTimer?.cancel();
    this.#cleanupTimer?.cancel();
    this.#reader.stopListening();
    this.lifecycle.terminate();
  }
}
