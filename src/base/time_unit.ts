/** A unit of time, as its length in milliseconds. */
export type TimeUnit = number;

/**
 * Units of time. Each is its length in milliseconds, so it serves as a factor in any duration and
 * as the `unit` argument of a method.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { TimeUnit } from "@threadpool/executor";
 *
 * assert.equal(10 * TimeUnit.MINUTES, 600_000);
 * ```
 */
export const TimeUnit: Readonly<
  Record<
    "NANOSECONDS" | "MICROSECONDS" | "MILLISECONDS" | "SECONDS" | "MINUTES" | "HOURS" | "DAYS",
    TimeUnit
  >
> = Object.freeze({
  NANOSECONDS: 1e-6,
  MICROSECONDS: 1e-3,
  MILLISECONDS: 1,
  SECONDS: 1000,
  MINUTES: 60_000,
  HOURS: 3_600_000,
  DAYS: 86_400_000,
});
