import assert from "node:assert/strict";
import vm from "node:vm";
import { encodeThrown } from "../../src/codec/encode.ts";
import { registerErrorClass } from "../../src/base/error_classes.ts";
import { test } from "../support/test.js";
import { deliver, patterned, roundTrip } from "./round_trip.js";

const rethrow = (error, reach) => deliver(encodeThrown(error, reach));

function assertAlike(copy, error) {
  assert.deepEqual([copy.name, copy.message, copy.stack], [error.name, error.message, error.stack]);
  assert.deepEqual(Object.keys(copy), Object.keys(error));
}

test("an error keeps its name, message, stack, fields and causes", () => {
  class ParseError extends SyntaxError {
    name = "ParseError";
    code = "E_PARSE";
    at = { line: 3 };
  }
  const error = new ParseError("Bad", { cause: new RangeError("Inner", { cause: "root" }) });
  for (const copy of [rethrow(error), rethrow(error, "portable"), roundTrip({ error }).error]) {
    assertAlike(copy, error);
    assertAlike(copy.cause, error.cause);
    assert.equal(Object.getPrototypeOf(copy), SyntaxError.prototype);
    assert.ok(copy.cause instanceof RangeError);
    assert.deepEqual([copy.code, copy.at, copy.cause.cause], ["E_PARSE", { line: 3 }, "root"]);
  }
});

test("each built-in class arrives as itself, from any realm", () => {
  for (const Class of [Error, EvalError, RangeError, ReferenceError, TypeError, URIError]) {
    for (const error of [new Class(), vm.runInNewContext(`new ${Class.name}("Far")`)]) {
      const copy = rethrow(error);
      assert.equal(Object.getPrototypeOf(copy), Class.prototype);
      assertAlike(copy, error);
    }
  }
});

test("an AggregateError keeps its errors, and a cycle through them", () => {
  const error = new AggregateError([new TypeError("One"), 2], "Both");
  error.errors[0].parent = error;
  const copy = rethrow(error);
  assert.ok(copy instanceof AggregateError);
  assertAlike(copy, error);
  assert.equal(copy.errors[0].parent, copy);
  assert.equal(copy.errors[1], 2);
});

test("a DOMException keeps its class, name and code", () => {
  const error = new DOMException("Stopped", "AbortError");
  const copy = rethrow(error, "portable");
  assert.ok(copy instanceof DOMException);
  assertAlike(copy, error);
  assert.equal(copy.code, 20);
});

test("a field that cannot be copied is left out, and harms no other", () => {
  const shared = { shape: "met first in the dropped field" };
  const filler = Array.from({ length: 30 }, () => ({}));
  for (const before of [[], filler]) {
    for (let repeat = 0; repeat < 3; repeat++) {
      const error = Object.assign(new Error("Odd"), {
        before,
        dropped: [shared, "x".repeat(600), patterned(600), new Blob([]), filler, shared, () => {}],
        kept: [shared, shared, { ...shared }, patterned(9), filler],
      });
      Object.defineProperty(error, "unreadable", { enumerable: true, get: () => assert.fail() });
      const packet = encodeThrown(error);
      assert.equal(packet.attachments, undefined);
      const copy = deliver(packet);
      assert.deepEqual({ ...copy }, { before, kept: error.kept });
      assert.equal(copy.kept[0], copy.kept[1]);
    }
  }
});

test("a long chain of causes arrives", () => {
  let error;
  for (let code = 0; code < 1000; code++) {
    error = Object.assign(new Error("Link", { cause: error }), { code, retry() {} });
  }
  let copy = rethrow(error);
  for (let code = 999; code >= 0; code--, copy = copy.cause) {
    assert.deepEqual({ ...copy }, { code });
  }
  assert.equal(copy, undefined);
});

test("a thrown value that is no error arrives as it is", () => {
  for (const value of [undefined, null, "text", 5, { code: 1 }]) {
    assert.deepEqual(rethrow(value), value);
  }
});

test("a thrown value that cannot be copied becomes an error that says so", () => {
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  const unreadable = {
    get field() {
      throw proxy;
    },
  };
  for (const value of [() => {}, Symbol(), proxy, unreadable]) {
    const copy = rethrow(value);
    assert.ok(copy instanceof Error);
    assert.match(copy.message, /^Cannot copy the value that the task threw/);
  }
  assert.match(
    rethrow({ message: "Lost", retry() {} }).message,
    /\.retry: it is a function.*"Lost"/,
  );
});

test("a registered class arrives as itself, and its constructor does not run", () => {
  let constructed = 0;
  class CodecQuotaError extends RangeError {
    constructor(limit) {
      super(`Over ${limit}`);
      this.limit = limit;
      constructed++;
    }
  }
  const error = new CodecQuotaError(5);
  assert.ok(!(rethrow(error) instanceof CodecQuotaError));
  registerErrorClass(CodecQuotaError);
  const copy = rethrow(error);
  assert.ok(copy instanceof CodecQuotaError);
  assertAlike(copy, error);
  assert.deepEqual([copy.limit, constructed], [5, 1]);
  assert.ok(
    rethrow(Object.assign(new Error(), { name: "CodecQuotaError" })) instanceof CodecQuotaError,
  );
});

test("two copies of the library share registered classes", async () => {
  const other = await import("../../src/base/error_classes.ts?another-copy");
  assert.notEqual(other.registerErrorClass, registerErrorClass);
  class CodecSharedError extends Error {}
  other.registerErrorClass(CodecSharedError);
  assert.ok(rethrow(new CodecSharedError()) instanceof CodecSharedError);
});

test("only a named error class can be registered", () => {
  for (const wrong of [undefined, "Error", Map, new Error(), class extends Error {}]) {
    assert.throws(() => registerErrorClass(wrong), /pass a named class that extends Error/);
  }
});
