import { adviceOnOption } from "./option_names.ts";

/** Shows a value briefly, for an error message. */
export function describe(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "function") return "a function";
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value !== "object" || value === null) return String(value);
  return Array.isArray(value) ? "an array" : "an object";
}

/** The error for a setting whose value is not what it must be. */
export function wrongType(name: string, value: unknown, expected: string): TypeError {
  return new TypeError(`Cannot use ${describe(value)} as ${name}: it must be ${expected}`);
}

/** Gives `value` if it is a number that passes `test`. */
export function checkNumber(
  value: unknown,
  name: string,
  expected: string,
  test: (value: number) => boolean,
): number {
  if (typeof value !== "number") throw wrongType(name, value, expected);
  if (!test(value)) throw new RangeError(wrongType(name, value, expected).message);
  return value;
}

/** Gives `value` if it is a whole number from `least` to `most`. */
export function checkCount(value: unknown, name: string, least: number, most = Infinity): number {
  const range = most >= Number.MAX_SAFE_INTEGER
    ? `of ${least} or more`
    : `from ${least} to ${most}`;
  return checkNumber(
    value,
    name,
    `a whole number ${range}`,
    (count) => count >= least && count <= most && Math.floor(count) === count,
  );
}

/** Gives `value` if it is a number of milliseconds, from 0 to `Infinity`. */
export function checkDuration(value: unknown, name: string): number {
  return checkNumber(value, name, "a number of milliseconds, 0 or more", (ms) => ms >= 0);
}

/** Converts a time to wait into milliseconds. As in Java, one that is already past is 0. */
export function toWait(amount: unknown, unit: unknown, name: string): number {
  const count = checkNumber(amount, name, "a number", (value) => !Number.isNaN(value));
  const scale = checkNumber(
    unit ?? 1,
    "unit",
    "a TimeUnit, such as TimeUnit.SECONDS",
    (value) => value > 0 && value < Infinity,
  );
  return Math.max(0, count * scale);
}

/** Throws unless `value` is absent or has that `typeof`. */
export function checkOptional(
  value: unknown,
  name: string,
  type: "function" | "boolean" | "string",
): void {
  if (value !== undefined && typeof value !== type) throw wrongType(name, value, `a ${type}`);
}

/** Throws unless `options` is an object whose keys are all in `known`. */
export function checkOptionNames(options: unknown, known: readonly string[], of: string): void {
  if (typeof options !== "object" || options === null) {
    throw wrongType(`the options of ${of}`, options, "an object");
  }
  for (const key in options) {
    if (known.includes(key)) continue;
    const advice = adviceOnOption(key, known);
    throw new TypeError(
      `Cannot use option "${key}": ${advice === undefined ? "" : `${advice}; `}` +
        `the options of ${of} are ${known.join(", ")}`,
    );
  }
}

/** Throws if a call has more than `count` arguments, where ignoring one would change its meaning. */
export function checkNoMore(
  args: ArrayLike<unknown>,
  count: number,
  of: string,
  advice: string,
): void {
  if (args[count] === undefined) return;
  throw new TypeError(
    `Cannot use ${describe(args[count])} as argument ${count + 1} of ${of}: ${advice}`,
  );
}
