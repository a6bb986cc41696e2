// What would arrive empty, or only stands for work, is refused.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { open } from "node:fs/promises";
import vm from "node:vm";
import { Executors, taskModule } from "@threadpool/executor";
import { poolTest } from "../support/pools.js";
import { onlyThreads, runtime } from "../support/test.js";
import { Secret, unsendable } from "./fixtures/jobs.js";

const jobs = taskModule(new URL("./fixtures/jobs.js", import.meta.url));

const REASONS = {
  call: 'it is a Callable of "echo", which only describes a call; submit it',
  future: "it is a Promise; await it first",
  module: "it is a task module; send its URL",
  uncalled: 'it is the function "echo" of a task module; import it',
  secret:
    "it is an instance of Secret with no own enumerable field, so it would arrive as {}; send",
};

for (const [kind, reason] of Object.entries(REASONS)) {
  poolTest(
    `a value is refused, with its place, because ${reason.split(/[,;]/)[0]}`,
    async (own) => {
      const pool = own(Executors.newSingleThreadExecutor());
      const says = (place) => (error) =>
        error instanceof TypeError && error.message.startsWith(`Cannot copy ${place}: ${reason}`);
      const value = unsendable(kind);
      assert.throws(() => pool.submit(jobs.echo(value.deep[0])), says('argument 1 of "echo"'));
      assert.throws(
        () => pool.submit(jobs.echo(1, new Map([[0, value]]))),
        says('argument 2 of "echo" at .values()[0].deep[0]'),
      );
      await assert.rejects(
        pool.submit(jobs.unsendable(kind)),
        says('the result of "unsendable" at .deep[0]'),
      );
    },
  );
}

poolTest("each instance is judged by its own fields, whatever came before", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  class Tagged extends Secret {
    get [Symbol.toStringTag]() {
      return "Tagged";
    }
  }
  const Far = vm.runInNewContext("(class Far { #value })");
  for (const Class of [Secret, Tagged, Far, Secret]) {
    assert.deepEqual(await pool.submit(jobs.echo(Object.assign(new Class(), { a: 1 }))), { a: 1 });
    assert.throws(() => pool.submit(jobs.echo(new Class())), /no own enumerable field/);
  }
});

poolTest("an instance with no field costs an error none of its own", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  const error = Object.assign(new Error(), { response: { status: 404, headers: new Secret() } });
  await assert.rejects(pool.submit(jobs.raise(error)), { response: { status: 404, headers: {} } });
  assert.throws(() => pool.submit(jobs.echo([error, new Secret()])), /no own enumerable field/);
});

poolTest("an empty object of no user's class, and a hollow built-in, arrive as {}", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  const builtIns = [
    Date,
    RegExp,
    Map,
    Set,
    WeakMap,
    Promise,
    Number,
    ArrayBuffer,
    Uint8Array,
    Error,
  ];
  const empties = [
    Object.create(null),
    Object.create(Object.create(null)),
    Object.create({}),
    vm.runInNewContext("({})"),
    vm.runInNewContext("Object.create(Date.prototype)"),
    ...[...builtIns, Array, String, Buffer, AbortController, MessagePort].map((Class) =>
      Object.create(Class.prototype)
    ),
  ];
  assert.deepEqual(await pool.submit(jobs.echo(empties)), empties.map(() => ({})));
});

poolTest("an object of the platform that would lose its state is refused", (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  for (const value of [new URL("file:///"), new AbortController(), new Headers({ a: "1" })]) {
    assert.throws(
      () => pool.submit(jobs.echo(value)),
      /it is (a URL|an AbortController|a Headers);/,
    );
  }
});

poolTest(
  "an object with fields is still moved when it is listed in transfer",
  async (own) => {
    const pool = own(Executors.newSingleThreadExecutor());
    const file = await open(new URL(import.meta.url));
    const future = pool.submit(jobs.closeFile(file), { transfer: [file] });
    assert.deepEqual([await future, file.fd], [true, -1]);
  },
  runtime === "node"
    ? onlyThreads("it moves a file")
    : { skip: `${runtime} cannot move a FileHandle` },
);
