// The forks of one task. A fork waits in a list until it is joined, when it runs on the joiner's stack,
// so most cost nanoseconds. Now and then a `Sharer` offers the oldest to other threads.
//
// A subtask that runs synchronously shares its parent's scope: its own forks are those numbered
// after its start. One that is awaited, or that comes from another thread, has a scope of its own.

import { AsyncResource } from "node:async_hooks";
import { systemClock } from "../base/clock.ts";
import { CancellationError, withoutStack } from "../base/errors.ts";
import { callAs, type TaskFunction, trackLaterTasks } from "./current_task.ts";
import { ForkList } from "./fork_list.ts";
import { checkForked, toForkable } from "./forkable.ts";
import { ASYNC, FAILED, Fork, PENDING, RUNNING, type Site, STOLEN, SUCCEEDED } from "./subtask.ts";
import { SubtaskHost } from "./subtask_host.ts";
import {
  copyArguments,
  copyResult,
  copyThrown,
  isPrimitive,
  isThenable,
} from "./subtask_values.ts";
import { type Forker, interruption, type TaskContext, type TaskHost } from "./task_context.ts";

/** How a task on a pool's thread lets other threads have its forks. */
export interface Sharer {
  /** The scopes that have forked and have not ended, oldest first. */
  readonly scopes: Set<ForkScope>;
  /** Whether to look for an interrupt, and to call `share`. It is asked at every fork and join. */
  isDue(): boolean;
  share(): void;
  /** Withdraws the offer of a fork. False if another thread has taken it. */
  takeBack(fork: Fork): boolean;
  /** Stops a fork that another thread has taken. */
  cancel(fork: Fork): void;
  /** Blocks for a while, or runs another subtask, since a fork is STOLEN. */
  waitFor(fork: Fork, scope: ForkScope): void;
}

/** Awaited forks start one in each turn, the newest first, so that other threads can have the oldest. */
const starts: (() => void)[] = [];
/** But the oldest is started this often, or a loop that awaits forks would keep it waiting for ever. */
const OLDEST_MS = 2;
let oldestAt = 0;

function startSoon(start: () => void): void {
  if (starts.push(start) > 1) return;
  oldestAt = systemClock.now();
  systemClock.defer(startNext);
}

function startNext(): void {
  const now = systemClock.now();
  const isOldestDue = now - oldestAt > OLDEST_MS;
  if (isOldestDue) oldestAt = now;
  const start = isOldestDue ? starts.shift()! : starts.pop()!;
  if (starts.length > 0) systemClock.defer(startNext);
  start();
}

/** Gives a scope, and the record of a fork that has run in it. */
export function forkOutsideTasks(
  context: TaskContext,
  value: unknown,
  args: unknown[],
): [Forker, Fork] {
  const fn = checkForked(value);
  const scope = new ForkScope(undefined, context, undefined);
  const site = { fn, definition: { name: fn.name }, isAsync: false, isUnary: false };
  const fork = new Fork(site, copyArguments(args, fn.name));
  scope.run(fork);
  return [scope, fork];
}

export class ForkScope implements Forker {
  readonly context: TaskContext;
  readonly list: ForkList = new ForkList();
  readonly sharer: Sharer | undefined;
  /** The token of the subtask from another thread that this is part of, or 0. */
  token = 0;
  hasEnded = false;
  /** How many subtasks are running on the stack, under the same context. */
  depth = 0;
  readonly #host: TaskHost | undefined;
  /** Of the last fork. */
  #site: Site | undefined = undefined;
  /** Whether every fork and join looks for an interrupt, and not only those that a sharer says. */
  #isWary: boolean;

  constructor(host: TaskHost | undefined, context: TaskContext, sharer: Sharer | undefined) {
    this.#host = host;
    this.context = context;
    this.sharer = sharer;
    this.#isWary = sharer === undefined;
  }

  /** Makes the scope of a subtask, which is interrupted with this one, or once it `isCancelled`. */
  child(isCancelled?: () => boolean): [scope: ForkScope, stop: () => void] {
    const host = new SubtaskHost(
      this.#host!,
      () => scope.hasEnded ? undefined : scope,
      isCancelled,
    );
    const scope: ForkScope = new ForkScope(host, host.ownContext, this.sharer);
    scope.token = this.token;
    return [scope, () => {
      scope.#isWary = true;
      host.interrupt();
      scope.#cancelAfter(0);
      scope.#leave();
    }];
  }

  fork(fn: unknown, args: unknown[]): number {
    const site = this.#siteOf(fn, false);
    return this.#push(site, copyArguments(args, site.definition.name));
  }

  forkUnary(fn: unknown, arg: unknown): number {
    const site = this.#siteOf(fn, true);
    return this.#push(site, isPrimitive(arg) ? arg : copyArguments([arg], site.definition.name)[0]);
  }

