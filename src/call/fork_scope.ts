// The forks of one task, oldest first. A fork is only a link in this list until it is joined, when it
// runs on the joiner's stack, so most cost nanoseconds. Now and then a `Sharer` offers the oldest to
// other threads.
//
// A subtask that runs synchronously shares its parent's scope: its own forks are those numbered
// after its start. One that is awaited, or that comes from another thread, has a scope of its own.

import { AsyncResource } from "node:async_hooks";
import { systemClock } from "../base/clock.ts";
import { CancellationError, withoutStack } from "../base/errors.ts";
import { wrongType } from "../base/validate.ts";
import { callAs, type TaskFunction } from "./current_task.ts";
import {
  ASYNC,
  copyArguments,
  copyResult,
  copyThrown,
  FAILED,
  Fork,
  type Forkable,
  isPrimitive,
  type Joiner,
  PENDING,
  RUNNING,
  STOLEN,
  SUCCEEDED,
} from "./subtask.ts";
import { SubtaskHost } from "./subtask_host.ts";
import { type Forker, interruption, type TaskContext, type TaskHost } from "./task_context.ts";
import { definitionOfExport } from "./task_loader.ts";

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

const forkables = new WeakMap<object, Forkable>();

function checkFunction(fn: unknown): TaskFunction {
  if (typeof fn === "function") return fn as TaskFunction;
  throw wrongType("the first argument of fork()", fn, "a function, followed by its arguments");
}

function isAsyncFunction(fn: TaskFunction): boolean {
  return Reflect.get(fn, Symbol.toStringTag) === "AsyncFunction";
}

export function toForkable(value: unknown): Forkable {
  const fn = checkFunction(value);
  if (forkables.has(fn)) return forkables.get(fn)!;
  const definition = definitionOfExport(fn);
  if (definition === undefined) {
    throw new TypeError(
      `Cannot fork "${fn.name}": it is no export of a task module that this thread has loaded, ` +
        `so other threads could not find it; export it from the task's module`,
    );
  }
  return forkables.set(fn, { fn, definition, isAsync: isAsyncFunction(fn) }).get(fn)!;
}

/** Awaited forks start one in each turn, the newest first, so that other threads can have the oldest. */
const starts: (() => void)[] = [];

function startSoon(start: () => void): void {
  if (starts.push(start) === 1) systemClock.defer(startNext);
}

function startNext(): void {
  const start = starts.pop()!;
  if (starts.length > 0) systemClock.defer(startNext);
  start();
}

export function forkOutsideTasks(context: TaskContext, value: unknown, args: unknown[]): Fork {
  const fn = checkFunction(value);
  const target = { fn, definition: { name: fn.name }, isAsync: false };
  return new ForkScope(undefined, context, undefined).runAtOnce(target, args);
}

