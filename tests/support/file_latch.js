// The latches of latch.js for tasks in other processes. One is a folder, with an entry for each arrival.
import { existsSync, mkdirSync, mkdtempSync, readdirSync } from "node:fs";
import { join } from "node:path";

export const newLatch = (folder) => mkdtempSync(join(folder, "latch-"));

export const arrivals = (latch) => readdirSync(latch).length;

export const isOpen = (latch) => existsSync(`${latch}.open`);

export const open = (latch) => void mkdirSync(`${latch}.open`, { recursive: true });

export function arrive(latch) {
  for (let earlier = arrivals(latch);; earlier++) {
    try {
      mkdirSync(join(latch, String(earlier)));
      return earlier;
    } catch (error) {
      if (error.code !== "EEXIST") throw error;
    }
  }
}
