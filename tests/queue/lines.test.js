// The lists under the queues, at lengths that make them grow, compact and shrink.

import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Backlog } from "../../src/base/backlog.ts";
import { FifoLine } from "../../src/queue/fifo_line.ts";
import { test } from "../support/test.js";

const SETTINGS = { seed: 20270104, numRuns: 40 };

const bursts = (...ops) =>
  fc.array(fc.tuple(fc.constantFrom(...ops), fc.constantFrom(1, 2, 7, 1000, 1024, 18_000)), {
    maxLength: 25,
    size: "max",
  });

function assertSame(actual, expected) {
  assert.equal(actual.length, expected.length);
  assert(actual.every((item, index) => item === expected[index]), "the order differs");
}

test("a FifoLine keeps its order and its cursor through any rebuild", () => {
  const ops = bursts("add", "add", "take", "thin", "advance", "rewind", "prepend");
  const property = fc.property(ops, (operations) => {
    const line = new FifoLine();
    let model = [];
    const passed = new Set();
    for (const [op, count] of operations) {
      if (op === "add") {
        for (let added = 0; added < count; added++) {
          model.push({ position: 0 });
          line.add(model.at(-1));
        }
      } else if (op === "take") {
        for (const job of model.splice(0, count)) assert(line.take() === job);
      } else if (op === "thin") {
        model = model.filter((job, index) => index % count === 1 || !line.remove(job));
      } else if (op === "advance") {
        for (const job of model.filter((job) => !passed.has(job)).slice(0, count)) {
          assert(line.atCursor() === job);
          line.advanceCursor();
          passed.add(job);
        }
      } else if (op === "prepend") {
        model.unshift({ position: 0 });
        line.addFirst(model[0]);
        passed.clear();
      } else if (op === "rewind" && passed.has(model[count])) {
        line.rewindCursor(model[count]);
        for (const job of model.slice(count)) passed.delete(job);
      }
      assertSame([...line], model);
      assert.equal(line.size, model.length);
      assert(line.atCursor() === model.find((job) => !passed.has(job)), "the cursor has moved");
    }
  });
  fc.assert(property, SETTINGS);
});

test("a Backlog behaves as an array does", () => {
  const property = fc.property(bursts("push", "shift"), (operations) => {
    const backlog = new Backlog();
    const model = [];
    let next = 0;
    for (const [op, count] of operations) {
      if (op === "shift") {
        for (const item of model.splice(0, count)) assert(backlog.shift() === item);
      } else {
        for (const end = next + count; next < end; next++) {
          backlog.push(next);
          model.push(next);
        }
      }
      assertSame(backlog.toArray(), model);
      assert.deepEqual([backlog.size, backlog.peek()], [model.length, model[0]]);
    }
  });
  fc.assert(property, SETTINGS);
});