export class ForkScope implements Forker, Joiner {
  readonly context: TaskContext;
  readonly sharer: Sharer | undefined;
  /** The token of the subtask from another thread that this is part of, or 0. */
  token = 0;
  hasEnded = false;
  readonly #host: TaskHost | undefined;
  /** Joins the two ends of the list. */
  readonly #ends: Fork = new Fork(this, undefined!, []);
  /** The last that has been offered. */
  #offered: Fork = this.#ends;
  #count = 0;
  #lastTarget: Forkable | undefined = undefined;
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
    }];
  }

  fork(fn: unknown, args: unknown[]): Fork {
    let target = this.#lastTarget;
    if (target === undefined || target.fn !== fn) target = this.#find(fn);
    const fork = new Fork(this, target, copyArguments(args, target));
    this.#link(fork);
    if (this.#isWary || this.sharer!.isDue()) this.#pause();
    return fork;
  }

  #find(fn: unknown): Forkable {
    if (this.#lastTarget === undefined) this.sharer?.scopes.add(this);
    return this.#lastTarget = toForkable(fn);
  }

  runAtOnce(target: Forkable, args: unknown[]): Fork {
    const fork = new Fork(this, target, copyArguments(args, target));
    this.#run(fork);
    return fork;
  }

  #pause(): void {
    if (this.hasEnded) return;
    if (this.#host?.isInterrupted()) throw interruption();
    this.sharer?.share();
  }

  join(fork: Fork): unknown {
    if (fork.state === PENDING && fork.extras === undefined && !fork.target.isAsync) {
      this.#run(fork);
    } else this.#complete(fork);
    if (fork.state === SUCCEEDED) return fork.value;
    fork.needExtras().isRead = true;
    if (fork.state === FAILED) {
      this.#unlink(fork);
      throw fork.value;
    }
    throw new TypeError(
      `Cannot join "${fork.name}": it is async, or has left an async subtask; await it instead`,
    );
  }

  /** Brings a fork to its end, unless that needs the event loop. */
  #complete(fork: Fork): void {
    if (fork.target.isAsync) return;
    while (fork.state === PENDING || fork.state === STOLEN) {
      if (this.#keeps(fork)) return this.#run(fork);
      // In plain recursion, newer forks would have run on a stack as deep as this.
      const newer = this.#newestAfter(fork);
      if (newer !== undefined) this.#run(newer);
      else {
        this.#pause();
        if (fork.state === STOLEN) this.sharer!.waitFor(fork, this);
      }
    }
    this.#pause();
  }

  /** Whether a fork has yet to start, and will not on another thread. */
  #keeps(fork: Fork): boolean {
    if (fork.state !== PENDING) return false;
    if (!fork.extras?.token || this.sharer!.takeBack(fork)) return true;
    fork.state = STOLEN;
    return false;
  }

  #newestAfter(fork: Fork): Fork | undefined {
    for (let newer = this.#ends.previous; newer.number > fork.number; newer = newer.previous) {
      if (!newer.target.isAsync && !newer.extras?.promise && this.#keeps(newer)) return newer;
    }
    return undefined;
  }

  /** Runs a fork on this stack. */
  #run(fork: Fork): void {
    this.#unlink(fork);
    fork.state = RUNNING;
    const base = this.#count;
    try {
      if (this.#isWary || this.sharer!.isDue()) this.#pause();
      const value = fork.target.fn.apply(this.context, fork.value as unknown[]);
      if (isPrimitive(value) && this.#ends.previous.number <= base && fork.extras === undefined) {
        fork.value = value;
        fork.state = SUCCEEDED;
      } else this.#conclude(fork, isThenable(value) ? value : this.#joinAfter(base, value));
    } catch (error) {
      this.#cancelAfter(base);
      this.settle(fork, true, copyThrown(error));
    }
  }

  /** Settles a fork that has run here with what it returned, or will once that promise has. */
  #conclude(fork: Fork, returned: unknown): void {
    if (!isThenable(returned)) return this.settle(fork, false, copyResult(returned, fork.name));
    fork.state = ASYNC;
    this.#link(fork);
    Promise.resolve(returned).then((value) => this.#conclude(fork, value))
      .catch((error) => this.settle(fork, true, copyThrown(error)));
  }

  /** The first outcome wins. A failure stays in the list until somebody has read it. */
  settle(fork: Fork, failed: boolean, value: unknown): void {
    if (fork.state >= SUCCEEDED) return;
    fork.state = failed ? FAILED : SUCCEEDED;
    fork.value = value;
    if (failed && !fork.extras?.isRead) this.#link(fork);
    else this.#unlink(fork);
    fork.extras?.onSettled?.();
  }

  /** No other thread will run a fork that was offered. */
  giveBack(fork: Fork): void {
    fork.state = PENDING;
    fork.extras!.schedule?.();
  }

  await(fork: Fork): Promise<unknown> {
    const extras = fork.needExtras();
    extras.isRead = true;
    return extras.promise ??= new Promise((resolve, reject) => {
      extras.onSettled = () => {
        this.#unlink(fork);
        (fork.state === FAILED ? reject : resolve)(fork.value);
      };
      if (fork.state >= SUCCEEDED) return extras.onSettled();
      const start = AsyncResource.bind(() => this.#keeps(fork) && this.#start(fork));
      extras.schedule = () => startSoon(start);
      if (fork.state === PENDING) extras.schedule();
    });
  }

  /** Runs an awaited fork. */
  #start(fork: Fork): void {
    const [scope, stop] = this.child();
    fork.state = RUNNING;
    fork.extras!.stop = stop;
    try {
      this.#pause();
      const run = (): unknown => scope.call(fork.target.fn, fork.value as unknown[]);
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
      if (joined !== result && joined instanceof Promise) {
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
    this.sharer?.scopes.delete(this);
  }

  /** Joins the forks that are numbered after `base`. Gives `result`, or a promise of it. */
  #joinAfter(base: number, result: unknown): unknown {
    if (this.#ends.previous.number <= base) return result;
    for (const fork of this.#listAfter(base)) {
      if (fork.extras?.promise === undefined) this.#complete(fork);
      if (fork.state === FAILED && !fork.extras?.isRead) throw fork.value;
    }
    const left = this.#listAfter(base);
    if (left.length === 0) return result;
    const waits = left.map((fork) => fork.extras?.isRead ? this.await(fork).catch(ignore) : fork);
    return Promise.all(waits).then(() => result, (error) => {
      for (const fork of left) this.#cancel(fork);
      throw error;
    });
  }

  #cancelAfter(base: number): void {
    for (const fork of this.#listAfter(base)) this.#cancel(fork);
  }

  #cancel(fork: Fork): void {
    const extras = fork.needExtras();
    // First, so that if the stack runs out, a caller with more of it finds the fork still listed.
    if (!this.#keeps(fork) && extras.token !== 0) this.sharer!.cancel(fork);
    extras.isRead = true;
    this.#unlink(fork);
    if (fork.state >= SUCCEEDED) return;
    const error = withoutStack(() =>
      this.#host?.isInterrupted()
        ? interruption()
        : new CancellationError(`Subtask "${fork.name}" was cancelled: its parent has failed`)
    );
    this.settle(fork, true, error);
    extras.stop?.();
  }

  /** Whether there is a fork that has been neither offered nor started. */
  get hasMoreToOffer(): boolean {
    for (let next; (next = this.#offered.next) !== this.#ends; this.#offered = next) {
      if (next.state === PENDING) return true;
    }
    return false;
  }

  /** Gives the oldest of those, once `hasMoreToOffer` has found it. */
  nextToOffer(): Fork {
    return this.#offered = this.#offered.next;
  }

  /** Newest first. */
  #listAfter(base: number): Fork[] {
    const forks: Fork[] = [];
    for (let fork = this.#ends.previous; fork.number > base; fork = fork.previous) forks.push(fork);
    return forks;
  }

  #link(fork: Fork): void {
    if (fork.number !== 0) return;
    const ends = this.#ends;
    fork.number = ++this.#count;
    fork.previous = ends.previous;
    fork.next = ends;
    ends.previous = ends.previous.next = fork;
  }

  #unlink(fork: Fork): void {
    if (fork.number === 0) return;
    const { previous, next } = fork;
    previous.next = next;
    next.previous = previous;
    if (this.#offered === fork) this.#offered = previous;
    fork.number = 0;
    // A fork that its task keeps must not keep all its neighbours.
    fork.previous = fork.next = fork;
  }
}

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === "function";
}

function ignore(): void {}
