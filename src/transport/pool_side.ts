import type { Packet } from "../codec/encode.ts";
import { LARGEST_BLOCK_BYTES } from "../codec/format.ts";
import { Region } from "../codec/region.ts";
import { type Clock, clockOrigin } from "../base/clock.ts";
import { type Job, REPEATS } from "../future/job.ts";
import { dropArguments, ownsBuffer, rescueArguments } from "../future/job_arguments.ts";
import { REPORTS_PROGRESS, STREAMS, TIMED } from "../call/task_flags.ts";
import type { Thread } from "../thread/thread.ts";
import { Arena } from "./arena.ts";
import { FunctionTable, NOT_IN_TABLE } from "./function_table.ts";
import { IN_PARCEL, NOT_SHARED, POOL_BYTES, RING_SLOTS, SHARED, threadBytes } from "./layout.ts";
import type { ThreadSettings, ThreadStart } from "./messages.ts";
import { decodeOrMark, ENDED, PROGRESS, RESULT, STARTED, Undecodable, YIELDED } from "./outbox.ts";
import type { PoolSlot } from "./pool_slot.ts";
import { Ring } from "./ring.ts";
import { SharedTable } from "./shared_table.ts";
import { ABANDONED, DONE, idOf, phaseOf, resultBytesOf, RUNNING, threw } from "./slot.ts";
import { ThreadLink } from "./thread_link.ts";
import { Waker } from "./waker.ts";

/** What the transport tells the executor. These are called only from `collect` and `hear`. */
export interface PoolEvents {
  /** The job's function returned or threw, and its thread is free of it. */
  finished(job: Job, succeeded: boolean, value: unknown): void;
  /** The job's thread ended, or was given up, while it ran. */
  lost(job: Job, link: ThreadLink): void;
  /** The thread sent a record about itself. */
  notified(link: ThreadLink, kind: number, value: unknown): void;
  /** A batch of `finished` and `lost` is over. */
  collected(): void;
}

/** Arguments are copied quicker through memory that is still in the processor's cache. */
const CACHED_BYTES = 256 * 1024;
/** Tasks that send records while they run. */
const TALKS = STREAMS | REPORTS_PROGRESS | TIMED;

/** The pool's half of the protocol: it shows jobs to threads, takes them back, and collects them. */
export class PoolSide {
  readonly memory: Region = new Region(new SharedArrayBuffer(POOL_BYTES));
  readonly ring: Ring = new Ring(this.memory);
  readonly waker: Waker = new Waker(this.memory.words);
  /** How many jobs are in slots. */
  outstanding = 0;
  readonly #arena = new Arena();
  readonly #functions = new FunctionTable(this.memory);
  readonly #shared: SharedTable;
  readonly #events: PoolEvents;
  /** By id. A thread keeps its id until it has ended. */
  readonly #links: (ThreadLink | undefined)[] = [];
  /** Slots that were mailed or seen to be claimed, in the order that each thread took them. */
  readonly #taken: PoolSlot[] = [];
  /** Those of them that `collect` has yet to deal with. */
  readonly #news: PoolSlot[] = [];
  #collecting = false;

  constructor(events: PoolEvents, clock: Clock) {
    this.#shared = new SharedTable(this, clock);
    this.#events = events;
  }

  /** Whether so much is in use that collecting would let more jobs into the ring, or reuse memory. */
  get isCrowded(): boolean {
    return this.outstanding > RING_SLOTS / 2 || this.#arena.held > CACHED_BYTES;
  }

  /** Starts a thread, through `start`, and links it to the pool. */
  connect(settings: ThreadSettings, start: (data: ThreadStart) => Thread): ThreadLink {
    const free = this.#links.indexOf(undefined);
    const id = free < 0 ? this.#links.length : free;
    const threadMemory = new SharedArrayBuffer(threadBytes(settings.concurrency));
    const poolMemory = this.memory.buffer as SharedArrayBuffer;
    const thread = start({
      ...settings,
      id,
      poolMemory,
      threadMemory,
      clockOrigin: clockOrigin(),
      shared: this.#shared.contents(),
    });
    const link = this.#links[id] = new ThreadLink(id, threadMemory, thread);
    this.waker.add(link);
    return link;
  }

  /** Tells a thread to end. For it to be surely idle, its load is 0 and the ring is recalled. */
  dismiss(link: ThreadLink): void {
    link.dismiss();
    this.waker.remove(link);
    if (this.ring.backlog > 0) this.waker.cover(this.outstanding);
  }

  /** Gives up on a thread, and returns the mail that it never claimed. The rest is for `collect`. */
  sever(link: ThreadLink): Job[] {
    link.isSevered = true;
    this.dismiss(link);
    this.observeClaims();
    const held = this.#taken.filter((slot) => slot.link === link).map((slot) => slot.job!);
    return held.filter((job) => this.takeBack(job));
  }

