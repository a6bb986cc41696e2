// This module's copy of the library is not the one that runs its thread.
import { currentTask, Executors, fork, InterruptedError } from "@threadpool/executor";
import { shout } from "shout";
import { LAST_WORD } from "./last_word.ts";
import { Money } from "./money.ts";
import { QuotaError } from "./quota_error.ts";
import { self } from "./self.ts";
import { state } from "./state.ts";

// Node cannot strip an enum, so this loads only if it has been built.
enum Times {
  Twice = 2,
}

export const lastWord = (): string => LAST_WORD;
export const shoutTwice = (text: string): string => shout(text).repeat(Times.Twice);
export const isSetUp = (): boolean => state.isSetUp;
export const context = (): unknown => currentTask().context;

export function throwBack(error: unknown): never {
  throw error instanceof QuotaError ? new QuotaError("Over quota") : new Error("Not a QuotaError");
}

export async function sleepUntilInterrupted(): Promise<unknown> {
  currentTask().progress("asleep");
  return await currentTask().sleep(60_000).catch((error) => error instanceof InterruptedError);
}

export async function nameOfNestedThread(): Promise<string> {
  const pool = Executors.newFixedThreadPool(1, { name: "nested" });
  try {
    return await pool.submit(self.threadName());
  } finally {
    await pool.close();
  }
}

export async function addUp(price: Money, taxOn: (price: Money) => Promise<Money>): Promise<Money> {
  const tax = await taxOn(price);
  return new Money(price instanceof Money && tax instanceof Money ? price.cents + tax.cents : NaN);
}

export function markStarted(started: Int32Array): string {
  Atomics.store(started, 0, 1);
  Atomics.notify(started, 0);
  return currentTask().threadName;
}

/** Gives the name of the thread that has taken a fork. */
export function forkAndWait(): string {
  const started = new Int32Array(new SharedArrayBuffer(4));
  const subtask = fork(markStarted, started);
  Atomics.wait(started, 0, 0, 60_000);
  return subtask.join();
}

let motto = "";
export const setMotto = (text: string): void => void (motto = text);
export const getMotto = (): string => motto;
