// Walks every ordering of the reads and writes of a child that passes turns, and a parent that stops them.
import assert from "node:assert/strict";
import { Turnstile } from "../../src/process/turnstile.ts";
import { test } from "../support/test.js";

const PAUSED = Symbol();

/** Runs an actor again from its start, through the steps in its `log` and one more. */
function step(act, log, file) {
  let at = 0;
  const after = { log: [...log], file: file.slice() };
  const access = (isWrite) => (_fd, bytes, _offset, length, position) => {
    if (at > log.length) throw PAUSED;
    if (at === log.length) {
      if (isWrite) after.file.set(bytes, position);
      after.log.push(after.file.slice(position, position + length));
    }
    bytes.set(after.log[at++]);
  };
  try {
    return {
      ...after,
      result: act(new Turnstile(0, { readSync: access(false), writeSync: access(true) })),
    };
  } catch (thrown) {
    if (thrown !== PAUSED) throw thrown;
    return after;
  }
}

function* outcomes(actors, file) {
  if (actors.every(({ result }) => result !== undefined)) yield actors.map(({ result }) => result);
  for (const [index, { act, log, result }] of actors.entries()) {
    if (result !== undefined) continue;
    const after = step(act, log, file);
    // A child that finds no verdict reads again, which adds no ordering.
    const isSpin = log.length > 0 && after.log.slice(-2).every((bytes) => !bytes.some(Boolean));
    if (!isSpin) yield* outcomes(actors.with(index, { act, ...after }), after.file);
  }
}

test("a task that was sent ahead starts exactly if the parent takes it to have", () => {
  const child = (turnstile) => [1, 2, 3].filter((turn) => turnstile.pass(turn));
  // The third is sent after the first recall, and may be before the child has come to the others.
  const parent = (turnstile) => [turnstile.stop(1, 2), turnstile.stop(3, 3)];
  const empty = new Uint8Array(Float64Array.of(0, 0, -1, -1, 0, 0, -1, -1).buffer);
  const seen = new Set();
  for (
    const [started, [first, second]] of outcomes(
      [child, parent].map((act) => ({ act, log: [] })),
      empty,
    )
  ) {
    assert.deepEqual(started, [1, 2, 3].filter((turn) => turn <= (turn < 3 ? first : second)));
    seen.add(started.join());
  }
  assert.deepEqual([...seen].sort(), ["", "1", "1,2", "1,2,3", "1,3", "3"]);
});
