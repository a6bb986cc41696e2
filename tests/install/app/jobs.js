import { createHash } from "node:crypto";
import { currentTask, InterruptedError, registerErrorClass } from "@threadpool/executor";

class QuotaError extends Error {}
registerErrorClass(QuotaError);

export function hash(text) {
  return [createHash("sha256").update(text).digest("hex"), currentTask().threadName];
}

export function isQuotaError(error) {
  return error instanceof QuotaError;
}

export async function sleepUntilInterrupted() {
  const { progress, sleep } = currentTask();
  progress("asleep");
  return await sleep(60_000).catch((error) => error instanceof InterruptedError);
}
