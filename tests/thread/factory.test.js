import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { BunThreadFactory } from "../../src/thread/bun_thread_factory.ts";
import { defaultThreadFactory } from "../../src/thread/default_thread_factory.ts";
import { DenoThreadFactory } from "../../src/thread/deno_thread_factory.ts";
import { NodeThreadFactory } from "../../src/thread/node_thread_factory.ts";
import { runtime, test } from "../support/test.js";
import { fixture, request, start } from "./fixtures/start.js";

const FACTORIES = { deno: DenoThreadFactory, bun: BunThreadFactory, node: NodeThreadFactory };
const Own = FACTORIES[runtime];

test("the default factory is this runtime's, and takes every runtime's options", () => {
  assert.ok(defaultThreadFactory({ resourceLimits: {}, smol: true, deno: {} }) instanceof Own);
});

test("another runtime's factory says which one to use", () => {
  for (const Other of Object.values(FACTORIES).filter((Factory) => Factory !== Own)) {
    assert.throws(() => new Other(), { name: "TypeError", message: new RegExp(`use ${Own.name}`) });
  }
});

test("a wrong option is named", () => {
  const foreign = runtime === "node" ? "smol" : "resourceLimits";
  for (
    const [make, message] of [
      [() => new Own({ [foreign]: {} }), new RegExp(foreign)],
      [() => defaultThreadFactory({ workerURL: "" }), /workerURL.*workerUrl/],
      [() => defaultThreadFactory({ name: "io" }), /"io".*function/],
      [() => defaultThreadFactory({ workerUrl: "./worker.js" }), /workerUrl/],
      [() => defaultThreadFactory(null), /null/],
      [() => start("idle", {}, { name: () => 3 }), /3 as a thread's name/],
    ]
  ) assert.throws(make, { name: "TypeError", message });
});

test("the name function names the thread on both sides", async () => {
  const name = ({ index, core }) => `"é\0 ${index} ${core}`;
  const { thread, ended, left } = start("describe", {}, { name });
  await ended();
  assert.deepEqual([thread.name, left[0].name], ['"é\0 1 true', '"é\0 1 true']);
});

test("workerUrl may be a URL string or an absolute path", async () => {
  for (const workerUrl of [fixture("entry.js").href, fileURLToPath(fixture("entry.js"))]) {
    const { ended, left } = start("describe", { value: 1 }, { workerUrl });
    await ended();
    assert.equal(left[0].value, 1);
  }
});

test("data that cannot be cloned makes newThread throw", () => {
  assert.throws(() => start("idle", { value() {} }), { name: "DataCloneError" });
});

test("a bundle is refused with an error that names workerUrl", () => {
  for (const entry of ["file:///app/bundle.js", undefined]) {
    assert.throws(() => defaultThreadFactory().newThread(request({ entry })), /workerUrl/);
  }
});
