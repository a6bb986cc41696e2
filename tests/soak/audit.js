// What may become of a task, given what was done to it.
import assert from "node:assert/strict";
import { inspect } from "node:util";
import * as marks from "./ledger.js";
import { isPayload } from "./payloads.js";
import { EXIT_CODE, REPORTS } from "./tasks.js";

export const DEADLY_ACTS = ["exit", "crash", "neglect"];

const FAULTS = [
  "STARTED_AGAIN",
  "WRONG_ARGUMENT",
  "WRONG_CONTEXT",
  "THREAD_OVERWORKED",
  "STALE_STATE",
];

/** The submitter's record of one task. */
export class Ticket {
  act = "return";
  form = "number";
  size = 0;
  options = undefined;
  /** What the submitter has done to it. */
  wasCancelled = false;
  wasInterrupted = false;
  /** What the submitter has heard of it. */
  reports = 0;
  beforeHooks = 0;
  afterHooks = 0;
  mustNotStart = false;

  constructor(id) {
    this.id = id;
  }
}

export class Audit {
  /** How many tasks ended in each way. */
  tally = {};
  /** The tickets of the tasks that have been issued and have not ended. */
  open = new Set();
  #ledger;
  #issued = 0;
  #checked = 0;
  #onAllEnded;
  /** Tasks whose entry may be marked after their Future has settled. */
  #unfinished = new Map();

  constructor(ledger) {
    this.#ledger = ledger;
  }

  get issued() {
    return this.#issued;
  }

  issue() {
    const ticket = new Ticket(this.#issued++);
    this.open.add(ticket);
    return ticket;
  }

  async allEnded() {
    if (this.open.size > 0) await new Promise((resolve) => this.#onAllEnded = resolve);
  }

  hasStarted(ticket) {
    return this.#ledger.has(ticket.id, marks.STARTED);
  }

  ranOnCaller(ticket) {
    return this.#ledger.has(ticket.id, marks.ON_CALLER);
  }

  expect(holds, problem, ticket, detail) {
    if (!holds) assert.fail(`${problem}: ${inspect(ticket)}\n${inspect(detail)}`);
  }

  succeeded(ticket, value, weather) {
    const { id, act, form, size } = ticket;
    this.expect(isPayload(value, ~id, form, size), "Wrong result", ticket, value);
    if (!this.ranOnCaller(ticket)) {
      const returns = ["return", "spin", "await", "sleep", "report", "ask", "fork"].includes(act);
      this.expect(returns, "A task that cannot return succeeded", ticket);
      this.expect(act !== "report" || ticket.reports === REPORTS, "Progress was lost", ticket);
    }
    this.completed(ticket, "succeeded", weather);
  }

  /** The task ran to its end, so its entry is final. */
  completed(ticket, outcome, weather) {
    this.expect(this.hasStarted(ticket), "An outcome came from no run", ticket);
    this.#checkInterrupt(ticket, weather.isStopped);
    this.#close(ticket, outcome);
  }

  failed(ticket, error, weather) {
    const outcome = this.#explain(ticket, error, weather);
    this.expect(outcome, "Nothing explains this failure", ticket, error);
    if (outcome === "threw") return this.completed(ticket, outcome, weather);
    ticket.mustNotStart ||= outcome === "refused" || outcome === "expired" ||
      outcome === "discarded";
    this.dropped(ticket, outcome, weather);
  }

  /** The submitter is done with a task that may still be running. */
  dropped(ticket, outcome, weather) {
    this.#unfinished.set(ticket, weather);
    this.#close(ticket, outcome);
  }

  #explain(ticket, error, weather) {
    const { id, act, options } = ticket;
    switch (error?.name) {
      case "RangeError":
        return ["throw", "reject", "desert"].includes(act) && error.id === id && "threw";
      case "RejectedExecutionError":
        return (weather.isShutdown || weather.refuses) && "refused";
      case "CancellationError":
        if (ticket.wasCancelled) return "cancelled";
        if (weather.isStopped) return "stopped";
        return (weather.isShutdown || weather.discards) && "discarded";
      case "InterruptedError":
        return weather.isStopped && "stopped";
      case "TimeoutError":
        if (error.phase === "queue") return options?.queueTimeout !== undefined && "expired";
        return error.phase === "run" && options?.timeout !== undefined && "timed out";
      case "ThreadDeathError": {
        const isOwn = act === "exit" ? error.exitCode === EXIT_CODE : error.cause?.id === id;
        if (DEADLY_ACTS.includes(act) && isOwn) return "died";
        if (weather.isStopped) return "stopped";
        return weather.sharesThreads && "died with another";
      }
    }
  }

  #close(ticket, outcome) {
    this.expect(this.open.delete(ticket), "A task ended twice", ticket, outcome);
    this.tally[outcome] = (this.tally[outcome] ?? 0) + 1;
    if (this.open.size === 0) this.#onAllEnded?.();
  }

  #checkInterrupt(ticket, isStopped) {
    const isDue = isStopped || ticket.wasInterrupted || ticket.options?.timeout !== undefined;
    const saw = this.#ledger.has(ticket.id, marks.SAW_INTERRUPT);
    this.expect(isDue || !saw, "A task got another's interrupt", ticket);
  }

  /** Checks the ledger, from where the last call left off or from `first`. */
  reconcile(first = this.#checked) {
    for (const [ticket, weather] of this.#unfinished) {
      const isOk = !ticket.mustNotStart || !this.hasStarted(ticket);
      this.expect(isOk, "A task ran after it was said never to", ticket);
      // A thread that is given up tells all its tasks to stop.
      this.#checkInterrupt(ticket, weather.isStopped || weather.sharesThreads);
    }
    this.#unfinished.clear();
    for (const fault of FAULTS) {
      const mark = marks[fault];
      for (let id = first; id < this.#issued; id++) {
        if (this.#ledger.has(id, mark)) assert.fail(`The ledger says ${fault} of task ${id}`);
      }
    }
    this.#checked = this.#issued;
  }
}
