import type { Job, JobWatcher } from "../future/job.ts";

/** A part is short beside the whole and beside what is left, in case the work ahead is slower. */
const PARTS_PER_THREAD = 64;
const LAST_PARTS_PER_THREAD = 4;
/** Until one has been timed, parts are this many times smaller still. */
const CAUTION = 4;
/** A shorter part would be mostly overhead, and a longer one could leave threads idle at the end. */
const SHORTEST_MS = 0.25;
const LONGEST_MS = 25;

export interface Part {
  readonly from: number;
  readonly to: number;
}

/** Splits a range into parts of `grain`, or else sizes each by how long the last ones took. */
export class RangeParts implements Iterable<Part> {
  readonly #length: number;
  readonly #threads: number;
  readonly #grain: number | undefined;
  #itemsPerMs: number | undefined;

  constructor(length: number, threads: number, grain: number | undefined) {
    this.#length = length;
    this.#threads = threads;
    this.#grain = grain;
  }

  *[Symbol.iterator](): Iterator<Part> {
    for (let from = 0, to; from < this.#length; from = to) {
      to = Math.min(from + (this.#grain ?? this.#sizeOfNext(this.#length - from)), this.#length);
      yield { from, to };
    }
  }

  #sizeOfNext(left: number): number {
    const rate = this.#itemsPerMs;
    const most = this.#length / (PARTS_PER_THREAD * this.#threads);
    if (rate === undefined) return Math.ceil(most / CAUTION);
    const share = left / (LAST_PARTS_PER_THREAD * this.#threads);
    return Math.ceil(Math.min(Math.max(share, rate * SHORTEST_MS), rate * LONGEST_MS, most));
  }

  /** Learns from the job of a part. Call it before the job is submitted. */
  time(job: Job, { from, to }: Part): void {
    if (this.#grain !== undefined) return;
    job.measure(false);
    const watcher: JobWatcher = {
      jobSettled: () => {
        const ms = job.timing!.runTime;
        if (ms !== undefined) this.#itemsPerMs = (to - from) / Math.max(ms, 0.001);
      },
    };
    job.watch(watcher);
  }
}
