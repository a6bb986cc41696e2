// Only the library's errors arrive as the library's.
import assert from "node:assert/strict";
import * as library from "@threadpool/executor";
import { fromText, toText } from "../../src/integrations/bullmq/job_format.ts";
import { poolTest } from "../support/pools.js";
import { test } from "../support/test.js";

const { Executors, registerErrorClass, taskModule, TimeoutError } = library;
const jobs = taskModule(new URL("./fixtures/jobs.js", import.meta.url));
const NAMES = [
  "RejectedExecutionError",
  "CancellationError",
  "ExecutionError",
  "InterruptedError",
  "TimeoutError",
  "ThreadDeathError",
];

const classNamed = (name, Base) => ({ [name]: class extends Base {} })[name];
const libraryNamesOf = (error) => NAMES.filter((name) => error instanceof library[name]);
const failureOf = (future) => future.then(assert.fail, (error) => error);

/** What `error` arrives as when it is thrown, is a cause, is among `errors` and is stored. */
async function arrivals(pool, error) {
  const outer = await failureOf(pool.submit(jobs.raise(new AggregateError([error]))));
  return [
    await failureOf(pool.submit(jobs.raise(error))),
    (await pool.submit(jobs.echo(new Error("Outer", { cause: error })))).cause,
    outer.errors[0],
    fromText(toText(error, "it", ""), "it"),
  ];
}

poolTest("a user's error with the name of one of the library's stays the user's", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  for (const name of NAMES) {
    const cases = [
      [new (classNamed(name, Error))("Mine"), Error],
      [new (classNamed(name, RangeError))("Mine"), RangeError],
      [new (classNamed(`Odd:${name}`, Error))("Mine"), Error],
      [Object.assign(new Error("Mine"), { name }), Error],
      [new DOMException("Mine", name), DOMException],
    ];
    for (const [error, Class] of cases) {
      for (const copy of await arrivals(pool, error)) {
        assert.equal(Object.getPrototypeOf(copy), Class.prototype);
        assert.deepEqual([copy.name, copy.message, copy.code], [error.name, "Mine", error.code]);
      }
    }
  }
});

poolTest("the library's errors stay its own: subclassed, renamed or from a copy", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  const other = await import("../../src/base/errors.ts?another-copy");
  for (const name of NAMES) {
    const errors = [
      new library[name](),
      new other[name](),
      new (classNamed("Unregistered", library[name]))(),
      Object.assign(new library[name](), { name: "Renamed" }),
    ];
    for (const error of errors) {
      for (const copy of await arrivals(pool, error)) {
        assert.deepEqual([libraryNamesOf(copy), copy.name], [[name], error.name]);
      }
    }
  }
});

poolTest("a task's own time limits are told from the pool's", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  const aborted = await failureOf(pool.submit(jobs.abortByTimeout()));
  assert(aborted instanceof DOMException);
  assert.deepEqual([aborted.name, aborted.code, libraryNamesOf(aborted)], ["TimeoutError", 23, []]);
  const inner = await failureOf(pool.submit(jobs.timeOutInside()));
  assert.deepEqual([libraryNamesOf(inner), inner.phase], [["TimeoutError"], "run"]);
});

poolTest("a registered class takes no error from the library or the platform", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  const Mine = classNamed("ExecutionError", Error);
  const Subclass = classNamed("RegisteredTimeout", TimeoutError);
  const Abort = classNamed("NotReadableError", Error);
  try {
    // Registering one of the library's own classes changes nothing.
    for (const Class of [Mine, Subclass, Abort, TimeoutError]) registerErrorClass(Class);
    const cases = [
      [new Mine(), Mine],
      [new Subclass(), Subclass],
      [new library.ExecutionError(), library.ExecutionError],
      [new (classNamed("Unregistered", library.ExecutionError))(), library.ExecutionError],
      [new (classNamed("TimeoutError", Error))(), Error],
      [new DOMException("", "NotReadableError"), DOMException],
    ];
    for (const [error, Class] of cases) {
      for (const copy of await arrivals(pool, error)) {
        assert.equal(Object.getPrototypeOf(copy), Class.prototype);
      }
    }
  } finally {
    // Deno and Bun run other files in this process. The library's class is never given out by name.
    registerErrorClass(library.ExecutionError);
  }
});

test("a TimeoutError that version 0.1.0 stored is still the library's", () => {
  const error = fromText(
    "KgAAAA4MAABUaW1lb3V0RXJyb3IODAAAVGltZW91dEVycm9yDgQAAExhdGUsAAAAAwAAAAYAAAAOBQAAc3RhY2sAAAAOAAAABgAAAA4HAABtZXNzYWdlAA4EAABMYXRlCAAAAA4FAABwaGFzZQAAAA4DAABydW4A.a194dfc1",
    "it",
  );
  assert.deepEqual([libraryNamesOf(error), error.phase], [["TimeoutError"], "run"]);
});
