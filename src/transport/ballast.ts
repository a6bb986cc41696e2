// V8 does not count shared buffers or Blobs towards its next collection, so those that a thread sends
// back would pile up as garbage on both sides. An ArrayBuffer of their size does count, and takes no
// memory as long as nobody touches it.

import { isSharedArrayBuffer } from "node:util/types";

const BALLAST_KIB = 8 * 1024;
const held: { kib: number; ballast?: ArrayBuffer } = { kib: 0 };

/** Notes attachments of about that size, which this thread has sent or received. */
export function addBallast(attached: readonly unknown[], kib: number): void {
  if (kib === 0 || !attached.some((value) => isSharedArrayBuffer(value) || value instanceof Blob)) {
    return;
  }
  if ((held.kib += kib) < BALLAST_KIB) return;
  held.ballast = new ArrayBuffer(Math.min(held.kib, 16 * BALLAST_KIB) * 1024);
  held.kib = 0;
}
