import { delay } from "@std/async";
import { currentTask } from "@threadpool/executor";
import { arrive } from "../support/latch.js";

export function succeedOnAttempt(latch, wanted) {
  const attempt = arrive(latch) + 1;
  if (attempt < wanted) throw new RangeError(`Attempt ${attempt} failed`);
  return attempt;
}

export function delayUntilInterrupted(latch) {
  arrive(latch);
  return delay(60_000, { signal: currentTask().signal }).catch((error) => error.name);
}

export function* count() {
  for (let n = 0;; n++) yield n;
}