  #push(site: Site, value: unknown): number {
    const number = this.list.push(site, value);
    if (this.#isWary || this.sharer!.isDue()) this.#pause();
    return number;
  }

  #siteOf(fn: unknown, isUnary: boolean): Site {
    const site = this.#site;
    return site !== undefined && site.fn === fn && site.isUnary === isUnary
      ? site
      : this.#moveTo(fn, isUnary);
  }

  #moveTo(value: unknown, isUnary: boolean): Site {
    const { fn, definition, isAsync } = toForkable(value);
    if (this.#site === undefined) this.sharer?.scopes.add(this);
    return this.#site = { fn, definition, isAsync, isUnary };
  }

  #pause(): void {
    if (this.hasEnded) return;
    // First, because it marks as seen the alert that an interrupt comes with.
    this.sharer?.share();
    if (!this.#host?.isInterrupted()) return;
    this.#isWary = true;
    throw interruption();
  }

  tryJoin(number: number): unknown {
    const { list } = this;
    const site = list.siteIfTop(number);
    return site === undefined || site.isAsync
      ? list.claim(number)
      : this.#invoke(site, list.pop(), undefined);
  }

  outcomeOf(number: number): unknown {
    return this.list.claim(number);
  }

  join(fork: Fork): unknown {
    if (this.#isToRun(fork)) this.run(fork);
    if (fork.state === SUCCEEDED && mayJoin(fork)) return fork.value;
    fork.isRead = true;
    if (fork.state === FAILED && mayJoin(fork)) {
      this.list.remove(fork);
      throw fork.value;
    }
    throw new TypeError(
      `Cannot join "${fork.name}": it is async, or has left an async subtask; await it instead`,
    );
  }

  /** Takes a fork out of the list if it is to run here. Otherwise waits for it, unless it is async. */
  #isToRun(fork: Fork): boolean {
    const { list } = this;
    const isFree = (newer: Fork): boolean =>
      !newer.site.isAsync && newer.promise === undefined && this.#keeps(newer);
    while (!fork.site.isAsync && (fork.state === PENDING || fork.state === STOLEN)) {
      // In plain recursion, newer forks would have run on a stack as deep as this.
      const next = this.#keeps(fork) ? fork : list.findAfter(fork.number, isFree);
      if (next !== undefined) {
        list.remove(next);
        if (next === fork) return true;
        this.run(next);
      } else {
        this.#pause();
        if (fork.state === STOLEN) this.sharer!.waitFor(fork, this);
      }
    }
    this.#pause();
    return false;
  }

  /** Whether a fork has yet to start, and will not on another thread. */
  #keeps(fork: Fork): boolean {
    if (fork.state !== PENDING) return false;
    if (!fork.token || this.sharer!.takeBack(fork)) return true;
    fork.state = STOLEN;
    return false;
  }

  /** Runs a fork that has left the list, on this stack. */
  run(fork: Fork): void {
    fork.state = RUNNING;
    try {
      const result = this.#invoke(fork.site, fork.value, fork);
      if (result !== fork) this.settle(fork, false, result);
    } catch (overflow) {
      // There may be no stack left for a call, and a later join must not find it running.
      if (fork.state === RUNNING) {
        fork.state = FAILED;
        fork.value = overflow;
      }
      throw overflow;
    }
  }

  /** Gives a primitive result if that is all there is to it, and otherwise a record, made if need be. */
  #invoke(site: Site, args: unknown, fork: Fork | undefined): unknown {
    const { list } = this;
    const base = list.count;
    const depth = this.depth++;
    try {
      if (this.#isWary || this.sharer!.isDue()) this.#pause();
      const value = site.isUnary
        ? site.fn.call(this.context, args)
        : site.fn.apply(this.context, args as unknown[]);
      this.depth = depth;
      if (isPrimitive(value) && !list.hasAfter(base)) return value;
      this.#returned(fork ??= new Fork(site, undefined), base, value);
    } catch (error) {
      this.depth = depth;
      this.#threw(fork ??= new Fork(site, undefined), base, error);
    }
    return fork;
  }

  #returned(fork: Fork, base: number, value: unknown): void {
    this.#conclude(fork, isThenable(value) ? value : this.#joinAfter(base, value));
  }

  #threw(fork: Fork, base: number, error: unknown): void {
    this.#cancelAfter(base);
    this.settle(fork, true, copyThrown(error));
  }

  /** Settles a fork that has run here with what it returned, or will once that promise has. */
  #conclude(fork: Fork, returned: unknown): void {
    if (!isThenable(returned)) return this.settle(fork, false, copyResult(returned, fork.name));
    fork.state = ASYNC;
    fork.gavePromise = true;
    this.list.add(fork);
    Promise.resolve(returned).then((value) => this.#conclude(fork, value))
      .catch((error) => this.settle(fork, true, copyThrown(error)));
  }

  /** The first outcome wins. A failure stays in the list until somebody has read it. */
  settle(fork: Fork, failed: boolean, value: unknown): void {
    if (fork.state >= SUCCEEDED) return;
    fork.state = failed ? FAILED : SUCCEEDED;
    fork.value = value;
    if (!failed && isPrimitive(value) && mayJoin(fork)) this.list.keepResultOnly(fork);
    if (failed && !fork.isRead) this.list.add(fork);
    else this.list.remove(fork);
    fork.onSettled?.();
  }

  /** No other thread will run a fork that was offered. */
  giveBack(fork: Fork): void {
    fork.state = PENDING;
    fork.schedule?.();
  }

  await(fork: Fork): Promise<unknown> {
    fork.isRead = true;
    return fork.promise ??= new Promise((resolve, reject) => {
      fork.onSettled = () => {
        this.list.remove(fork);
        (fork.state === FAILED ? reject : resolve)(fork.value);
      };
      if (fork.state >= SUCCEEDED) return fork.onSettled();
      const start = AsyncResource.bind(() => this.#keeps(fork) && this.#start(fork));
      fork.schedule = () => startSoon(start);
      if (fork.state === PENDING) fork.schedule();
    });
  }

  /** Runs an awaited fork. */
  #start(fork: Fork): void {
    const [scope, stop] = this.child();
    fork.state = RUNNING;
    fork.stop = stop;
    try {
      this.#pause();
      const run = (): unknown => scope.call(fork.site.fn, fork.args);
      this.#conclude(fork, callAs(scope.context, true, run));
    } catch (error) {
      this.settle(fork, true, copyThrown(error));
    }
  }

  /** Calls the function that the whole scope is for, and ends the scope with it. See `end`. */
  call(fn: TaskFunction, args: unknown[]): unknown {
    let result: unknown;
    try {
      result = fn.apply(this.context, args);
    } catch (error) {
      this.#abort(error);
    }
    if (!isThenable(result)) return this.end(result);
    return Promise.resolve(result).then((value) => this.end(value), (error) => this.#abort(error));
  }

  /** Joins what is left. Gives `result`, or a native promise of it, or throws a subtask's failure. */
  end(result: unknown): unknown {
    try {
      const joined = this.#joinAfter(0, result);
      if (joined instanceof Promise) {
        return joined.then(() => this.end(result), (error) => this.#abort(error));
      }
    } catch (error) {
      this.#abort(error);
    }
    this.cancel();
    return result;
  }

  #abort(error: unknown): never {
    this.cancel();
    throw error;
  }

  /** Ends the scope, and stops what is left. */
  cancel(): void {
    this.#cancelAfter(0);
    this.hasEnded = true;
    this.#leave();
  }

  #leave(): void {
    this.sharer?.scopes.delete(this);
    if (this.#host instanceof SubtaskHost) this.#host.close();
  }

  /** Joins the forks that are numbered after `base`. Gives `result`, or a promise of it. */
  #joinAfter(base: number, result: unknown): unknown {
    if (!this.list.hasAfter(base)) return result;
    for (const fork of this.list.listAfter(base)) {
      if (fork.promise === undefined && this.#isToRun(fork)) this.run(fork);
      if (fork.state === FAILED && !fork.isRead) throw fork.value;
    }
    const left = this.list.listAfter(base);
    if (left.length === 0) return result;
    const waits = left.map((fork) =>
      fork.isRead ? this.await(fork).catch(ignore) : this.await(fork)
    );
    return Promise.all(waits).then(() => result, (error) => {
      for (const fork of left) this.#cancel(fork);
      throw error;
    });
  }

  #cancelAfter(base: number): void {
    for (const fork of this.list.listAfter(base)) this.#cancel(fork);
  }

  #cancel(fork: Fork): void {
    // First, so that if the stack runs out, a caller with more of it finds the fork still listed.
    if (!this.#keeps(fork) && fork.token !== 0) this.sharer!.cancel(fork);
    fork.isRead = true;
    this.list.remove(fork);
    if (fork.state >= SUCCEEDED) return;
    // It gave a promise without being declared async, so it has no context of its own to interrupt.
    if (fork.state === ASYNC && fork.token === 0 && fork.stop === undefined) trackLaterTasks();
    const error = withoutStack(() =>
      this.#host?.isInterrupted()
        ? interruption()
        : new CancellationError(`Subtask "${fork.name}" was cancelled: its parent has failed`)
    );
    // Its parent may have derived promises that it never came to await. Rejected, they would end the thread.
    fork.promise ??= new Promise(ignore);
    fork.onSettled = undefined;
    this.settle(fork, true, error);
    fork.stop?.();
  }
}

/** An async fork that has not been awaited is refused, even if another thread has finished it. */
function mayJoin({ site, gavePromise, promise }: Fork): boolean {
  return !(site.isAsync || gavePromise) || promise !== undefined;
}

function ignore(): void {}