  /** Frees what an ended thread had. Its jobs have been collected. */
  disconnect(link: ThreadLink): void {
    for (const slot of link.abandoned) slot.free(this.#arena);
    this.#links[link.id] = undefined;
  }

  /** Offers a job to any free thread. False if it does not fit the ring, and must be mailed or wait. */
  publish(job: Job, packet?: Packet): boolean {
    // With most slots held by running tasks, the search for a free one would cost more than mail.
    if (this.#taken.length > RING_SLOTS / 2) return false;
    const slot = this.ring.vacancy();
    if (slot === undefined) return false;
    const attachments = job.extras?.attachments;
    const shared = attachments && this.#shared.entryOf(attachments.values);
    if (attachments !== undefined && shared === undefined) return false;
    const functionId = this.#functions.idOf(job.target);
    if (
      functionId === NOT_IN_TABLE || !slot.fill(job, functionId, this.#arena, this.memory, packet)
    ) {
      return false;
    }
    slot.words[slot.base + SHARED] = shared?.nameAt(this.ring.tail) ?? NOT_SHARED;
    slot.hold(job);
    this.ring.offer(slot);
    this.waker.cover(++this.outstanding);
    return true;
  }

  /**
   * Offers a job to one thread, which has room for it and cannot claim anything else first: the
   * ring is recalled. If the channel refuses the parcel, this throws and changes nothing.
   */
  mail(job: Job, link: ThreadLink): void {
    const slot = link.vacancy();
    const functionId = this.#functions.idOf(job.target);
    const isWhole = slot.fill(job, functionId, this.#arena, this.memory);
    if (!isWhole || functionId === NOT_IN_TABLE || job.extras?.attachments !== undefined) {
      try {
        this.#post(job, link, slot, functionId);
      } catch (error) {
        this.#vacate(job, slot);
        throw error;
      }
    }
    slot.hold(job);
    this.#charge(slot, link);
    this.#taken.push(slot);
    link.offer(slot);
    this.outstanding++;
    const attached = job.extras?.attachments?.values;
    if (attached !== undefined) this.#shared.mailed(attached);
  }

  #post(job: Job, link: ThreadLink, slot: PoolSlot, functionId: number): void {
    const attachments = job.extras?.attachments;
    const moves = movesMemory(job);
    const transfer = moves ? [...attachments?.transfer ?? []] : [];
    let bytes: ArrayBuffer | undefined;
    if (slot.at === IN_PARCEL) {
      const buffer = job.region!.buffer as ArrayBuffer;
      bytes = moves && ownsBuffer(job) ? buffer : buffer.slice(job.offset, job.offset + job.size);
      transfer.push(bytes);
    }
    const definition = functionId === NOT_IN_TABLE ? job.target.definition : undefined;
    link.post({ definition, bytes, attached: attachments?.values }, transfer);
    if (moves) dropArguments(job);
  }

  /** Takes a job out of its slot, with its arguments. False if a thread has claimed it. */
  takeBack(job: Job): boolean {
    const slot = job.carrier as PoolSlot;
    if (!slot.takeBack()) return false;
    if (slot.link !== undefined) {
      slot.link.load--;
      job.threadName = undefined;
      this.#taken.splice(this.#taken.lastIndexOf(slot), 1);
    }
    slot.detach();
    this.#vacate(job, slot);
    this.outstanding--;
    return true;
  }

  #vacate(job: Job, slot: PoolSlot): void {
    if (job.region?.buffer instanceof SharedArrayBuffer) rescueArguments(job);
    slot.free(this.#arena);
  }

  /**
   * Takes back every unclaimed job in the ring, and gives them in order. Until the next `publish`,
   * each thread's load is exact.
   */
  recall(): Job[] {
    const { ring } = this;
    const jobs: Job[] = [];
    // From the end, so that no thread claims a job that was behind one taken back.
    for (let back = 1; back <= ring.backlog; back++) {
      const job = ring.offeredAt(ring.tail - back | 0)?.job;
      if (job === undefined) continue;
      if (!this.takeBack(job)) break;
      jobs.push(job);
    }
    this.observeClaims();
    return jobs.reverse();
  }

  /** Charges each thread with the jobs that it has claimed from the ring. No user code runs. */
  observeClaims(): void {
    const taken = this.#taken;
    const known = taken.length;
    this.ring.scan(taken);
    for (let index = known; index < taken.length; index++) {
      const slot = taken[index];
      this.#charge(slot, this.#links[idOf(slot.seen)]!);
    }
  }

  #charge(slot: PoolSlot, link: ThreadLink): void {
    slot.link = link;
    slot.job!.threadName = link.name;
    link.load++;
  }

  /** The jobs that are in slots. */
  jobs(): Job[] {
    const { ring } = this;
    const slots = new Set([...this.#news, ...this.#taken]);
    for (let position = ring.head; position !== ring.tail; position = position + 1 | 0) {
      const slot = ring.offeredAt(position);
      if (slot !== undefined) slots.add(slot);
    }
    return [...slots].flatMap((slot) => slot.job ?? []);
  }

  /** Passes on all the news that threads have, and returns whether there was any. */
  collect(): boolean {
    // The events run user code, which may come back here. The outer call is the one that goes on.
    if (this.#collecting) return false;
    this.observeClaims();
    this.#findNews();
    const news = this.#news;
    if (news.length === 0) return false;
    this.#collecting = true;
    let any = false;
    for (let index = 0; index < news.length; index++) {
      const slot = news[index];
      if (phaseOf(slot.seen) >= DONE) {
        this.#deliver(slot);
        any = true;
      } else if (slot.link !== undefined && this.#read(slot.link)) any = true;
    }
    while (news.length > 0) news.pop();
    this.#collecting = false;
    if (any) this.#events.collected();
    return any;
  }

  /**
   * Claims were observed first, so a thread that has finished a later slot is seen to have finished
   * its earlier ones, and its results are delivered in its own order.
   */
  #findNews(): void {
    const taken = this.#taken;
    let kept = 0;
    for (let index = 0; index < taken.length; index++) {
      const slot = taken[index];
      if (phaseOf(slot.seen) !== DONE) {
        if (slot.link!.isSevered) slot.abandon();
        slot.seen = slot.load();
      }
      const phase = phaseOf(slot.seen);
      if (phase < DONE) taken[kept++] = slot;
      if (phase >= DONE || phase === RUNNING && (slot.job!.flags & TALKS) !== 0) {
        this.#news.push(slot);
      }
    }
    while (taken.length > kept) taken.pop();
  }

  #deliver(slot: PoolSlot): void {
    const job = slot.job!;
    const link = slot.link!;
    const state = slot.seen;
    const isLost = phaseOf(state) === ABANDONED;
    const size = resultBytesOf(state);
    if (size === 0 || (job.flags & TALKS) !== 0) this.#read(link);
    const value = size === 0 ? slot.result : decodeOrMark(slot.region, slot.resultOffset(), size);
    if ((job.flags & REPEATS) === 0) {
      dropArguments(job);
      job.size = size === 0 ? slot.resultBytes : size;
    }
    slot.detach();
    if (isLost) link.abandoned.push(slot);
    else slot.free(this.#arena);

    link.load--;
    link.completed++;
    this.outstanding--;
    if (isLost) this.#events.lost(job, link);
    else if (value instanceof Undecodable) this.#events.finished(job, false, value.error);
    else this.#events.finished(job, !threw(state), value);
  }

  /** Reads a thread's outbox, after it has rung or ended. */
  hear(link: ThreadLink): void {
    this.#collecting = true;
    this.#read(link);
    this.#collecting = false;
  }

  #read(link: ThreadLink): boolean {
    const { outbox } = link;
    const count = outbox.count();
    if (count === 0) return false;
    // A record may be about a claim that has not been seen yet.
    this.observeClaims();
    for (let left = count; left > 0; left--) {
      const value = outbox.next();
      if (outbox.kind > ENDED) {
        this.#events.notified(
          link,
          outbox.kind,
          value instanceof Undecodable ? value.error : value,
        );
      } else {
        const slot = outbox.slot < RING_SLOTS
          ? this.ring.slot(outbox.slot)
          : link.mailSlot(outbox.slot);
        if (slot.link === link) applyRecord(slot, outbox.kind, outbox.detail, value);
      }
    }
    outbox.release();
    return true;
  }
}

function applyRecord(slot: PoolSlot, kind: number, detail: number, value: unknown): void {
  const job = slot.job!;
  if (kind === RESULT) {
    slot.result = value;
    slot.resultBytes = detail;
  } else if (value instanceof Undecodable) job.abort(value.error);
  else if (kind === YIELDED) job.extras!.reader!.push(value, detail);
  else if (kind === PROGRESS) job.progress(value);
  else if (kind === ENDED) job.extras!.endedAt = detail;
  else if (kind === STARTED) {
    job.extras!.startedAt = detail;
    if (phaseOf(slot.load()) === RUNNING) job.startRunning();
  }
}

/** Whether mailing the job gives its arguments away, so that it could not be sent a second time. */
export function movesMemory(job: Job): boolean {
  if ((job.flags & REPEATS) !== 0) return false;
  return job.size > LARGEST_BLOCK_BYTES || (job.extras?.attachments?.transfer.length ?? 0) > 0;
}
