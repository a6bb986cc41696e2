const SHOWN_STEPS = 24;
const SHOWN_KEY_LENGTH = 60;

/**
 * Why a value cannot be copied. It is thrown inside the encoder only, and each container that it
 * passes adds its step to the path. It is no Error, because a dropped field needs no stack.
 */
export class Refusal {
  readonly #reason: string;
  readonly #errorClass: ErrorConstructor;
  /** The path to the refused value, innermost step first. */
  readonly #steps: string[] = [];
  /** The index of the argument that holds it, if the value is a list of arguments. */
  argument: number | undefined;

  constructor(reason: string, errorClass: ErrorConstructor = TypeError) {
    this.#reason = reason;
    this.#errorClass = errorClass;
  }

  /** Adds a step to `thrown` if it is a Refusal, and returns it either way. */
  static within(thrown: unknown, step: string): unknown {
    if (thrown instanceof Refusal) thrown.#steps.push(step);
    return thrown;
  }

  /** The error for the user. `what` is a noun phrase, and `name` the task's name or "". */
  toError(what: string, name: string): Error {
    const steps = this.#steps.toReversed();
    if (steps.length > SHOWN_STEPS) steps.splice(SHOWN_STEPS / 2, steps.length - SHOWN_STEPS, "…");
    const subject = this.argument === undefined ? what : `argument ${this.argument + 1}`;
    const owner = name === "" ? "" : ` of "${name}"`;
    const path = steps.length === 0 ? "" : ` at ${steps.join("")}`;
    return new this.#errorClass(`Cannot copy ${subject}${owner}${path}: ${this.#reason}`);
  }
}

/** How a path spells the property `key`. */
export function propertyStep(key: string): string {
  if (key.length > SHOWN_KEY_LENGTH) key = `${key.slice(0, SHOWN_KEY_LENGTH)}…`;
  if (/^[A-Za-z_$][\w$]*$/.test(key)) return `.${key}`;
  return /^\d+$/.test(key) ? `[${key}]` : `[${JSON.stringify(key)}]`;
}

/** The tag that an object shows in `[object Tag]`. */
export function tagOf(value: unknown): string {
  try {
    return Object.prototype.toString.call(value).slice("[object ".length, -1);
  } catch {
    // The getter of its tag needs state that it lacks.
    return "Object";
  }
}

/** Names the kind of an object, as in "a Promise". */
export function describe(value: object): string {
  const tag = tagOf(value);
  const kind = tag === "Object" ? textOf(value.constructor, "name") || tag : tag;
  return `${/^[AEIO]/.test(kind) ? "an" : "a"} ${kind}`;
}

/** Refuses a value that no thread can be given. `kind` is as in "a function". */
export function uncopyable(kind: string, wayOut = "leave it out"): Refusal {
  return new Refusal(`it is ${kind}; ${wayOut}, or send plain data in its place`);
}

/** Refuses a value that only the threads of one process can be given. */
export function unportable(kind: string): Refusal {
  return new Refusal(`it is ${kind}, which cannot leave this process; send plain data instead`);
}

/** The property if it is a string that can be read, and otherwise "". */
export function textOf(object: unknown, key: string): string {
  try {
    const value = (object as Record<string, unknown>)[key];
    return typeof value === "string" ? value : "";
  } catch {
    return "";
  }
}
