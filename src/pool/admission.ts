// Java's admission: a new thread below the core size, an idle thread, the queue, a new thread below
// the maximum. Under "threads-first" the last two change places.

import type { Packet } from "../codec/encode.ts";
import { type Job, LOOSE, PENDING, QUEUED } from "../future/job.ts";
import { keepPacket } from "../future/job_arguments.ts";
import { RUNNING, STOP } from "./lifecycle.ts";
import type { PoolCore } from "./pool_core.ts";

/** Whether `admit` is worth a try. */
export function hasRoom({ hasIdlePlace, queue, roster, settings }: PoolCore): boolean {
  return hasIdlePlace || queue.remainingCapacity > 0 || roster.size < settings.max;
}

/** False if there is no room. Either way the job has its arguments from `packet`. */
export function admit(core: PoolCore, job: Job, packet: Packet | undefined): boolean {
  const { roster, settings, dispatcher } = core;
  if (core.lifecycle.state === RUNNING && roster.size >= settings.core && !core.delays) {
    // These two cases run no user code, so the packet can go straight into shared memory.
    if (giveToIdleThread(core, job, packet)) return true;
    const mayQueue = roster.size >= settings.max || !settings.threadsFirst && roster.size > 0;
    if (mayQueue && !core.hasIdlePlace && dispatcher.isFifo && core.offer(job)) {
      dispatcher.queued(job, packet);
      return true;
    }
  }
  if (packet !== undefined) keepPacket(job, packet);
  if (core.lifecycle.state !== RUNNING) return false;
  if (!(core.delays ? admitToWait(core, job) : admitToRun(core, job))) return false;
  if (roster.size === 0 && job.place === QUEUED) roster.start(true);
  core.balance();
  return true;
}

/** Admits a refused job that the caller has not started, if there is room by now, `shutdown` or not. */
export function readmit(core: PoolCore, job: Job): boolean {
  core.side.collect();
  if (job.state !== PENDING || core.lifecycle.state >= STOP) return false;
  if (!giveToIdleThread(core, job, undefined) && !core.offer(job)) return false;
  core.balance();
  return true;
}

/** As in Java's scheduled pool, every job is queued, and each starts a core thread that is missing. */
function admitToWait(core: PoolCore, job: Job): boolean {
  const { roster, settings } = core;
  if (roster.size < settings.core) roster.start(roster.size === 0);
  return core.offer(job);
}

function admitToRun(core: PoolCore, job: Job): boolean {
  const { roster, settings, queue } = core;
  if (roster.size < settings.core && startThreadFor(core, job)) return true;
  // Threads may have run ahead of the counts, and then there is no need to grow or to refuse.
  if (roster.size < settings.max || queue.remainingCapacity === 0) core.side.collect();
  core.promote();
  // Hooks have run, and may have cancelled or run this very job, or shut the pool down.
  if (job.state !== PENDING) core.tally.settledEarly(job);
  if (job.state !== PENDING || job.place !== LOOSE) return true;
  if (core.lifecycle.state !== RUNNING) return false;

  if (giveToIdleThread(core, job, undefined)) return true;
  if (settings.threadsFirst && startThreadFor(core, job)) return true;
  if (core.offer(job) || startThreadFor(core, job)) return true;
  if (roster.size > 0) return false;
  // The pool is not full but broken.
  core.tally.accept(job);
  job.abort(roster.noThreadError(job.name));
  return true;
}

function giveToIdleThread(core: PoolCore, job: Job, packet: Packet | undefined): boolean {
  if (!core.hasIdlePlace || core.queue.size > 0) return false;
  core.tally.accept(job);
  core.assign(job);
  core.dispatcher.send(job, packet);
  return true;
}

function startThreadFor(core: PoolCore, job: Job): boolean {
  const { roster, dispatcher } = core;
  const asked = roster.size === 0;
  if (roster.size >= core.settings.max || !roster.mayStart(asked)) return false;
  // The thread runs from the moment that it is made, and must find nothing to claim before its mail.
  dispatcher.pin();
  const thread = roster.start(asked);
  if (thread === undefined) {
    core.balanceSoon();
    return false;
  }
  core.tally.accept(job);
  core.assign(job);
  dispatcher.sendFirst(job, thread);
  return true;
}
