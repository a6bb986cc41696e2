import { registerErrorClass } from "../base/error_classes.ts";
import { isBundleLoading, mayTakeName } from "../base/task_bundle.ts";
import { checkOptional, checkOptionNames, wrongType } from "../base/validate.ts";
import { builtInBaseOf } from "./classes.ts";
import { Refusal } from "./refusal.ts";

/** Any class. Its constructor may take anything, or be private. */
export interface Class<Instance extends object = object> {
  /** The name that its instances cross under, unless they are given another. */
  readonly name: string;
  /** The prototype that they have. */
  readonly prototype: Instance;
}

/** Options of {@linkcode registerClass}. */
export interface ClassOptions<Instance, Data = unknown> {
  /** What both sides know the class by. The default is its own name, which a minifier changes. */
  name?: string;
  /** Gives the data to copy in place of an instance's own fields. */
  pack?(instance: Instance): Data;
  /** Makes an instance from a copy of that data. It must not use an executor. */
  unpack?(data: Data): Instance;
}

export interface RegisteredClass extends ClassOptions<object> {
  readonly name: string;
  readonly prototype: object;
  /** The text of it and its bases. Unset if it was named, or is of a task bundle, whose text differs. */
  readonly source: string | undefined;
}

interface Registry {
  /** Unset until a class is registered, so that other programs look nothing up. */
  byPrototype: WeakMap<object, RegisteredClass> | undefined;
  readonly byName: Map<string, RegisteredClass>;
}

const REGISTRY = Symbol.for("@threadpool/executor.classes");

/** One per thread, even when a task module imports another copy of the library. */
export const registry: Registry = (globalThis as { [REGISTRY]?: Registry })[REGISTRY] ??= {
  byPrototype: undefined,
  byName: new Map(),
};

/**
 * Makes instances of a class arrive as instances, in arguments and results alike. Both sides must
 * have registered it, so call this in the module that defines the class. A subclass needs a call of
 * its own.
 *
 * By default an instance's own enumerable fields are copied, and no constructor runs. Give `pack`
 * and `unpack` for a class that has `#private` fields, or that extends a built-in one.
 *
 * @throws {TypeError} If `type` is no class, or the options do not suit it.
 *
 * @example
 * ```ts
 * import assert from "node:assert/strict";
 * import { callable, Executors, registerClass } from "@threadpool/executor";
 *
 * registerClass(URL, { pack: (url) => url.href, unpack: (href) => new URL(href) });
 *
 * const executor = Executors.newDirectExecutor();
 * const host = callable((url: URL) => url.host, new URL("https://example.com/"));
 * assert.equal(await executor.submit(host), "example.com");
 * ```
 */
export function registerClass<Instance extends object, Data>(
  type: Class<Instance>,
  options: ClassOptions<Instance, Data> = {},
): void {
  const prototype: unknown = typeof (type as unknown) === "function" && type.prototype;
  if (typeof prototype !== "object" || prototype === null) {
    throw wrongType("the class of registerClass()", type, "a class");
  }
  checkOptionNames(options, ["name", "pack", "unpack"], "registerClass()");
  const { name = type.name, pack, unpack } = options;
  checkOptional(name, "name", "string");
  checkOptional(pack, "pack", "function");
  checkOptional(unpack, "unpack", "function");
  const refuse = (problem: string): TypeError =>
    new TypeError(`Cannot register ${name ? `class "${name}"` : "a class"}: ${problem}`);
  if (name === "") throw refuse("it has no name; pass one, as in { name }");
  if (prototype === Object.prototype || prototype === Array.prototype) {
    throw refuse("plain objects and arrays cross as they are; register a class of your own");
  }
  if ((pack === undefined) !== (unpack === undefined)) throw refuse("give both pack and unpack");
  if (pack === undefined) {
    // An error keeps its stack and its hidden fields, which a plain instance would not.
    if (prototype instanceof Error) return registerErrorClass(type as Class<Error>);
    const base = builtInBaseOf(prototype);
    if (base !== undefined) {
      throw refuse(`the state of ${base} is not in its fields; give pack and unpack`);
    }
  }
  const source = options.name === undefined && !isBundleLoading() ? sourceOf(type) : undefined;
  const registered = { name, prototype, source, pack, unpack } as RegisteredClass;
  (registry.byPrototype ??= new WeakMap()).set(prototype, registered);
  const earlier = registry.byName.get(name);
  if (earlier !== undefined && earlier.prototype !== prototype && areTwins(earlier, registered)) {
    for (const twin of [earlier, registered]) acceptTwins(twin);
  }
  if (mayTakeName(`class ${name}`)) registry.byName.set(name, registered);
}

function sourceOf(type: unknown): string {
  if (typeof type !== "function") return "";
  return Function.prototype.toString.call(type) + sourceOf(Object.getPrototypeOf(type));
}

/** Whether two are the same class loaded twice, as from two bundles. A minifier keeps members' names. */
function areTwins(a: RegisteredClass, b: RegisteredClass): boolean {
  const [first, second] = [a, b].map(({ prototype }) =>
    Object.getOwnPropertyNames(prototype).join()
  );
  const isSameText = a.source === undefined || b.source === undefined || a.source === b.source;
  return a.name === b.name && first === second && isSameText;
}

/** An instance arrives as only one of its class's twins, so `instanceof` must hold for any. */
function acceptTwins(registered: RegisteredClass): void {
  const type = registered.prototype.constructor;
  if (Object.hasOwn(type, Symbol.hasInstance)) return;
  function hasInstance(this: object, value: unknown): boolean {
    if (Function.prototype[Symbol.hasInstance].call(this, value)) return true;
    if (this !== type) return false;
    for (let base = value ?? 0; (base = Object.getPrototypeOf(base)) !== null;) {
      const actual = registry.byPrototype!.get(base);
      if (actual !== undefined && areTwins(actual, registered)) return true;
    }
    return false;
  }
  Reflect.defineProperty(type, Symbol.hasInstance, { value: hasInstance });
}

/** Refuses a class whose name a different one has taken since. */
export function checkHasItsName(registered: RegisteredClass): void {
  const holder = registry.byName.get(registered.name)!;
  if (holder === registered || areTwins(holder, registered)) return;
  throw new Refusal(
    `two classes are registered as "${registered.name}"; give each its own name in registerClass(), ` +
      "or the same one if they are copies of one class",
  );
}

/** The class that a message names. Only a registered one can be found. */
export function findClass(name: string, isPacked: boolean): RegisteredClass {
  const registered = registry.byName.get(name);
  if (registered !== undefined && isPacked === (registered.unpack !== undefined)) return registered;
  const problem = registered === undefined ? "has not registered" : "has registered differently";
  throw new TypeError(
    `Cannot decode a value: it holds an instance of ${JSON.stringify(name)}, which this side ` +
      `${problem}; call registerClass() in a module that both sides import`,
  );
}
