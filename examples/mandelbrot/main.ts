// Draws the Mandelbrot set on one thread and then by forking, writes it as a PNG file, and prints
// the speed-up.
//
//   deno run --allow-read --allow-write examples/mandelbrot/main.ts --size 2000 --out set.png

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { Executors, taskModule } from "@threadpool/executor";
import { toPng } from "./png.ts";
import { drawRows } from "./render.ts";

const { values } = parseArgs({
  options: {
    size: { type: "string", default: "1500" },
    out: { type: "string", default: "mandelbrot.png" },
  },
});
const size = Number(values.size);
if (!Number.isInteger(size) || size < 1) throw new RangeError("Give --size a whole number above 0");

async function time(draw: (pixels: Uint8Array) => unknown): Promise<[Uint8Array, number]> {
  const pixels = new Uint8Array(new SharedArrayBuffer(size * size));
  const start = performance.now();
  await draw(pixels);
  return [pixels, performance.now() - start];
}

const render = taskModule<typeof import("./render.ts")>(import.meta.resolve("./render.ts"));
const pool = Executors.newWorkStealingPool();
await pool.ready();

const [expected, alone] = await time((pixels) => drawRows(pixels, size, 0, size));
const [image, forked] = await time((pixels) => pool.submit(render.draw(pixels, size, 0, size)));
assert(image.every((grey, index) => grey === expected[index]), "The two images differ");
writeFileSync(values.out, toPng(image, size));
console.log(
  `${values.out}: ${alone.toFixed(0)} ms on one thread, ${forked.toFixed(0)} ms on ` +
    `${pool.poolSize}, a speed-up of ${(alone / forked).toFixed(2)}`,
);
await pool.close();
