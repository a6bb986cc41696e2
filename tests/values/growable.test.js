import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { Executors, taskModule } from "@threadpool/executor";
import { poolTest } from "../support/pools.js";

const jobs = taskModule(new URL("./fixtures/jobs.js", import.meta.url));
const lengthsOf = (views) => views.map((view) => view.byteLength);

/** Fixed and tracking views of each kind, which end before, near and at the end of the buffer. */
function viewsOf(byteLength) {
  const buffer = new SharedArrayBuffer(byteLength, { maxByteLength: 64 });
  const views = [Uint8Array, Int32Array, Float64Array, DataView].flatMap((View) => {
    const fit = (bytes) => Math.floor(bytes / (View.BYTES_PER_ELEMENT ?? 1));
    return [0, 8, 16].flatMap((offset) => [
      new View(buffer, offset),
      new View(buffer, offset, fit(byteLength - offset)),
      new View(buffer, offset, 0),
    ]);
  });
  return [...views, Buffer.from(buffer, 8, byteLength - 8)];
}

poolTest("a view of growable shared memory tracks its length only if it did", async (own) => {
  const pool = own(Executors.newSingleThreadExecutor());
  for (const byteLength of [16, 24]) {
    const views = viewsOf(byteLength);
    // The pool treats a buffer that keeps coming differently, so each is sent several times.
    for (const grown of [32, 43, 48, 64]) {
      const [copies, again] = await pool.submit(jobs.echo([views, views.toReversed()]));
      assert.deepEqual(await pool.submit(jobs.grow(views, grown)), lengthsOf(views));
      assert.deepEqual(lengthsOf(copies), lengthsOf(views));
      copies.forEach((copy, index) => {
        assert.equal(copy.constructor, views[index].constructor);
        assert(copy.buffer === copies[0].buffer && copy === again.at(-1 - index));
      });
    }
  }
});
