// Compresses and hashes every file under a directory, on one thread and then on a pool.
//
//   npm start [-- DIR]

import { Buffer } from "node:buffer";
import { availableParallelism } from "node:os";
import { resolve } from "node:path";
import process from "node:process";
import { fileURLToPath } from "node:url";
import { Executors, taskModule } from "@threadpool/executor";
import { summarize } from "./jobs.ts";
import { clearProgress, Tally } from "./tally.ts";
import { walk } from "./walk.ts";

const jobs = taskModule<typeof import("./jobs.ts")>(import.meta.resolve("./jobs.ts"));
const DEFAULT_TREE = fileURLToPath(new URL("../../node_modules/@opentelemetry", import.meta.url));

function onOneThread(files: Iterable<Buffer>, total: number): Tally {
  const tally = new Tally("One thread", total);
  for (const path of files) {
    try {
      tally.add(path, summarize(path));
    } catch {
      // The pool's pass meets the same file, and says why.
      tally.addUnreadable();
    }
  }
  return tally.finish();
}

async function onPool(files: Iterable<Buffer>, total: number): Promise<Tally> {
  const threads = availableParallelism();
  const tally = new Tally(`Pool of ${threads}`, total);
  await using pool = Executors.newFixedThreadPool(threads);
  // The walk advances only as results are read, so a tree of any size takes little memory.
  const outcomes = pool.mapSettled(files, (path) => jobs.summarize(path), { ordered: false });
  for await (const outcome of outcomes) {
    if (outcome.status === "fulfilled") tally.add(outcome.item, outcome.value);
    else {
      warnUnreadable(outcome.item, outcome.reason);
      tally.addUnreadable();
    }
  }
  return tally.finish();
}

function warnUnreadable(path: Buffer, error: unknown): void {
  // A system error's message ends with the path, unescaped.
  const [reason] = (error as Error).message.split(",");
  clearProgress();
  console.error(`Cannot read ${JSON.stringify(path.toString())}: ${reason}`);
}

function megabytes(bytes: number): string {
  return `${(bytes / 1e6).toFixed(1)} MB`;
}

async function main([directory = DEFAULT_TREE, ...extra]: string[]): Promise<number> {
  if (extra.length > 0) {
    console.error("Cannot take more than one directory; run npm start -- DIR");
    return 2;
  }
  const root = Buffer.from(resolve(directory));
  let total = 0;
  let isRootReadable = true;
  const survey = walk(root, (path, error) => {
    warnUnreadable(path, error);
    if (path === root) isRootReadable = false;
  });
  for (const _ of survey) total++;
  if (!isRootReadable) {
    console.error("Name a directory that exists and can be read: npm start -- DIR");
    return 1;
  }
  const shownRoot = JSON.stringify(root.toString());
  if (total === 0) {
    console.log(`There are no files under ${shownRoot}`);
    return 0;
  }

  console.log(`Compressing and hashing the files under ${shownRoot}`);
  const files = () => walk(root, () => {});
  const alone = onOneThread(files(), total);
  const pooled = await onPool(files(), total);
  if (pooled.fingerprint !== alone.fingerprint) {
    console.error("The two passes gave different answers; did the files change meanwhile?");
    return 1;
  }
  console.log(
    `Same answers: ${pooled.files} read, ${pooled.unreadable} unreadable, ` +
      `${megabytes(pooled.bytes)} compressed to ${megabytes(pooled.compressedBytes)}`,
  );
  console.log(`Speed-up: ${(alone.seconds / pooled.seconds).toFixed(2)}x`);
  if (alone.seconds < 0.5) console.log("So small a job hardly pays for starting the threads");
  return 0;
}

process.exitCode = await main(process.argv.slice(2));
