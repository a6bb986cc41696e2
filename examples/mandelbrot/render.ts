import { fork } from "@threadpool/executor";

const MOST_STEPS = 1000;
/** A part of this many rows is drawn as it is. Some rows take a hundred times as long as others. */
const FEW_ROWS = 4;

/** Draws rows of a square image of the Mandelbrot set, one grey byte for each pixel. */
export function drawRows(pixels: Uint8Array, size: number, from: number, to: number): void {
  for (let pixel = from * size; pixel < to * size; pixel++) {
    const cx = pixel % size / size * 3 - 2.1;
    const cy = Math.floor(pixel / size) / size * 3 - 1.5;
    let steps = 0;
    for (let x = 0, y = 0; steps < MOST_STEPS && x * x + y * y < 4; steps++) {
      const next = x * x - y * y + cx;
      y = 2 * x * y + cy;
      x = next;
    }
    pixels[pixel] = steps === MOST_STEPS ? 0 : Math.min(255, 40 * Math.sqrt(steps));
  }
}

/** The same, in halves, on as many threads as are idle. `pixels` must be shared memory. */
export function draw(pixels: Uint8Array, size: number, from: number, to: number): void {
  if (to - from <= FEW_ROWS) return drawRows(pixels, size, from, to);
  const middle = from + to >>> 1;
  const upper = fork(draw, pixels, size, from, middle);
  draw(pixels, size, middle, to);
  upper.join();
}
